package bus

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wakeup"
)

// A NativeMultiClient calls a service on the native wire, with a client for each pair of types.
type NativeMultiClient struct {
	Endpoint

	clientsMu sync.Mutex
	clientsOf *children // the connection that clients belong to
	clients   []typedClient
}

type typedClient struct {
	*Client
	request, reply *discovery.Type
}

// NewNativeMultiClient returns a client that is not connected.
func NewNativeMultiClient(config Config) *NativeMultiClient {
	c := &NativeMultiClient{}
	c.init(config, c.open)
	return c
}

// open prepares for calls to a service, which need not be there yet.
func (c *NativeMultiClient) open(_ context.Context, s *session) error {
	s.drainOutgoing = newChildren(s).drainOutgoing
	return nil
}

// GetClient returns the client for two types, which it connects if they are new.
func (c *NativeMultiClient) GetClient(request, reply *discovery.Type) (*Client, error) {
	c.clientsMu.Lock()
	defer c.clientsMu.Unlock()
	current := c.children.Load()
	if current == nil || current.parent.stopped.Load() {
		return nil, status.Wrap("call with", c.name, status.NotConnected)
	}
	if c.clientsOf != current {
		c.clientsOf, c.clients = current, nil
	}
	for _, client := range c.clients {
		if client.request.Matches(request) && client.reply.Matches(reply) {
			return client.Client, nil
		}
	}
	client := NewClient(current.newConfig(*request, *reply))
	if err := current.add(context.Background(), &client.Endpoint, current.parent.topic); err != nil {
		return nil, err
	}
	c.clients = append(c.clients, typedClient{client, request, reply})
	return client, nil
}

// WaitForServer returns once something reads the service's requests, whatever its types are.
func (c *NativeMultiClient) WaitForServer(ctx context.Context) error {
	s := c.session.Load()
	if s == nil {
		return status.Wrap("wait for a server with", c.name, status.NotConnected)
	}
	found := make(chan struct{}, 1)
	defer s.participant.Cache.Watch(&discovery.Watcher{Name: s.names.forward, OnEntity: func(e *cyclone.Entity) {
		if e.Kind == cyclone.KindReader && s.sharesPartition(e) {
			wakeup.Signal(found)
		}
	}})()
	return status.Wrap("wait for a server of", s.topic, s.waitForSignal(ctx, found))
}

func (s *session) sharesPartition(e *cyclone.Entity) bool {
	return slices.ContainsFunc(append(strings.Split(e.QoS.Partition, ","), e.QoS.Partition), func(theirs string) bool {
		return qos.MatchPartitions(theirs, s.config.QoS.Partition)
	})
}
