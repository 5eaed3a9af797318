package wrapper

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
)

// MonitorConfig has the settings of a [Monitor].
type MonitorConfig struct {
	// Topics are the topics to receive. One that is "" or ends with "/" is a subtree, and takes every topic
	// that starts with it. On a node with WithRos2 they are ROS 2 names, and only ROS 2 topics are received.
	// On another node a ROS 2 topic has the name of its DDS topic, such as "rt/chatter".
	Topics []string
	// Wire, if it is set, leaves out the other wire. The messages that bridges relay from it are then received.
	Wire Wire
	// History asks durable publishers for the messages that they have kept.
	History bool
	// NewHandler returns the handler of one publisher's messages on one topic, or nil to ignore them. It is
	// called before the first of them, with a graph that must not be modified. If discovery has not described
	// the publisher by then, it gets the little that is known, and is called again when discovery has.
	//
	// A handler gets a payload that is read-only, and valid until it returns. The calls for one topic on one
	// wire are made one at a time, in each publisher's order. Others may be concurrent.
	NewHandler func(topic string, publisher EndpointInfo, graph Graph) func(data []byte, info MessageInfo)
	// OnNativeType, unless it is nil, is called with the type of a publisher on the native wire as the monitor
	// subscribes to it. That is the time to start looking for its definition. It must not block.
	OnNativeType func(MessageType)
}

// A Monitor receives the payloads of some topics from every publisher, whatever its wire, type, partition and
// QoS, and whenever it appears. It is for tools such as recorders. It gets a bridged message once, on the
// wire that it was published on. Under exclusive ownership it gets the messages of every publisher.
//
// Its subscribers are keep-last, with the default backlog. Its methods are safe to call from any goroutine.
type Monitor struct {
	node   *Node
	config MonitorConfig
	isROS2 bool
	graph  atomic.Pointer[Graph] // the latest
	legacy *bus.Subscriber       // nil on a ROS 2 node

	stopWatching context.CancelFunc
	watchEnded   chan struct{}

	mu             sync.Mutex // only the watching goroutine changes what it guards
	topics         map[string]*monitoredTopic
	retiredDropped map[string]uint64
	updateCount    int
}

// NewMonitor returns a monitor on node n that has subscribed to the publishers that are running. It waits
// for discovery, and returns the errors of [Node.Graph], or InvalidArgument for a bad setting. Once it has
// returned, ctx has no effect. A publisher that it cannot subscribe to is logged.
func NewMonitor(ctx context.Context, n *Node, config MonitorConfig) (*Monitor, error) {
	switch {
	case n == nil:
		return nil, newError(InvalidArgument, "the node is nil")
	case len(config.Topics) == 0 || config.NewHandler == nil:
		return nil, newError(InvalidArgument, "a monitor needs Topics and NewHandler")
	case config.Wire != "" && config.Wire != LegacyWire && config.Wire != NativeWire:
		return nil, newError(InvalidArgument, "the wire %q is neither legacy nor native", config.Wire)
	case config.Wire == LegacyWire && n.IsRos2():
		return nil, newError(InvalidArgument, "ROS 2 has no legacy wire")
	}
	m := &Monitor{
		node: n, config: config, isROS2: n.IsRos2(), watchEnded: make(chan struct{}),
		topics: map[string]*monitoredTopic{}, retiredDropped: map[string]uint64{},
	}
	m.config.Topics = slices.Clone(config.Topics)
	for i, topic := range m.config.Topics {
		if m.isROS2 {
			m.config.Topics[i] = "/" + strings.TrimPrefix(topic, "/")
		}
	}
	m.graph.Store(&Graph{})
	err := m.subscribeToLegacyWire(ctx)
	var graph Graph
	if err == nil {
		graph, err = n.Graph(ctx)
	}
	if err != nil {
		m.stopSubscribers()
		return nil, err
	}
	m.update(graph)
	ctx, m.stopWatching = context.WithCancel(context.Background())
	go func() {
		defer close(m.watchEnded)
		_ = n.WatchGraph(ctx, m.update) // it ends with ctx or with the node
	}()
	return m, nil
}

