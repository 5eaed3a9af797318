package wrapper

import (
	"cmp"
	"context"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/rosparam"
)

// WithRos2 makes a ROS 2 node. Its endpoints resolve their names as ROS 2 does, and show in ROS 2's
// graph. They join the network that ROS 2's environment variables describe, which by default is the
// whole subnet. Endpoints with WithCodec or WithRos2Compat(false) are not affected.
func WithRos2() NodeOption { return func(s *nodeSettings) { s.ROS.Enabled = true } }

// WithRos2Compat decides whether this is a ROS 2 endpoint, as [WithRos2] describes. By default its node
// and SetRos2Compat decide.
func WithRos2Compat(enable bool) Option { return func(s *settings) { s.SetROS(enable) } }

// SetRos2Compat decides whether nodes and typed endpoints that are created afterwards are ROS 2's,
// as if every node had [WithRos2]. It starts as false.
func SetRos2Compat(enable bool) { bus.SetROSByDefault(enable) }

// WithRos2Namespace sets the namespace of the node's ROS 2 endpoints. The default is "/".
func WithRos2Namespace(namespace string) NodeOption {
	return func(s *nodeSettings) { s.ROS.Namespace = namespace }
}

// WithRos2Remap adds remapping rules for the node's ROS 2 endpoints, such as "scan:=/front/scan",
// "__ns:=/robot" or "__node:=driver". The first rule that matches a name applies.
func WithRos2Remap(rules ...string) NodeOption {
	return func(s *nodeSettings) { s.ROS.Remaps = append(s.ROS.Remaps, rules...) }
}

// WithRos2Args takes the remapping rules, the parameter overrides and the enclave from a command line such
// as os.Args, where "ros2 run" and launch files put them after --ros-args. A bare from:=to is a rule too,
// as in ROS 2. Of the overrides, -p use_sim_time:=true works in any program, while --params-file and other
// parameters need package wrapper/parameter to be imported. --log-level, --disable-rosout-logs and
// --disable-stdout-logs apply to [Node.Ros2Logger] and [Node.RosoutHandler]. Other arguments are logged.
func WithRos2Args(line []string) NodeOption {
	return func(s *nodeSettings) {
		args, err := ros2.ParseArguments(line)
		s.ignoredRos2Arguments = append(s.ignoredRos2Arguments, args.Others...)
		s.ROS.Log.Add(args.Log)
		overrides, ignoredOverrides, overrideErr := rosparam.LoadOverrides(args.Parameters)
		s.ROS.Overrides = append(s.ROS.Overrides, overrides...)
		s.ignoredOverrides = append(s.ignoredOverrides, ignoredOverrides...)
		s.ROS.Remaps = append(s.ROS.Remaps, args.Remaps...)
		s.ROS.Enclave = cmp.Or(args.Enclave, s.ROS.Enclave)
		s.ROS.Err = cmp.Or(s.ROS.Err, err, overrideErr)
	}
}

// WithoutRos2Args returns a command line without what is for ROS 2, for the program to parse.
func WithoutRos2Args(line []string) []string {
	args, _ := ros2.ParseArguments(line) // WithRos2Args reports the error
	return args.Own
}

// Ros2FullName returns the node's fully qualified name after remapping, such as "/robot/cam". If a node without
// [WithRos2] has a name that ROS 2 forbids, it returns "/" and that name.
func (n *Node) Ros2FullName() string { return n.parameterNodeName }

// ResolveRos2Topic returns the absolute name that the node's ROS 2 publishers and subscribers make
// of name, or InvalidArgument with the reason why it is not valid.
func (n *Node) ResolveRos2Topic(name string) (string, error) {
	return n.core.ResolveROSName(name, ros2.Topic)
}

// ResolveRos2Service returns the absolute name that the node's ROS 2 servers and clients make of name,
// or InvalidArgument with the reason why it is not valid.
func (n *Node) ResolveRos2Service(name string) (string, error) {
	return n.core.ResolveROSName(name, ros2.Service)
}

// A Ros2Graph is what a ROS 2 network holds at one moment. Each list is sorted by name, and includes
// the names that ROS 2's tools hide, which have a part that starts with _. The names come from other
// programs, so they may hold any bytes.
type Ros2Graph struct {
	// Nodes has the full name of each node. Two nodes may have the same.
	Nodes []string
	// Topics has an entry for each topic and type.
	Topics []Ros2Interface
	// Services has an entry for each service and type.
	Services []Ros2Interface
	// Actions has an entry for each action and type.
	Actions []Ros2Interface
	// Owners maps each of the GUIDs in an [EndpointInfo] to the full name of its node.
	Owners map[string]string
}

// A Ros2Interface is a topic, service or action. A name with several types has one for each.
type Ros2Interface struct {
	// Name is the absolute name, such as "/chatter".
	Name string
	// Type is the type's name, such as "std_msgs/msg/String".
	Type string
	// Hash is the hash of a topic's type, if an endpoint advertises it.
	Hash string
	// Providers has the full name of each publisher's or server's node, or "" where no node claims it.
	Providers []string
	// Users has the same for each subscriber or client.
	Users []string
}

// Ros2Graph returns the graph that a ROS 2 node is part of. It gives the network 300 ms to answer a
// new node, and up to four seconds for programs that have been found to describe themselves. The
// error is InvalidArgument for any other node, NotConnected after Close, or that of ctx.
func (n *Node) Ros2Graph(ctx context.Context) (Ros2Graph, error) {
	g, err := n.core.ROSGraph(ctx)
	convert := func(i ros2.Interface) Ros2Interface { return Ros2Interface(i) }
	return Ros2Graph{
		Nodes: g.Nodes, Owners: g.Owners,
		Topics: convertSlice(g.Topics, convert), Services: convertSlice(g.Services, convert), Actions: convertSlice(g.Actions, convert),
	}, err
}
