package faults

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// sharedSize is that of a note that goes through shared memory.
const sharedSize = 300 << 10

// getProcessID returns that of the agent itself, which may be the child of a command that started it.
func (a *agent) getProcessID() int {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", a.Pid()))
	processID := a.Pid()
	_, _ = fmt.Sscan(string(children), &processID) // with no child it stays
	return processID
}

// sendUntilShared returns how many notes it took until the subscriber's process had read one in shared memory.
func (e remote) sendUntilShared(subscriber remote) (sentCount uint64) {
	e.t.Helper()
	return e.await("shared memory", func(r report) bool {
		subscriber.awaitNote(e.label, r.Sent)
		if _, size := testenv.ReadSharedSize(e.t, subscriber.getProcessID()); size >= sharedSize {
			return true
		}
		e.send(1, sharedSize)
		return false
	}).Sent
}

func checkSharing(t *testing.T, start func(label string) *agent) {
	for _, w := range wires {
		subscriber := start("listener").subscriber(w, "frames")
		publisher := start("talker").publisher(w, "frames")
		publisher.awaitSubscribers(1)
		sentCount := publisher.sendUntilShared(subscriber)
		publisher.send(5, sharedSize)
		subscriber.expect(from{"talker": sentCount + 5})
		assert.Zero(t, subscriber.report().Stats.Dropped)
	}
}

func TestSharedMemoryBetweenUsers(t *testing.T) {
	t.Parallel()
	if users, _ := os.ReadFile("/proc/self/uid_map"); os.Geteuid() != 0 || !strings.Contains(string(users), "4294967295") {
		t.Skip("only root can run processes as other users")
	}
	processes, userID := testenv.NewBus(t).WithoutRace(), 61000
	checkSharing(t, func(label string) *agent {
		a := startAgent(t, processes, label)
		userID++
		a.do(order{Do: "setUser", ID: userID})
		return a
	})
}

// The containers share only the network namespace, and their /dev/shm is read-only.
func TestSharedMemoryBetweenContainers(t *testing.T) {
	t.Parallel()
	containers := inContainer(t, testenv.NewBus(t)).
		Under("unshare", "--ipc", "--mount", "sh", "-c", `mount -t tmpfs -o ro none /dev/shm && exec "$0"`)
	checkSharing(t, func(label string) *agent { return startAgent(t, containers, label) })
}

func TestSharedMemoryWithSecurity(t *testing.T) {
	t.Parallel()
	processes := testenv.NewBus(t).WithEnv("DDSBUS_KEYSTORE=" + newKeystore(t, "/"))
	checkSharing(t, func(label string) *agent { return startAgent(t, processes, label) })
}

func TestLargeMessagesArriveWithoutSharedMemory(t *testing.T) {
	t.Parallel()
	processes := testenv.NewBus(t)
	unsupported := startAgent(t, processes.Under(testenv.Tool(t, "prlimit"), "--fsize=100000000"), "unsupported")
	exhausted, talker := startAgent(t, processes, "exhausted"), startAgent(t, processes, "talker")
	var subscribers, publishers []remote
	for _, w := range wires {
		for _, listener := range []*agent{unsupported, exhausted} {
			subscribers = append(subscribers, listener.subscriber(w, listener.label))
			publishers = append(publishers, talker.publisher(w, listener.label))
		}
	}
	exhausted.do(order{Do: "limitDescriptors", Count: 1}) // for the socket, and not for the files that it passes
	for index, publisher := range publishers {
		publisher.awaitSubscribers(1)
		publisher.await("the cause to be logged", func(r report) bool {
			publisher.send(1, sharedSize)
			return r.Sent >= 3 && (index == 0 || strings.Contains(exhausted.Stderr(), "open files"))
		})
		subscribers[index].expect(from{"talker": publisher.report().Sent})
	}
	node, err := wrapper.NewNode("observer", wrapper.WithDomain(processes.Domain))
	require.NoError(t, err)
	defer node.Close()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		graph, err := node.Graph(t.Context())
		require.NoError(c, err)
		causes := map[int]string{}
		for _, p := range graph.Participants {
			causes[p.PID] = p.SharedMemoryError
		}
		assert.Contains(c, causes[unsupported.Pid()], "RLIMIT_FSIZE")
		assert.Contains(c, causes[exhausted.Pid()], "open files")
		assert.Empty(c, causes[talker.Pid()])
	}, patience, 50*time.Millisecond)
}

