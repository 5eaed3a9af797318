package contract

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// sharedSize is that of a note that goes through shared memory.
const sharedSize = 1<<20 + 1

// hasSharedNote reports whether the process has read a note in shared memory.
func (p *process) hasSharedNote() bool {
	_, receivedSize := testenv.ReadSharedSize(p.t, p.Pid())
	return receivedSize >= sharedSize
}

func (p *process) readSharedSize() int {
	sentSize, receivedSize := testenv.ReadSharedSize(p.t, p.Pid())
	return sentSize + receivedSize
}

// publishUntilShared returns how many notes it took until each subscriber had read one in shared memory.
func (r *remote) publishUntilShared(subs ...*remote) (sentCount int) {
	r.t.Helper()
	r.until("used shared memory", func(report) bool {
		sentCount = int(r.publish(1, sharedSize).Stats.Sent)
		for _, sub := range subs {
			sub.reached(sentCount)
		}
		return !slices.ContainsFunc(subs, func(sub *remote) bool { return !sub.hasSharedNote() })
	})
	return sentCount
}

func TestSharedAndSmallMessagesKeepOneOrder(t *testing.T) {
	across(t, withCpp(mixedPairs), func(s scene) {
		subs := []*remote{s.subscriber(config{}), s.subscriber(config{})}
		pub := s.publisher(config{})
		subs = append(subs, pub.open(wrapper.RoleSubscriber, s.to, config{}))
		sentCount := pub.publishUntilShared(subs...)
		sizes := slices.Repeat([]int{0, 64 << 10, 63_900, 100<<10 + 3, 1 << 10}, 10)
		for index, size := range sizes { // without a pause, so that one path can overtake the other
			pub.begin(order{Do: opPublish, Count: 1 + index%3, Size: size})
			sentCount += 1 + index%3
		}
		for range sizes {
			pub.succeed()
		}
		for _, sub := range subs {
			sub.expectAll(sentCount)
		}
	})
}

func TestBestEffortSubscriberUsesSharedMemory(t *testing.T) {
	across(t, typedPairs, func(s scene) {
		sub, pub := s.subscriber(config{BestEffort: true}), s.publisher(config{BestEffort: true}).matched(1)
		// Until then a note may be lost with any of its fragments.
		sub.until("used shared memory", func(report) bool {
			pub.publish(1, sharedSize)
			return sub.hasSharedNote()
		})
		sub.reached(int(pub.publish(3, sharedSize).Stats.Sent))
	})
}

func TestLargeCallsUseSharedMemory(t *testing.T) {
	across(t, withCpp(mixedPairs), func(s scene) {
		server, client := s.server(config{}), s.client(config{})
		client.until("used shared memory", func(report) bool {
			client.do(order{Do: opCall, Count: 1, Size: sharedSize})
			return server.hasSharedNote() && client.hasSharedNote()
		})
		handledCount := server.look().Handled
		for _, size := range []int{0, 70 << 10, 8, 200 << 10} {
			client.do(order{Do: opAsync, Count: 5, Size: size})
		}
		assert.Equal(s, map[wrapper.StatusCode]int{wrapper.Success: 20}, client.handled(20).Outcomes)
		server.expectAll(handledCount + 20)
	})
}

func TestSharedMessageAboveTheLimitIsRefused(t *testing.T) {
	across(t, typedPairs, func(s scene) {
		sub, pub := s.subscriber(config{MaxSize: 2 * sharedSize}), s.publisher(config{})
		sentCount := pub.publishUntilShared(sub)
		pub.publish(1, 3*sharedSize)
		pub.publish(1, sharedSize)
		got := sub.reached(sentCount + 2)
		assert.Equal(s, 1, got.Missing)
		assert.EqualValues(s, 1, got.Stats.Dropped)
		sub.expectProblem("too large")
	})
}

func TestSharedMessageOutlastsItsPublisher(t *testing.T) {
	across(t, mixedPairs, func(s scene) {
		sub, pub := s.subscriber(config{}), s.publisher(config{})
		sentCount := pub.publishUntilShared(sub)
		sub.Signal(syscall.SIGSTOP)
		pub.publish(2, sharedSize) // the second waits until the first has been written
		pub.Kill()
		sub.Signal(syscall.SIGCONT)
		assert.Zero(s, sub.reached(sentCount+1).Missing)
		sub.until("unmapped the segment", func(report) bool { return sub.readSharedSize() == 0 })
	})
}

