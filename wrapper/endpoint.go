package wrapper

import (
	"context"
	"reflect"
	"time"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/netconfig"
)

// Endpoint is what publishers, subscribers, servers and clients have in common. Every method is safe
// to call from any goroutine. [Publisher] has the full contract of each.
type Endpoint interface {
	// Connect joins a topic or a service. It works again after Stop, and does nothing if the
	// endpoint is connected to that name already.
	Connect(name string) error
	// Stop disconnects. It sends what is queued, for up to five seconds, and discards unhandled messages.
	Stop()
	// Release stops the endpoint and frees its name in the factory.
	Release()
	// Done is closed once the endpoint has stopped and its last callback has returned.
	Done() <-chan struct{}
	// IsConnected reports whether Connect has succeeded since the last Stop.
	IsConnected() bool
	// Name returns the name given to the Create function, or the topic or service given to New.
	Name() string
	// SetNodeName sets, before Connect, the node name that tools show for this endpoint.
	SetNodeName(name string)
	// SetHost opens this endpoint alone to the network, before Connect.
	SetHost(ip string, port int) error
	// SetHighWaterMark bounds the backlog in messages, before Connect. 0 is no bound.
	SetHighWaterMark(messages int)
	// SetLifespan sets, before Connect, the age past which a message is not delivered. 0 is no limit.
	SetLifespan(d time.Duration)
	// EnableRos2Compat decides, before Connect, whether this is a ROS 2 endpoint.
	EnableRos2Compat(enable bool)
	// Stats returns the endpoint's counts.
	Stats() Stats
	// Status returns the endpoint's name, state and counts.
	Status() Status
	// LastError returns the most recent error of Connect, a setter, a send or a call.
	LastError() error
	// Err returns why the endpoint cannot connect to anything, or nil.
	Err() error
}

// AsEndpoint returns e as an Endpoint, which is nil if e is a nil pointer.
func AsEndpoint[E Endpoint](e E) Endpoint {
	if v := reflect.ValueOf(e); v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	return e
}

// endpoint has the methods that all kinds share.
type endpoint struct {
	core *bus.Endpoint
}

// ConnectContext connects to name as Connect does, but returns Timeout or Canceled if ctx ends first.
// The endpoint then stays disconnected, and may be connected again. Once it has returned, ctx has no effect.
//
// Any endpoint may wait for seconds if it is the first of its process to join the bus, while other
// processes on the host are joining. A publisher also waits for discovery.
func (e endpoint) ConnectContext(ctx context.Context, name string) error {
	return e.core.ConnectContext(ctx, name)
}

// Shutdown stops the endpoint gracefully. It blocks until the work that is queued is complete, the
// endpoint has disconnected and its last callback has returned:
//
//   - A publisher waits for its reliable subscribers to acknowledge what it has published.
//   - A subscriber handles the messages that have arrived.
//   - A server handles the requests that have arrived, and sends their replies. It does not wait for a
//     reply that a handler has deferred past its return.
//   - A client refuses new calls with NotConnected, and waits for the pending ones to end.
//
// Messages and requests that arrive during Shutdown are treated as Stop treats them. If ctx ends first,
// Shutdown returns Timeout or Canceled at once, and the endpoint stops as with Stop, in the background.
// It returns Timeout also if a peer has not acknowledged everything within Stop's limits, and
// NotConnected if a concurrent Stop discarded the queue. In every case the endpoint is disconnected.
//
// Shutdown may be repeated, and an endpoint that is not connected has nothing to complete. A callback
// of the endpoint or its group must call Stop instead, since Shutdown would wait for it until ctx ends.
func (e endpoint) Shutdown(ctx context.Context) error { return e.core.Shutdown(ctx) }

// Stop disconnects. It first sends what is queued, waiting up to five seconds for that to be
// acknowledged, or two for a peer that is silent. It discards messages not yet handled, and ends
// pending calls with NotConnected. No other callback starts after it returns, but one may still be
// running: see Done. It may be repeated, and called from a callback. Shutdown handles what is
// queued, and reports errors.
func (e endpoint) Stop() { e.core.Stop() }

// Release stops the endpoint, blocking as Stop does, and frees its name in the factory.
func (e endpoint) Release() { e.core.Release() }

// Done is closed once the endpoint has stopped and its last callback has returned. Connect after
// Stop makes a new channel.
func (e endpoint) Done() <-chan struct{} { return e.core.Done() }

// IsConnected reports whether Connect has succeeded since the last Stop.
func (e endpoint) IsConnected() bool { return e.core.IsConnected() }

// Name returns the name given to the Create function, or the topic or service given to New.
func (e endpoint) Name() string { return e.core.Name() }

// Stats returns the endpoint's counts.
func (e endpoint) Stats() Stats { return Stats(e.core.Stats()) }

// Status returns the endpoint's name, state and counts.
func (e endpoint) Status() Status { return convertStatus(e.core.Status()) }

// LastError returns the most recent error of Connect, a setter, or a method that publishes,
// subscribes, calls or replies. A success does not clear it, and an error of the endpoint's own
// codec does not replace it.
func (e endpoint) LastError() error { return e.core.LastError() }

// Err returns why the endpoint cannot connect to anything: InvalidArgument for a bad option, or
// DuplicateName if its name is held by another kind. Otherwise it returns nil.
func (e endpoint) Err() error { return e.core.Err() }

// SetNodeName sets the node name that tools show for this endpoint. The default is its node's name.
// After Connect it has no effect, and logs that.
func (e endpoint) SetNodeName(name string) {
	_ = e.core.Set("SetNodeName", func(c *bus.Config) { c.NodeName = name })
}

// EnableRos2Compat decides whether this is a ROS 2 endpoint, as [WithRos2] describes. By default its
// node and SetRos2Compat decide. After Connect it has no effect, and logs that.
func (e endpoint) EnableRos2Compat(enable bool) {
	_ = e.core.Set("EnableRos2Compat", func(c *bus.Config) { c.SetROS(enable) })
}

// SetHighWaterMark bounds the backlog in messages as well as bytes. 0 or less is no such bound, which
// is the default. After Connect it has no effect, and logs that.
func (e endpoint) SetHighWaterMark(messages int) {
	_ = e.core.Set("SetHighWaterMark", func(c *bus.Config) { c.SetHighWaterMark(messages) })
}

// SetLifespan sets the age past which a message is not delivered. 0 or less is no limit, which is the
// default. After Connect it has no effect, and logs that.
func (e endpoint) SetLifespan(d time.Duration) {
	_ = e.core.Set("SetLifespan", func(c *bus.Config) { c.SetLifespan(d) })
}

// SetHost opens this endpoint alone to the network. A publisher or server gives its own address, or
// "*"; a subscriber or client names the host to hear. Ends that both call it meet only on equal ports.
// It returns InvalidArgument for a bad ip or port, and after Connect. See docs/network.md.
func (e endpoint) SetHost(ip string, port int) error {
	return e.core.Configure("SetHost", func(c *bus.Config) { c.Host = netconfig.Host{IP: ip, Port: port} })
}

// dispatchSetter is the setting of endpoints that receive.
type dispatchSetter struct{ of *bus.Endpoint }

// EnableDispatchThread chooses where callbacks run. By default that is the endpoint's own goroutine.
// With false it is Cyclone's receive thread, which saves a few microseconds, but a callback that
// blocks there stops all of the process's traffic. After Connect it has no effect, and logs that.
func (d dispatchSetter) EnableDispatchThread(enable bool) {
	_ = d.of.Set("EnableDispatchThread", func(c *bus.Config) { c.Inline = !enable })
}
