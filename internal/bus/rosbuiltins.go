package bus

import (
	"sync"

	"github.com/ddsbus/ddsbus/internal/ros2"
)

// A BuiltinStarter connects the endpoints that every ROS 2 node has, with Config.Builtin set. nodeName is their
// Config.NodeName, and fullName what it resolves to. It need not undo anything after an error.
type BuiltinStarter func(nodeName, fullName string) (stop func(), err error)

// rosBuiltins keeps the built-in endpoints of each of a Node's ROS 2 nodes connected while that is in the graph.
type rosBuiltins struct {
	// mu is held while starting and stopping, so it comes between the Endpoint.mu of another endpoint and theirs.
	mu         sync.Mutex
	start      BuiltinStarter
	running    map[string]*runningBuiltins // by the ROS 2 node's full name
	releaseOwn func()                      // ends the reference that a ROS 2 Node has until Close
}

type runningBuiltins struct {
	referenceCount int
	stop           func()
}

// EnableROSBuiltins has start called whenever a ROS 2 node of n enters the graph. If n itself is one, that is now.
// It must be called once, before n is shared.
func (n *Node) EnableROSBuiltins(start BuiltinStarter) (err error) {
	n.builtins.start, n.builtins.running = start, map[string]*runningBuiltins{}
	if n.rosNode != nil {
		n.builtins.releaseOwn, err = n.builtins.acquire(n.Name(), n.rosNode)
	}
	return err
}

// acquire starts the built-in endpoints of node unless they are running. The last release stops them.
func (b *rosBuiltins) acquire(nodeName string, node *ros2.Node) (release func(), err error) {
	if b.start == nil {
		return func() {}, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	fullName := ros2.FullName(node.Namespace, node.Name)
	running := b.running[fullName]
	if running == nil {
		running = &runningBuiltins{}
		if running.stop, err = b.start(nodeName, fullName); err != nil {
			return nil, err
		}
		b.running[fullName] = running
	}
	running.referenceCount++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if running.referenceCount--; running.referenceCount == 0 {
			delete(b.running, fullName)
			running.stop()
		}
	}, nil
}

// StopTogether stops endpoints as Stop does, so that their waits overlap.
func StopTogether(endpoints []*Endpoint) { stopAll(endpoints) }
