package zmq

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pebbe/zmq4"

	"github.com/ddsbus/ddsbus/wrapper"
)

var (
	errEmptyTopic    = errors.New("the topic is empty")
	errTooManyFrames = fmt.Errorf("a message has %d frames or more", maxMessageFrames)
)

// A subForwarder publishes on the bus what its SUB socket receives.
type subForwarder struct {
	*runningRoute
	publisher *wrapper.MultiPublisher
	receiver  *batchReceiver
	applied   *busState
	filters   []string // subscribed on the socket; sorted
}

func (f *subForwarder) open(ctx context.Context) (err error) {
	sharesTopics := func(r *runningRoute) bool { return r.Socket == Pub && len(r.topics.intersect(f.topics)) > 0 }
	if slices.ContainsFunc(f.gateway.routes, sharesTopics) {
		f.echoFilter = newEchoFilter()
	}
	if f.publisher, err = wrapper.NewMultiPublisherContext(ctx, f.gateway.node, f.routeName, newBusOptions()...); err != nil {
		return err
	}
	f.busEndpoint = f.publisher
	f.receiver = newBatchReceiver()
	return f.openSocket(zmq4.SUB, func(s *zmq4.Socket) error {
		// Subscriptions are sent as messages, and past the high-water mark they would be lost.
		if err := s.SetSndhwm(0); err != nil || f.echoFilter == nil {
			return err
		}
		return s.SetSubscribe(f.echoFilter.probe)
	})
}

func (f *subForwarder) close() {
	if f.publisher != nil {
		f.publisher.Stop()
	}
	if f.receiver != nil {
		f.receiver.close()
	}
}

func (f *subForwarder) step(context.Context) error {
	if _, err := f.processEvents(); err != nil {
		return err
	}
	if err := f.updateFilters(); err != nil {
		return err
	}
	return f.waitAfterReceive(f.receiver.receive(f.socket, f.forward))
}

// updateFilters subscribes the socket to the route's topics that have a subscriber on the bus.
func (f *subForwarder) updateFilters() error {
	state := f.busState.Load()
	if state == f.applied {
		return nil
	}
	subscribed := state.subscribed.without(state.standby)
	if f.echoFilter != nil {
		f.echoFilter.subscribed.Store(&subscribed)
	}
	var filters []string
	for _, subscription := range subscribed {
		filters = append(filters, f.Framing.Filter(subscription))
	}
	slices.Sort(filters)
	filters = slices.Compact(filters)
	err := applyDifference(f.filters, filters, f.socket.SetSubscribe, f.socket.SetUnsubscribe)
	f.applied, f.filters = state, filters
	return err
}

func (f *subForwarder) forward(frames [][]byte) {
	if len(frames) >= maxMessageFrames {
		f.record(problemMalformed, 1, errTooManyFrames)
		return
	}
	topic, payload, err := f.Framing.Decode(frames)
	if err == nil && topic == "" {
		err = errEmptyTopic
	}
	if err != nil {
		f.record(problemMalformed, 1, err)
		return
	}
	// A ZeroMQ filter is a prefix, so that of "pose" also admits "pose2".
	if !f.topics.contains(topic) || f.applied.standby.contains(topic) || f.echoFilter != nil && f.echoFilter.consume(topic, payload) {
		return
	}
	if err := f.publisher.PubMsg(topic, toPayload(payload)); err != nil {
		f.record(problemRefused, 1, err)
		return
	}
	f.forwarded.Add(1)
}
