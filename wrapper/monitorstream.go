package wrapper

import (
	"context"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/bus"
)

const (
	// advertTimeout is how long after its arrival a publisher's first message waits for its description.
	advertTimeout = 250 * time.Millisecond
	// maxMonitoredSources bounds what a stream remembers of publishers, which may have left.
	maxMonitoredSources = 1 << 16
)

// A monitorStream passes the messages of one dispatcher to the handlers of their publishers: those of the
// legacy wire, or of one native topic. Only that dispatcher uses it.
type monitorStream struct {
	monitor *Monitor
	sources map[sourceKey]*monitoredSource
	last    *monitoredSource
}

type sourceKey struct {
	publisher PublisherID
	topic     string
}

// A monitoredSource is one publisher on one topic.
type monitoredSource struct {
	sourceKey
	handle      func([]byte, MessageInfo) // may be nil
	isDescribed bool
	searched    *Graph // the last graph that lacked the publisher

	// On the native wire:
	class          publisherClass // zero until it is described
	reader         *monitorReader // that passed on its last message
	lastSourceTime time.Time
	hasOwnReader   bool // the reader of its class has received from it
}

// A monitorReader describes one native subscriber of a monitor. It is immutable.
type monitorReader struct {
	class   publisherClass
	example EndpointInfo
	// knownClasses have a reader that is not newer than this one.
	knownClasses []publisherClass
}

func newMonitorStream(m *Monitor) *monitorStream {
	return &monitorStream{monitor: m, sources: map[sourceKey]*monitoredSource{}}
}

// receive handles a message. reader is nil on the legacy wire.
func (s *monitorStream) receive(message *bus.Message, reader *monitorReader) {
	info := newMessageInfo(message, message.Origin(), nil)
	source, key := s.last, sourceKey{info.Publisher, info.Topic}
	if source == nil || source.sourceKey != key {
		if source = s.sources[key]; source == nil {
			source = s.addSource(key, reader, info.ReceiveTime.Add(advertTimeout))
		}
		s.last = source
	}
	if !source.isDescribed {
		s.describe(source, s.monitor.graph.Load())
	}
	if (reader == nil || source.admit(reader, info.SourceTime)) && source.handle != nil && message.Accept() {
		source.handle(message.Data, info)
	}
}

func (s *monitorStream) addSource(key sourceKey, reader *monitorReader, deadline time.Time) *monitoredSource {
	m, source := s.monitor, &monitoredSource{sourceKey: key}
	if len(s.sources) == maxMonitoredSources {
		clear(s.sources)
	}
	s.sources[key] = source
	if s.describe(source, m.graph.Load()) {
		return source
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	_ = m.node.WatchGraph(ctx, func(graph Graph) bool { // after a timeout the message is handled all the same
		m.graph.Store(&graph)
		return !s.describe(source, &graph)
	})
	if !source.isDescribed {
		assumed := EndpointInfo{Role: RolePublisher, Wire: LegacyWire, Topic: key.topic, QoS: DefaultQoS()}
		if reader != nil {
			e := &reader.example
			assumed = EndpointInfo{Role: RolePublisher, Wire: NativeWire, ROS2: e.ROS2, Topic: e.Topic, DDSTopic: e.DDSTopic, Type: e.Type, QoS: e.QoS}
		}
		source.handle = m.config.NewHandler(key.topic, assumed, *source.searched)
	}
	return source
}

// describe gives source its handler, if graph has its publisher.
func (s *monitorStream) describe(source *monitoredSource, graph *Graph) bool {
	if graph == source.searched {
		return false
	}
	publisher, isFound := graph.FindPublisher(source.publisher, source.topic)
	if !isFound {
		source.searched = graph
		return false
	}
	source.isDescribed, source.searched, source.class = true, nil, s.monitor.classify(&publisher)
	source.handle = s.monitor.config.NewHandler(source.topic, publisher, *graph)
	return true
}

// admit reports whether to pass on a message that reader has received, so that each is passed on once.
//
// A publisher also matches the readers of weaker classes. If such a reader was there before the one of the
// publisher's own class, it passes the messages on until that one has its first.
func (s *monitoredSource) admit(reader *monitorReader, sourceTime time.Time) bool {
	if reader.class == s.class {
		s.hasOwnReader = true
	} else if s.hasOwnReader || slices.Contains(reader.knownClasses, s.class) {
		return false
	}
	if reader != s.reader && s.reader != nil && !sourceTime.After(s.lastSourceTime) {
		return false
	}
	s.reader, s.lastSourceTime = reader, sourceTime
	return true
}