func TestStuckSubscriberPinsBoundedSharedMemory(t *testing.T) {
	const burstCount, burstLength, backlog = 5, 12, 16 << 20
	for name, signal := range map[string]syscall.Signal{"frozen": syscall.SIGSTOP, "dead": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			across(t, typedPairs, func(s scene) {
				s = s.atFullSpeed()
				healthy, stuck := s.subscriber(config{}), s.subscriber(config{})
				pub := s.publisher(config{Backlog: backlog})
				sentCount := pub.publishUntilShared(healthy, stuck)
				stuck.Signal(signal)
				for range burstCount {
					assert.Less(s, pub.publish(burstLength, sharedSize).Longest, 4*time.Second, "a wait for the lease would take 10 s")
					sentCount += burstLength
					healthy.expectAll(sentCount)
				}
				assert.Less(s, pub.readSharedSize(), backlog+2*burstLength*sharedSize)
				if signal == syscall.SIGSTOP {
					stuck.Signal(syscall.SIGCONT)
					missingCount := stuck.reached(int(pub.publish(1, sharedSize).Stats.Sent)).Missing
					stuck.until("counted its losses", func(now report) bool { return int(now.Stats.Dropped) == missingCount })
				}
			})
		})
	}
}

func TestIdleSharedMemoryIsFreed(t *testing.T) {
	across(t, typedPairs, func(s scene) {
		sub, pub := s.subscriber(config{}), s.publisher(config{})
		pub.publishUntilShared(sub)
		pub.until("freed its segment", func(report) bool { return pub.readSharedSize()+sub.readSharedSize() == 0 })
		sub.expectAll(pub.publishUntilShared(sub))
	})
}

// A stampLog checks that readings have consecutive stamps.
type stampLog struct {
	t           *testing.T
	mu          sync.Mutex
	first, last int64
}

func (l *stampLog) add(r Reading) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.first == 0 {
		l.first = r.Stamp
	} else {
		assert.Equal(l.t, l.last+1, r.Stamp)
	}
	l.last = r.Stamp
}

func (l *stampLog) getRange() (first, last int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.first, l.last
}

func TestForeignReaderJoinsASharedStream(t *testing.T) {
	t.Parallel()
	bus := testenv.NewBus(t)
	program := testenv.BuildCyclone(t, "testdata/reflector.c", "testdata/reading.idl")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	node, err := wrapper.NewNode("lab", wrapper.WithDomain(bus.Domain))
	require.NoError(t, err)
	defer node.Close()
	opts := []wrapper.Option{wrapper.WithTypeName("lab::Reading"), wrapper.WithKeepAll()}
	direct, reflected := &stampLog{t: t}, &stampLog{t: t}
	for topic, log := range map[string]*stampLog{"outward": direct, "homeward": reflected} {
		_, err = wrapper.NewSubscriber(node, topic, log.add, opts...)
		require.NoError(t, err)
	}
	pub, err := wrapper.NewPublisher[Reading](node, "outward", opts...)
	require.NoError(t, err)

	var sentCount int64
	blob := bytes.Repeat([]byte{7}, 200<<10)
	publishUntil := func(isDone func() bool) {
		for !isDone() {
			for _, size := range []int{len(blob), 1} {
				sentCount++
				require.NoError(t, pub.PubMsgContext(ctx, Reading{Stamp: sentCount, Blob: blob[:size]}))
			}
			require.NoError(t, pub.Flush(ctx))
		}
	}
	publishUntil(func() bool {
		_, receivedSize := testenv.ReadSharedSize(t, os.Getpid())
		return receivedSize >= len(blob)
	})
	bus.WithEnv(testenv.CycloneOnLoopback).Exec(program, strconv.Itoa(bus.Domain))
	publishUntil(func() bool {
		first, last := reflected.getRange()
		return last-first >= 6
	})
	require.Eventually(t, func() bool {
		first, last := direct.getRange()
		_, lastReflected := reflected.getRange()
		return first == 1 && last == sentCount && lastReflected == sentCount+1
	}, patience, 10*time.Millisecond)
}
