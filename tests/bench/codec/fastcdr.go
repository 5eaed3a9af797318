// Package codec measures the CDR codecs beside Fast-CDR and a bare copy. Each benchmark reports the
// ratios that have targets:
//
//	go test -run '^$' -bench . ./codec
package codec

// #cgo CXXFLAGS: -O2 -std=c++14
// #cgo LDFLAGS: -lfastcdr
// #include "fastcdr.h"
import "C"

import "unsafe"

// fastDecodeImu decodes the sample into a C++ message that is used again each time, and returns
// the bytes it read. The loop is in C++, so that calling it from Go costs Fast-CDR nothing.
func fastDecodeImu(sample []byte, times int) int {
	return int(C.fastcdr_decode_imu((*C.char)(unsafe.Pointer(&sample[0])), C.size_t(len(sample)), C.int(times)))
}

// fastEncodeImu encodes the message that fastDecodeImu left, and returns the bytes it wrote.
func fastEncodeImu(buffer []byte, times int) int {
	return int(C.fastcdr_encode_imu((*C.char)(unsafe.Pointer(&buffer[0])), C.size_t(len(buffer)), C.int(times)))
}
