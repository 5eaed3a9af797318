package cyclone

// #include "glue.h"
import "C"

import (
	"fmt"

	"golang.org/x/sys/unix"
)

const (
	// selectedDescriptors is the most that an instance waits on: four receiving sockets, one for each
	// of four interfaces, and a pipe.
	selectedDescriptors = 9
	// neededDescriptors adds those that it does not wait on, and the files that it reads.
	neededDescriptors = 16
)

// checkDescriptors returns an error unless the process has the file descriptors for another instance.
// Cyclone 0.10 crashes if it runs out of them while it starts.
func checkDescriptors() error {
	lowCount := int(C.bus_count_reserved_descriptors(selectedDescriptors))
	for range neededDescriptors {
		fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
		if err != nil {
			return fmt.Errorf("starting Cyclone DDS takes %d free file descriptors; raise the limit with ulimit -n: %w", neededDescriptors, err)
		}
		defer func() { _ = unix.Close(fd) }()
		if fd < unix.FD_SETSIZE {
			lowCount++
		}
	}
	if C.BUS_USES_SELECT != 0 && lowCount < selectedDescriptors {
		return fmt.Errorf("starting Cyclone DDS %s takes %d file descriptors below %d, and %d are free; close some, or use Cyclone DDS 11",
			Version, selectedDescriptors, unix.FD_SETSIZE, lowCount)
	}
	return nil
}
