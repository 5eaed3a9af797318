package bus

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/participant"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// stopGrace is how long Stop waits for a running callback. It cannot wait without limit, since the
// callback may be its caller, but one that is only just starting must not seem to start later.
const stopGrace = 20 * time.Millisecond

// A session is one connection of an endpoint, from Connect to Stop. Its fields are set during Connect.
type session struct {
	*Endpoint
	id          uint32
	config      Config
	topic       string // what Connect was given
	names       ddsNames
	connectedAt time.Time

	sender      sendqueue.Sender
	consumer    *receivequeue.Consumer
	joinedGroup *group
	attachment  *attachment
	participant *participant.Participant
	multiplexer participant.Multiplexer

	// These three do nothing unless the role replaces them.

	// collect brings the endpoint's counts up to date.
	collect func()
	// drainOutgoing waits for Shutdown until messages are acknowledged or calls have ended.
	drainOutgoing func(context.Context) error
	// waitForHandlers waits for Shutdown for the handlers that run outside the dispatcher.
	waitForHandlers func()
	isDrained       atomic.Bool // Shutdown has run the queued callbacks

	deadline *time.Timer
	events   atomic.Int32
	stopped  atomic.Bool
	cleanups []func()

	stopping    chan struct{} // stopped has been set
	released    chan struct{} // Stop may return
	releaseStop func()
	done        chan struct{}
}

func newSession(e *Endpoint, topic string) (*session, error) {
	s := &session{
		Endpoint: cmp.Or(e.owner, e), id: wire.NextID(), config: e.config, topic: topic, connectedAt: time.Now(),
		stopping: make(chan struct{}), released: make(chan struct{}),
		collect: func() {}, drainOutgoing: func(context.Context) error { return nil }, waitForHandlers: func() {},
	}
	s.releaseStop = sync.OnceFunc(func() { close(s.released) })
	c := &s.config
	s.sender = sendqueue.Sender{
		Reporter: s, IsStopped: &s.stopped, Lifespan: c.QoS.Lifespan, Depth: c.QoS.Depth, Backlog: c.QoS.Backlog, MaxQueued: c.MaxQueued,
		NeverWaits: c.Role == discovery.RoleClient, IsUrgent: c.Role != discovery.RolePublisher,
		// That is /parameter_events, which every rclcpp node reads. A program asks for /rosout, which is durable.
		IsBackground: c.Builtin && c.Role == discovery.RolePublisher && !c.QoS.ToDDS().Durable,
	}
	err := c.Validate()
	if err == nil {
		s.names, err = c.resolveNames(topic)
	}
	return s, err
}

// attach joins the session's group, node and participant. tearDown and leaving the group must follow,
// even after an error.
func (s *session) attach() (err error) {
	c, g := &s.config, joinGroup(s)
	s.consumer = g.dispatcher.NewConsumer(receivequeue.Config{
		Owner: s, IsStopped: &s.stopped, QoS: c.QoS, MaxQueued: c.MaxQueued, MaxSize: c.MaxSize,
		KeepsMessages: c.Type.Verbatim, IsInline: c.Inline,
	})
	s.joinedGroup = g
	if s.attachment, err = c.Node.attachSession(s); err != nil {
		return err
	}
	s.atStop(func() { c.Node.detach(s, s.attachment) })
	s.participant = s.attachment.participant
	s.multiplexer = g.acquireMultiplexer(s.participant)
	s.atStop(func() { g.releaseMultiplexer(s.participant) })
	if c.Inline && c.Role != discovery.RolePublisher {
		// So that inline callbacks really run on the receive thread, which is how the calls that they make
		// know not to wait.
		s.atStop(cyclone.KeepOnThread())
	}
	liveSessions.Store(s, nil)
	s.atStop(func() { liveSessions.Delete(s) })
	return nil
}

// joinInbox has s receive the legacy frames addressed to it, until it stops. service is nil for a subscriber.
func (s *session) joinInbox(service *receivequeue.Service) {
	s.atStop(s.multiplexer.Inbox.Add(s.id, s.consumer, service))
}

// atStop adds a step to the teardown. Steps run in the reverse of the order they were added in.
func (s *session) atStop(step func()) { s.cleanups = append(s.cleanups, step) }

func (s *session) markStopped() {
	if !s.stopped.Swap(true) {
		close(s.stopping)
	}
}

func (s *session) tearDown() {
	s.consumer.Close()
	for _, step := range slices.Backward(s.cleanups) {
		step()
	}
	s.cleanups = nil
}

// finish runs in a goroutine, as Stop may be called on a thread that Cyclone has to wait for.
func (s *session) finish() {
	s.tearDown()
	if !wakeup.WaitTimeout(s.consumer.Idle(), stopGrace) {
		s.releaseStop()
		<-s.consumer.Idle()
	}
	s.joinedGroup.leave(s)
	close(s.done)
	s.releaseStop()
}

// joinFuncs returns a function that calls each of funcs.
func joinFuncs(funcs ...func()) func() {
	return func() {
		for _, f := range funcs {
			f()
		}
	}
}
