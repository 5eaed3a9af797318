package wrapper

import (
	"context"
	"time"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A Client calls one service. Any number of calls may be in flight, and each gets its own reply or
// an error, exactly once, by its deadline. Its methods are safe to call from any goroutine.
type Client[Req, Resp any] struct {
	endpoint
	dispatchSetter
	client  *bus.Client
	request *format[Req]
	reply   *format[Resp]
}

// NewClient returns a client on node n that is connected to service. It does not wait for a server:
// calls do. The error is
// InvalidArgument for a bad name, type or option, and NotConnected if n is closed.
func NewClient[Req, Resp any](n *Node, service string, opts ...Option) (*Client[Req, Resp], error) {
	return connectNew(context.Background(), n, discovery.RoleClient, service, opts, newClient[Req, Resp])
}

func newClient[Req, Resp any](s *settings) *Client[Req, Resp] {
	c := &Client[Req, Resp]{
		request: newFormat[Req](s, s.message, &s.Type),
		reply:   newFormat[Resp](s, s.reply, &s.ReplyType),
	}
	c.client = bus.NewClient(s.Config)
	core := &c.client.Endpoint
	core.Break(s.err)
	c.endpoint, c.dispatchSetter = endpoint{core}, dispatchSetter{core}
	return c
}

// Connect prepares for calls to a service. It does not wait for a server: calls do.
//
// It does nothing if the client is connected to service already, and works again after Stop. The error
// is InvalidArgument for a bad name, type or setting, or if it is connected to another.
func (c *Client[Req, Resp]) Connect(service string) error { return c.client.Connect(service) }

// WaitForServer blocks until the service has a server.
// The error is Timeout or Canceled if ctx ends first, and NotConnected if the endpoint is not
// connected or stops.
func (c *Client[Req, Resp]) WaitForServer(ctx context.Context) error {
	return c.client.WaitForServer(ctx)
}

// Request sends req and blocks for the reply, until ctx ends or for five seconds if it has no deadline.
// If there is no server yet, it waits that long for one.
//
// The error is Timeout or Canceled if the time runs out or ctx ends, and has the code and text of a
// handler's error. It may also be NotConnected, EncodeError, DecodeError, TooLarge, Overloaded or
// Incompatible. If a Codec cannot decode the reply, the error comes with whatever it had filled in.
func (c *Client[Req, Resp]) Request(ctx context.Context, req Req) (Resp, error) {
	return c.decode(c.exchange(ctx, 0, &req))
}

// Call sends req and blocks for the reply until timeout, which is five seconds if it is 0 or less. It
// returns the errors of Request. A Codec decodes the reply into *resp as its library's Unmarshal does,
// and a nil resp discards it. A call that fails leaves *resp alone, except that a Payload gets the
// client's codec. A reply that does not decode is neither logged nor counted: see DecodeCause.
func (c *Client[Req, Resp]) Call(req Req, resp *Resp, timeout time.Duration) error {
	reply, err := c.exchange(context.Background(), timeout, &req)
	if codec := c.reply.codec; codec != nil {
		return storeReply(c.core, replyCodecs{codec, codec}, reply, err, resp)
	}
	if err != nil {
		return err
	}
	return c.reply.storeNativeReply(c.core, reply, resp)
}

func (c *Client[Req, Resp]) exchange(ctx context.Context, timeout time.Duration, req *Req) (reply []byte, err error) {
	err = c.request.send(req, func(payload []byte, _ [16]byte) (err error) {
		reply, err = c.client.Call(ctx, timeout, payload)
		return c.core.RecordError(err)
	})
	return reply, err
}

// AsyncRequest sends req and returns without waiting for the reply. The call ends when ctx does, or after
// five seconds if ctx has no deadline. Unless AsyncRequest returns an error, done is called exactly once
// with what Request would return, in its turn among the client's callbacks, even after Stop. It may be nil.
func (c *Client[Req, Resp]) AsyncRequest(ctx context.Context, req Req, done func(Resp, error)) error {
	return c.request.send(&req, func(payload []byte, _ [16]byte) error {
		return c.core.RecordError(c.client.Go(ctx, payload, func(reply []byte, err error) {
			if err = c.core.RecordError(err); done != nil {
				done(c.decode(reply, err))
			}
		}))
	})
}

func (c *Client[Req, Resp]) decode(reply []byte, err error) (Resp, error) {
	var resp, zero Resp
	if err != nil {
		setPayloadCodec(&resp, c.reply.codec)
		return resp, err
	}
	if err := c.reply.decode(reply, &resp); err != nil {
		c.client.Undecodable(err)
		if c.reply.codec == nil {
			resp = zero
		}
		return resp, newReplyError(c.core, err)
	}
	return resp, nil
}

func newReplyError(client *bus.Endpoint, cause error) error {
	return status.Wrap("call", client.Topic(), newError(DecodeError, "the reply: %w", cause))
}

// replyCodecs are the codec that decodes a typed reply, and the one that a Payload reply gets.
type replyCodecs struct{ typed, payload Codec }

// storeReply gives a call's outcome to *resp, as Call documents.
func storeReply[Resp any](client *bus.Endpoint, codecs replyCodecs, reply []byte, err error, resp *Resp) error {
	if resp == nil {
		return err
	}
	if err == nil {
		if err = decodeOwned(codecs.typed, reply, resp); err != nil {
			err = newReplyError(client, err)
		}
	}
	setPayloadCodec(resp, codecs.payload)
	return err
}

// storeNativeReply replaces *resp, unless resp is nil or the reply does not decode.
func (f *format[T]) storeNativeReply(client *bus.Endpoint, reply []byte, resp *T) error {
	if resp == nil {
		return nil
	}
	var decoded T
	if err := f.decode(reply, &decoded); err != nil {
		return newReplyError(client, err)
	}
	*resp = decoded
	return nil
}
