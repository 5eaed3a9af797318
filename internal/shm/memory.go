package shm

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// With these seals a file keeps its size, so no access to a mapping of it raises SIGBUS.
const sizeSeals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL

// CheckSupport returns the reason why this process cannot use shared memory, or nil.
var CheckSupport = sync.OnceValue(func() error {
	file, memory, err := createMemory("ddsbus-segment", segmentSize, unix.F_SEAL_FUTURE_WRITE)
	if err == nil {
		unmap(memory)
		_ = file.Close()
	}
	return err
})

// createMemory returns a sealed memfd, and a writable mapping of it that precedes the seals.
func createMemory(name string, size, extraSeals int) (*os.File, []byte, error) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && limit.Cur < uint64(size) { // ftruncate would raise SIGXFSZ
		return nil, nil, fmt.Errorf("RLIMIT_FSIZE is %d, which is less than %d", limit.Cur, size)
	}
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), name)
	if err := file.Truncate(int64(size)); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	memory, err := mapFile(file, size, unix.PROT_READ|unix.PROT_WRITE)
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	if _, err := unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, sizeSeals|extraSeals); err != nil {
		unmap(memory)
		return nil, nil, errors.Join(fmt.Errorf("sealing a memfd needs Linux 5.1: %w", err), file.Close())
	}
	return file, memory, nil
}

// mapSealed maps a file of another process, unless an access to the mapping could raise SIGBUS.
func mapSealed(file *os.File, size, protection int) ([]byte, error) {
	var system unix.Statfs_t
	if err := unix.Fstatfs(int(file.Fd()), &system); err != nil || system.Type != unix.TMPFS_MAGIC {
		return nil, errors.New("the file is not a memfd of ordinary pages")
	}
	if seals, err := unix.FcntlInt(file.Fd(), unix.F_GET_SEALS, 0); err != nil || seals&sizeSeals != sizeSeals {
		return nil, errors.New("the file's size is not sealed")
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() != int64(size) {
		return nil, fmt.Errorf("the file has %d bytes, and %d are expected", info.Size(), size)
	}
	return mapFile(file, size, protection)
}

// mapFile keeps a sparse file sparse, which mlockall and a core dump would not.
func mapFile(file *os.File, size, protection int) ([]byte, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_NONE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	_ = unix.Munlock(memory) // a sandbox that refuses these has no use for them
	_ = unix.Madvise(memory, unix.MADV_DONTDUMP)
	if err := unix.Mprotect(memory, protection); err != nil {
		unmap(memory)
		return nil, os.NewSyscallError("mprotect", err)
	}
	return memory, nil
}

// commit allocates the pages of a range. A shortage is then an error, rather than SIGBUS at the first write.
func commit(file *os.File, memory []byte, start, end int) error {
	if err := unix.Fallocate(int(file.Fd()), 0, int64(start), int64(end-start)); err != nil {
		return os.NewSyscallError("fallocate", err)
	}
	_ = unix.Madvise(memory[start:end], unix.MADV_POPULATE_WRITE) // before Linux 5.14, page faults do it
	return nil
}

func unmap(memory []byte) { _ = unix.Munmap(memory) } // fails only for memory that Mmap did not return
