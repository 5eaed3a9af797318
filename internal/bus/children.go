package bus

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/status"
)

// maxChildren bounds the topics, or the pairs of types, of a Multi endpoint on the native wire.
const maxChildren = 4096

// children are the endpoints of one topic and type that make up a Multi endpoint's session on the
// native wire, where each needs a DDS reader or writer of its own. They share the parent's counts, log
// limits and dispatcher, and stop with it.
type children struct {
	parent *session

	mu      sync.Mutex
	members map[*Endpoint]struct{}
	closed  bool
}

func newChildren(parent *session) *children {
	c := &children{parent: parent, members: map[*Endpoint]struct{}{}}
	parent.children.Store(c)
	parent.atStop(c.close)
	return c
}

// newConfig returns the settings of a child with those types.
func (c *children) newConfig(message, reply discovery.Type) Config {
	config := c.parent.config
	config.Multi, config.Type, config.ReplyType = false, message, reply
	return config
}

// add makes child, a new endpoint, one of them, and connects it to name.
func (c *children) add(ctx context.Context, child *Endpoint, name string) error {
	child.owner = c.parent.Endpoint
	if err := child.ConnectContext(ctx, name); err != nil {
		return err
	}
	var err error
	c.mu.Lock()
	switch {
	case !c.closed && len(c.members) == maxChildren:
		err = status.Errorf(status.Overloaded, "the endpoint has %d topics or types on the native wire, which is the limit", maxChildren)
	case c.closed || !c.parent.consumer.Enter(): // the parent is done only when all its children are
		err = status.NotConnected
	default:
		c.members[child] = struct{}{}
	}
	c.mu.Unlock()
	if err != nil {
		child.Stop()
	}
	return err
}

// remove stops those of the endpoints that are members.
func (c *children) remove(endpoints []*Endpoint) {
	c.mu.Lock()
	endpoints = slices.DeleteFunc(endpoints, func(e *Endpoint) bool {
		_, isMember := c.members[e]
		delete(c.members, e)
		return !isMember
	})
	c.mu.Unlock()
	stopAll(endpoints)
	go func() {
		for _, e := range endpoints {
			<-e.Done()
			c.parent.consumer.Leave()
		}
	}()
}

func (c *children) list() []*Endpoint {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.members))
}

func (c *children) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.parent.children.CompareAndSwap(c, nil)
	c.remove(c.list())
}

// sumBacklogs returns the bytes that wait for the children's handlers. c may be nil.
func (c *children) sumBacklogs() (bytes uint64) {
	if c != nil {
		for _, e := range c.list() {
			bytes += e.Stats().Backlog
		}
	}
	return bytes
}
