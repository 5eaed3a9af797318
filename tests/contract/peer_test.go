package contract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A Note is every message, request and reply.
type Note struct {
	From uint64 // the sending endpoint and goroutine
	Seq  uint32 // counts from 1 for each sender
	Verb verb
	Body []byte // each byte is the low byte of Seq
}

// A verb is what a callback does with a note, besides counting it. A server then echoes it.
type verb uint8

const (
	echo    verb = iota
	hold         // block until opRelease
	explode      // panic
	goexit       // end its goroutine, as a failed assertion does
	stumble      // sleep now and then, as a handler that writes to disk in batches does
	quit         // stop its own endpoint
	forward      // connect a new client, call the service "next" with it, and stop it
	later        // reply from another goroutine, after opRelease
	ignore       // never reply
	refuse       // return an error that wraps InvalidArgument
	// For these the legacy API sends bytes that are no note:
	garble  // not msgpack
	inflate // a body that claims 4 GiB
	nest    // a million arrays, each inside the last
)

type op string

const (
	opOpen    op = "open"
	opPublish op = "publish" // Count notes from each of Senders goroutines, until one fails
	opCall    op = "call"    // Count calls, one after another, until one fails
	opAsync   op = "async"   // start Count calls
	opRelease op = "release" // let held callbacks go on
	opStop    op = "stop"    // Stop
	opJoin    op = "join"    // wait for the last callback
	opChurn   op = "churn"   // call every method from several goroutines, Count times
	opLook    op = "look"
	opWeigh   op = "weigh" // also report memory and goroutines
)

// An order is a line of a peer's input.
type order struct {
	Do                   op
	Endpoint             string
	Config               config
	Count, Size, Senders int
	Verb                 verb
	Timeout              time.Duration
}

// A report is a line of a peer's output: how an order went, and what its endpoint has seen so far.
type report struct {
	Error   string
	Code    wrapper.StatusCode
	Took    time.Duration
	Longest time.Duration // of one PubMsg

	tally
	Connected  bool
	Stats      wrapper.Stats
	Heap       int
	Allocated  int // ever
	Goroutines int
}

// A tally is what an endpoint's callbacks have seen.
type tally struct {
	Handled     int
	First, Last int // Seq
	Missing     int // notes that were skipped, counting from 1
	Subscribers int
	Outcomes    map[wrapper.StatusCode]int // of asynchronous calls
	Faults      []string                   // what must never happen, whatever the test
}

// An actor is an endpoint in a peer.
type actor struct {
	config
	endpoint
	id       uint64
	seq      uint32
	released chan struct{}
	running  atomic.Int32

	mu      sync.Mutex
	tally   tally
	lastOf  map[uint64]uint32
	pending map[uint32]bool
}

var lastActor atomic.Uint64

func newActor(name string, c config) (*actor, error) {
	a := &actor{
		config: c, id: uint64(os.Getpid())<<32 | lastActor.Add(1)<<8, released: make(chan struct{}),
		lastOf: map[uint64]uint32{}, pending: map[uint32]bool{},
	}
	a.tally.Outcomes = map[wrapper.StatusCode]int{}
	a.Topic = cmp.Or(a.Topic, "notes")
	if c.API == legacy {
		a.endpoint = newLegacyEndpoint(name, a)
	} else {
		a.endpoint = newTypedEndpoint(name, a)
	}
	return a, a.connect()
}

// runPeer obeys orders until its input ends. Then it exits without stopping anything.
func runPeer([]string) error {
	actors := map[string]*actor{}
	for line := range testenv.Input() {
		var o order
		if err := json.Unmarshal([]byte(line), &o); err != nil {
			return err
		}
		var (
			r     report
			err   error
			start = time.Now()
		)
		if o.Do == opOpen {
			actors[o.Endpoint], err = newActor(o.Endpoint, o.Config)
		} else {
			err = actors[o.Endpoint].obey(o, &r)
		}
		if r.Took, r.Code = time.Since(start), wrapper.Code(err); err != nil {
			r.Error = err.Error()
		}
		if err := actors[o.Endpoint].print(r); err != nil {
			return err
		}
	}
	return nil
}

