package simulation

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the first seed of TestSimulation")
	seedCount = flag.Uint64("seed-count", 1000, "how many seeds TestSimulation runs")
)

// maxStallDelay is how long a stuck subscriber may delay a keep-last publisher, by the delivery contract.
const maxStallDelay = 100 * time.Millisecond

func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newScenario(t, seed).run() })
		})
	}
	if *seedCount >= 100 && !t.Failed() {
		t.Log("messages in shared memory:", sharedCounts.legacy.Load(), "legacy,", sharedCounts.native.Load(), "native")
		assert.Positive(t, sharedCounts.legacy.Load())
		assert.Positive(t, sharedCounts.native.Load())
	}
}

// A scenario is one publisher, its subscribers, and the faults that they suffer.
type scenario struct {
	// isCamera makes every message large and every subscriber local, as a stream must be to stay in shared memory.
	isCamera bool

	t               *testing.T
	random          *rand.Rand
	network         *network
	wire            discovery.Wire
	qos             qos.QoS
	publisher       *publisher
	subscribers     []*observedSubscriber
	startedAt       time.Time
	hadUnnoticedCut bool
	faultCount      int
	stallCount      int // of calls of publish that waited for a stalled subscriber
}

type observedSubscriber struct {
	*subscriber
	isLocal bool
	// sentAtStart is 0 unless it joined late.
	sentAtStart int64
	isLate      bool
	hadFault    bool
	// mayLose says that the contract lets it lose messages, which it must then count.
	mayLose bool
}

func (s *observedSubscriber) isUndisturbed() bool { return !s.hadFault }

