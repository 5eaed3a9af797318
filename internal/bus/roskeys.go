package bus

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file connects a keyed ROS 2 topic to the RMWs that ignore keys: all up to Jazzy, and Kilted's rmw_cyclonedds.
// DDS never matches a keyed reader or writer with a keyless one. So the endpoint has a second, keyless one, its twin.
// Two twins ignore each other, since their keyed ends are matched too.

// The values of wire.KeyTwin.
const (
	keyedTwin   = "keyed"
	keylessTwin = "keyless"
	noTwin      = "none" // an observer, which has a subscriber for each kind of publisher
)

func (s *session) isROSTopic() bool {
	_, channel, _ := ros2.NameOf(s.names.forward)
	return channel == ros2.Messages && s.config.Wire == discovery.NativeWire
}

func (s *session) hasKeylessTwin() bool {
	return s.config.Type.KeyOf != nil && !s.config.Observer && s.isROSTopic()
}

// splitKeylessTwin marks n, which has not been opened, as having a twin, and returns that.
func (n *nativeEnd) splitKeylessTwin() nativeEnd {
	twin, kind := *n, *n.kind
	kind.KeyOf, kind.Keys, kind.KeySize = nil, nil, 0
	twin.kind, twin.extra, n.extra = &kind, n.extra.With(wire.KeyTwin, keylessTwin), n.extra.With(wire.KeyTwin, keyedTwin)
	return twin
}

// isRedundantWith reports whether n or the matched end is a twin that the other has no use for.
func (n *nativeEnd) isRedundantWith(other wire.UserData) bool {
	ours, theirs := n.extra.Get(wire.KeyTwin), other.Get(wire.KeyTwin)
	return ours == keylessTwin && theirs != "" || theirs == keylessTwin && ours != ""
}

// newLivelinessFilter returns a function that reports whether to pass on a change of liveliness. A twin's changes
// would repeat those of the keyed reader, until the topic has had a publisher without keys.
func (n *nativeEnd) newLivelinessFilter(s *session) func() bool {
	var isEnabled atomic.Bool
	isEnabled.Store(n.extra.Get(wire.KeyTwin) != keylessTwin)
	return func() bool {
		if !isEnabled.Load() && slices.ContainsFunc(s.participant.Cache.ListEntities(n.topic), func(e *cyclone.Entity) bool {
			return e.Kind == cyclone.KindWriter && !e.GUID.HasKey() && !n.isRedundantWith(wire.UserData(e.QoS.UserData))
		}) {
			isEnabled.Store(true)
		}
		return isEnabled.Load()
	}
}

// openWithTwin opens a subscriber's reader, and its twin if it needs one. It returns their GUIDs.
func (r *nativeReader) openWithTwin(s *session) ([]cyclone.GUID, error) {
	readers := []*nativeReader{r}
	if s.hasKeylessTwin() {
		readers = append(readers, &nativeReader{nativeEnd: r.splitKeylessTwin()})
	} else if s.config.Observer && s.isROSTopic() {
		r.extra = r.extra.With(wire.KeyTwin, noTwin)
	}
	var guids []cyclone.GUID
	for _, reader := range readers {
		if err := reader.open(s, nil); err != nil {
			return nil, err
		}
		guids = append(guids, reader.dds.GUID())
	}
	return guids, nil
}

// A keylessWriter is the twin of a publisher's writer.
type keylessWriter struct {
	nativeWriter
	subscriberCount atomic.Int32  // written under the publisher's matchMu
	changed         chan struct{} // closed and replaced, under that lock, when either writer's subscribers change
}

// openWithTwin opens a publisher's writer, and its twin if it needs one. It returns their GUIDs.
func (p *nativePublisher) openWithTwin(s *session) ([]cyclone.GUID, error) {
	p.writers = []*nativeWriter{&p.nativeWriter}
	if s.hasKeylessTwin() {
		p.twin = p.newKeylessWriter()
		p.writers = append(p.writers, &p.twin.nativeWriter)
	}
	var guids []cyclone.GUID
	for _, writer := range p.writers {
		if err := writer.open(s, wire.StallTimeout); err != nil {
			return nil, err
		}
		guids = append(guids, writer.dds.GUID())
	}
	return guids, nil
}

func (p *nativePublisher) newKeylessWriter() *keylessWriter {
	twin := &keylessWriter{nativeEnd: p.splitKeylessTwin(), changed: make(chan struct{})}
	twin.matched = func(reader *cyclone.Entity, isPresent bool) {
		p.matchMu.Lock()
		defer p.matchMu.Unlock()
		if isPresent {
			twin.subscriberCount.Add(1)
		} else {
			twin.subscriberCount.Add(-1)
		}
		p.onSubscriber(reader, isPresent)
	}
	return twin
}

// signalChange wakes waitForSubscribersOfBoth. w may be nil.
func (w *keylessWriter) signalChange() {
	if w != nil {
		close(w.changed)
		w.changed = make(chan struct{})
	}
}

// countAllSubscribers includes the twin's. The caller holds matchMu.
func (p *nativePublisher) countAllSubscribers() int {
	count := countSubscribers(p.stream.ListReaders())
	if p.twin != nil {
		count += int(p.twin.subscriberCount.Load())
	}
	return count
}

// prepareCopy returns the twin's copy of m, or nil if it needs none. w may be nil.
func (w *keylessWriter) prepareCopy(m *sendqueue.Message) (*sendqueue.Message, error) {
	if w == nil || m.Change != 0 || w.subscriberCount.Load() == 0 && !w.qos.Durable {
		return nil, nil
	}
	sample, _, err := w.wstrings.encode(m.Body)
	return &sendqueue.Message{Body: sample}, err
}

// waitForSubscribersOfBoth is waitForSubscribers for a publisher that has a twin.
func (p *nativePublisher) waitForSubscribersOfBoth(ctx context.Context, n int) error {
	for {
		p.matchMu.Lock()
		count, changed := p.countAllSubscribers(), p.twin.changed
		p.matchMu.Unlock()
		if count >= n {
			return nil
		}
		select {
		case <-changed:
		case <-p.session.stopping:
			return status.NotConnected
		case <-ctx.Done():
			return status.CheckContext(ctx)
		}
	}
}
