package wrapper

import (
	"slices"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/rosparam"
)

// WithRos2Builtins decides whether the node has the services and publishers that ROS 2's tools expect of every
// node, such as the parameter services and /parameter_events. The default is true. Without them the node's
// parameters still take their overrides, but "ros2 param list" reports a timeout unless the node's name starts with _.
func WithRos2Builtins(enable bool) NodeOption {
	return func(s *nodeSettings) { s.ROS.OmitsBuiltins = !enable }
}

// ros2Builtins are the built-in endpoints of one node in ROS 2's graph. A Node has one set while it is a ROS 2
// node or has a ROS 2 endpoint, and another for each further node name that its endpoints have.
type ros2Builtins struct {
	node     *Node
	nodeName string // before remapping
	fullName string
	// isOwn is false for a further node name, and for the factory's node. Those have parameters of their own.
	isOwn      bool
	parameters *rosparam.Store
	// isEnabled is false under WithRos2Builtins(false). The node then offers nothing, but may subscribe.
	isEnabled bool

	endpoints []*bus.Endpoint
	cleanups  []func()
	failures  []error
}

// startRos2Builtins implements bus.BuiltinStarter. It is the one place where built-in endpoints start.
func (n *Node) startRos2Builtins(nodeName, fullName string) (stop func(), err error) {
	settings := n.core.GetROSSettings()
	b := &ros2Builtins{
		node: n, nodeName: nodeName, fullName: fullName,
		isOwn: fullName == n.parameterNodeName, parameters: n.parameters, isEnabled: !settings.OmitsBuiltins,
	}
	if !b.isOwn {
		if b.parameters, err = n.newParameterStore(fullName); err != nil {
			return nil, err
		}
	}
	if n.parameters == nil { // a node from NewNode reports for itself
		b.atStop(n.reportUnusedOverrides(b.parameters, fullName))
	}

	b.startParameterServices()
	b.startTypeDescriptions()

	if len(b.failures) > 0 {
		n.Logger().Warn("ddsbus: the ROS 2 node runs without some of its built-in endpoints",
			"node", fullName, "count", len(b.failures), "cause", b.failures[0],
			"fix", "under DDS Security, grant their topics in the enclave's permissions; or use WithRos2Builtins(false)")
	}
	return b.stop, nil
}

// withBuiltin is the option of every built-in endpoint. bus.Config.Builtin says what it changes.
func (b *ros2Builtins) withBuiltin() Option {
	return func(s *settings) {
		s.SetROS(true)
		s.NodeName, s.Builtin = b.nodeName, true
	}
}

// atStop adds a step that runs before the endpoints stop. Steps run in reverse order.
func (b *ros2Builtins) atStop(step func()) { b.cleanups = append(b.cleanups, step) }

func (b *ros2Builtins) stop() {
	for _, step := range slices.Backward(b.cleanups) {
		step()
	}
	bus.StopTogether(b.endpoints)
}

// addServer starts a built-in server. A failure, as when DDS Security denies the service, is logged.
func (b *ros2Builtins) addServer[Req, Resp any](service string, handle Handler[Req, Resp], opts ...Option) {
	if server, err := NewServer(b.node, service, handle, append(opts, b.withBuiltin())...); err != nil {
		b.failures = append(b.failures, err)
	} else {
		b.endpoints = append(b.endpoints, server.core)
	}
}

// addPublisher starts a built-in publisher. After a failure, which is logged, it returns nil.
func (b *ros2Builtins) addPublisher[T any](topic string, opts ...Option) *Publisher[T] {
	publisher, err := NewPublisher[T](b.node, topic, append(opts, b.withBuiltin())...)
	if err != nil {
		b.failures = append(b.failures, err)
		return nil
	}
	b.endpoints = append(b.endpoints, publisher.core)
	return publisher
}
