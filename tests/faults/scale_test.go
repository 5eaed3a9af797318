package faults

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

// meet starts processes that all publish and subscribe to one topic. It checks that each finds all the
// others, and hears the talkers among them.
func meet(t *testing.T, on *testenv.Bus, w wire, processes, talkers int) {
	t.Helper()
	var agents []*agent
	for i := range processes {
		agents = append(agents, startAgent(t, on, fmt.Sprint("p", i)))
		agents[i].Timeout = 10 * patience
	}
	start := time.Now()
	for _, a := range agents {
		a.tell(a.connectOrder(discovery.RoleSubscriber, w, "crowd"))
		a.tell(a.connectOrder(discovery.RolePublisher, w, "crowd"))
	}
	var feeds []feed
	for _, a := range agents {
		f := feed{sub: remote{agent: a, id: a.hear().ID}, pub: remote{agent: a, id: a.hear().ID}}
		f.pub.awaitSubscribers(processes)
		feeds = append(feeds, f)
	}
	found, want := time.Since(start), from{}
	for _, f := range feeds[:talkers] {
		f.pub.send(1, 100)
		want[f.pub.label] = 1
	}
	for _, f := range feeds {
		f.sub.expect(want)
	}
	heard, before := time.Since(start), childrenCPU(t)
	for _, a := range agents {
		a.Signal(syscall.SIGSTOP) // or each would see all the others go
	}
	for _, a := range agents {
		a.Kill()
	}
	t.Logf("%d processes on the %s wire: found in %v and heard in %v, with %v of CPU", processes, w, found, heard, childrenCPU(t)-before)
}

func childrenCPU(t *testing.T) time.Duration {
	t.Helper()
	var used syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

func TestManyProcesses(t *testing.T) {
	for _, w := range wires {
		t.Run(string(w), func(t *testing.T) {
			n := scaled(20, 50)
			meet(t, testenv.NewBus(t), w, n, n)
		})
	}
}

func TestHundredProcesses(t *testing.T) {
	if !fullForm {
		t.Skip("only in the long form")
	}
	for _, w := range wires {
		t.Run(string(w), func(t *testing.T) {
			meet(t, testenv.NewBus(t), w, 100, 10)
		})
	}
}

// smallBuffers gives Cyclone what a kernel with the usual limit would. A test cannot lower the limit
// itself, which is the whole machine's.
const smallBuffers = `CYCLONEDDS_URI=<Internal><SocketReceiveBufferSize max="208KiB"/><SocketSendBufferSize max="208KiB"/></Internal>`

func TestLargeMessages(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	const size = 64 << 20
	for i, c := range []struct {
		to   *host
		env  []string
		long bool
	}{
		{hosts[0], nil, true},
		{hosts[0], []string{smallBuffers}, false},
		{hosts[1], []string{lanMode}, true},
		{hosts[1], []string{lanMode, smallBuffers}, true},
	} {
		if c.long && !fullForm {
			continue
		}
		for _, w := range wires {
			a, b := hosts[0].agent(c.env...), c.to.agent(c.env...)
			sub, pub := b.subscriber(w, "large"), a.publisher(w, "large")
			pub.awaitSubscribers(1)
			start := time.Now()
			pub.send(1, size)
			assert.Equal(t, size, sub.awaitNote("alpha", 1).Bytes)
			t.Logf("case %d, %s wire: %v", i, w, time.Since(start))
			if fullForm {
				b.server(w, "large")
				assert.Equal(t, c.to.name, a.client(w, "large").call(size))
			}
			a.Finish()
			b.Finish()
		}
	}
}
