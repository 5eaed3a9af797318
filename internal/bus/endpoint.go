package bus

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/status"
)

// An Endpoint is what publishers, subscribers, servers and clients have in common: settings,
// counts, and a life of connecting and stopping.
type Endpoint struct {
	name      string
	role      discovery.Role
	node      *Node  // nil for the default node
	group     *group // its own, unless the settings name one
	broken    error  // why it can never connect
	isBuiltin bool
	session   atomic.Pointer[session]
	stats     counters
	limiter   problem.Limiter
	onEvent   Callback[func(Event)]
	lastErr   Callback[error]
	// openRole adds to a new session what the endpoint's role needs.
	openRole func(context.Context, *session) error
	// unflushedCount is how many flushes at Stop have given up on a receiver.
	unflushedCount atomic.Uint64

	// A Multi endpoint on the native wire has children, and is their owner. Otherwise both are nil.
	children atomic.Pointer[children]
	owner    *Endpoint

	// mu is held while connecting.
	mu     sync.Mutex
	config Config
	last   *session // connected or stopped
	done   chan struct{}
	spent  bool // done belongs to a connection that has been stopped
}

func (e *Endpoint) init(config Config, openRole func(context.Context, *session) error) {
	e.name, e.role, e.config, e.openRole = config.Name, config.Role, config, openRole
	e.node, e.group, e.isBuiltin = config.Node, newGroup(""), config.Builtin
	e.done = make(chan struct{})
}

// Break makes every Connect fail with err, unless that is nil. It must be called before e is shared.
func (e *Endpoint) Break(err error) { e.broken = errors.Join(e.broken, err) }

// Name returns the name that the endpoint was made with.
func (e *Endpoint) Name() string { return e.name }

// Topic returns what Connect was given, or "" unless the endpoint is connected.
func (e *Endpoint) Topic() string {
	if s := e.session.Load(); s != nil {
		return s.topic
	}
	return ""
}

// Config returns the endpoint's settings.
func (e *Endpoint) Config() Config {
	if s := e.session.Load(); s != nil {
		return s.config
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.config
}

// Configure changes the settings, unless the endpoint is connected or the result is invalid.
func (e *Endpoint) Configure(setter string, change func(*Config)) error {
	tooLate := status.Errorf(status.InvalidArgument, "it has no effect after Connect")
	if e.IsConnected() {
		return e.RecordError(status.Wrap(setter+" on", e.name, tooLate))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	config := e.config
	change(&config)
	err := config.Validate()
	if e.IsConnected() {
		err = tooLate
	}
	if err == nil {
		e.config = config
	}
	return e.RecordError(status.Wrap(setter+" on", e.name, err))
}

// Set is Configure for setters that return nothing, so it logs the error.
func (e *Endpoint) Set(setter string, change func(*Config)) error {
	err := e.Configure(setter, change)
	if err != nil {
		e.log(problem.IgnoredSetting, e.Topic(), err.Error())
	}
	return err
}

// IsConnected reports whether Connect has succeeded since the last Stop.
func (e *Endpoint) IsConnected() bool { return e.session.Load() != nil }

// Done is closed once the endpoint has stopped and its last callback has returned.
func (e *Endpoint) Done() <-chan struct{} {
	if s := e.session.Load(); s != nil {
		return s.done
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.done
}

// Stopping returns a channel that is closed when the current connection begins to stop. It is closed
// already if there is none.
func (e *Endpoint) Stopping() <-chan struct{} {
	if s := e.session.Load(); s != nil {
		return s.stopping
	}
	closed := make(chan struct{})
	close(closed)
	return closed
}

// Connect joins a topic or a service, by starting a session.
func (e *Endpoint) Connect(topic string) error { return e.ConnectContext(context.Background(), topic) }

// ConnectContext is Connect, which fails if ctx ends first. The endpoint then stays disconnected.
func (e *Endpoint) ConnectContext(ctx context.Context, topic string) error {
	e.warnOfNetworkAddress(topic)
	err := runCancelable(ctx, func(commit func() error) error { return e.openSession(ctx, topic, commit) })
	return e.RecordError(status.Wrap("connect to", topic, err))
}

func (e *Endpoint) openSession(ctx context.Context, topic string, commit func() error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s := e.session.Load(); s != nil {
		if s.topic == topic || e.config.labelled() {
			return nil
		}
		return status.Errorf(status.InvalidArgument, "already connected to %q", s.topic)
	}
	if e.broken != nil {
		return e.broken
	}
	s, err := newSession(e, topic)
	if err != nil {
		return err
	}
	if err = s.attach(); err == nil {
		err = e.openRole(ctx, s)
	}
	if err == nil && s.names.rosNode != nil {
		err = s.joinROS()
	}
	if err == nil {
		err = commit()
	}
	if err != nil {
		s.markStopped()
		s.consumer.Start()
		s.tearDown()
		s.joinedGroup.leave(s) // none of its callbacks has started
		return err
	}
	if e.spent {
		e.done, e.spent = make(chan struct{}), false
	}
	s.done, e.last = e.done, s
	e.session.Store(s)
	s.consumer.Start()
	return nil
}

// Stop ends the connection. It sends what is queued, within a bounded time, and discards what has
// been received and not handled. It does not wait for a callback that takes long.
func (e *Endpoint) Stop() { stopAll([]*Endpoint{e}) }

// beginStop returns the session to wait for, if there has been one, and whether the caller must finish it.
func (e *Endpoint) beginStop() (last *session, wasConnected bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch s := e.session.Swap(nil); {
	case s != nil:
		s.markStopped()
		s.collect() // Stats no longer finds s, and Stop may return before the teardown
		wasConnected = true
	case !e.spent:
		close(e.done)
	}
	e.spent = true
	return e.last, wasConnected
}

// Release stops the endpoint and takes it out of the registry.
func (e *Endpoint) Release() {
	unregister(e)
	e.Stop()
}
