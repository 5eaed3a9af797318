package zmq

import (
	"crypto/rand"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// probePrefix sorts before letters and digits, since a SUB socket that reconnects sends its
	// subscriptions in sorted order.
	probePrefix = "!ddsbus-zmq/"

	// An echo that has not arrived after one to two generations is taken to be lost.
	echoGenerationAge  = 5 * time.Second
	echoGenerationSize = 1 << 19
)

// An echoFilter keeps a sub route from republishing what a pub route has sent, where a ZeroMQ proxy
// leads from one to the other. The sub route subscribes to probe, which no message matches. A pub route
// that receives that subscription is upstream of it, and from then on records what it sends.
type echoFilter struct {
	probe string
	// subscribed is what the sub route has subscribed to, since nothing else returns to it.
	subscribed atomic.Pointer[topicSet]
	inUse      atomic.Bool

	mu                sync.Mutex
	seed              maphash.Seed
	current, previous map[uint64]int // from a message's hash to the number of echoes expected
	rotationTime      time.Time
}

func newEchoFilter() *echoFilter {
	f := &echoFilter{probe: probePrefix + rand.Text(), seed: maphash.MakeSeed(), current: map[uint64]int{}}
	f.subscribed.Store(&topicSet{})
	return f
}

// expect records a message that is about to be sent.
func (f *echoFilter) expect(topic string, payload []byte) {
	if !f.subscribed.Load().contains(topic) {
		return
	}
	f.inUse.Store(true)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rotateIfDue()
	f.current[f.computeHash(topic, payload)]++
}

// consume reports whether a message is expected, and then expects it once less. If a ZeroMQ publisher
// sends an identical message, that one is consumed and the echo takes its place.
func (f *echoFilter) consume(topic string, payload []byte) bool {
	if !f.inUse.Load() {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rotateIfDue()
	hash := f.computeHash(topic, payload)
	for _, generation := range []map[uint64]int{f.previous, f.current} {
		if count := generation[hash]; count > 1 {
			generation[hash]--
			return true
		} else if count == 1 {
			delete(generation, hash)
			return true
		}
	}
	return false
}

func (f *echoFilter) computeHash(topic string, payload []byte) uint64 {
	return maphash.Comparable(f.seed, [2]uint64{maphash.String(f.seed, topic), maphash.Bytes(f.seed, payload)})
}

func (f *echoFilter) rotateIfDue() {
	age := time.Since(f.rotationTime)
	if age < echoGenerationAge && len(f.current) < echoGenerationSize {
		return
	}
	if age >= 2*echoGenerationAge {
		f.current = nil
	}
	f.previous, f.current, f.rotationTime = f.current, map[uint64]int{}, time.Now()
}
