package simulation

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/wakeup"
)

const (
	lease    = time.Second
	maxDelay = time.Millisecond
)

// A network models DDS between processes: discovery, leases and reliable delivery.
type network struct {
	t         *testing.T
	seed      uint64
	mu        sync.Mutex // guards all of the model, and is never held across a call into the core
	processes []*process
	changed   chan struct{}
	isClosed  bool
	running   sync.WaitGroup
}

// update runs edit under the lock, and wakes the waiters.
func (n *network) update(edit func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit()
	close(n.changed)
	n.changed = make(chan struct{})
}

// waitUntil returns false if the timeout passes before isDone, which runs under the lock, returns true.
func (n *network) waitUntil(timeout time.Duration, isDone func() bool) bool {
	for deadline := time.Now().Add(timeout); ; {
		n.mu.Lock()
		done, changed := isDone(), n.changed
		n.mu.Unlock()
		if done || !wakeup.WaitTimeout(changed, time.Until(deadline)) {
			return done
		}
	}
}

// A link carries samples from one process to another, and has the second's view of the first.
type link struct {
	from, to *process
	random   *rand.Rand
	queue    []transmission
	isCut    bool

	isUp         bool
	changedAt    time.Time
	isExpired    bool // the lease ran out, though the link may be up again
	isDiscovered bool
	handle       cyclone.Handle // of the participant; its endpoint has the next one
}

// A transmission is a sample that has not been acknowledged.
type transmission struct {
	writer *writer
	sample *sample
	dueAt  time.Time
	// isRetransmitted says that the first attempt was lost, so it arrives only if the writer still has it.
	isRetransmitted bool
}

func (l *link) send(w *writer, s *sample) {
	isLost := !l.isUp || l.random.IntN(10) == 0
	delay := time.Duration(1 + l.random.Int64N(int64(maxDelay)))
	if isLost {
		delay += maxDelay
	}
	l.queue = append(l.queue, transmission{w, s, time.Now().Add(delay), isLost})
	wakeup.Signal(l.to.wake)
}

// discard removes a writer's transmissions, as its reader is unmatched.
func (l *link) discard(w *writer) {
	l.queue = slices.DeleteFunc(l.queue, func(t transmission) bool { return t.writer == w })
}

// refresh is called after a fault begins or ends.
func (l *link) refresh() {
	if isUp := !l.isCut && l.from.isRunning() && l.to.isRunning(); isUp != l.isUp {
		l.isExpired = l.isExpired || isUp && l.isDiscovered && time.Since(l.changedAt) >= lease
		l.isUp, l.changedAt = isUp, time.Now()
	}
	wakeup.Signal(l.to.wake)
}

// getNextEvent returns what the receiving process does next on this link, and when. The action is nil if
// there is nothing. It is called under the lock, and returns a function to call outside it.
func (l *link) getNextEvent() (dueAt time.Time, action func() func()) {
	switch {
	case l.isDiscovered && l.isExpired:
		return time.Now(), l.lose
	case l.isDiscovered && !l.isUp:
		return l.changedAt.Add(lease), l.lose
	case !l.isUp:
	case !l.isDiscovered:
		return l.changedAt.Add(time.Duration(l.from.index+3*l.to.index) * maxDelay), l.discover
	case len(l.queue) > 0:
		return l.queue[0].dueAt, l.deliver
	}
	return time.Time{}, nil
}

func (l *link) deliver() func() {
	t := l.queue[0]
	l.queue = l.queue[1:]
	return func() {
		if t.writer.acknowledge(t) {
			l.to.receive(l, t.writer, t.sample)
		}
	}
}

func (l *link) discover() func() {
	l.to.lastHandle += 2
	l.isDiscovered, l.handle = true, l.to.lastHandle
	stepDelay := time.Duration(l.random.Int64N(int64(maxDelay)))
	return func() { l.to.discover(l, stepDelay) }
}

func (l *link) lose() func() {
	l.isDiscovered, l.isExpired = false, false
	// A volatile reader that matches a writer again may skip what it had not acknowledged.
	skipCount := l.random.IntN(2*len(l.queue) + 1)
	l.queue = slices.DeleteFunc(l.queue, func(t transmission) bool {
		skipCount--
		return skipCount >= 0 && !t.writer.qos.Durable
	})
	return func() { l.to.lose(l) }
}

type sample struct {
	cyclone.Sample
	data          []byte
	isOverwritten bool
}

// maxUnacknowledged is how many transmissions fill a keep-all writer.
const maxUnacknowledged = 32

// A writer models a DDS writer: of a native topic, or of another process's inbox topic.
type writer struct {
	network *network
	qos     cyclone.QoS
	isInbox bool
	links   []*link // to its matched readers
	history map[uint32][]*sample
}

func (w *writer) countUnacknowledged() (count int) {
	for _, l := range w.links {
		for _, t := range l.queue {
			if t.writer == w {
				count++
			}
		}
	}
	return count
}

func (w *writer) Write(data []byte, samples []cyclone.Sample) (int, error) {
	w.network.mu.Lock()
	defer w.network.mu.Unlock()
	for index, header := range samples {
		if w.qos.KeepAll && w.countUnacknowledged() >= maxUnacknowledged {
			return index, nil
		}
		s := &sample{Sample: header, data: bytes.Clone(data[header.Offset:][:header.Size])}
		if !w.isInbox {
			w.history[s.Page] = append(w.history[s.Page], s)
			if page := w.history[s.Page]; len(page) > w.qos.Depth {
				page[0].isOverwritten, w.history[s.Page] = !w.qos.KeepAll, page[1:]
			}
		}
		for _, l := range w.links {
			l.send(w, s)
		}
	}
	return len(samples), nil
}

// acknowledge reports whether t arrives.
func (w *writer) acknowledge(t transmission) (arrives bool) {
	w.network.update(func() { arrives = !t.isRetransmitted || !t.sample.isOverwritten })
	return arrives
}

func (w *writer) WaitForAcks(timeout time.Duration) bool {
	return w.network.waitUntil(timeout, func() bool { return w.countUnacknowledged() == 0 })
}

func (w *writer) match(l *link) {
	w.network.update(func() {
		if w.links = append(w.links, l); w.qos.Durable {
			for _, s := range w.history[0] {
				l.send(w, s)
				l.queue[len(l.queue)-1].isRetransmitted = true
			}
		}
	})
}

func (w *writer) unmatch(l *link) {
	w.network.update(func() {
		w.links = slices.DeleteFunc(w.links, func(other *link) bool { return other == l })
		l.discard(w)
	})
}

// Close is called only for the writer of an inbox topic.
func (w *writer) Close() { w.unmatch(w.links[0]) }
