package bus

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/ddsbus/ddsbus/internal/problem"
)

// This file counts and logs a session's problems. An empty topic stands for the session's own.

func (e *Endpoint) log(kind problem.Kind, topic, cause string) {
	e.limiter.Log(e.getLogger(), kind, e.name, topic, cause)
}

// Report implements problem.Reporter. It logs from a goroutine, as the user's log handler must not run
// under the core's locks.
func (s *session) Report(kind problem.Kind, topic, cause string) {
	if kind == problem.Decode {
		s.stats.decodeErrors.Add(1)
	}
	if s.limiter.Allow(kind, topic) {
		go s.log(kind, cmp.Or(topic, s.topic), cause)
	}
}

// ReportDrop implements problem.Reporter.
func (s *session) ReportDrop(kind problem.Kind, messageCount int, topic, cause string) {
	s.stats.dropped.Add(uint64(messageCount))
	s.Report(kind, topic, cause)
}

// OnMismatchedSample implements receivequeue.Owner. The mismatch itself has been logged.
func (s *session) OnMismatchedSample() { s.stats.dropped.Add(1) }

// OnPanic implements receivequeue.Owner.
func (s *session) OnPanic(topic string, value any) {
	s.stats.panics.Add(1)
	s.logNow(problem.Panic, topic, fmt.Sprintf("%v\n%s", value, debug.Stack()))
}

// logNow logs a problem for a caller that holds no lock.
func (s *session) logNow(kind problem.Kind, topic, cause string) {
	if s.limiter.Allow(kind, topic) {
		s.log(kind, cmp.Or(topic, s.topic), cause)
	}
}

// checkReceivedSize returns an error for a request or reply above the size limit, and counts it.
func (s *session) checkReceivedSize(size int) error {
	err := s.config.checkSize(size)
	if err != nil {
		s.ReportDrop(problem.TooLarge, 1, "", err.Error())
	}
	return err
}

// reportMismatch counts, logs and announces a peer that cannot work with this endpoint.
func (s *session) reportMismatch(kind problem.Kind, topic, cause string) {
	if s.config.Builtin && kind == problem.DuplicateServers {
		return // ROS 2 allows two nodes of one name, and "ddsbus doctor" reports them
	}
	s.stats.mismatches.Add(1)
	s.Report(kind, topic, cause)
	event := Event{Kind: EventMismatch, Topic: cmp.Or(topic, s.topic), Detail: kind.String() + ": " + cause}
	if kind.IsIncompatibleQoS() {
		event.Kind = EventIncompatibleQoS
	}
	s.emitEvent(event)
}
