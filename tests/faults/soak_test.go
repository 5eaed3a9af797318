package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// usage is what a process holds.
type usage struct {
	ResidentKiB, PeakKiB, HeapKiB, Descriptors, Threads, Goroutines int
}

func measureUsage() (usage, error) {
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	status, statusErr := os.ReadFile("/proc/self/status")
	descriptors, err := os.ReadDir("/proc/self/fd")
	field := func(name string) (value int) {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":")
		_, scanErr := fmt.Sscan(rest, &value)
		err = errors.Join(err, scanErr)
		return value
	}
	u := usage{
		ResidentKiB: field("VmRSS"), PeakKiB: field("VmHWM"), HeapKiB: int(memory.HeapAlloc >> 10),
		Descriptors: len(descriptors), Threads: field("Threads"), Goroutines: runtime.NumGoroutine(),
	}
	return u, errors.Join(statusErr, err)
}

const churners = 6

// runChurn makes, uses and ends nodes and endpoints from many goroutines, for as many milliseconds as
// each line of input says. Then it prints its usage.
func runChurn([]string) error {
	round := uint64(0)
	for line := range testenv.Input() {
		milliseconds, err := strconv.Atoi(line)
		if err != nil {
			return err
		}
		end := time.Now().Add(time.Duration(milliseconds) * time.Millisecond)
		errs := make([]error, churners)
		var all sync.WaitGroup
		for i := range errs {
			random := rand.New(rand.NewPCG(round, uint64(i)))
			all.Go(func() {
				for errs[i] = churn(random, i); errs[i] == nil && time.Now().Before(end); {
					errs[i] = churn(random, i)
				}
			})
		}
		all.Wait()
		round++
		u, err := measureUsage()
		if err = errors.Join(err, errors.Join(errs...)); err != nil {
			return err
		}
		if err := json.NewEncoder(os.Stdout).Encode(u); err != nil {
			return err
		}
	}
	return nil
}

// churn is the life of one node. Its topic is shared with all the others, and its service is its own.
func churn(random *rand.Rand, worker int) error {
	var reach []wrapper.NodeOption
	if random.IntN(8) == 0 {
		reach = append(reach, wrapper.WithPrivateBus(strconv.Itoa(worker))) // a whole Cyclone instance
	}
	node, err := wrapper.NewNode("churn", reach...)
	if err != nil {
		return err
	}
	defer node.Close()
	w, opts := native, []wrapper.Option(nil)
	if random.IntN(2) == 0 {
		w, opts = legacy, append(opts, wrapper.WithCodec(adapters.Msgpack()))
	}
	topic, service := "churn_"+string(w), fmt.Sprintf("echo_%d_%d", os.Getpid(), random.Uint64())
	note := Note{From: service, Body: bodyOf(1 << random.IntN(17))}

	heard := make(chan struct{}, 1)
	sub, subErr := wrapper.NewSubscriber(node, topic, func(n Note) {
		if n.From == service {
			select {
			case heard <- struct{}{}:
			default:
			}
		}
	}, opts...)
	pub, pubErr := wrapper.NewPublisher[Note](node, topic, opts...)
	_, serverErr := wrapper.NewServer(node, service, func(_ context.Context, n Note) (Note, error) { return n, nil }, opts...)
	client, clientErr := wrapper.NewClient[Note, Note](node, service, opts...)
	if err := errors.Join(subErr, pubErr, serverErr, clientErr, pub.PubMsg(note)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience/2)
	defer cancel()
	if _, err := client.Request(ctx, note); err != nil {
		return err
	}
	select {
	case <-heard:
	case <-ctx.Done():
		return fmt.Errorf("a %s subscriber never heard its own node's publisher", w)
	}

	// The end races with these, so they may fail.
	var racers sync.WaitGroup
	racers.Go(func() { _ = pub.PubMsg(note) })
	racers.Go(func() { _, _ = client.Request(ctx, note) })
	racers.Go(sub.Stop)
	racers.Go(func() { _ = node.Close() })
	racers.Wait()
	return nil
}

// churnFor has the processes churn together, and returns what each holds afterwards.
func churnFor(t *testing.T, d time.Duration, processes ...*testenv.Process) []usage {
	t.Helper()
	for _, p := range processes {
		p.Timeout = d + patience
		p.Send(d.Milliseconds())
	}
	usages := make([]usage, len(processes))
	for i, p := range processes {
		require.NoError(t, json.Unmarshal([]byte(p.Line()), &usages[i]))
	}
	return usages
}

