package simulation

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/participant"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/wire"
)

const topic = "topic"

// A counter is an endpoint's problem.Reporter and receivequeue.Owner.
type counter struct {
	t            *testing.T
	droppedCount atomic.Int64
	isStopped    atomic.Bool
}

func (c *counter) Report(kind problem.Kind, _, cause string) {
	if kind != problem.HandlerLag {
		c.t.Errorf("%v: %s", kind, cause)
	}
}

func (c *counter) ReportDrop(_ problem.Kind, count int, _, _ string) {
	c.droppedCount.Add(int64(count))
}
func (c *counter) OnArrival()                  {}
func (c *counter) OnMismatchedSample()         { c.t.Error("a sample is mismatched") }
func (c *counter) OnPanic(_ string, value any) { c.t.Errorf("the handler panicked: %v", value) }

// pattern is what every payload has after its number.
var pattern = bytes.Repeat([]byte("0123456789abcdefg"), 4<<10)

// newEntity returns the DDS reader or writer of p, as the core describes it.
func newEntity(p *process, kind cyclone.Kind, id uint32, q qos.QoS) *cyclone.Entity {
	userData := wire.NewUserData().WithNumber(wire.KeyID, int64(id))
	if q.IsLossless() {
		userData = userData.With(wire.KeyResend, "1")
	}
	if q.IsDurable() && q.ToDDS().Reliable {
		userData = userData.WithNumber(wire.KeyHistory, int64(q.Depth))
	}
	e := &cyclone.Entity{Kind: kind, GUID: p.Self.GUID, Topic: topic, QoS: q.ToDDS()}
	e.GUID[15], e.QoS.UserData = 1, string(userData)
	return e
}

// A publisher does what package bus does for one, on either wire.
type publisher struct {
	*process
	counter
	sender      sendqueue.Sender
	multiplexer participant.Multiplexer
	legacy      *sendqueue.Publisher
	native      *sendqueue.TopicStream
	writer      *writer
	sentCount   atomic.Int64
}

func startPublisher(t *testing.T, p *process, wireKind discovery.Wire, q qos.QoS) *publisher {
	pub := &publisher{process: p, counter: counter{t: t}, multiplexer: p.NewMultiplexer(receivequeue.NewDispatcher())}
	pub.sender = sendqueue.Sender{Reporter: &pub.counter, IsStopped: &pub.isStopped, Depth: q.Depth, Backlog: q.Backlog}
	watcher := &discovery.Watcher{Name: topic}
	if p.endpoint = pub; wireKind == discovery.LegacyWire {
		pub.legacy = pub.multiplexer.Outbox.NewPublisher(&pub.sender, q, func(a *discovery.Advert) bool { return a.Role == discovery.RoleSubscriber })
		pub.legacy.AddTopic(topic)
		watcher.OnAdvert = func(*discovery.Advert, bool) { pub.legacy.Refresh(topic) }
	} else {
		pub.native = p.Senders.NewTopicStream(&pub.sender, q.ToDDS(), q.IsLossless(), wire.StallTimeout)
		pub.writer = &writer{network: p.network, qos: q.ToDDS(), history: map[uint32][]*sample{}}
		pub.native.SetWriter(pub.writer)
		p.entity = newEntity(p, cyclone.KindWriter, pub.native.ID(), q)
		watcher.OnEntity, watcher.OnPeerLost = pub.native.ExpectReader, pub.removeReaders
	}
	p.Cache.Watch(watcher)
	p.start(&discovery.Advert{Role: discovery.RolePublisher, Wire: wireKind, Topic: topic, QoS: q})
	return pub
}

func (p *publisher) match(l *link, reader *cyclone.Entity, at *peer.Peer) {
	p.writer.match(p.getReverseLink(l))
	p.native.AddReader(sendqueue.Reader{Entity: reader, IsAccepted: true}, at)
}

func (p *publisher) getReverseLink(l *link) *link {
	p.network.mu.Lock()
	defer p.network.mu.Unlock()
	return p.getLinkTo(l.from)
}

func (p *publisher) removeReaders(lost *peer.Peer) {
	for _, reader := range p.native.ListReaders() {
		if reader.GUID.Prefix() == lost.Prefix {
			p.native.RemoveReader(reader.Handle)
		}
	}
}

