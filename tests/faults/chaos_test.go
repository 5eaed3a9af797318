package faults

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

const shortRoundCount, longRoundCount = 2, 6

// TestChaos starts, stops, kills and pauses processes at random, and checks every message and call.
// DDSBUS_CHAOS_DURATION sets how long it runs, and DDSBUS_CHAOS_SEED repeats a sequence of faults.
//
// Each epoch has a bus and a seed of its own, one more than the last. It consists of rounds of faults,
// each of which ends in a checkpoint.
func TestChaos(t *testing.T) {
	t.Parallel()
	seed, duration := uint64(rand.Uint32()), scaled(0, 10*time.Minute)
	var err error
	if text := os.Getenv("DDSBUS_CHAOS_SEED"); text != "" {
		seed, err = strconv.ParseUint(text, 10, 64)
		require.NoError(t, err, "DDSBUS_CHAOS_SEED")
	}
	if text := os.Getenv("DDSBUS_CHAOS_DURATION"); text != "" {
		duration, err = time.ParseDuration(text)
		require.NoError(t, err, "DDSBUS_CHAOS_DURATION")
	}
	for end, isFirst := time.Now().Add(duration), true; !t.Failed() && (isFirst || time.Now().Before(end)); seed, isFirst = seed+1, false {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Logf("repeat with DDSBUS_CHAOS_SEED=%d DDSBUS_CHAOS_DURATION=%v", seed, min(duration, time.Second))
			if duration == 0 {
				runChaosEpoch(t, seed, shortRoundCount, false)
			} else {
				runChaosEpoch(t, seed, longRoundCount, seed%4 == 0)
			}
		})
	}
}

// A chaosWorker is the test's record of one run of runChaosWorker.
type chaosWorker struct {
	*testenv.Process
	role         discovery.Role
	label        string
	countersPath string
	reports      []endpointReport // the latest
	checked      []endpointReport // at the last checkpoint

	isPaused, isStopped, isKilled bool
	wasPaused                     bool // since the last checkpoint
	wasEverPaused                 bool

	// Of a subscriber: what each publisher had sent when it started, and the publishers whose first note is due.
	sentAtStart map[*chaosWorker][]uint64
	firstIsDue  map[*chaosWorker]bool
}

func (w *chaosWorker) isAlive() bool { return !w.isStopped && !w.isKilled }

// hasLoggedUnflushed reports whether the Stop of the publisher of topic timed out.
func (w *chaosWorker) hasLoggedUnflushed(topic string) bool {
	return regexp.MustCompile("stopped before every receiver.* topic=" + topic).MatchString(w.Stderr())
}

type chaosEpoch struct {
	t         *testing.T
	random    *rand.Rand
	processes *testenv.Bus
	lease     time.Duration
	workers   []*chaosWorker
	stopping  []*chaosWorker    // since the last checkpoint
	executors map[string]string // the server of each legacy request
}

var chaosRoles = []discovery.Role{discovery.RoleSubscriber, discovery.RoleServer, discovery.RolePublisher, discovery.RoleClient}

func runChaosEpoch(t *testing.T, seed uint64, roundCount int, useDefaultLease bool) {
	c := &chaosEpoch{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), processes: testenv.NewBus(t), lease: 10 * time.Second, executors: map[string]string{},
	}
	if roundCount == shortRoundCount {
		c.processes = c.processes.WithoutRace() // it shares the machine with the rest of the suite
	}
	if !useDefaultLease {
		c.lease, c.processes = pauseLease, c.processes.WithEnv(pauseLeaseSetting)
	}
	for range roundCount {
		for _, role := range chaosRoles {
			for len(c.findLiveWorkers(role)) < 2 {
				c.startWorker(role)
			}
		}
		for range 8 {
			c.injectFault()
			time.Sleep(time.Duration(c.random.IntN(300)) * time.Millisecond)
		}
		c.runCheckpoint()
	}
	t.Logf("%d processes, %d legacy requests", len(c.workers), len(c.executors))
}

func (c *chaosEpoch) findLiveWorkers(roles ...discovery.Role) []*chaosWorker {
	return slices.DeleteFunc(slices.Clone(c.workers), func(w *chaosWorker) bool { return !w.isAlive() || !slices.Contains(roles, w.role) })
}

// readSentCounts returns how many notes each of a publisher's endpoints has accepted.
func (c *chaosEpoch) readSentCounts(publisher *chaosWorker) []uint64 {
	counts := make([]uint64, len(getChaosSpecs(discovery.RolePublisher, "")))
	data, err := os.ReadFile(publisher.countersPath)
	require.NoError(c.t, err)
	_, err = binary.Decode(data, binary.LittleEndian, counts)
	require.NoError(c.t, err)
	return counts
}

