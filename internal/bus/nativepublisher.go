package bus

import (
	"context"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// lateReaderTimeout bounds how long a new publisher waits for an observer or a subtree, which may be frozen.
const lateReaderTimeout = 500 * time.Millisecond

// rosoutDepth is the depth of ROS 2's /rosout, which is above qos.MaxDepth. A foreign reader sends no credits, so the
// part of a burst that overflows its socket can be retransmitted only from the writer's history.
const rosoutDepth = 1000

// A nativePublisher writes each message as one sample of its DDS topic.
type nativePublisher struct {
	nativeWriter
	onJoin, onLeave func(topic string) // guarded by matchMu
	twin            *keylessWriter     // nil unless it is a keyed ROS 2 publisher
	writers         []*nativeWriter    // its own, and the twin's
	writesOther     bool               // than its type's default representation
}

func openNativePublisher(s *session) (*nativePublisher, error) {
	p := &nativePublisher{}
	p.nativeEnd = nativeEnd{topic: s.names.forward, kind: &s.config.Type, qos: s.config.QoS.ToDDS(), matched: p.onSubscriber}
	if s.config.Builtin && p.qos.Durable {
		p.qos.Depth = rosoutDepth
	}
	representation, err := s.chooseRepresentation()
	if err != nil {
		return nil, err
	}
	p.qos.Representation, p.writesOther = representation, representation != p.kind.GetRepresentation()
	guids, err := p.openWithTwin(s)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(p.stream.ListReaders(), func(r sendqueue.Reader) bool { return !wire.UserData(r.QoS.UserData).IsDDSBus() }) {
		s.participant.LimitHeartbeats(p.dds)
	}
	s.atStop(s.advertise(s.topic, guids...))
	s.atStop(s.watchForMismatches(s.topic, s.names))
	for _, writer := range p.writers {
		s.atStop(writer.flushAtStop)
	}
	if s.config.Builtin {
		return p, nil
	}
	if s.participant.Scope.Keystore != "" {
		s.atStop(s.participant.AddKeyWaiter(p.waitForKeys))
		p.waitForKeys(nil)
	}
	p.waitForSubtrees()
	p.waitForObservers()
	return p, nil
}

func (w *nativeWriter) waitForReaders(timeout time.Duration, isDone func([]sendqueue.Reader) bool) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	_ = w.stream.WaitForReaders(ctx, isDone) // the publisher goes on without them
}

// waitForKeys waits for the writers to match the discovered readers with these GUIDs, or all if that is
// nil. Under DDS Security a writer does so only once the two have exchanged keys.
func (p *nativePublisher) waitForKeys(guids []string) {
	for _, writer := range p.writers {
		writer.waitForSecureMatches(guids)
	}
}

func (w *nativeWriter) waitForSecureMatches(guids []string) {
	pending := slices.DeleteFunc(w.session.participant.Cache.ListEntities(w.topic), func(e *cyclone.Entity) bool {
		mayMatch := e.Kind == cyclone.KindReader && e.Type == w.kind.Name && e.GUID.HasKey() == w.ddsTopic().Keyed && qos.MayMatch(&w.qos, &e.QoS)
		return !mayMatch || guids != nil && !slices.Contains(guids, e.GUID.String())
	})
	w.waitForReaders(discovery.PeerTimeout, func(readers []sendqueue.Reader) bool {
		for _, r := range readers {
			pending = slices.DeleteFunc(pending, func(e *cyclone.Entity) bool { return e.Handle == r.Handle })
		}
		return len(pending) == 0
	})
}

// waitForObservers gives the topic's observers time to subscribe. They can do that only once they
// have this publisher's type, and would otherwise miss its first messages.
func (p *nativePublisher) waitForObservers() {
	s := p.session
	pending := s.participant.Cache.FindAdverts(s.topic, func(a *discovery.Advert) bool { return a.Observer && a.Relay })
	if s.config.Relay || len(pending) == 0 {
		return
	}
	ordinaryReaders := map[string]bool{} // which the process of an observer may have too
	for _, observer := range pending {
		for _, a := range s.participant.Cache.ListAdverts(observer.Peer.Prefix) {
			if !a.Observer && a.Role == discovery.RoleSubscriber && len(a.GUIDs) > 0 {
				ordinaryReaders[a.GUIDs[0]] = true
			}
		}
	}
	p.waitForReaders(lateReaderTimeout, func(readers []sendqueue.Reader) bool {
		for _, r := range readers {
			mayBeObserver := r.IsAccepted && !ordinaryReaders[r.GUID.String()]
			pending = slices.DeleteFunc(pending, func(a *discovery.Advert) bool { return mayBeObserver && a.Peer.Prefix == r.GUID.Prefix() })
		}
		return len(pending) == 0
	})
}