func choose[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func newScenario(t *testing.T, seed uint64) *scenario {
	random := rand.New(rand.NewPCG(seed, 0))
	s := &scenario{
		t: t, random: random, network: &network{t: t, seed: seed, changed: make(chan struct{})}, startedAt: time.Now(),
		isCamera: seed%4 == 0,
		wire:     choose(random, discovery.LegacyWire, discovery.NativeWire),
		qos: qos.QoS{
			History: choose(random, qos.KeepLast, qos.KeepAll), Durability: choose(random, qos.Volatile, qos.TransientLocal),
			Depth: choose(random, 1, 3, qos.DefaultDepth), Backlog: choose(random, 64<<10, qos.DefaultBacklog),
		},
	}
	s.log("%s wire, %+v", s.wire, s.qos)
	return s
}

func (s *scenario) log(format string, args ...any) {
	s.t.Helper()
	s.t.Logf("%v: %s", time.Since(s.startedAt), fmt.Sprintf(format, args...))
}

func (s *scenario) run() {
	defer s.close()
	s.publisher = startPublisher(s.t, s.network.newProcess(1, "local"), s.wire, s.qos)
	for range 1 + s.random.IntN(2) {
		s.addSubscriber()
	}
	time.Sleep(lease / 10) // Connect waits for discovery

	var faults sync.WaitGroup
	for range 3 {
		s.publishBurst()
		s.injectFault(&faults)
		for range 1 + s.random.IntN(3) {
			s.publishBurst()
			time.Sleep(choose(s.random, 0, time.Millisecond, lease/5, lease))
		}
		if faults.Wait(); s.random.IntN(2) == 0 {
			time.Sleep(choose(s.random, 5*maxDelay, lease/10))
		}
	}
	// A gap is counted though no message follows it, unless the publisher never noticed the partition.
	if time.Sleep(3 * lease); s.random.IntN(2) == 0 || s.hadUnnoticedCut {
		s.publish(0)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	assert.NoError(s.t, s.publisher.flush(ctx))
	time.Sleep(3 * lease) // for the handlers, and the last controls
	for _, sub := range s.subscribers {
		if sub.IsRunning() {
			s.checkSubscriber(sub)
		}
	}
	if !s.qos.IsLossless() {
		assert.LessOrEqual(s.t, s.stallCount, s.faultCount*len(s.subscribers), "a stuck subscriber delays the publisher once")
	}
}

func (s *scenario) close() {
	start := time.Now()
	s.publisher.stop()
	assert.LessOrEqual(s.t, time.Since(start), sendqueue.StopTimeout)
	for _, sub := range s.subscribers {
		sub.stop()
	}
	s.network.changeState(func() { s.network.isClosed = true })
	s.network.running.Wait()
	for _, p := range s.network.processes {
		p.Close()
	}
	time.Sleep(lease) // a write may be waiting for acknowledgements
}

func (s *scenario) addSubscriber() *observedSubscriber {
	index, host := len(s.subscribers)+2, choose(s.random, "local", "remote")
	if s.isCamera {
		host = "local"
	}
	q, handlerTime := s.qos, choose(s.random, 0, 0, 5*time.Millisecond)
	if !q.IsLossless() {
		q.Backlog = qos.DefaultBacklog
	}
	s.log("start subscriber %d on the %s host, with a handler of %v", index, host, handlerTime)
	sub := &observedSubscriber{isLocal: host == "local", sentAtStart: s.publisher.sentCount.Load()}
	sub.subscriber = startSubscriber(s.t, s.network.newProcess(index, host), s.wire, q, handlerTime)
	s.subscribers = append(s.subscribers, sub)
	return sub
}

func (s *scenario) publishBurst() {
	count, maxSize := 1+s.random.IntN(12), choose(s.random, 16, 16, 2<<10, len(pattern))
	for range count {
		size := s.random.IntN(maxSize)
		if size > len(pattern)/3 || s.isCamera {
			size = max(size, wire.MinSharedSize)
		}
		s.publish(size)
	}
	s.log("%d messages have been sent", s.publisher.sentCount.Load())
}

func (s *scenario) publish(size int) {
	s.network.waitUntil(time.Hour, s.publisher.isRunning)
	start := time.Now()
	err := s.publisher.publish(size)
	elapsed := time.Since(start)
	if s.qos.IsLossless() {
		assert.LessOrEqual(s.t, elapsed, qos.KeepAllTimeout+maxStallDelay)
		if err != nil {
			assert.ErrorIs(s.t, err, status.Timeout)
			assert.GreaterOrEqual(s.t, elapsed, qos.KeepAllTimeout)
		}
		return
	}
	assert.NoError(s.t, err)
	limit := maxStallDelay * time.Duration(len(slices.DeleteFunc(slices.Clone(s.subscribers), (*observedSubscriber).isUndisturbed)))
	if s.hadUnnoticedCut {
		limit += wire.MaxStall // the subscriber answers polls, and has skipped what was in flight
	}
	assert.LessOrEqual(s.t, elapsed, max(limit, maxStallDelay), "the delay of message %d", s.publisher.sentCount.Load())
	if elapsed >= wire.StallTimeout {
		s.stallCount++
	}
}

// injectFault begins a fault, and adds to faults the goroutine that ends it.
func (s *scenario) injectFault(faults *sync.WaitGroup) {
	n, sub := s.network, choose(s.random, s.subscribers...)
	duration := choose(s.random, 20*time.Millisecond, lease/2, 2*lease, 7*lease)
	apply := func(name string, states ...*bool) {
		s.log("%s for %v", name, duration)
		set := func(value bool) {
			n.changeState(func() {
				for _, state := range states {
					*state = value
				}
			})
		}
		set(true)
		faults.Go(func() {
			time.Sleep(duration)
			set(false)
		})
	}
	n.mu.Lock()
	forward, backward := s.publisher.getLinkTo(sub.process), sub.getLinkTo(s.publisher.process)
	n.mu.Unlock()
	disturbed := []*observedSubscriber{sub}
	switch kind := s.random.IntN(8); {
	case kind == 0:
		s.addSubscriber().isLate = true
		return
	case kind == 1:
		s.log("kill subscriber %d", sub.index)
		sub.kill()
	case kind == 2:
		apply("freeze the publisher", &s.publisher.isFrozen)
		disturbed = s.subscribers
	case kind == 3 || sub.isLocal:
		apply(fmt.Sprint("freeze subscriber ", sub.index), &sub.isFrozen)
	case kind == 4:
		apply(fmt.Sprint("cut the link to subscriber ", sub.index), &forward.isCut)
		s.hadUnnoticedCut = true
	case kind == 5:
		apply(fmt.Sprint("cut the link from subscriber ", sub.index), &backward.isCut)
	default:
		apply(fmt.Sprint("partition subscriber ", sub.index), &forward.isCut, &backward.isCut)
	}
	s.faultCount++
	for _, sub := range disturbed {
		if sub.hadFault = true; s.qos.IsLossless() {
			sub.mayLose = sub.mayLose || !sub.isLocal && duration >= lease
		} else {
			sub.mayLose = sub.mayLose || duration >= wire.StallTimeout
		}
	}
}

func (s *scenario) checkSubscriber(sub *observedSubscriber) {
	t, received, droppedCount, sentCount := s.t, sub.getReceived(), sub.droppedCount.Load(), s.publisher.sentCount.Load()
	s.log("subscriber %d has dropped %d of %d, and received %v", sub.index, droppedCount, sentCount, received)
	assert.IsIncreasing(t, received, "each message arrives once, and in order")
	missingCount := sentCount - int64(len(received))
	if s.qos.IsDurable() && assert.NotEmpty(t, received) {
		assert.Equal(t, sentCount, received[len(received)-1], "the newest durable message arrives")
	}
	if !sub.mayLose {
		assert.Zero(t, droppedCount)
	}
	if !sub.isLate {
		assert.Equal(t, missingCount, droppedCount, "each message arrives or is counted")
		return
	}
	// A late joiner need not count what was published before the publisher had discovered it.
	maxDroppedCount := sentCount - sub.sentAtStart + int64(s.qos.Depth)
	assert.LessOrEqual(t, droppedCount, min(missingCount, maxDroppedCount))
	if index, _ := slices.BinarySearch(received, sub.sentAtStart+1); index < len(received) {
		gapSize := sentCount - received[index] + 1 - int64(len(received)-index)
		assert.GreaterOrEqual(t, droppedCount, gapSize, "each gap after the first message is counted")
	}
}