func TestSharedKeepAllSurvivesPause(t *testing.T) {
	t.Parallel()
	processes := testenv.NewBus(t).WithEnv(pauseLeaseSetting)
	talker := startAgent(t, processes, "talker")
	var subscribers, publishers []remote
	for index, w := range wires {
		subscribers = append(subscribers, startAgent(t, processes, "listener").subscriber(w, "frames", keepAll))
		publishers = append(publishers, talker.publisher(w, "frames", keepAll))
		publishers[index].sendUntilShared(subscribers[index])
	}
	for _, publisher := range publishers {
		publisher.stream(sharedSize, 20*time.Millisecond)
	}
	pauseBeyondLease(subscribers[0].agent, subscribers[1].agent)
	for index, publisher := range publishers {
		subscribers[index].awaitNote("talker", publisher.report().Sent+3)
		subscribers[index].expect(from{"talker": publisher.halt()})
	}
}

// readLoopbackSize returns how many bytes have crossed the loopback interface of the agent's host.
func (a *agent) readLoopbackSize() (size int) {
	devices, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/dev", a.Pid()))
	require.NoError(a.t, err)
	_, counts, _ := strings.Cut(string(devices), " lo:")
	_, err = fmt.Sscan(counts, &size)
	require.NoError(a.t, err)
	return size
}

// sendUntilLoopbackIsIdle returns once notes reach a subscriber without crossing the loopback interface.
func (e remote) sendUntilLoopbackIsIdle(subscriber remote) {
	e.t.Helper()
	e.await("notes to bypass the loopback interface", func(r report) bool {
		earlierSize := subscriber.readLoopbackSize()
		e.send(3, sharedSize)
		subscriber.awaitNote(e.label, r.Sent+3)
		return subscriber.readLoopbackSize()-earlierSize < sharedSize
	})
}

func TestFrozenSubscriberLeavesSharedMemoryToTheOthers(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	processes := hosts[0].bus("CYCLONEDDS_URI=<Discovery><LeaseDuration>1 hr</LeaseDuration></Discovery>")
	for _, w := range wires {
		healthy := startAgent(t, processes, "healthy").subscriber(w, "frames")
		frozen := startAgent(t, processes, "frozen").subscriber(w, "frames")
		publisher := startAgent(t, processes, "talker").publisher(w, "frames")
		publisher.awaitSubscribers(2)
		publisher.sendUntilLoopbackIsIdle(frozen)
		frozen.Signal(syscall.SIGSTOP)
		publisher.send(20, sharedSize) // more than its window
		publisher.sendUntilLoopbackIsIdle(healthy)
		frozen.Signal(syscall.SIGCONT)
		for _, subscriber := range []remote{healthy, frozen} {
			subscriber.expect(from{"talker": publisher.report().Sent})
		}
	}
}

func TestRemoteSubscriberJoinsAndLeavesASharedStream(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	talker, far := hosts[0].agent(lanMode), hosts[1].agent(lanMode)
	for _, w := range wires {
		near := startAgent(t, hosts[0].bus(lanMode), "near")
		local, publisher := near.subscriber(w, "frames", keepAll), talker.publisher(w, "frames", keepAll)
		publisher.awaitSubscribers(1)
		publisher.sendUntilShared(local)

		publisher.stream(sharedSize, 10*time.Millisecond)
		joiner := far.subscriber(w, "frames", keepAll)
		publisher.awaitSubscribers(2)
		joinedAt := publisher.report().Sent + 1
		joiner.awaitNote(talker.label, joinedAt+3)
		if publisher.halt(); w == legacy {
			publisher.sendUntilLoopbackIsIdle(local)
		}
		sentCount := publisher.report().Sent
		received := joiner.awaitNote(talker.label, sentCount)
		assert.GreaterOrEqual(t, received.From[talker.label], sentCount-joinedAt)
		assert.Zero(t, received.Stats.Dropped)

		publisher.stream(sharedSize, 10*time.Millisecond)
		far.do(order{Do: "release", ID: joiner.id})
		publisher.awaitSubscribers(1)
		publisher.halt()
		publisher.sendUntilLoopbackIsIdle(local)
		local.expect(from{talker.label: publisher.report().Sent})
	}
}
