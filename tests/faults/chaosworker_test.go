package faults

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

const chaosCallTimeout = time.Second

// getChaosSpecs returns the endpoints of one process of TestChaos.
func getChaosSpecs(role discovery.Role, label string) (specs []spec) {
	for _, w := range wires {
		if role == discovery.RoleClient || role == discovery.RoleServer {
			specs = append(specs, spec{Role: role, Wire: w, Label: label, Topic: "service_" + string(w)})
			continue
		}
		for _, isKeepAll := range []bool{false, true} {
			for _, isDurable := range []bool{false, true} {
				topic := fmt.Sprintf("%s_keepall_%t_durable_%t", w, isKeepAll, isDurable)
				specs = append(specs, spec{Role: role, Wire: w, Label: label, Topic: topic, KeepAll: isKeepAll, Durable: isDurable})
			}
		}
	}
	return specs
}

// A sequenceRange summarizes the notes from one sender.
type sequenceRange struct{ First, Last, Count uint64 }

func (r sequenceRange) getGapSize() uint64 {
	if r.Count == 0 {
		return 0
	}
	return r.Last - r.First + 1 - r.Count
}

// An endpointReport is the state of one endpoint of a chaos worker.
type endpointReport struct {
	Received     map[string]sequenceRange // by sender
	Executed     []string                 // a server's requests since the last report
	Replied      uint64                   // the number of a client's last successful call
	FailureCount uint64
	Stats        wrapper.Stats
}

type chaosEndpoint struct {
	*endpoint
	spec   spec
	random *rand.Rand
	sent   uint64

	mu     sync.Mutex
	report endpointReport
	// A publisher that was paused may still write to the port of a dead subscriber, which this process
	// has taken over. So some of its notes can arrive before it has discovered this one, with a gap after them.
	mayStartEarly map[string]bool
}

// reportViolation marks a line of standard error, which the test searches even after a kill.
func (e *chaosEndpoint) reportViolation(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s %s on %s: %s\n", violationMarker, e.spec.Label, e.spec.Topic, fmt.Sprintf(format, args...))
}

const violationMarker = "VIOLATION"

func (e *chaosEndpoint) checkReceived(n Note) {
	e.mu.Lock()
	defer e.mu.Unlock()
	received := e.report.Received[n.From]
	switch {
	case n.Seq == 0 || !bytes.Equal(n.Body, bodyOf(len(n.Body))):
		e.reportViolation("note %d from %s is corrupt", n.Seq, n.From)
	case n.Seq <= received.Last:
		e.reportViolation("note %d from %s came after note %d", n.Seq, n.From, received.Last)
	case received.Count == 0:
		received.First = n.Seq
	case n.Seq != received.Last+1 && e.mayStartEarly[n.From]:
		delete(e.mayStartEarly, n.From)
		received = sequenceRange{First: n.Seq}
	case e.spec.KeepAll && n.Seq != received.Last+1:
		e.reportViolation("keep-all lost notes %d to %d from %s", received.Last+1, n.Seq-1, n.From)
	}
	received.Last, received.Count = n.Seq, received.Count+1
	e.report.Received[n.From] = received
	if e.spec.Role == discovery.RoleServer {
		e.report.Executed = append(e.report.Executed, fmt.Sprint(n.From, "/", n.Seq))
	}
}

// generateNote returns the next note. About one in twenty is too large for a packet, and mostly goes
// through shared memory.
func (e *chaosEndpoint) generateNote() Note {
	size := e.random.IntN(300)
	if e.random.IntN(15) == 0 {
		size = e.random.IntN(200_000)
	}
	return Note{From: e.spec.Label, Seq: e.sent + 1, Body: bodyOf(size)}
}

