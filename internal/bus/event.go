package bus

import (
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/problem"
)

// An EventKind says what an Event is about.
type EventKind string

// Package wrapper says when each kind of event happens.
const (
	EventDeadlineMissed  EventKind = "deadline missed"
	EventLiveliness      EventKind = "liveliness changed"
	EventIncompatibleQoS EventKind = "incompatible QoS"
	EventMismatch        EventKind = "mismatch"
)

// An Event is a change in an endpoint's health.
type Event struct {
	Kind   EventKind
	Topic  string
	Detail string // a sentence for people
	// Alive and NotAlive count a subscriber's publishers, in a liveliness event. A publisher that
	// let its own lease run out gets 0 and 1.
	Alive, NotAlive int
}

// maxEvents bounds the events that wait for a blocked handler. Further ones are only counted.
const maxEvents = 1000

// OnEvent sets the callback for events, which takes its turn among the endpoint's others.
func (e *Endpoint) OnEvent(handle func(Event)) { e.onEvent.Set(handle) }

func (s *session) emitEvent(event Event) {
	handle := s.onEvent.Get()
	if handle == nil || s.events.Load() >= maxEvents {
		return
	}
	s.events.Add(1)
	s.consumer.Post(func() {
		s.events.Add(-1)
		handle(event)
	})
}

// watchDeadline starts the timer that resetDeadline restarts, if the session has a deadline.
func (s *session) watchDeadline() {
	period := s.config.QoS.Deadline
	if period == 0 {
		return
	}
	s.deadline = time.AfterFunc(time.Hour, func() {
		<-s.consumer.Started()
		if s.stopped.Load() {
			return
		}
		s.deadline.Reset(period)
		s.stats.deadlinesMissed.Add(1)
		s.logNow(problem.DeadlineMissed, "", "")
		s.emitEvent(Event{Kind: EventDeadlineMissed, Topic: s.topic, Detail: "no message for " + period.String()})
	})
	s.deadline.Reset(period)
	s.atStop(func() { s.deadline.Stop() })
}

// resetDeadline notes that a message was sent or has arrived.
func (s *session) resetDeadline() {
	if s.deadline != nil {
		s.deadline.Reset(s.config.QoS.Deadline)
	}
}

// A Callback holds a function, or an SPI, that may be replaced while it is in use.
type Callback[F any] struct{ value atomic.Pointer[F] }

// Set replaces the function.
func (c *Callback[F]) Set(f F) { c.value.Store(&f) }

// Get returns the function, which is nil at first.
func (c *Callback[F]) Get() (f F) {
	if p := c.value.Load(); p != nil {
		return *p
	}
	return f
}

// OnArrival implements receivequeue.Owner.
func (s *session) OnArrival() { s.resetDeadline() }
