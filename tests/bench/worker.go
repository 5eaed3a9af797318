package main

import (
	"encoding/json"
	"fmt"
	"iter"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const jobVariable = "DDSBUS_BENCH_JOB"

// callsInFlight is how many calls a pipelining client keeps unanswered.
const callsInFlight = 256

// A job tells a worker process what to do. The worker reads requests, each a number of
// nanoseconds on a line, prints tallies as lines of JSON, and exits when its input ends.
type job struct {
	run
	Role      string
	Domain    int
	Endpoints int
	Index     int // of a robot's process
	Profile   string
	// Path names a recording, which has MessageCount messages.
	Path         string
	MessageCount int
}

// A tally is a worker's report. An empty one says that it is ready.
type tally struct {
	Count, Gaps int
	Start, End  int64 // on the host's monotonic clock, which all workers share
	// Times holds, at a steady rate, when each message was sent or handled; else each latency.
	Times             []int64
	Allocations       uint64
	Resident, Threads int
	Topics            map[string]*tally `json:",omitempty"` // of a robot's process
}

var roles = map[string]func(job, stack){
	"publisher":   func(j job, s stack) { lead(j, s, nil) },
	"both":        func(j job, s stack) { lead(j, s, count(j, s, "data")) },
	"subscriber":  playSubscriber,
	"ping":        playPing,
	"pong":        playPong,
	"client":      playClient,
	"server":      playServer,
	"publishers":  playPublishers,
	"subscribers": playSubscribers,
	"laggard":     playLaggard,
	"forwarder":   playForwarder,
}

func work(text string) {
	var j job
	must(json.Unmarshal([]byte(text), &j))
	if j.Profile != "" {
		must(os.MkdirAll(filepath.Dir(j.Profile), 0o755))
		file, err := os.Create(j.Profile)
		must(err)
		must(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	switch j.Pattern {
	case robot:
		playRobotProcess(j) // it has a stack for each size of message
	case record:
		playRecordProcess(j)
	case replay:
		playReplayProcess(j)
	default:
		roles[j.Role](j, newStack(j))
	}
}

func emit(t tally) { must(json.NewEncoder(os.Stdout).Encode(t)) }

func requests() iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		for {
			var d time.Duration
			if _, err := fmt.Scanln(&d); err != nil || !yield(d) {
				return
			}
		}
	}
}

// standBy reports that the worker is ready, and returns when the run is over.
func standBy() {
	emit(tally{})
	for range requests() {
	}
}

// now makes a raw system call. An ordinary one would wake the runtime's monitor, and so add to what it measures.
func now() int64 {
	var t unix.Timespec
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&t)), 0) // cannot fail
	return t.Nano()
}

func allocations() uint64 {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return m.Mallocs
}

// timeRounds reports that the worker is ready, and then runs and times each requested round.
// A round does at least one step, and goes on while more returns true.
func timeRounds(round func(t *tally, more func() bool), after func()) {
	emit(tally{})
	for d := range requests() {
		var over atomic.Bool // much cheaper than a look at the clock
		time.AfterFunc(d, func() { over.Store(true) })
		t := tally{Allocations: allocations(), Start: now()}
		round(&t, func() bool { return t.Count == 0 || !over.Load() })
		t.End, t.Allocations = now(), allocations()-t.Allocations
		emit(t)
		if after != nil {
			after()
		}
	}
}

// lead publishes rounds of messages. If the subscriber is in this process, local has its tallies.
func lead(j job, s stack, local <-chan tally) {
	p := s.publish("data", max(j.Subscribers, 1))
	p.await()
	timeRounds(func(t *tally, more func() bool) { sendRound(j, p, t, more) }, func() {
		if local != nil {
			emit(<-local)
		}
	})
}

func sendRound(j job, p publisher, t *tally, more func() bool) {
	for seq := j.sequence(); more(); t.Count++ {
		if j.Hz > 0 {
			time.Sleep(time.Duration(t.Start-now()) + time.Duration(t.Count)*time.Second/time.Duration(j.Hz))
			t.Times = append(t.Times, now())
		}
		p.send(seq.next())
	}
	p.send(j.endOfRound())
}

// count subscribes, checks the order of what arrives, and yields a tally for each round.
func count(j job, s stack, topic string) <-chan tally {
	rounds := make(chan tally, 1)
	t, seq, end := tally{Allocations: allocations()}, j.sequence(), j.endOfRound()
	s.subscribe(topic, func(n int) {
		if n == end {
			t.End = now()
			total := allocations()
			t.Allocations = total - t.Allocations
			rounds <- t
			t, seq = tally{Allocations: total}, j.sequence()
			return
		}
		if j.Hz > 0 {
			t.Times = append(t.Times, now())
		}
		t.Count++
		if n != seq.next() {
			t.Gaps++
			seq.resumeAfter(n)
		}
	})
	return rounds
}

func playSubscriber(j job, s stack) {
	rounds := count(j, s, "data")
	go func() {
		for t := range rounds {
			emit(t)
		}
	}()
	standBy()
}

func playPong(_ job, s stack) {
	p := s.publish("pong", 1)
	p.await()
	s.subscribe("ping", p.send)
	standBy()
}

// playPing sends each message from the handler of the one before, as pong does.
func playPing(j job, s stack) {
	var onPong atomic.Pointer[func(int)]
	s.subscribe("pong", func(n int) { (*onPong.Load())(n) })
	p := s.publish("ping", 1)
	p.await()
	timeRounds(func(t *tally, more func() bool) {
		done, seq := make(chan struct{}), j.sequence()
		asked, sentAt := seq.next(), time.Now()
		onPong.Store(new(func(n int) {
			t.record(sentAt, asked, n)
			if !more() {
				close(done)
				return
			}
			asked, sentAt = seq.next(), time.Now()
			p.send(asked)
		}))
		p.send(asked)
		<-done
	}, nil)
}

func (t *tally) record(sentAt time.Time, asked, answered int) {
	t.Times = append(t.Times, time.Since(sentAt).Nanoseconds())
	t.Count++
	checkAnswer(asked, answered)
}

func checkAnswer(asked, answered int) {
	if asked != answered {
		log.Fatalf("message %d was answered with message %d", asked, answered)
	}
}

func playServer(_ job, s stack) {
	s.serve("echo")
	standBy()
}

func playClient(j job, s stack) {
	c := s.dial("echo")
	timeRounds(func(t *tally, more func() bool) {
		asked, answered := j.sequence(), j.sequence()
		if j.Pattern == call {
			for more() {
				n, sentAt := asked.next(), time.Now()
				t.record(sentAt, n, c.call(n))
			}
			return
		}
		for inFlight := 0; more() || inFlight > 0; inFlight-- {
			for ; inFlight < callsInFlight && (inFlight == 0 || more()); inFlight++ {
				c.begin(asked.next())
			}
			checkAnswer(answered.next(), c.finish())
			t.Count++
		}
	}, nil)
}
