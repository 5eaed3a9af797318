package datacenter

import (
	"time"
	"unsafe"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/netconfig"
)

// STRING is a payload: any bytes, up to 256 MiB.
type STRING = string

// MBApiType is the kind of an API.
type MBApiType int

// The kinds of API.
const (
	MBApiTypePub MBApiType = iota + 1
	MBApiTypeSub
	MBApiTypeServiceServer
	MBApiTypeServiceClient
)

var roles = map[MBApiType]discovery.Role{
	MBApiTypePub:           discovery.RolePublisher,
	MBApiTypeSub:           discovery.RoleSubscriber,
	MBApiTypeServiceServer: discovery.RoleServer,
	MBApiTypeServiceClient: discovery.RoleClient,
}

// String returns "publisher", "subscriber", "server" or "client", or "" for an invalid value.
func (t MBApiType) String() string { return string(roles[t]) }

// IMsgBusApiBase is what every API has.
type IMsgBusApiBase interface {
	// Connect joins the bus. For a service, address is its name. Otherwise it is only a label.
	Connect(address string) bool
	// Stop sends what is queued, within five seconds, discards what has been received and not
	// handled, and fails pending calls. It may be repeated, and Connect works again afterwards.
	Stop()
	// Release stops the API and frees its name in the factory.
	Release()
	// Join waits until the API has stopped and its last callback has returned.
	Join()
	IsConnected() bool
	// ServerName returns the name given to Create.
	ServerName() string
	Type() MBApiType
	// SetNodeName sets the node name that tools show for this API.
	SetNodeName(name string)
	// SetHost opens this API alone to the network. APIs that both call it meet only on equal ports,
	// and a subscriber or client that names a host hears only that host.
	SetHost(ip string, port int) bool
	// SetHighWaterMark bounds the backlog in messages. With 0 only its 64 MiB bound it.
	SetHighWaterMark(messages int)
	// SetMsgExpires keeps messages older than ms from being delivered. 0 is no limit.
	SetMsgExpires(ms int)
	// EnableLockFree has no effect.
	EnableLockFree()
	// SetLoopTimeout has no effect, since nothing polls.
	SetLoopTimeout(ms int)
	// SetZMQContext has no effect.
	SetZMQContext(ctx *Context)
	// GetMonitoringInfo returns the API's name, state and counts as a JSON object.
	GetMonitoringInfo() string
	// LastError returns why a method last returned false. It wraps a wrapper.StatusCode.
	LastError() error
}

// api implements IMsgBusApiBase.
type api struct {
	core *bus.Endpoint
	kind MBApiType
}

func newConfig(kind MBApiType, name string) bus.Config {
	config := bus.NewConfig(roles[kind], discovery.LegacyLayer, discovery.LegacyWire, name)
	config.Type.Verbatim = true
	return config
}

func (a *api) endpoint() *bus.Endpoint { return a.core }

// ok turns an error into the old API's result.
func (a *api) ok(err error) bool { return a.core.RecordError(err) == nil }

func (a *api) set(setter string, change func(*bus.Config)) bool {
	return a.core.Set(setter, change) == nil
}

func (a *api) Connect(address string) bool { return a.core.Connect(address) == nil }

func (a *api) Stop()                  { a.core.Stop() }
func (a *api) Release()               { a.core.Release() }
func (a *api) Join()                  { <-a.core.Done() }
func (a *api) IsConnected() bool      { return a.core.IsConnected() }
func (a *api) ServerName() string     { return a.core.Name() }
func (a *api) Type() MBApiType        { return a.kind }
func (a *api) LastError() error       { return a.core.LastError() }
func (a *api) EnableLockFree()        {}
func (a *api) SetLoopTimeout(int)     {}
func (a *api) SetZMQContext(*Context) {}

func (a *api) SetNodeName(name string) {
	a.set("SetNodeName", func(c *bus.Config) { c.NodeName = name })
}

func (a *api) SetHost(ip string, port int) bool {
	return a.set("SetHost", func(c *bus.Config) { c.Host = netconfig.Host{IP: ip, Port: port} })
}

func (a *api) SetHighWaterMark(messages int) {
	a.set("SetHighWaterMark", func(c *bus.Config) { c.SetHighWaterMark(messages) })
}

func (a *api) SetMsgExpires(ms int) {
	a.set("SetMsgExpires", func(c *bus.Config) { c.SetLifespan(milliseconds(ms)) })
}

// milliseconds caps its result at a century, so that it cannot overflow.
func milliseconds(ms int) time.Duration {
	const century = 100 * 365 * 24 * 3600 * 1000
	return time.Duration(min(max(int64(ms), 0), century)) * time.Millisecond
}

func (a *api) GetMonitoringInfo() string { return a.core.Status().String() }

// topicApi adds the settings that publishers and subscribers share.
type topicApi struct{ api }

func (a *topicApi) SetDurability() { a.set("SetDurability", (*bus.Config).SetDurability) }
func (a *topicApi) SetKeepAll()    { a.set("SetKeepAll", (*bus.Config).SetKeepAll) }

func (a *topicApi) SetDepth(n int) bool {
	return a.set("SetDepth", func(c *bus.Config) { c.SetDepth(n) })
}

// bytesOf lends a payload to the core, which only reads it.
func bytesOf(s STRING) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// stringOf adopts a payload that the core has given away.
func stringOf(b []byte) STRING { return unsafe.String(unsafe.SliceData(b), len(b)) }
