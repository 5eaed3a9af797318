package bus

import (
	"cmp"
	"time"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/status"
)

// Config is everything about an endpoint that is settled before it connects.
type Config struct {
	Role      discovery.Role
	Layer     discovery.Layer
	Wire      discovery.Wire
	Name      string
	Node      *Node // nil for the default node
	NodeName  string
	Group     string
	Type      discovery.Type // of messages or requests
	ReplyType discovery.Type
	QoS       qos.QoS
	// MaxQueued bounds the backlog in messages too, unless it is 0.
	MaxQueued int
	MaxSize   int
	// Inline runs callbacks on Cyclone's receive thread.
	Inline bool
	// Concurrency is how many requests a server handles at once.
	Concurrency int
	// Relay marks an end of a bridge. Such ends never meet each other, so nothing echoes.
	Relay bool
	// Observer marks a tool's subscriber, which is no bridge. If it watches both wires it is a Relay too.
	Observer bool
	// Gateway marks an end of a gateway. Such ends never meet each other, but do meet a Relay.
	Gateway bool
	// AllSubscriptions tells a publisher's callbacks of every subscription, as a legacy API's are.
	AllSubscriptions bool
	// ReportsStates gives a subscriber a notice when an instance ends.
	ReportsStates bool
	// Multi marks an endpoint whose topics or types are chosen at run time, as a legacy API's are.
	Multi bool
	// Host opens the endpoint to the network, unless it is zero.
	Host netconfig.Host
	ROS  ROSChoice
	// Builtin marks one of the endpoints that every ROS 2 node has. It connects without waiting for discovery, does
	// not keep its ROS 2 node in the graph, is not in AllStats, and stops only after the others in Node.Shutdown.
	Builtin bool

	backlogInputs backlogInputs
}

// NewConfig returns the default settings.
func NewConfig(role discovery.Role, layer discovery.Layer, wire discovery.Wire, name string) Config {
	return Config{
		Role: role, Layer: layer, Wire: wire, Name: name, Multi: layer == discovery.LegacyLayer,
		QoS: qos.Default(), MaxSize: qos.DefaultMaxSize, Concurrency: 1, ROS: defaultROSChoice(),
		backlogInputs: backlogInputs{base: qos.DefaultBacklog},
	}
}

// Validate returns InvalidArgument if a setting is out of range.
func (c *Config) Validate() error {
	switch {
	case c.AllSubscriptions && c.Wire != discovery.LegacyWire:
		return status.Errorf(status.InvalidArgument, "WithAllSubscriptions is for the legacy wire")
	case c.Gateway && c.Wire != discovery.LegacyWire:
		return status.Errorf(status.InvalidArgument, "AsGateway is for the legacy wire")
	case c.MaxQueued < 0:
		return status.Errorf(status.InvalidArgument, "high-water mark %d is negative", c.MaxQueued)
	case c.MaxSize < 1 || c.MaxSize > qos.LargestMaxSize:
		return status.Errorf(status.InvalidArgument, "size limit %d is outside 1 to %d", c.MaxSize, qos.LargestMaxSize)
	case c.Concurrency < 1:
		return status.Errorf(status.InvalidArgument, "concurrency %d is less than 1", c.Concurrency)
	}
	return cmp.Or(c.Host.Validate(), c.checkInstanceSettings(), c.QoS.Validate())
}

// backlogInputs is what the setters have said that bears on the backlog. It is derived from these,
// so that their order does not matter.
type backlogInputs struct {
	base                       int  // the default, or what SetQoS or SetBacklog gave
	explicit                   bool // base holds whatever else is set
	depth, bestEffort, keepAll bool
}

func (c *Config) deriveBacklog() {
	switch in := c.backlogInputs; {
	case in.explicit:
		c.QoS.Backlog = in.base
	case in.keepAll:
		c.QoS.Backlog = qos.DefaultBacklog
	case c.Role == discovery.RoleSubscriber && c.QoS.History == qos.KeepLast && (in.depth || in.bestEffort):
		c.QoS.Backlog = 0
	default:
		c.QoS.Backlog = in.base
	}
}

// SetQoS replaces the whole QoS. A backlog other than 0 and the default counts as set by SetBacklog.
func (c *Config) SetQoS(q qos.QoS) {
	c.QoS = q
	c.backlogInputs = backlogInputs{base: q.Backlog, explicit: q.Backlog != 0 && q.Backlog != qos.DefaultBacklog}
}

// SetBacklog sets the backlog in bytes. SetDepth, SetKeepAll and SetReliability then leave it alone.
func (c *Config) SetBacklog(bytes int) {
	c.backlogInputs.base, c.backlogInputs.explicit = bytes, true
	c.deriveBacklog()
}

// SetDepth keeps the last n messages. A keep-last subscriber then has no backlog by default.
func (c *Config) SetDepth(n int) {
	c.QoS.Depth, c.backlogInputs.depth = n, true
	c.deriveBacklog()
}

// SetKeepAll asks that nothing be dropped. The backlog is then DefaultBacklog by default.
func (c *Config) SetKeepAll() {
	c.QoS.History, c.backlogInputs.keepAll = qos.KeepAll, true
	c.deriveBacklog()
}

// SetReliability chooses reliable or best-effort. A best-effort keep-last subscriber has no backlog
// by default.
func (c *Config) SetReliability(reliable bool) {
	c.QoS.Reliability, c.backlogInputs.bestEffort = qos.BestEffort, !reliable
	if reliable {
		c.QoS.Reliability = qos.Reliable
	}
	c.deriveBacklog()
}

// SetDurability makes the endpoint transient-local.
func (c *Config) SetDurability() { c.QoS.Durability = qos.TransientLocal }

// SetHighWaterMark bounds the backlog in messages. Zero or less is no such bound.
func (c *Config) SetHighWaterMark(messages int) { c.MaxQueued = max(messages, 0) }

// SetLifespan sets the age past which a message is not delivered. Zero or less is no limit.
func (c *Config) SetLifespan(d time.Duration) { c.QoS.Lifespan = max(d, 0) }

func (c *Config) checkSize(size int) error { return qos.CheckSize(size, c.MaxSize) }