// waitForSubtrees gives the subtrees above the topic time to subscribe to it. They can do that only
// once they have discovered this writer, and would otherwise miss its first messages.
func (p *nativePublisher) waitForSubtrees() {
	const pollInterval = 500 * time.Microsecond
	s, cache := p.session, p.session.participant.Cache
	topic, _ := GetUserName(s.names.forward, false)
	pending := cache.FindAdverts(topic, func(a *discovery.Advert) bool {
		return a.Subtree && a.Wire == discovery.NativeWire && (a.Type.Name == p.kind.Name || ros2.DDSType(a.Type.Name) == p.kind.Name) &&
			qos.MatchPartitions(a.QoS.Partition, s.config.QoS.Partition) && s.matchesHost(a.Host, a.Peer)
	})
	// A subtree's own readers are advertised with its inbox.
	isDone := func(subtree *discovery.Advert) bool {
		var guids []string
		for _, r := range p.stream.ListReaders() {
			guids = append(guids, r.GUID.String())
		}
		return subtree.Peer.IsLost() || slices.ContainsFunc(cache.ListAdverts(subtree.Peer.Prefix), func(a *discovery.Advert) bool {
			return a.Inbox == subtree.Inbox && len(a.GUIDs) > 0 && slices.Contains(guids, a.GUIDs[0])
		})
	}
	for deadline := monotime.Now() + lateReaderTimeout; monotime.Now() < deadline; time.Sleep(pollInterval) {
		if pending = slices.DeleteFunc(pending, isDone); len(pending) == 0 {
			return
		}
	}
}

func (p *nativePublisher) publish(ctx context.Context, _ string, sample []byte, key [16]byte) error {
	return p.send(ctx, &sendqueue.Message{Body: sample, Key: key})
}

func (p *nativePublisher) send(ctx context.Context, m *sendqueue.Message) error {
	keylessCopy, err := p.twin.prepareCopy(m)
	if err != nil {
		return err
	}
	if p.wstrings != nil && m.Change == 0 {
		sample, isConverted, err := p.wstrings.encode(m.Body)
		if err != nil {
			return err
		}
		if isConverted {
			m = &sendqueue.Message{Body: sample, Key: m.Key}
		}
	}
	if keylessCopy != nil { // first, since the other stream may take over the memory of m
		if err := p.twin.stream.Publish(ctx, keylessCopy); err != nil {
			return err
		}
	}
	if err = p.stream.Publish(ctx, m); err == nil {
		p.session.stats.sent.add(len(m.Body))
	}
	return err
}

func (p *nativePublisher) flush(ctx context.Context) error {
	for _, writer := range p.writers {
		if err := writer.flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

func countSubscribers(readers []sendqueue.Reader) int {
	return len(slices.DeleteFunc(readers, func(r sendqueue.Reader) bool { return !r.IsAccepted }))
}

func (p *nativePublisher) waitForSubscribers(ctx context.Context, n int) error {
	if p.twin != nil {
		return p.waitForSubscribersOfBoth(ctx, n)
	}
	return p.stream.WaitForReaders(ctx, func(readers []sendqueue.Reader) bool { return countSubscribers(readers) >= n })
}

func (p *nativePublisher) onSubscriber(_ *cyclone.Entity, isPresent bool) {
	p.twin.signalChange()
	if isPresent && p.onJoin != nil {
		p.onJoin(p.session.topic)
	} else if !isPresent && p.onLeave != nil {
		p.onLeave(p.session.topic)
	}
}

func (p *nativePublisher) watchSubscribers(joining bool, notify func(topic string)) (cancel func()) {
	p.matchMu.Lock()
	defer p.matchMu.Unlock()
	if joining {
		p.onJoin = notify
		for range p.countAllSubscribers() {
			notify(p.session.topic)
		}
	} else {
		p.onLeave = notify
	}
	return func() {} // the watch ends with the writer
}

func (p *nativePublisher) assertLiveliness() error {
	for _, writer := range p.writers {
		if err := writer.dds.AssertLiveliness(); err != nil {
			return status.WithCode(status.DDSError, err)
		}
	}
	return nil
}