func (a *actor) print(r report) error {
	a.mu.Lock() // so that no handler runs between the two snapshots
	defer a.mu.Unlock()
	r.Stats, r.Connected, r.tally = a.stats(), a.IsConnected(), a.tally
	return json.NewEncoder(os.Stdout).Encode(r)
}

func (a *actor) obey(o order, r *report) error {
	switch o.Do {
	case opPublish:
		return a.publishMany(o, r)
	case opCall, opAsync:
		return a.callMany(o)
	case opRelease:
		close(a.released)
	case opStop:
		a.Stop()
	case opJoin:
		a.join()
	case opChurn:
		return a.churn(o.Count)
	case opWeigh:
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties sync.Pool
		runtime.ReadMemStats(&memory)
		r.Heap, r.Allocated, r.Goroutines = int(memory.HeapAlloc), int(memory.TotalAlloc), runtime.NumGoroutine()
	case opLook:
	default:
		return fmt.Errorf("unknown order %q", o.Do)
	}
	return nil
}

// next rewrites n in place, since a sender may reuse a message at once.
func (n *Note) next() {
	n.Seq++
	if len(n.Body) > 0 {
		n.Body[0] = byte(n.Seq)
		for done := 1; done < len(n.Body); done *= 2 {
			copy(n.Body[done:], n.Body[:done])
		}
	}
}

func (n *Note) whole() bool { return bytes.Count(n.Body, []byte{byte(n.Seq)}) == len(n.Body) }

func (a *actor) publishMany(o order, r *report) error {
	send := func(sender int) (last uint32, longest time.Duration, err error) {
		n := Note{From: a.id + uint64(sender), Seq: a.seq, Verb: o.Verb, Body: make([]byte, o.Size)}
		for range o.Count {
			n.next()
			start := time.Now()
			if err := a.publish(n); err != nil {
				return n.Seq - 1, longest, err
			}
			longest = max(longest, time.Since(start))
		}
		return n.Seq, longest, nil
	}
	var (
		others sync.WaitGroup
		last   uint32
		errs   = make([]error, max(o.Senders, 1))
	)
	for i := 1; i < o.Senders; i++ {
		others.Go(func() { _, _, errs[i] = send(i) })
	}
	last, r.Longest, errs[0] = send(0)
	others.Wait()
	a.seq = last
	return errors.Join(errs...)
}

func (a *actor) callMany(o order) error {
	n, timeout := Note{From: a.id, Seq: a.seq, Verb: o.Verb, Body: make([]byte, o.Size)}, cmp.Or(o.Timeout, patience)
	for range o.Count {
		n.next()
		a.seq = n.Seq
		if o.Do == opAsync {
			a.update(func(*tally) { a.pending[n.Seq] = true })
			if err := a.callAsync(n, timeout); err != nil {
				return err
			}
		} else if reply, err := a.call(n, timeout); err != nil {
			return err
		} else {
			a.update(func(*tally) { a.checkReply(n.Seq, reply) })
		}
	}
	return nil
}

// churn uses an endpoint while it is being stopped and connected, and leaves it connected.
func (a *actor) churn(rounds int) error {
	var all sync.WaitGroup
	for i, use := range []func(n Note){
		func(Note) { a.Stop() },
		func(Note) { _ = a.connect() },
		func(Note) { _ = a.connect(); a.Stop() },
		func(Note) { a.stats(); a.IsConnected(); a.SetHighWaterMark(0) },
		a.exercise,
		a.exercise,
	} {
		all.Go(func() {
			n := Note{From: a.id + uint64(i+1)}
			for range rounds {
				n.next()
				use(n)
				time.Sleep(time.Millisecond) // spreads the quick methods over the slow ones
			}
		})
	}
	all.Wait()
	return a.connect()
}

