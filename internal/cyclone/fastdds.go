package cyclone

// #include "private.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// inlineQoSVersions are the versions of Cyclone on which the Fast DDS tests of tests/ros2 have passed.
// fastdds.c relies on structures that may change in any release.
var inlineQoSVersions = []string{"0.10.2", "0.10.4", "0.10.5", "11.0.1", "11.1.1"}

var errUnexpectedLayout = errors.New("this instance of Cyclone DDS does not use UDP over IPv4, or its private structures are not as expected")

// InlineQoSSize crosses to C, so a difference must not compile.
var _ [InlineQoSSize]byte = [C.BUS_INLINE_QOS_SIZE]byte{}

func enableFastDDSClients(state *C.struct_ddsi_domaingv) bool {
	return CheckInlineQoSVersion() == nil && bool(C.bus_recover_first_requests(state))
}

// CheckFastDDSClients returns an error that names the cause, unless the instance may write samples with
// HasInlineQoS. in may be nil.
func (in *Internals) CheckFastDDSClients() error {
	if in != nil && in.servesFastDDS && !bool(C.bus_has_inline_qos_failed()) {
		return nil
	}
	if err := CheckInlineQoSVersion(); err != nil {
		return err
	}
	return errUnexpectedLayout
}

// CheckInlineQoSVersion returns an error unless the library that is loaded has a version that can serve
// rmw_fastrtps clients.
func CheckInlineQoSVersion() error { return checkInlineQoSVersion(getLoadedVersion()) }

func checkInlineQoSVersion(version string) error {
	if slices.Contains(inlineQoSVersions, version) {
		return nil
	}
	return fmt.Errorf("the version of Cyclone DDS is %q, and answering rmw_fastrtps needs one of %s",
		version, strings.Join(inlineQoSVersions, ", "))
}