// IsRos2 reports whether the node's native endpoints are ROS 2's by default, as with [WithRos2].
func (n *Node) IsRos2() bool { return n.core.GetROSSettings().Enabled }

// subscribeToLegacyWire also makes new publishers on the native wire wait for the monitor.
func (m *Monitor) subscribeToLegacyWire(ctx context.Context) error {
	if m.isROS2 {
		return nil
	}
	s := m.newSettings("monitor", DefaultQoS(), m.config.Wire == LegacyWire)
	s.Wire, s.Multi, s.QoS.Partition = discovery.LegacyWire, true, "*"
	if m.config.History {
		s.SetDurability()
	}
	stream := newMonitorStream(m)
	subscription := bus.Subscription{Type: discovery.Type{Name: "[]byte", Codec: "raw"}, Handle: func(message bus.Message) {
		if m.config.Wire != NativeWire {
			stream.receive(&message, nil)
		}
	}}
	m.legacy = bus.NewMultiSubscriber(s.Config)
	for _, topic := range m.config.Topics {
		if _, err := m.legacy.AddSubscription(topic, subscription); err != nil {
			return err
		}
	}
	return m.legacy.ConnectContext(ctx, s.Name)
}

func (m *Monitor) newSettings(name string, q QoS, receivesBridges bool) *settings {
	s := newSettings(discovery.RoleSubscriber, name, m.node.core, []Option{WithQos(q), WithRos2Compat(m.isROS2)})
	s.Observer, s.Relay = true, !receivesBridges
	return s
}

// listSubscribers returns each subscriber with the topic that its drops are counted under.
func (m *Monitor) listSubscribers() map[*bus.Subscriber]string {
	subscribers := map[*bus.Subscriber]string{}
	if m.legacy != nil {
		if subscribers[m.legacy] = ""; len(m.config.Topics) == 1 {
			subscribers[m.legacy] = m.config.Topics[0]
		}
	}
	for name, topic := range m.topics {
		for _, subscriber := range topic.subscribers {
			subscribers[subscriber] = name
		}
	}
	return subscribers
}

// CountDropped returns, by topic, how many messages the monitor has lost in the ways that [Stats.Dropped]
// counts, or as gaps in the sequence numbers of a best-effort or foreign publisher on the native wire. It
// leaves out the topics that have lost none. The legacy wire has one count, which is under the monitor's
// topic or subtree if it has only one, and otherwise under "".
func (m *Monitor) CountDropped() map[string]uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := maps.Clone(m.retiredDropped)
	for subscriber, topic := range m.listSubscribers() {
		if count := subscriber.Stats().Dropped; count > 0 {
			counts[topic] += count
		}
	}
	return counts
}

// Stop disconnects, and discards the messages that have not been handled. A handler may still be running
// when it returns. It may be repeated.
func (m *Monitor) Stop() {
	m.stopWatching()
	<-m.watchEnded
	m.stopSubscribers()
}

func (m *Monitor) stopSubscribers() {
	_ = m.endSubscribers(func(subscriber *bus.Subscriber) error { // which returns no error
		subscriber.Stop()
		return nil
	})
}

// Shutdown handles the messages that have arrived, disconnects, and waits for the last handler to return. If
// ctx ends first, it returns Timeout or Canceled, and the monitor stops as with Stop. It may be repeated.
func (m *Monitor) Shutdown(ctx context.Context) error {
	m.stopWatching()
	<-m.watchEnded
	return m.endSubscribers(func(subscriber *bus.Subscriber) error { return subscriber.Shutdown(ctx) })
}

// endSubscribers calls end concurrently, so that all topics end at about the same time. It returns the first error.
func (m *Monitor) endSubscribers(end func(*bus.Subscriber) error) error {
	subscribers := m.listSubscribers()
	results := make(chan error)
	for subscriber := range subscribers {
		go func() { results <- end(subscriber) }()
	}
	var err error
	for range subscribers {
		err = cmp.Or(err, <-results)
	}
	return err
}