func (p *publisher) unmatch(l *link, _ cyclone.Handle) { p.writer.unmatch(p.getReverseLink(l)) }
func (p *publisher) receive(receivequeue.Sample)       { p.t.Error("the publisher got a sample") }

// publish sends the next message, whose number starts at 1.
func (p *publisher) publish(size int) (err error) {
	payload := append(binary.LittleEndian.AppendUint64(make([]byte, 0, 8+size), uint64(p.sentCount.Load()+1)), pattern[:size]...)
	if p.legacy != nil {
		err = p.legacy.Publish(context.Background(), topic, payload)
	} else {
		err = p.native.Publish(context.Background(), &sendqueue.Message{Body: payload})
	}
	if err == nil {
		p.sentCount.Add(1)
	}
	return err
}

func (p *publisher) flush(ctx context.Context) error {
	if p.legacy != nil {
		return p.multiplexer.Outbox.Flush(ctx, &p.sender)
	}
	return p.native.Flush(ctx)
}

func (p *publisher) stop() {
	if p.isStopped.Store(true); p.legacy != nil {
		p.multiplexer.Outbox.FlushAtStop()
		p.legacy.Close()
	} else {
		p.native.FlushAtStop()
		p.native.Close()
	}
	p.multiplexer.Close()
}

// A subscriber does what package bus does for one, and records the numbers of its messages.
type subscriber struct {
	*process
	counter
	multiplexer participant.Multiplexer
	consumer    *receivequeue.Consumer
	reader      *receivequeue.Reader

	mu       sync.Mutex
	received []int64
}

func startSubscriber(t *testing.T, p *process, wireKind discovery.Wire, q qos.QoS, handlerTime time.Duration) *subscriber {
	dispatcher := receivequeue.NewDispatcher()
	s := &subscriber{process: p, counter: counter{t: t}, multiplexer: p.NewMultiplexer(dispatcher)}
	s.consumer = dispatcher.NewConsumer(receivequeue.Config{Owner: &s.counter, IsStopped: &s.isStopped, QoS: q, MaxSize: qos.DefaultMaxSize})
	s.consumer.Handle = func(_ string, data []byte) {
		s.consumer.OnDecoded()
		number := int64(binary.LittleEndian.Uint64(data))
		time.Sleep(handlerTime)
		// A shared sample of the native wire is padded, as DDS would pad it.
		if !bytes.HasPrefix(pattern, bytes.TrimRight(data[8:], "\x00")) || number != int64(binary.LittleEndian.Uint64(data)) {
			t.Errorf("message %d is corrupt", number)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.received = append(s.received, number)
	}
	s.consumer.Start()
	advert := &discovery.Advert{Role: discovery.RoleSubscriber, Wire: wireKind, Topic: topic, Endpoint: 1, Inbox: s.multiplexer.ID, QoS: q}
	if p.endpoint = s; wireKind == discovery.LegacyWire {
		s.multiplexer.Inbox.Add(advert.Endpoint, s.consumer, nil)
		s.consumer.Subscribe(topic, false)
	} else {
		s.reader = p.Receivers.NewReader(s.consumer, receivequeue.ReaderConfig{Topic: topic, QoS: q.ToDDS()})
		p.entity = newEntity(p, cyclone.KindReader, s.reader.ID(), q)
		advert.GUIDs = []string{p.entity.GUID.String()}
	}
	p.start(advert)
	return s
}

func (s *subscriber) match(_ *link, writer *cyclone.Entity, at *peer.Peer) {
	s.reader.AddWriter(writer, at, receivequeue.Accepted)
}

func (s *subscriber) unmatch(_ *link, handle cyclone.Handle) { s.reader.RemoveWriter(handle) }
func (s *subscriber) receive(sample receivequeue.Sample)     { s.reader.Deliver(&sample) }

func (s *subscriber) getReceived() []int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

func (s *subscriber) stop() {
	s.isStopped.Store(true)
	s.consumer.Close()
	if <-s.consumer.Idle(); s.reader != nil {
		s.reader.Close()
	}
	s.multiplexer.Close()
}
