package bus

import (
	"sync"
	"sync/atomic"
)

// A trafficCounter counts messages and their bytes with one atomic operation, which is a fair part of what
// a small message costs.
type trafficCounter struct {
	recent atomic.Uint64 // messages above messageCountShift, bytes below

	mu              sync.Mutex
	messages, bytes uint64
}

const (
	messageCountShift = 42
	// The top two bits of each count are where it carries, long before it could overflow.
	carryMask = 3<<62 | 3<<(messageCountShift-2)
)

func (t *trafficCounter) add(size int) {
	if t.recent.Add(1<<messageCountShift+uint64(size))&carryMask != 0 {
		t.read()
	}
}

func (t *trafficCounter) addAll(messages, bytes uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.messages += messages
	t.bytes += bytes
}

func (t *trafficCounter) read() (messages, bytes uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	recent := t.recent.Swap(0)
	t.messages += recent >> messageCountShift
	t.bytes += recent & (1<<messageCountShift - 1)
	return t.messages, t.bytes
}