func (c *chaosEpoch) startWorker(role discovery.Role) {
	w := &chaosWorker{
		role: role, label: fmt.Sprint(role, len(c.workers)), countersPath: filepath.Join(c.t.TempDir(), "counters"),
		sentAtStart: map[*chaosWorker][]uint64{}, firstIsDue: map[*chaosWorker]bool{},
	}
	require.NoError(c.t, os.WriteFile(w.countersPath, make([]byte, 1024), 0o600))
	encodedRole, err := json.Marshal(role)
	require.NoError(c.t, err)
	args := []string{string(encodedRole), w.label, fmt.Sprint(c.random.Uint64()), w.countersPath}
	for _, other := range c.workers {
		if w.sentAtStart[other] = c.readSentCounts(other); other.wasPaused {
			args = append(args, other.label)
		}
	}
	w.Process = c.processes.Start("chaos", args...)
	c.logEvent("start", w)
	c.workers = append(c.workers, w)
	c.sendCommand(w, "run")
	// A publisher that gives up on a paused process says so, and may then have missed any.
	hasTimedOut := slices.ContainsFunc(w.reports, func(r endpointReport) bool { return r.Stats.DiscoveryTimeouts > 0 })
	for _, other := range c.workers {
		other.firstIsDue[w] = !hasTimedOut
	}
	w.checked = make([]endpointReport, len(w.reports))
}

func (c *chaosEpoch) logEvent(event string, w *chaosWorker) {
	c.t.Logf("%s %s %s (pid %d)", time.Now().Format("15:04:05.000"), event, w.label, w.Pid())
}

// sendCommand also checks that no legacy request has run on two servers.
func (c *chaosEpoch) sendCommand(w *chaosWorker, command string) {
	w.Send(command)
	w.reports = nil
	require.NoError(c.t, json.Unmarshal([]byte(w.Line()), &w.reports))
	for _, request := range w.reports[slices.Index(wires, legacy)].Executed {
		require.Empty(c.t, c.executors[request], "request %s also ran on %s", request, w.label)
		c.executors[request] = w.label
	}
}

func (c *chaosEpoch) setPaused(w *chaosWorker, isPaused bool) {
	if w.isPaused = isPaused; isPaused {
		c.logEvent("pause", w)
		w.Signal(syscall.SIGSTOP)
		w.wasPaused, w.wasEverPaused = true, true
	} else {
		c.logEvent("resume", w)
		w.Signal(syscall.SIGCONT)
	}
}

func (c *chaosEpoch) injectFault() {
	candidates := c.findLiveWorkers(chaosRoles...)
	w := candidates[c.random.IntN(len(candidates))]
	switch choice := c.random.IntN(10); {
	case choice < 2 && len(c.findLiveWorkers(w.role)) < 3:
		c.startWorker(w.role)
	case choice < 4:
		if w.isPaused || c.random.IntN(2) == 0 {
			c.logEvent("kill", w)
			w.Kill()
			w.isKilled = true
		} else {
			c.logEvent("stop", w)
			c.sendCommand(w, "stop")
			w.isStopped, c.stopping = true, append(c.stopping, w)
		}
		c.startWorker(w.role)
	case choice < 9 || w.isPaused:
		c.setPaused(w, !w.isPaused)
	default:
		c.setPaused(w, true)
		time.Sleep(c.lease/2 + time.Duration(c.random.Int64N(int64(c.lease)))) // either side of its expiry
	}
}

// waitUntilValid polls the given roles until check returns no error.
func (c *chaosEpoch) waitUntilValid(check func(*chaosWorker) error, roles ...discovery.Role) {
	deadline := time.Now().Add(3 * patience) // a dozen processes may share one core
	for _, w := range c.findLiveWorkers(roles...) {
		for ; ; time.Sleep(100 * time.Millisecond) {
			c.sendCommand(w, "report")
			c.checkViolations()
			err := check(w)
			if err == nil {
				break
			}
			require.True(c.t, time.Now().Before(deadline), "%s: %v", w.label, err)
		}
	}
}

func (c *chaosEpoch) checkViolations() {
	for _, w := range c.workers {
		if _, violation, found := strings.Cut(w.Stderr(), violationMarker); found {
			c.t.Fatalf("%.500s", violation)
		}
	}
}

