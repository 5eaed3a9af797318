package bufferpool

import (
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	// From 1 MiB on, the built-in copy bypasses the CPU cache on most x86 processors. On a Xeon that takes up to
	// three times as long, and the reader then has to fetch the bytes from memory. So payloads are copied in chunks.
	chunkSize = 256 << 10
	// One core cannot use all the bandwidth of memory. From this size on, that outweighs waking a second.
	minParallelSize = 4 << 20
)

// Copy is the built-in copy, for payloads that may be large. Its arguments escape to the heap.
func Copy(to, from []byte) {
	switch size := min(len(to), len(from)); {
	case size <= chunkSize || overlaps(to, from):
		copy(to, from)
	case size >= minParallelSize:
		copyInParallel(to, from[:size])
	default:
		for start := 0; start < size; start += chunkSize {
			copyChunk(to[start:], from[start:])
		}
	}
}

// copyInParallel shares the chunks with another goroutine, and does not wait for that to start.
func copyInParallel(to, from []byte) {
	var (
		claimedSize atomic.Int64
		uncopied    sync.WaitGroup
	)
	copyUnclaimed := func() {
		for {
			start := int(claimedSize.Add(chunkSize)) - chunkSize
			if start >= len(from) {
				return
			}
			copyChunk(to[start:], from[start:])
			uncopied.Done()
		}
	}
	uncopied.Add((len(from) + chunkSize - 1) / chunkSize)
	go copyUnclaimed()
	copyUnclaimed()
	uncopied.Wait()
}

func overlaps(a, b []byte) bool {
	distance := uintptr(unsafe.Pointer(unsafe.SliceData(a))) - uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	return distance < uintptr(len(b)) || -distance < uintptr(len(a))
}

// copyChunk is a call, as that is where the collector can preempt the loop.
//
//go:noinline
func copyChunk(to, from []byte) { copy(to, from[:min(len(from), chunkSize)]) }

// Clone is bytes.Clone, for payloads that may be large.
func Clone(data []byte) []byte {
	if len(data) <= chunkSize {
		return append(data[:0:0], data...)
	}
	clone := Allocate(len(data))
	Copy(clone, data)
	return clone
}

// Allocate returns size bytes, at least one, with arbitrary content. Unlike make, it does not touch their pages.
func Allocate(size int) []byte {
	var b strings.Builder
	b.Grow(size)
	b.WriteByte(0) // an empty string need not point to the buffer
	return unsafe.Slice(unsafe.StringData(b.String()), size)
}
