// Cpp is the source of libdatacenter.so, the C interface to package datacenter on which the C++
// headers in include/ are written. "make install-cpp" builds it, and docs/cpp.md describes it.
package main

// #include "glue.h"
import "C"

import (
	"runtime/cgo"
	"strings"
	"unsafe"

	"github.com/ddsbus/ddsbus/compat/datacenter"
)

func main() {}

//export goCall
func goCall(call *C.glue_call) C.int {
	var target *api
	if call.api != nil && call.request.operation != C.DATACENTER_CREATE {
		if target = findAPI(call.api); target == nil {
			return C.GLUE_UNKNOWN_API
		}
	}
	if call.caller != nil || !mayBlock(call.request.operation) {
		call.result = perform(call, target)
		return C.GLUE_FINISHED
	}
	go func() {
		call.result = perform(call, target)
		C.sem_post(&call.finished)
	}()
	return C.GLUE_PENDING
}

// mayBlock reports whether an operation must leave its thread free to handle signals. Sending is
// not among them, since its waits are short or rare and a change of thread would slow every message.
func mayBlock(operation C.datacenter_operation) bool {
	switch int32(operation) {
	case C.DATACENTER_CONNECT, C.DATACENTER_STOP, C.DATACENTER_JOIN, C.DATACENTER_REQ_MSG_SYNC,
		C.DATACENTER_RELEASE, C.DATACENTER_RELEASE_BY_NAME, C.DATACENTER_CLEAR, C.DATACENTER_DESTROY,
		C.DATACENTER_REGISTER_SPI, C.DATACENTER_SUB_NOTIFY, C.DATACENTER_UNSUB_NOTIFY, C.DATACENTER_FORGET_SPI,
		C.GLUE_END_CALLBACKS, C.GLUE_STOP_ALL:
		return true
	}
	return false
}

func perform(call *C.glue_call, target *api) C.int {
	if target != nil {
		return target.perform(call.request, call.caller)
	}
	switch request := call.request; int32(request.operation) {
	case C.DATACENTER_CREATE:
		createAPI(call.api, request)
	case C.DATACENTER_GET:
		getAPI(request)
	case C.DATACENTER_RELEASE_BY_NAME:
		name := borrowString(request.text)
		releaseMatching(call.caller, func(candidate string) bool { return candidate == name })
	case C.DATACENTER_CLEAR:
		clearAPIs(call.caller, unsafe.Slice(request.names, request.number))
	case C.DATACENTER_SET_DEFAULT_NODE_NAME:
		datacenter.MBApiFactory.SetNodeName(copyString(request.text))
	case C.DATACENTER_FORGET_SPI:
		forgetSPI(call.caller, uintptr(request.callback.spi))
	case C.DATACENTER_REPORT_MISSING_OVERRIDE:
		reportMissingOverride(call.caller, copyString(request.text))
	case C.DATACENTER_DROP_REQUEST:
		cgo.Handle(request.number).Delete()
	case C.GLUE_END_CALLBACKS:
		endCallbacks(call.caller)
	case C.GLUE_STOP_ALL:
		endCallbacks(call.caller)
		stopAtExit()
	default:
		return 0
	}
	return 1
}

// borrowString returns a string that is valid only until the request has finished.
func borrowString(bytes C.datacenter_bytes) string {
	return unsafe.String((*byte)(unsafe.Pointer(bytes.data)), bytes.size)
}

func copyString(bytes C.datacenter_bytes) string { return strings.Clone(borrowString(bytes)) }

func getCData(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s))) }

func assignOutput(request *C.datacenter_request, output string) {
	C.glue_assign(request, unsafe.Pointer(getCData(output)), C.size_t(len(output)))
}

func toCBool(value bool) C.int {
	if value {
		return 1
	}
	return 0
}
