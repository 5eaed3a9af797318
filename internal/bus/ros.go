package bus

import (
	"cmp"
	"encoding/hex"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/participant"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/status"
)

// ROSSettings are a node's options for ROS 2.
type ROSSettings struct {
	// Enabled makes it a ROS 2 node, whose native endpoints are ROS 2's unless they say otherwise.
	Enabled   bool
	Namespace string
	Remaps    []string
	// Enclave is the command line's, which the environment and the node's option override.
	Enclave string
	// Overrides are the command line's parameter values, in order.
	Overrides []ros2.Overrides
	// Log is what the command line says about logging.
	Log ros2.LogSettings
	// OmitsBuiltins turns off the services and publishers that every ROS 2 node has by default.
	OmitsBuiltins bool
	// Err is why an option was refused.
	Err error
}

// ROSChoice says whether an endpoint is a ROS 2 endpoint.
type ROSChoice uint8

// The choices. Only the last two are the endpoint's own.
const (
	ROSAsNode   ROSChoice = iota
	ROSIfNative           // it was made while ROS 2 was the default
	ROSOn
	ROSOff
)

var rosByDefault atomic.Bool

// SetROSByDefault decides whether nodes and typed endpoints made from now on are ROS 2's.
func SetROSByDefault(enable bool) { rosByDefault.Store(enable) }

// SetROS makes the endpoint a ROS 2 endpoint or not, whatever its node is.
func (c *Config) SetROS(enable bool) {
	c.ROS = ROSOff
	if enable {
		c.ROS = ROSOn
	}
}

func defaultROSChoice() ROSChoice {
	if rosByDefault.Load() {
		return ROSIfNative
	}
	return ROSAsNode
}

// covers reports whether an endpoint of the node is ROS 2's. The zero Config is the node itself.
func (r *ROSSettings) covers(c *Config) bool {
	choice := c.ROS
	if c.Role == "" {
		choice = defaultROSChoice()
	}
	return choice == ROSOn || c.Wire != discovery.LegacyWire && (choice == ROSIfNative || choice == ROSAsNode && r.Enabled)
}

// node returns the context in which the names of a node so called resolve.
func (r *ROSSettings) node(name string) (ros2.Node, error) {
	if name == filepath.Base(os.Args[0]) {
		name = ros2.NodeNameFor(name) // the default, which nobody chose to suit ROS 2
	}
	node, err := ros2.NewNode(name, r.Namespace, r.Remaps)
	return node, status.WithCode(status.InvalidArgument, cmp.Or(r.Err, err))
}

// GetROSSettings returns the node's options for ROS 2, whose slices must only be read.
func (n *Node) GetROSSettings() ROSSettings { return n.settings.Load().ROS }

// IsROS reports whether NewNode made n a ROS 2 node.
func (n *Node) IsROS() bool { return n.rosNode != nil }

// GetROSFullName returns the node's name in ROS 2's graph, after remapping. It fails if the name is not valid there.
func (n *Node) GetROSFullName() (string, error) {
	node, err := n.settings.Load().ROS.node(n.Name())
	if err != nil {
		return "", err
	}
	return ros2.FullName(node.Namespace, node.Name), nil
}

// ResolveROSName returns the absolute name that the node's ROS 2 endpoints would make of name.
func (n *Node) ResolveROSName(name string, kind ros2.Kind) (string, error) {
	_, full, err := n.settings.Load().ROS.resolve(n.Name(), name, kind)
	return full, status.Wrap("resolve", name, err)
}

// joinROS puts a new node in ROS 2's graph, if it is a ROS 2 node.
func (n *Node) joinROS(p *participant.Participant) (leave func(), err error) {
	settings := &n.settings.Load().ROS
	if !settings.covers(&Config{}) {
		return func() {}, nil
	}
	node, err := settings.node(n.Name())
	if err != nil {
		return nil, err
	}
	n.rosNode = &node
	return joinRoster(p, n, &node, nil)
}

// resolve returns the absolute name that the node called nodeName makes of name, and that node.
func (r *ROSSettings) resolve(nodeName, name string, kind ros2.Kind) (*ros2.Node, string, error) {
	node, err := r.node(nodeName)
	if err != nil {
		return nil, "", err
	}
	full, err := node.Resolve(name, kind)
	return &node, full, status.WithCode(status.InvalidArgument, err)
}

// resolveNames returns the DDS topics of a ROS 2 endpoint. It also turns type names that c has in ROS 2's
// form into DDS's.
func (r *ROSSettings) resolveNames(c *Config, name string) (ddsNames, error) {
	if c.Role == discovery.RolePublisher || c.Role == discovery.RoleSubscriber {
		c.Type.Name = ros2.DDSType(c.Type.Name)
		node, full, err := r.resolve(c.NodeName, name, ros2.Topic)
		return ddsNames{forward: ros2.Messages.DDSTopic(full), rosNode: node}, err
	}
	if request, reply, ok := ros2.DDSServiceTypes(c.Type.Name); ok {
		c.Type.Name, c.ReplyType.Name = request, reply
	}
	node, full, err := r.resolve(c.NodeName, name, ros2.Service)
	return ddsNames{forward: ros2.Requests.DDSTopic(full), reply: ros2.Replies.DDSTopic(full), rosNode: node}, err
}

// joinROS lists a session that has opened under its ROS 2 node, until it stops.
func (s *session) joinROS() error {
	var guids []ros2.GUID
	for _, a := range s.participant.Cache.FindAdverts(s.topic, func(a *discovery.Advert) bool { return a.Peer.IsSelf() && a.Endpoint == s.id }) {
		for _, text := range a.GUIDs {
			guid, _ := hex.DecodeString(text) // this process wrote it
			guids = append(guids, ros2.GUID(guid))
		}
	}
	leave, err := joinRoster(s.participant, s.config.Node, s.names.rosNode, guids)
	if err != nil {
		return err
	}
	s.atStop(leave)
	// An endpoint with a Host has a scope of its own, which must not bring the node into another.
	if !s.config.Builtin && !s.config.Host.IsSet() {
		release, err := s.config.Node.builtins.acquire(s.config.NodeName, s.names.rosNode)
		if err != nil {
			return err
		}
		s.atStop(release)
	}
	switch s.config.Role {
	case discovery.RolePublisher:
		if !s.config.Builtin {
			rosGraphOf(s.participant).waitForDiscovery()
		}
	case discovery.RoleSubscriber:
		// A durable one loses nothing, and its spare would be sent the history too.
		if qos := s.config.QoS.ToDDS(); qos.Reliable && !qos.Durable {
			reader := &nativeEnd{topic: s.names.forward, kind: &s.config.Type, qos: qos}
			if s.hasKeylessTwin() {
				s.atStop(solicitFastDDSHeartbeats(s.participant.Cache, s.attachment.dds, new(reader.splitKeylessTwin())))
			}
			s.atStop(solicitFastDDSHeartbeats(s.participant.Cache, s.attachment.dds, reader))
		}
	}
	return nil
}
