package wrapper

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/qos"
)

// A monitoredTopic is the subscribers of one topic on the native wire. DDS has no subscriber that gets all
// that publishers of different QoS offer, so there is one for each class of publishers.
type monitoredTopic struct {
	stream      *monitorStream
	subscribers map[publisherClass]*bus.Subscriber
	lastUpdate  int // in which it had a publisher
}

// A publisherClass is what a subscriber must ask for in order to get all that a publisher offers.
type publisherClass struct {
	typeName, partition            string
	isKeyed, isExclusive, isBridge bool
	reliability                    Reliability
	durability                     Durability
}

func (m *Monitor) classify(e *EndpointInfo) publisherClass {
	class := publisherClass{
		typeName: e.Type.Name, isKeyed: e.Type.Keyed, isExclusive: e.QoS.Ownership.Exclusive, isBridge: e.Relay, reliability: e.QoS.Reliability,
		// Two patterns never match, so this is a name that the publisher's partition matches.
		partition: strings.NewReplacer("*", "", "?", "_").Replace(e.listPartitions()[0]),
	}
	if m.config.History && e.Role == RolePublisher {
		class.durability = e.QoS.Durability
	}
	return class
}

// getWeakness is greater for a subscriber that also matches the publishers of another class.
func (c publisherClass) getWeakness() int {
	weakness := int(c.reliability) - int(c.durability)
	if c.isBridge {
		weakness++
	}
	return weakness
}

// getMonitoredTopic returns the name of e's topic, if the monitor is to subscribe to it on the native wire.
func (m *Monitor) getMonitoredTopic(e *EndpointInfo) (topic string, ok bool) {
	if topic = e.Topic; e.ROS2 && !m.isROS2 {
		topic = e.DDSTopic
	}
	// A bridge creates its publisher when it has a message, and waits for nobody. Until then its
	// subscriber stands for it.
	publishes := e.Role == RolePublisher || e.Role == RoleSubscriber && e.Relay && !e.Subtree
	// What a bridge relays is received where it came from, unless that wire is left out.
	isDuplicate := e.Relay && (m.config.Wire == "" && !m.isROS2 || strings.HasPrefix(topic, "ddsbus/bridge/"))
	if !publishes || isDuplicate || e.Wire != NativeWire || m.config.Wire == LegacyWire || m.isROS2 && !e.ROS2 {
		return "", false
	}
	return topic, slices.ContainsFunc(m.config.Topics, func(selected string) bool {
		return selected == topic || (selected == "" || strings.HasSuffix(selected, "/")) && strings.HasPrefix(topic, selected)
	})
}

// update subscribes to the new classes of publishers in graph.
func (m *Monitor) update(graph Graph) bool {
	m.graph.Store(&graph)
	publishers := map[string]map[publisherClass]*EndpointInfo{}
	for i := range graph.Endpoints {
		e := &graph.Endpoints[i]
		if topic, ok := m.getMonitoredTopic(e); ok {
			if publishers[topic] == nil {
				publishers[topic] = map[publisherClass]*EndpointInfo{}
			}
			publishers[topic][m.classify(e)] = e
		}
	}
	m.updateCount++
	for topic, examples := range publishers {
		m.updateTopic(topic, examples)
	}
	m.retireTopics()
	return true
}

func (m *Monitor) updateTopic(name string, examples map[publisherClass]*EndpointInfo) {
	topic := m.topics[name]
	if topic == nil {
		topic = &monitoredTopic{stream: newMonitorStream(m), subscribers: map[publisherClass]*bus.Subscriber{}}
	}
	topic.lastUpdate = m.updateCount
	maps.DeleteFunc(examples, func(class publisherClass, _ *EndpointInfo) bool { return topic.subscribers[class] != nil })
	// The strongest comes first, since a new publisher waits only for the first subscriber that matches it.
	newClasses := slices.SortedFunc(maps.Keys(examples), func(a, b publisherClass) int { return cmp.Compare(a.getWeakness(), b.getWeakness()) })
	allClasses := slices.AppendSeq(slices.Clone(newClasses), maps.Keys(topic.subscribers))
	for _, class := range newClasses {
		if m.config.OnNativeType != nil {
			m.config.OnNativeType(examples[class].Type)
		}
		subscriber := m.newNativeSubscriber(name, topic.stream, &monitorReader{class: class, example: *examples[class], knownClasses: allClasses})
		if err := subscriber.Connect(name); err != nil && !errors.Is(err, NotConnected) {
			m.node.Logger().Warn("ddsbus: cannot subscribe to a monitored topic", "topic", name, "type", class.typeName, "cause", err)
		}
		m.mu.Lock()
		m.topics[name], topic.subscribers[class] = topic, subscriber
		m.mu.Unlock()
	}
}

func (m *Monitor) newNativeSubscriber(topic string, stream *monitorStream, reader *monitorReader) *bus.Subscriber {
	class, q := reader.class, DefaultQoS()
	q.Reliability, q.Durability, q.Partition, q.Ownership.Exclusive = class.reliability, class.durability, class.partition, class.isExclusive
	s := m.newSettings(topic, q, class.isBridge)
	s.SetBacklog(qos.DefaultBacklog)
	s.Group = fmt.Sprintf("ddsbus/monitor/%p", stream) // one dispatcher, and so the order of arrival
	// Without a layout it matches every version of the type.
	s.Type = discovery.Type{Name: class.typeName, Hash: reader.example.Type.Hash}
	if class.isKeyed {
		s.Type.KeyOf = func([]byte) ([16]byte, error) { return [16]byte{}, nil }
	}
	return bus.NewSubscriber(s.Config, func(message bus.Message) { stream.receive(&message, reader) })
}

// maxIdleTopics is how many topics without a publisher keep their subscribers, for a publisher's return.
const maxIdleTopics = 256

// retireTopics stops the subscribers of the topics that have been idle the longest.
func (m *Monitor) retireTopics() {
	idle := slices.DeleteFunc(slices.Collect(maps.Keys(m.topics)), func(name string) bool { return m.topics[name].lastUpdate == m.updateCount })
	if len(idle) <= maxIdleTopics {
		return
	}
	slices.SortFunc(idle, func(a, b string) int { return cmp.Compare(m.topics[b].lastUpdate, m.topics[a].lastUpdate) })
	for _, name := range idle[maxIdleTopics:] {
		var droppedCount uint64
		for _, subscriber := range m.topics[name].subscribers {
			if subscriber.Stats().Backlog > 0 {
				return // its handler is behind, so a later update retires it
			}
		}
		for _, subscriber := range m.topics[name].subscribers {
			subscriber.Stop()
			droppedCount += subscriber.Stats().Dropped
		}
		m.mu.Lock()
		if delete(m.topics, name); droppedCount > 0 {
			m.retiredDropped[name] += droppedCount
		}
		m.mu.Unlock()
	}
}
