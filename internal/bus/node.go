package bus

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/participant"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A Node is a named set of endpoints with common settings.
type Node struct {
	name     atomic.Pointer[string]
	settings atomic.Pointer[NodeSettings] // replaced under mu, and never modified
	own      atomic.Pointer[attachment]   // kept from NewNode to Close
	rosNode  *ros2.Node                   // nil unless NewNode made it a ROS 2 node
	leaveROS func()
	builtins rosBuiltins
	closed   atomic.Bool

	mu          sync.Mutex
	attachments map[netconfig.Scope]*attachment
	sessions    map[*session]struct{}
	closeSteps  []func()
}

var errNodeClosed = status.Errorf(status.NotConnected, "the node is closed")

// An attachment is a node's DDS entities in one participant. A node has several if its endpoints differ in scope.
type attachment struct {
	participant *participant.Participant
	dds         *cyclone.Node
	users       int
}

func newNode(name string, settings NodeSettings) *Node {
	n := &Node{attachments: map[netconfig.Scope]*attachment{}, sessions: map[*session]struct{}{}}
	n.SetName(name)
	n.settings.Store(&settings)
	return n
}

var defaultNode = newNode(filepath.Base(os.Args[0]), NodeSettings{})

// DefaultNode returns the node of endpoints that name no other. It is on the bus only while one of
// them is connected.
func DefaultNode() *Node { return defaultNode }

// NewNode joins the bus, unless ctx ends first.
func NewNode(ctx context.Context, name string, settings NodeSettings) (*Node, error) {
	n := newNode(name, settings)
	if err := runCancelable(ctx, n.join); err != nil {
		return nil, status.Wrap("create node", name, err)
	}
	return n, nil
}

func (n *Node) join(commit func() error) error {
	own, err := n.attach(&Config{})
	if err != nil {
		return err
	}
	if n.leaveROS, err = n.joinROS(own.participant); err != nil {
		n.detach(nil, own)
		return err
	}
	n.own.Store(own)
	if err = commit(); err != nil {
		n.Close()
	}
	return err
}

// Name returns the node's name.
func (n *Node) Name() string { return *n.name.Load() }

// SetName renames the node, for endpoints that connect afterwards.
func (n *Node) SetName(name string) { n.name.Store(&name) }

// Configure changes the settings of a node that has no connected endpoint.
func (n *Node) Configure(change func(*NodeSettings)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	settings := *n.settings.Load()
	change(&settings)
	_, err := settings.getScope(&Config{})
	if len(n.sessions) > 0 {
		err = status.Errorf(status.InvalidArgument, "it has connected endpoints")
	}
	if err == nil {
		n.settings.Store(&settings)
	}
	return status.Wrap("configure node", n.Name(), err)
}

// OnClose adds a step that each call of Close runs, in order, before it stops the endpoints. After Shutdown
// only the built-in endpoints are then connected.
func (n *Node) OnClose(step func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closeSteps = append(n.closeSteps, step)
}

// Close stops the node's endpoints and leaves the bus.
func (n *Node) Close() {
	n.closed.Store(true)
	n.mu.Lock()
	steps := n.closeSteps
	n.mu.Unlock()
	for _, step := range steps {
		step()
	}
	own := n.own.Swap(nil)
	stopAll(n.Endpoints())
	leave := func() {
		if release := n.builtins.releaseOwn; release != nil {
			release()
		}
		n.leaveROS()
		n.detach(nil, own)
	}
	switch {
	case own == nil:
	case cyclone.Delivering():
		go leave()
	default:
		leave()
	}
}

// Endpoints returns the node's connected endpoints.
func (n *Node) Endpoints() []*Endpoint {
	n.mu.Lock()
	defer n.mu.Unlock()
	var endpoints []*Endpoint
	for _, s := range slices.SortedFunc(maps.Keys(n.sessions), func(a, b *session) int { return int(a.id) - int(b.id) }) {
		endpoints = append(endpoints, s.Endpoint)
	}
	return endpoints
}

func (n *Node) attachSession(s *session) (*attachment, error) {
	var err error
	if s.config.Host, err = s.config.Host.Resolve(s.config.Role.Listens()); err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed.Load() {
		return nil, status.Errorf(status.NotConnected, "node %q is closed", n.Name())
	}
	attached, err := n.attach(&s.config)
	if err == nil {
		n.sessions[s] = struct{}{}
	}
	return attached, err
}

func (n *Node) attach(endpoint *Config) (*attachment, error) {
	scope, err := n.settings.Load().getScope(endpoint)
	if err != nil {
		return nil, err
	}
	if n.attachments[scope] == nil {
		p, err := participant.Acquire(scope, n.GetLogger())
		if err != nil {
			return nil, err
		}
		dds, err := p.DDS.NewNode()
		if err != nil {
			p.Release()
			return nil, status.WithCode(status.DDSError, err)
		}
		n.attachments[scope] = &attachment{participant: p, dds: dds}
	}
	n.attachments[scope].users++
	return n.attachments[scope], nil
}

func (n *Node) detach(s *session, attached *attachment) {
	n.mu.Lock()
	delete(n.sessions, s)
	attached.users--
	last := attached.users == 0
	if last {
		delete(n.attachments, attached.participant.Scope)
	}
	n.mu.Unlock()
	if last {
		attached.dds.Close()
		attached.participant.Release()
	}
}

// NodeSettings are a node's options.
type NodeSettings struct {
	netconfig.Options
	ROS ROSSettings
	// Logger is what the node's endpoints log to. If it is nil they use slog.Default.
	Logger *slog.Logger
}

// getScope returns the scope of one of the node's endpoints. The zero Config is the node itself.
func (n *NodeSettings) getScope(endpoint *Config) (netconfig.Scope, error) {
	if _, err := n.ROS.node("any"); err != nil && endpoint.Role == "" && n.Private == "" {
		return netconfig.Scope{}, err // so bad options are refused where they are given
	}
	return n.GetScope(n.describe(endpoint))
}

func (n *NodeSettings) describe(endpoint *Config) netconfig.Endpoint {
	return netconfig.Endpoint{Host: endpoint.Host, Listens: endpoint.Role.Listens(), IsROS: n.ROS.covers(endpoint), ROSEnclave: n.ROS.Enclave}
}

// Report describes the node's scope without joining. After an error it has what was known by then.
func (n *NodeSettings) Report() (netconfig.Report, error) {
	report, err := n.Options.Report(n.describe(&Config{}))
	_, scopeErr := n.getScope(&Config{})
	return report, cmp.Or(scopeErr, err)
}
