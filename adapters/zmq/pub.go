package zmq

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pebbe/zmq4"

	"github.com/ddsbus/ddsbus/wrapper"
)

const (
	// pubBacklog is how many bytes from the bus may wait for the socket. It is larger than a
	// subscriber's default, because the bus is faster than ZeroMQ.
	pubBacklog = 256 << 20
	// stallTimeout is how long a message waits for a subscriber's full queue. It is shorter than the
	// five seconds after which a keep-all publisher on the bus would fail.
	stallTimeout = 3 * time.Second
	// With several subscribers, one that is slow delays the others. It is skipped once a message has
	// waited sharedStallTimeout for it, and has been in the gateway for maxSharedDelay.
	sharedStallTimeout = 100 * time.Millisecond
	maxSharedDelay     = time.Second
	// sendTimeout is how long one attempt to send blocks the route's other work.
	sendTimeout = 20 * time.Millisecond
	// backlogDrainTimeout is how long a route that stops may take to count its backlog.
	backlogDrainTimeout = 5 * time.Second
)

var errEmptyMessage = errors.New("the framing returned no frames")

// A pubForwarder sends what it receives from the bus through an XPUB socket.
type pubForwarder struct {
	*runningRoute
	subscriber    *wrapper.MultiSubscriber
	applied       *busState
	subscriptions topicSet // on the bus
	filters       []string // that ZeroMQ peers have subscribed to; sorted
	echoFilters   []*echoFilter

	queue       *messageQueue
	batch       []busMessage // taken from queue
	unsent      []busMessage // the part of batch that sender holds
	sender      batchSender
	blockedTime time.Time // when the first of unsent found a full queue, or zero
	stalled     bool      // the last message was dropped, so the next does not wait
}

func (f *pubForwarder) open(context.Context) (err error) {
	options := newBusOptions(wrapper.WithKeepAll(), wrapper.WithBacklog(pubBacklog))
	if f.subscriber, err = wrapper.NewMultiSubscriber(f.gateway.node, f.routeName, options...); err != nil {
		return err
	}
	f.busEndpoint, f.queue = f.subscriber, newMessageQueue(f.poller)
	return f.openSocket(zmq4.XPUB, func(s *zmq4.Socket) error {
		// ZMQ_IMMEDIATE ends a peer's subscriptions when it disconnects from a socket that connects.
		return errors.Join(s.SetXpubNodrop(true), s.SetImmediate(true), s.SetRcvhwm(0), s.SetSndtimeo(sendTimeout))
	})
}

func (f *pubForwarder) close() {
	if f.queue == nil {
		return
	}
	f.queue.close()
	// Unlike Stop, Shutdown passes the subscriber's backlog to enqueue, which counts it.
	ctx, cancel := context.WithTimeout(context.Background(), backlogDrainTimeout)
	defer cancel()
	_ = f.subscriber.Shutdown(ctx) // the subscriber stops after an error too
	<-f.subscriber.Done()
	f.flushBatch()
	f.encodeBatch()
	f.flushBatch()
}

func (f *pubForwarder) step(context.Context) error {
	if len(f.unsent) == 0 {
		f.encodeBatch()
	}
	hadMessages := len(f.batch) > 0
	f.sendBatch()
	if _, err := f.processEvents(); err != nil {
		return err
	}
	changed := false
	more, err := receiveMessages(f.socket.Socket, func(frames [][]byte) { changed = f.applySubscription(frames[0]) || changed })
	if state := f.busState.Load(); err == nil && (changed || state != f.applied) {
		err = f.updateSubscriptions(state)
	}
	return f.waitAfterReceive(more || hadMessages, err)
}

// applySubscription handles a message from the XPUB socket, which reports the first subscription to a
// filter and the end of the last. It reports whether f.filters has changed.
func (f *pubForwarder) applySubscription(message []byte) bool {
	if len(message) == 0 || message[0] > 1 {
		return false // an XSUB peer may send data too
	}
	subscribing, filter := message[0] == 1, string(message[1:])
	if strings.HasPrefix(filter, probePrefix) {
		f.echoFilters = slices.DeleteFunc(f.echoFilters, func(e *echoFilter) bool { return e.probe == filter })
		for _, r := range f.gateway.routes {
			if subscribing && r.echoFilter != nil && r.echoFilter.probe == filter {
				f.echoFilters = append(f.echoFilters, r.echoFilter)
			}
		}
		return false
	}
	i, found := slices.BinarySearch(f.filters, filter)
	if subscribing && !found {
		f.filters = slices.Insert(f.filters, i, filter)
	} else if !subscribing && found {
		f.filters = slices.Delete(f.filters, i, i+1)
	}
	return subscribing != found
}