func TestChurn(t *testing.T) {
	t.Parallel()
	bus := testenv.NewBus(t)
	first, second := bus.Start("churn"), bus.Start("churn")
	churnFor(t, scaled(2*time.Second, 20*time.Second), first, second)
	first.Finish()
	second.Finish()
}

func TestFuzzLegacyWire(t *testing.T) {
	if !fullForm {
		t.Skip("only in the long form")
	}
	out, err := exec.Command("go", "test", "-run=^$", "-fuzz=^FuzzPacket$", "-fuzztime=30s", "-parallel=1", testenv.Root(t, "internal", "receivequeue")).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "execs:")
}

func TestCheckedBuilds(t *testing.T) {
	if !fullForm {
		t.Skip("only in the long form")
	}
	for name, build := range map[string]struct{ flag, env string }{
		"race":      {"-race", "GOEXPERIMENT="},
		"cgocheck2": {"-race=false", "GOEXPERIMENT=cgocheck2"},
		"asan":      {"-asan", "GOEXPERIMENT="},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command("go", "test", "-count=1", build.flag, "-run", "^(TestChurn|TestBadSamples)$", ".")
			cmd.Env = append(os.Environ(), build.env)
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
		})
	}
}

// TestSoak watches a process whose endpoints stay, and one whose endpoints churn, while others come
// and go. What they hold in the last third must be no more than in the middle one, but for noise.
func TestSoak(t *testing.T) {
	t.Parallel()
	const rounds = 30
	round := scaled(100*time.Millisecond, 20*time.Second)
	bus := testenv.NewBus(t)
	steady, churner := startAgent(t, bus, "steady"), bus.Start("churn")
	var pubs, subs []remote
	for _, w := range wires {
		steady.server(w, "service")
		subs, pubs = append(subs, steady.subscriber(w, "inward")), append(pubs, steady.publisher(w, "outward"))
		pubs[len(pubs)-1].stream(1000, 2*time.Millisecond)
	}

	const pollInterval = 50 * time.Millisecond
	history, remainingWait := map[string][]usage{}, patience
	for i := range rounds {
		for j := range scaled(1-i%2, 10) {
			visitor := startAgent(t, bus, fmt.Sprint("visitor", i, "_", j))
			for k, w := range wires {
				visitor.subscriber(w, "outward").awaitNote("steady", 1)
				visitor.publisher(w, "inward").send(100, 10_000)
				subs[k].awaitNote(visitor.label, 100)
				require.Equal(t, "steady", visitor.client(w, "service", labelled(visitor.label+string(w))).call(1000))
			}
			if j >= 3 { // enough to fill the bounded memory of lost peers in the first third
				visitor.Kill()
			} else {
				visitor.Finish()
			}
		}
		history["churner"] = append(history["churner"], churnFor(t, round, churner)...)
		// Each of the churner's closed participants holds a descriptor until its end is noticed, which can take a lease.
		current := steady.do(order{Do: "usage"}).Usage
		for ; i >= 2*rounds/3 && current.Descriptors > history["steady"][i-1].Descriptors && remainingWait > 0; remainingWait -= pollInterval {
			time.Sleep(pollInterval)
			current = steady.do(order{Do: "usage"}).Usage
		}
		history["steady"] = append(history["steady"], current)
	}

	for name, usages := range history {
		t.Logf("%s, after each third: %+v %+v %+v", name, usages[rounds/3-1], usages[2*rounds/3-1], usages[rounds-1])
		levelsOff := func(what string, noise int, of func(usage) int) {
			median := func(third []usage) int {
				return of(slices.SortedFunc(slices.Values(third), func(a, b usage) int { return of(a) - of(b) })[len(third)/2])
			}
			assert.LessOrEqual(t, median(usages[2*rounds/3:]), median(usages[rounds/3:2*rounds/3])+noise, "%s of %s", what, name)
		}
		levelsOff("descriptors", 1, func(u usage) int { return u.Descriptors })
		levelsOff("goroutines", 4, func(u usage) int { return u.Goroutines })
		if fullForm { // caches and thread pools take a minute to fill
			levelsOff("threads", 3, func(u usage) int { return u.Threads })
			levelsOff("heap", 1<<10, func(u usage) int { return u.HeapKiB })
			levelsOff("resident memory", 4<<10, func(u usage) int { return u.ResidentKiB })
		}
	}
}