// exercise does what the endpoint's role is for. It may fail, as the endpoint may be stopped.
func (a *actor) exercise(n Note) {
	switch a.Role {
	case wrapper.RolePublisher:
		_ = a.publish(n)
	case wrapper.RoleClient:
		// A call that failed may run after those of a later connection, but still only once.
		n.From |= uint64(n.Seq) << 24
		_, _ = a.call(n, 10*time.Millisecond)
	}
}

func (a *actor) update(change func(*tally)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.tally)
}

// fault needs mu.
func (a *actor) fault(format string, args ...any) {
	if len(a.tally.Faults) < 5 {
		a.tally.Faults = append(a.tally.Faults, fmt.Sprintf(format, args...))
	}
}

func (a *actor) checkReply(seq uint32, reply Note) {
	if reply.From != a.id || reply.Seq != seq || !reply.whole() {
		a.fault("call %x/%d got the reply to %x/%d", a.id, seq, reply.From, reply.Seq)
	}
}

// enter notes that a callback runs, until leave.
func (a *actor) enter() {
	if a.running.Add(1) > int32(max(a.Concurrency, 1)) {
		a.update(func(*tally) { a.fault("callbacks overlap") })
	}
}

func (a *actor) leave() { a.running.Add(-1) }

func (a *actor) onSubscribe(topic string)   { a.countSubscribers(topic, 1) }
func (a *actor) onUnsubscribe(topic string) { a.countSubscribers(topic, -1) }

func (a *actor) countSubscribers(topic string, change int) {
	if strings.HasPrefix(topic, a.Topic) { // a legacy API hears of every subscription on the bus
		a.update(func(t *tally) { t.Subscribers += change })
	}
}

// onNote is the callback of subscribers and servers.
func (a *actor) onNote(n Note) {
	a.enter()
	defer a.leave()
	a.mu.Lock()
	t, last := &a.tally, a.lastOf[n.From]
	if !n.whole() || n.Seq <= last && a.Concurrency == 0 {
		a.fault("note %x/%d is damaged, repeated or late: it follows %d", n.From, n.Seq, last)
	}
	t.Handled, t.First, t.Last = t.Handled+1, cmp.Or(t.First, int(n.Seq)), int(n.Seq)
	t.Missing += int(n.Seq) - int(last) - 1
	a.lastOf[n.From] = n.Seq
	a.mu.Unlock()

	switch {
	case n.Verb == hold || a.Held:
		<-a.released
	case n.Verb == explode:
		panic("told to explode")
	case n.Verb == goexit:
		runtime.Goexit()
	case n.Verb == stumble && n.Seq%200 == 7:
		time.Sleep(15 * time.Millisecond)
	case n.Verb == quit:
		a.Stop()
	case n.Verb == forward:
		if err := a.callNext(); err != nil {
			a.update(func(*tally) { a.fault("a call from a callback: %v", err) })
		}
	}
}

func (a *actor) callNext() error {
	client, err := newActor(fmt.Sprint("helper", lastActor.Add(1)), config{Role: wrapper.RoleClient, API: a.API, Topic: "next"})
	if err != nil {
		return err
	}
	defer client.Stop()
	return client.callMany(order{Do: opCall, Count: 1})
}

// onRequest is a server's callback.
func (a *actor) onRequest(n Note, reply func()) {
	switch a.onNote(n); n.Verb {
	case ignore:
	case later:
		go func() {
			<-a.released
			reply()
		}()
	default:
		reply()
	}
}

// onOutcome is the callback of asynchronous calls.
func (a *actor) onOutcome(seq uint32, reply Note, err error) {
	a.enter()
	defer a.leave()
	a.update(func(t *tally) {
		if !a.pending[seq] {
			a.fault("call %d ended twice", seq)
		}
		if err == nil {
			a.checkReply(seq, reply)
		}
		if delete(a.pending, seq); len(a.pending) == 0 {
			a.pending = map[uint32]bool{} // so that the test's own memory is no leak
		}
		t.Handled++
		t.Outcomes[wrapper.Code(err)]++
	})
}
