package wrapper

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/roslog"
	"github.com/ddsbus/ddsbus/internal/rosparam"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A Node is a named set of endpoints that share a reach. It owns one DDS Publisher and one DDS
// Subscriber, and nodes with the same reach share a DDS participant. Its methods are safe to call
// from any goroutine.
type Node struct {
	core *bus.Node

	// The factory's node has none of these.
	parameters             *rosparam.Store
	parameterNodeName      string // the full name that selected the parameters' overrides
	stopReportingOverrides func()
	clock                  *nodeClock
	getRosoutQueue         func() *roslog.Queue
}

// The factory's node has built-in endpoints like any other, while it has a ROS 2 endpoint.
func init() {
	n := &Node{core: bus.DefaultNode()}
	_ = n.core.EnableROSBuiltins(n.startRos2Builtins) // it starts nothing yet
}

// A NodeOption is a setting of a Node, for NewNode or Configure. A bad one makes those return InvalidArgument.
type NodeOption func(*nodeSettings)

type nodeSettings struct {
	bus.NodeSettings
	ignoredRos2Arguments []string
	ignoredOverrides     []string
}

// applyNodeOptions logs only after the last option, which may be WithLogger.
func applyNodeOptions(base bus.NodeSettings, opts []NodeOption) bus.NodeSettings {
	s := nodeSettings{NodeSettings: base}
	for _, opt := range opts {
		opt(&s)
	}
	if len(s.ignoredRos2Arguments) > 0 {
		cmp.Or(s.Logger, slog.Default()).Warn("ddsbus: these ROS 2 arguments have no effect", "arguments", s.ignoredRos2Arguments)
	}
	if len(s.ignoredOverrides) > 0 {
		cmp.Or(s.Logger, slog.Default()).Warn("ddsbus: these ROS 2 arguments have no effect", "arguments", s.ignoredOverrides,
			"fix", "import github.com/ddsbus/ddsbus/wrapper/parameter, which reads parameter files and declares parameters")
	}
	return s.NodeSettings
}

// WithLogger makes the node log to logger, and so its endpoints, actions, bridges and gateways. With
// Configure it applies to the default node, and so to the legacy API. The default, and nil, is
// slog.Default at the time of each record. The logger is called from many goroutines.
//
// Nodes with the same reach share a participant, so only the first of them gets the warnings about
// joining, such as an ignored setting in CYCLONEDDS_URI. Records that no node causes go to slog.Default:
// Cyclone DDS's own log, changes of the network interfaces, and a peer that cannot be reached or decoded.
func WithLogger(logger *slog.Logger) NodeOption { return func(s *nodeSettings) { s.Logger = logger } }

// NewNode joins the bus, under a name that tools show. By default the node talks only to its own host.
// It takes milliseconds, or seconds while other processes on the host are joining. The error is
// InvalidArgument for a bad option or environment variable, and DDSError if Cyclone DDS cannot start.
func NewNode(name string, opts ...NodeOption) (*Node, error) {
	return NewNodeContext(context.Background(), name, opts...)
}

// NewNodeContext joins the bus as [NewNode] does, but returns Timeout or Canceled if ctx ends first.
// Once it has returned, ctx has no effect on the node.
func NewNodeContext(ctx context.Context, name string, opts ...NodeOption) (*Node, error) {
	core, err := bus.NewNode(ctx, name, applyNodeOptions(bus.NodeSettings{}, opts))
	if err != nil {
		return nil, err
	}
	n := &Node{core: core}
	if err := n.startRos2(); err != nil {
		core.Close()
		return nil, status.Wrap("create node", name, err)
	}
	return n, nil
}

// startRos2 gives a new node its parameters and its clock, and its built-in endpoints if it is a ROS 2 node.
func (n *Node) startRos2() (err error) {
	if n.parameterNodeName, err = n.core.GetROSFullName(); err != nil {
		n.parameterNodeName = "/" + n.Name() // outside ROS 2 mode, any name is valid
	}
	if n.parameters, err = n.newParameterStore(n.parameterNodeName); err != nil {
		return err
	}
	n.stopReportingOverrides = n.reportUnusedOverrides(n.parameters, n.parameterNodeName)
	n.startClock()
	n.getRosoutQueue = sync.OnceValue(n.startRosout)
	return n.core.EnableROSBuiltins(n.startRos2Builtins)
}

// Name returns the name given to NewNode.
func (n *Node) Name() string { return n.core.Name() }

// Logger returns the logger that [WithLogger] gave the node, or else slog.Default. A component that is
// built on the node, such as a gateway, logs to it.
func (n *Node) Logger() *slog.Logger { return n.core.GetLogger() }

// Close stops the node's endpoints together and leaves the bus. Like Stop, it blocks for up to five
// seconds while it sends what is queued, and discards unhandled messages. It may be repeated, and called
// from a callback. The error is always nil.
func (n *Node) Close() error {
	n.stopReportingOverrides()
	n.core.Close()
	return nil
}

// Shutdown closes the node gracefully. It calls Shutdown on its subscribers and servers, then on its
// clients, and then on its publishers, so that the handlers of queued messages can still make calls and
// publish. It returns their errors, joined.
//
// If ctx ends first it returns Timeout or Canceled at once, and the node closes as with Close, in the
// background. It may be repeated. A callback must call Close instead, since Shutdown waits for callbacks.
func (n *Node) Shutdown(ctx context.Context) error {
	n.stopReportingOverrides()
	return n.core.Shutdown(ctx)
}

type connector interface {
	ConnectContext(ctx context.Context, name string) error
}

// connectNew is the common part of the New functions.
func connectNew[E connector](ctx context.Context, n *Node, role discovery.Role, name string, opts []Option, build func(*settings) E) (E, error) {
	var none E
	if n == nil {
		return none, status.Wrap("connect to", name, newError(InvalidArgument, "the node is nil"))
	}
	e := build(newSettings(role, name, n.core, opts))
	if err := e.ConnectContext(ctx, name); err != nil {
		return none, err
	}
	return e, nil
}
