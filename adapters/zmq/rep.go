package zmq

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/pebbe/zmq4"

	"github.com/ddsbus/ddsbus/wrapper"
)

// maxQueuedReplies bounds the replies that wait for one client to read them.
const maxQueuedReplies = 1 << 16

var (
	errClientGone       = errors.New("the ZeroMQ client disconnected before the reply")
	errClientNotReading = errors.New("the ZeroMQ client does not read its replies")
)

// A repForwarder calls a service on the bus for each request that its ROUTER socket receives.
type repForwarder struct {
	*runningRoute
	client     *wrapper.Client[wrapper.Payload, wrapper.Payload]
	receiver   *batchReceiver
	identities identityTable
	replies    mailbox[completedCall]
}

// A completedCall is the outcome of a call on the bus.
type completedCall struct {
	reply  [][]byte // with its request's envelope; nil if the call failed
	origin requestOrigin
}

func (f *repForwarder) open(context.Context) (err error) {
	if f.client, err = wrapper.NewClient[wrapper.Payload, wrapper.Payload](f.gateway.node, f.Service, newBusOptions()...); err != nil {
		return err
	}
	f.receiver, f.identities = newBatchReceiver(), identityTable{}
	return f.openRouter()
}

func (f *repForwarder) openRouter() error {
	return f.openSocket(zmq4.ROUTER, func(s *zmq4.Socket) error {
		// Handover lets a client that has a fixed identity restart.
		return errors.Join(s.SetRouterMandatory(1), s.SetRouterHandover(true), s.SetSndhwm(maxQueuedReplies))
	})
}

func (f *repForwarder) close() {
	if f.client != nil {
		f.client.Stop()
		<-f.client.Done()
	}
	if f.socket != nil {
		f.sendReplies()
	}
	if f.receiver != nil {
		f.receiver.close()
	}
}

func (f *repForwarder) step(context.Context) error {
	lostAllPeers, err := f.processEvents()
	if err != nil {
		return err
	}
	if lostAllPeers && f.Connect != "" && f.socket.connectionCount == 0 {
		return f.handleClientLoss()
	}
	f.sendReplies()
	return f.waitAfterReceive(f.receiver.receive(f.socket, f.forward))
}

// handleClientLoss forwards the unread requests and replaces the socket. A ROUTER socket that connects
// keeps its peer's identity and queue when it reconnects, so the next client would receive the replies
// of the previous one. ZMQ_IMMEDIATE would prevent that too, but it discards the unread requests.
func (f *repForwarder) handleClientLoss() (err error) {
	for more := true; more; {
		if more, err = f.receiver.receive(f.socket, f.forward); err != nil {
			return err
		}
	}
	if err := f.socket.SetLinger(0); err != nil {
		return err
	}
	f.socket.close()
	return f.openRouter()
}

func (f *repForwarder) forward(frames [][]byte) {
	if len(frames) >= maxMessageFrames {
		f.record(problemMalformed, 1, errTooManyFrames)
		return
	}
	last := len(frames) - 1
	// After the identity comes either the request alone, or an envelope up to an empty frame.
	delimiter := slices.IndexFunc(frames[:last], func(frame []byte) bool { return len(frame) == 0 })
	if bodyCount := last - max(delimiter, 0); bodyCount != 1 {
		f.record(problemMalformed, 1, fmt.Errorf("a request has %d frames after its envelope", bodyCount))
		return
	}
	reply := make([][]byte, len(frames))
	for i, frame := range frames[:last] {
		reply[i] = bytes.Clone(frame)
	}
	request, origin := toPayload(bytes.Clone(frames[last])), f.identities.addRequest(frames[0], f.receiver.getSourceDescriptor)
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(f.Timeout, defaultTimeout))
	finish := func(payload wrapper.Payload, err error) {
		cancel()
		if err != nil { // ZeroMQ has no error reply, so the client's own timeout ends its call
			f.record(problemCallFailed, 1, err)
			f.replies.put(completedCall{origin: origin}, f.poller)
			return
		}
		reply[last] = toBytes(payload)
		f.replies.put(completedCall{reply, origin}, f.poller)
	}
	if err := f.client.AsyncRequest(ctx, request, finish); err != nil {
		finish(wrapper.Payload{}, err)
	}
}

func (f *repForwarder) sendReplies() {
	for _, call := range f.replies.takeAll() {
		isDeliverable := f.identities.removeRequest(call.origin)
		if call.reply == nil {
			continue
		}
		err := errClientGone
		if isDeliverable {
			err = sendMessage(f.socket.Socket, zmq4.DONTWAIT, call.reply...)
		}
		switch {
		case err == nil:
			f.forwarded.Add(1)
		case hasErrno(err, syscall.EHOSTUNREACH):
			f.record(problemCallFailed, 1, errClientGone)
		case wouldBlock(err):
			f.record(problemCallFailed, 1, errClientNotReading)
		default:
			f.record(problemCallFailed, 1, err)
		}
	}
}
