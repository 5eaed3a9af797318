// Package bufferpool allocates the memory of queued messages.
package bufferpool

import (
	"math/bits"
	"sync"
)

// A Buffer is reusable memory for messages.
type Buffer struct {
	Bytes    []byte
	RefCount int // how many queued messages lie in it; its dispatcher counts them
}

// pools[n] holds buffers with room for at least 1<<n bytes. Pools empty as the collector runs,
// so a backlog takes memory only while it is in use.
var pools [33]sync.Pool

// Get returns an empty buffer with room for size bytes.
func Get(size int) *Buffer {
	class := bits.Len(uint(max(size, 256) - 1))
	if b, ok := pools[class].Get().(*Buffer); ok {
		return b
	}
	return &Buffer{Bytes: make([]byte, 0, 1<<class)}
}

// Release ends the use of b.
func (b *Buffer) Release() {
	b.Bytes = b.Bytes[:0]
	pools[bits.Len(uint(cap(b.Bytes)))-1].Put(b)
}

// An Arena copies messages into memory that their handlers may keep. Small ones share an
// allocation, which is itself small because one kept message keeps all of it.
type Arena []byte

const (
	// ArenaSize is a size class whose memory Go's allocator fetches in large spans, and so seldom.
	ArenaSize           = 6912
	maxArenaMessageSize = 256 + 32 // with the header of a request
)

// Clone returns a copy of data.
func (a *Arena) Clone(data []byte) []byte {
	if len(data) > maxArenaMessageSize {
		return append([]byte(nil), data...)
	}
	if len(data) >= len(*a) {
		*a = make([]byte, ArenaSize)
	}
	own := (*a)[:len(data):len(data)]
	*a = (*a)[copy(own, data):]
	return own
}