// publishBurst writes the number of each accepted note to counters, where it survives a kill.
func (e *chaosEndpoint) publishBurst(counters *os.File, offset int64, halted *atomic.Bool) {
	noteCount := 1
	if e.random.IntN(30) == 0 {
		noteCount = 1 + e.random.IntN(40)
	}
	for ; noteCount > 0 && !halted.Load(); noteCount-- {
		err := e.publish(e.generateNote())
		if err == nil {
			e.sent++
			_, err = counters.WriteAt(binary.LittleEndian.AppendUint64(nil, e.sent), offset)
		}
		if err != nil && (!e.spec.KeepAll || !errors.Is(err, wrapper.Timeout)) {
			e.reportViolation("publish: %v", err)
		}
	}
}

func (e *chaosEndpoint) makeCall() {
	request := e.generateNote()
	e.sent++
	reply, err := e.call(request, chaosCallTimeout)
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case errors.Is(err, wrapper.Timeout) || errors.Is(err, wrapper.NotConnected):
		e.report.FailureCount++
	case err != nil:
		e.reportViolation("call %d: %v", request.Seq, err)
	case reply.Seq != request.Seq || !bytes.Equal(reply.Body, request.Body):
		e.reportViolation("call %d got the reply to call %d", request.Seq, reply.Seq)
	default:
		e.report.Replied = request.Seq
	}
}

func (e *chaosEndpoint) takeReport() endpointReport {
	e.mu.Lock()
	defer e.mu.Unlock()
	report := e.report
	report.Received, report.Stats, e.report.Executed = maps.Clone(report.Received), e.stats(), nil
	return report
}

// runChaosWorker takes a role, a label, a seed, the path of its counters, and the labels of paused
// processes. It obeys the input lines "run", "halt", "step", "report" and "stop", and answers each with
// its reports.
func runChaosWorker(args []string) error {
	var role discovery.Role
	seed, seedErr := strconv.ParseUint(args[2], 10, 64)
	counters, openErr := os.OpenFile(args[3], os.O_WRONLY, 0)
	if err := errors.Join(json.Unmarshal([]byte(args[0]), &role), seedErr, openErr); err != nil {
		return err
	}
	var endpoints []*chaosEndpoint
	for index, s := range getChaosSpecs(role, args[1]) {
		e := &chaosEndpoint{spec: s, random: rand.New(rand.NewPCG(seed, uint64(index)))}
		e.report.Received = map[string]sequenceRange{}
		e.mayStartEarly = map[string]bool{}
		for _, label := range args[4:] {
			e.mayStartEarly[label] = s.Wire == native && role == discovery.RoleSubscriber
		}
		var err error
		if e.endpoint, err = connect(s, e.checkReceived); err != nil {
			return err
		}
		endpoints = append(endpoints, e)
	}

	var (
		halted  atomic.Bool
		senders sync.WaitGroup
	)
	sendOnce := func(index int, e *chaosEndpoint) {
		if role == discovery.RolePublisher {
			e.publishBurst(counters, int64(8*index), &halted)
		} else {
			e.makeCall()
		}
	}
	runSender := func(index int, e *chaosEndpoint) {
		for ; !halted.Load(); time.Sleep(time.Duration(e.random.IntN(150)) * time.Millisecond) {
			sendOnce(index, e)
		}
	}
	haltSenders := func() {
		halted.Store(true)
		senders.Wait()
		halted.Store(false)
	}
	for command := range testenv.Input() {
		if command == "halt" {
			haltSenders()
		}
		var reports []endpointReport
		for index, e := range endpoints {
			if command == "run" && (role == discovery.RolePublisher || role == discovery.RoleClient) {
				senders.Go(func() { runSender(index, e) })
			} else if command == "step" {
				sendOnce(index, e)
			}
			reports = append(reports, e.takeReport())
		}
		if err := json.NewEncoder(os.Stdout).Encode(reports); err != nil {
			return err
		}
		if command == "stop" {
			break
		}
	}
	haltSenders()
	for _, e := range endpoints {
		e.release()
	}
	return nil
}
