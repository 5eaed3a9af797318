package bus

import (
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
)

// A Message is what a subscriber's handler is given. Data is borrowed for the call, unless the
// type is verbatim.
type Message struct {
	Topic   string
	Data    []byte
	session *session
	request *Request // nil unless it is one
}

// Accept counts a decoded message, and reports whether the user's callback may still start.
func (m *Message) Accept() bool {
	if m.tooLate() {
		return false
	}
	m.session.stats.received.add(len(m.Data))
	if m.request == nil {
		m.session.consumer.OnDecoded()
	}
	return true
}

// Reject counts and logs a message that cannot be decoded, and reports the same as Accept.
func (m *Message) Reject(err error) bool {
	m.session.stats.decodeErrors.Add(1)
	m.session.logNow(problem.Decode, m.Topic, err.Error())
	return !m.tooLate()
}

// tooLate reports whether the endpoint has stopped, or a request has expired. After Stop a request
// counts as not begun, so that its client may send it to another server.
func (m *Message) tooLate() bool {
	if !m.session.stopped.Load() {
		return m.request != nil && m.request.dropIfExpired()
	}
	if r := m.request; r != nil {
		r.caller.started.CompareAndSwap(r.header.Seq, r.header.Seq-1)
	}
	return true
}

// IsNotice reports whether a subscriber's message is only the notice that an instance has ended.
func (m *Message) IsNotice() bool { return m.session.consumer.GetInstanceState() != receivequeue.Alive }

// WaitUnlessExpired runs wait if a subscriber's message has a lifespan. It then reports whether the message
// is still current, and otherwise counts it as dropped.
func (m *Message) WaitUnlessExpired(wait func()) bool {
	expiresAt := m.session.consumer.GetExpiry()
	if expiresAt == 0 {
		return true
	}
	if wait(); monotime.Now() <= expiresAt {
		return true
	}
	m.session.ReportDrop(problem.Expired, 1, m.Topic, "")
	return false
}

// Unhandled counts and logs a message for which the user has set no callback.
func (m *Message) Unhandled() { m.session.ReportDrop(problem.NoHandler, 1, m.Topic, "") }

// Origin returns the origin of a subscriber's message, which is valid until the handler returns.
func (m *Message) Origin() *receivequeue.Origin { return m.session.consumer.GetOrigin() }