// runCheckpoint resumes every process, halts the traffic, checks that every path works, and compares counts.
func (c *chaosEpoch) runCheckpoint() {
	live := c.findLiveWorkers(chaosRoles...)
	if slices.ContainsFunc(live, func(w *chaosWorker) bool { return w.isPaused }) && c.random.IntN(2) == 0 {
		time.Sleep(c.lease)
	}
	for _, w := range live {
		if w.isPaused {
			c.setPaused(w, false)
		}
	}
	for _, w := range c.stopping {
		require.Zero(c.t, w.Wait(), "exit status of %s", w.label)
	}
	time.Sleep(time.Duration(c.random.IntN(1000)) * time.Millisecond) // with traffic, while they find each other

	senders := c.findLiveWorkers(discovery.RolePublisher, discovery.RoleClient)
	for _, w := range senders {
		c.sendCommand(w, "halt")
		for _, report := range w.reports {
			require.Equal(c.t, report.FailureCount, report.Stats.FailedCalls, "failed calls of %s", w.label)
		}
	}
	c.waitForTraffic()
	c.waitUntilValid(c.checkCounts, discovery.RoleSubscriber)
	c.waitUntilValid(func(*chaosWorker) error { return nil }, discovery.RoleServer)
	for _, w := range live {
		w.checked, w.wasPaused = w.reports, false
	}
	for _, w := range senders {
		c.sendCommand(w, "run")
	}
	c.stopping = nil
}

// waitForTraffic waits until each subscriber has a new note from each publisher, and each client a new reply.
func (c *chaosEpoch) waitForTraffic() {
	for _, publisher := range c.findLiveWorkers(discovery.RolePublisher) {
		sentCounts := c.readSentCounts(publisher)
		c.waitUntilValid(func(subscriber *chaosWorker) error {
			for index, s := range getChaosSpecs(subscriber.role, "") {
				if received := subscriber.reports[index].Received[publisher.label]; received.Last <= sentCounts[index] {
					c.sendCommand(publisher, "step")
					return fmt.Errorf("%s: nothing from %s after note %d: %+v", s.Topic, publisher.label, sentCounts[index], received)
				}
			}
			return nil
		}, discovery.RoleSubscriber)
	}
	earlier := map[*chaosWorker][]endpointReport{}
	c.waitUntilValid(func(client *chaosWorker) error {
		if earlier[client] == nil {
			earlier[client] = client.reports
		}
		for index, w := range wires {
			if client.reports[index].Replied == earlier[client][index].Replied {
				c.sendCommand(client, "step")
				return fmt.Errorf("no %s call succeeds", w)
			}
		}
		return nil
	}, discovery.RoleClient)
}

// checkCounts compares what a subscriber has received and counted as dropped with what was sent.
func (c *chaosEpoch) checkCounts(subscriber *chaosWorker) error {
	for index, s := range getChaosSpecs(subscriber.role, "") {
		report, checked := subscriber.reports[index], subscriber.checked[index]
		// The count is exact but for the notes around a publisher's death or a subscriber's discovery.
		minDropped, maxDropped := checked.Stats.Dropped, uint64(0)
		for _, publisher := range c.workers {
			if publisher.role != discovery.RolePublisher {
				continue
			}
			sent, received, before := c.readSentCounts(publisher)[index], report.Received[publisher.label], checked.Received[publisher.label]
			var sentAtStart uint64
			if counts := subscriber.sentAtStart[publisher]; counts != nil {
				sentAtStart = counts[index]
			}
			if s.Durable && (publisher.wasEverPaused || subscriber.wasEverPaused) {
				// The history was meant for it too, and is dropped if a lease expires before that arrives.
				sentAtStart -= min(sentAtStart, qos.DefaultDepth)
			}
			maxDropped += received.getGapSize() + max(received.First, sentAtStart+1) - sentAtStart - 1 + sent - min(sent, max(received.Last, sentAtStart))
			if publisher.isKilled {
				maxDropped++ // it may have died before it wrote its counter
			}

			isUndisturbed := !subscriber.wasPaused && !publisher.wasPaused
			isKnown := received.Count > 0 || subscriber.firstIsDue[publisher]
			if !publisher.isAlive() && (!slices.Contains(c.stopping, publisher) || !isUndisturbed || !isKnown || publisher.hasLoggedUnflushed(s.Topic)) {
				continue
			}
			if received.First != before.First {
				before = sequenceRange{}
			}
			missingCount := received.getGapSize() - before.getGapSize() + sent - received.Last
			if subscriber.firstIsDue[publisher] && before.Count == 0 && received.Count > 0 && isUndisturbed {
				missingCount += received.First - 1
			}
			if received.Last != sent && (s.KeepAll || publisher.isAlive()) || s.KeepAll && missingCount > 0 {
				return fmt.Errorf("%s: %s sent %d notes, and %+v arrived", s.Topic, publisher.label, sent, received)
			}
			if s.Wire == native && s.Durable && before.Count == 0 {
				// The history was published before it joined, so a gap in that is not counted.
				missingCount -= min(missingCount, qos.DefaultDepth)
			}
			minDropped += missingCount
		}
		if s.KeepAll {
			maxDropped = 0
		}
		if dropped := report.Stats.Dropped; dropped < minDropped || dropped > maxDropped {
			return fmt.Errorf("%s: Dropped is %d, expected %d to %d; received %+v", s.Topic, dropped, minDropped, maxDropped, report.Received)
		}
	}
	return nil
}