// updateSubscriptions subscribes on the bus to the route's topics that some filter can match.
func (f *pubForwarder) updateSubscriptions(state *busState) error {
	var subscriptions topicSet
	for _, filter := range f.filters {
		requested := f.Framing.Subscription(filter)
		if len(requested) > maxNameSize { // a filter has no size limit, and an error from Subscribe ends the gateway
			requested = parentSubtree(requested[:maxNameSize])
		}
		for _, subscription := range f.topics.intersect(topicSet{requested}) {
			if own := f.Framing.Filter(subscription); strings.HasPrefix(own, filter) || strings.HasPrefix(filter, own) {
				subscriptions = append(subscriptions, subscription)
			}
		}
	}
	slices.Sort(subscriptions)
	if subscriptions = slices.Compact(subscriptions); len(subscriptions) > maxTopicCount {
		subscriptions = f.topics.intersect(topicSet{""}) // each subscription is advertised to the whole bus
	}
	subscriptions = subscriptions.without(state.standby)
	subscribe := func(subscription string) error { return f.subscriber.Subscribe(subscription, f.enqueue) }
	err := applyDifference(f.subscriptions, subscriptions, subscribe, f.subscriber.Unsubscribe)
	f.applied, f.subscriptions = state, subscriptions
	return err
}

// enqueue is the handler on the bus.
func (f *pubForwarder) enqueue(message wrapper.Payload, info wrapper.MessageInfo) {
	if !f.queue.put(busMessage{info.Topic, toBytes(message), info.ReceiveTime}) {
		f.record(problemStopped, 1, nil)
	}
}

// encodeBatch passes the queued messages that a ZeroMQ peer has subscribed to on to f.sender.
func (f *pubForwarder) encodeBatch() {
	clear(f.batch) // or a large payload would stay in memory
	f.batch = f.queue.takeAll(f.batch)
	f.unsent = f.batch[:0]
	var frames [][]byte
	matches := func(filter string) bool {
		return len(frames[0]) >= len(filter) && string(frames[0][:len(filter)]) == filter
	}
	standby := f.busState.Load().standby
	for _, message := range f.batch {
		if standby.contains(message.topic) {
			continue
		}
		var err error
		if frames, err = f.Framing.Encode(frames[:0], message.topic, message.payload); err == nil && len(frames) == 0 {
			err = errEmptyMessage
		}
		if err != nil {
			f.record(problemRefused, 1, err)
		} else if slices.ContainsFunc(f.filters, matches) {
			for _, filter := range f.echoFilters {
				filter.expect(message.topic, message.payload)
			}
			f.sender.add(frames)
			f.unsent = append(f.unsent, message)
		}
	}
}

// sendBatch sends or drops the unsent messages, until one has to wait longer for a full queue.
func (f *pubForwarder) sendBatch() {
	for len(f.unsent) > 0 {
		var flags zmq4.Flag
		if f.stalled {
			flags = zmq4.DONTWAIT
		}
		err := f.send(len(f.unsent), flags)
		if !wouldBlock(err) {
			f.dropIfFailed(err)
			continue
		}
		if f.blockedTime.IsZero() {
			f.blockedTime = time.Now()
		}
		waited, isShared := time.Since(f.blockedTime), f.socket.getPeerCount() > 1
		if isShared && waited >= sharedStallTimeout && time.Since(f.unsent[0].receiveTime) >= maxSharedDelay {
			f.dropIfFailed(f.sendSkippingFullQueues())
			continue
		}
		if f.stalled = f.stalled && !isShared || waited >= stallTimeout; !f.stalled {
			return
		}
		f.dropIfFailed(err)
	}
}

// flushBatch sends each unsent message that the socket has room for, and drops the others.
func (f *pubForwarder) flushBatch() {
	for len(f.unsent) > 0 {
		if err := f.send(len(f.unsent), zmq4.DONTWAIT); wouldBlock(err) {
			f.dropFirst(problemStopped, nil)
		} else {
			f.dropIfFailed(err)
		}
	}
}

// send sends up to count messages. An error is that of the message which is then the first unsent one.
func (f *pubForwarder) send(count int, flags zmq4.Flag) error {
	sentCount, err := f.sender.send(f.socket, count, flags)
	if sentCount > 0 {
		f.forwarded.Add(uint64(sentCount))
		f.unsent, f.blockedTime, f.stalled = f.unsent[sentCount:], time.Time{}, false
	}
	return err
}

// dropIfFailed drops the first unsent message unless err is nil.
func (f *pubForwarder) dropIfFailed(err error) {
	switch {
	case err == nil:
	case wouldBlock(err):
		f.dropFirst(problemSubscriberStalled, nil)
	default:
		f.dropFirst(problemRefused, err)
	}
}

// dropFirst drops the first unsent message, and records it as p. cause may be nil.
func (f *pubForwarder) dropFirst(p *problem, cause error) {
	f.record(p, 1, cause)
	for _, filter := range f.echoFilters {
		filter.consume(f.unsent[0].topic, f.unsent[0].payload)
	}
	f.sender.discardFirst()
	f.unsent, f.blockedTime = f.unsent[1:], time.Time{}
}

// sendSkippingFullQueues sends one message as a PUB socket does. libzmq then ignores each subscriber
// whose queue is full until it has room again, and does not report how many messages it misses.
func (f *pubForwarder) sendSkippingFullQueues() error {
	f.record(problemSubscriberSkipped, 1, nil)
	if err := f.socket.SetXpubNodrop(false); err != nil {
		return err
	}
	defer f.socket.SetXpubNodrop(true) //nolint:errcheck // the same option has just been set
	return f.send(1, zmq4.DONTWAIT)
}
