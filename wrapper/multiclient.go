package wrapper

import (
	"context"
	"time"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
)

// A MultiClient calls one service, with types that are chosen for each call. Its calls end as a
// Client's do. On the native wire each pair of types has its own DDS writer and reader, which the
// first such call creates, and reaches only a server of those types.
type MultiClient struct {
	endpoint
	dispatchSetter
	client interface {
		Connect(service string) error
		WaitForServer(ctx context.Context) error
	}
	codecs            callCodecs    // nil on the native wire
	requests, replies nativeFormats // unused on the legacy wire
	handler           bus.Callback[replyHandler]
}

// callCodecs are the codecs of a request and of its typed reply.
type callCodecs struct{ request, reply Codec }

// A replyHandler takes the outcomes of CallAsync.
type replyHandler struct {
	// handle is nil if there is no handler. codec is for a typed reply.
	handle func(codec Codec, reply []byte, id uint64, err error)
	// nativeType is the reply's on the native wire, unless the type cannot travel there.
	nativeType *discovery.Type
}

// WithReplyHandler gives a MultiClient its first handler of CallAsync's outcomes, which SetHandler
// describes. By default they are discarded. On another endpoint it is InvalidArgument.
func WithReplyHandler[T any](handle func(reply T, id uint64, err error)) Option {
	return newHandlerOption("WithReplyHandler", discovery.RoleClient, func(c *MultiClient) { c.SetHandler(handle) })
}

// CreateMultiClient returns the MultiClient of that name, which it makes if there is none.
// A new one is on the default node, and not connected. An existing one keeps its options and its
// handler. If the name is held by another kind or type, the result's Connect returns DuplicateName.
func CreateMultiClient(name string, opts ...Option) *MultiClient {
	c := newMultiClient(newSettings(discovery.RoleClient, name, nil, markMulti(opts)))
	return register(c.endpoint, c)
}

// NewMultiClient returns a client on node n that is connected to service. It does not wait for a server:
// calls do. The error is InvalidArgument for a bad name or option, and NotConnected if n is closed.
func NewMultiClient(n *Node, service string, opts ...Option) (*MultiClient, error) {
	return connectNew(context.Background(), n, discovery.RoleClient, service, markMulti(opts), newMultiClient)
}

func newMultiClient(s *settings) *MultiClient {
	c := &MultiClient{codecs: callCodecs{s.message.codec, s.reply.codec}}
	c.requests.given, c.replies.given = s.message, s.reply
	if s.Wire == discovery.LegacyWire {
		client := bus.NewClient(s.Config)
		c.client, c.endpoint = client, endpoint{&client.Endpoint}
	} else {
		client := bus.NewNativeMultiClient(s.Config)
		c.client, c.endpoint = client, endpoint{&client.Endpoint}
	}
	c.dispatchSetter = dispatchSetter{c.core}
	return finishMulti(s, c.core, c)
}

// Connect prepares for calls to a service. It does not wait for a server: calls do.
//
// It does nothing if the client is connected to service already, and works again after Stop. The error
// is InvalidArgument for a bad name, type or setting, or if it is connected to another.
func (c *MultiClient) Connect(service string) error { return c.client.Connect(service) }

// WaitForServer blocks until the service has a server.
// The error is Timeout or Canceled if ctx ends first, and NotConnected if the endpoint is not
// connected or stops.
func (c *MultiClient) WaitForServer(ctx context.Context) error { return c.client.WaitForServer(ctx) }

// Request sends req and blocks for the reply, until ctx ends or for five seconds if it has no deadline.
// If there is no server yet, it waits that long for one. The caller names the reply's type:
// client.Request[Route](ctx, goal).
//
// The error is Timeout or Canceled if the time runs out or ctx ends, and has the code and text of a
// handler's error. It may also be NotConnected, EncodeError, DecodeError, TooLarge, Overloaded or
// Incompatible. If a Codec cannot decode the reply, the error comes with whatever it had filled in.
func (c *MultiClient) Request[Resp, Req any](ctx context.Context, req Req) (resp Resp, err error) {
	err = c.send[Resp](&req, c.codecs.request, func(client *bus.Client, request []byte) error {
		reply, err := client.Call(ctx, 0, request)
		resp, err = c.decode[Resp](client, reply, c.core.RecordError(err))
		return err
	})
	setPayloadCodec(&resp, c.codecs.reply)
	return resp, err
}

// AsyncRequest sends req and returns without waiting for the reply. The call ends when ctx does, or after
// five seconds if ctx has no deadline. Unless AsyncRequest returns an error, done is called exactly once
// with what Request would return, in its turn among the client's callbacks, even after Stop. It may be nil.
func (c *MultiClient) AsyncRequest[Resp, Req any](ctx context.Context, req Req, done func(Resp, error)) error {
	return c.send[Resp](&req, c.codecs.request, func(client *bus.Client, request []byte) error {
		return c.core.RecordError(client.Go(ctx, request, func(reply []byte, err error) {
			if err = c.core.RecordError(err); done != nil {
				done(c.decode[Resp](client, reply, err))
			}
		}))
	})
}

// Call sends req and blocks for the reply until timeout, which is five seconds if it is 0 or less. It
// returns the errors of Request. A Codec decodes the reply into *resp as its library's Unmarshal does,
// and a nil resp discards it. A call that fails leaves *resp alone, except that a Payload gets the
// client's codec. A reply that does not decode is neither logged nor counted: see DecodeCause.
func (c *MultiClient) Call[Req, Resp any](req Req, resp *Resp, timeout time.Duration) error {
	return c.call(&req, resp, timeout, c.codecs)
}

// CallWithCodec makes a call as Call does, with codec for the request and the reply. A Payload reply
// still has the client's codec. It returns InvalidArgument on the native wire, and if codec is nil.
func (c *MultiClient) CallWithCodec[Req, Resp any](req Req, resp *Resp, timeout time.Duration, codec Codec) error {
	if err := c.checkCodec(codec); err != nil {
		return err
	}
	return c.call(&req, resp, timeout, callCodecs{codec, codec})
}

// CallAsync sends req. Unless it returns an error, the handler is called once with the same id, which
// need not be unique, within five seconds. On the native wire the handler gives the reply's type, so
// it must be set first, and the call keeps it.
func (c *MultiClient) CallAsync[Req any](req Req, id uint64) error {
	return c.callAsync(&req, id, c.codecs)
}

// CallAsyncWithCodec sends req as CallAsync does, with codec for the request and the reply. A Payload
// reply still has the client's codec. It returns InvalidArgument on the native wire, and if codec is nil.
func (c *MultiClient) CallAsyncWithCodec[Req any](req Req, id uint64, codec Codec) error {
	if err := c.checkCodec(codec); err != nil {
		return err
	}
	return c.callAsync(&req, id, callCodecs{codec, codec})
}

// SetHandler replaces the handler of CallAsync's outcomes, which may be nil. Its reply and err are
// what Call would make of a zero reply.
func (c *MultiClient) SetHandler[T any](handle func(reply T, id uint64, err error)) {
	var handler replyHandler
	if c.isNative() {
		if format, err := c.replies.get[T](); err == nil {
			handler.nativeType = &format.kind
		}
	}
	if handle != nil {
		target := new(T) // callbacks run one at a time, so they all decode here
		handler.handle = func(codec Codec, reply []byte, id uint64, err error) {
			var zero T
			*target = zero // a decoder may have panicked and left something
			err = c.storeReply(codec, reply, err, target)
			resp := *target
			*target = zero
			handle(resp, id, err)
		}
	}
	c.handler.Set(handler)
}

func (c *MultiClient) isNative() bool { return c.codecs.request == nil }

func (c *MultiClient) checkCodec(codec Codec) error {
	switch {
	case c.isNative():
		return errCodecOnNativeWire
	case codec == nil:
		return errNilCodec
	}
	return nil
}

func (c *MultiClient) call[Req, Resp any](req *Req, resp *Resp, timeout time.Duration, codecs callCodecs) error {
	var reply []byte
	err := c.send[Resp](req, codecs.request, func(client *bus.Client, request []byte) (err error) {
		reply, err = client.Call(context.Background(), timeout, request)
		return c.core.RecordError(err)
	})
	return c.storeReply(codecs.reply, reply, err, resp)
}

func (c *MultiClient) callAsync[Req any](req *Req, id uint64, codecs callCodecs) error {
	if c.isNative() {
		return c.callAsyncNative(req, id)
	}
	codec := codecs.reply
	return c.sendLegacy(req, codecs.request, func(client *bus.Client, request []byte) error {
		return c.core.RecordError(client.Go(context.Background(), request, func(reply []byte, err error) {
			if err, handler := c.core.RecordError(err), c.handler.Get(); handler.handle != nil {
				handler.handle(codec, reply, id, err)
			}
		}))
	})
}

func (c *MultiClient) callAsyncNative[Req any](req *Req, id uint64) error {
	handler := c.handler.Get()
	if handler.nativeType == nil {
		return newError(InvalidArgument, "on the native wire CallAsync needs a handler whose reply type is a struct that CDR can carry")
	}
	return c.sendNative(req, handler.nativeType, func(client *bus.Client, request []byte) error {
		return c.core.RecordError(client.Go(context.Background(), request, func(reply []byte, err error) {
			if err = c.core.RecordError(err); handler.handle != nil {
				handler.handle(nil, reply, id, err)
			}
		}))
	})
}

// A transmitter sends an encoded request with the client for its types, and does not keep the bytes.
type transmitter func(client *bus.Client, request []byte) error

func (c *MultiClient) send[Resp, Req any](req *Req, codec Codec, transmit transmitter) error {
	if !c.isNative() {
		return c.sendLegacy(req, codec, transmit)
	}
	reply, err := c.replies.get[Resp]()
	if err != nil {
		return newError(InvalidArgument, "the reply: %w", err)
	}
	return c.sendNative(req, &reply.kind, transmit)
}

func (c *MultiClient) sendLegacy[Req any](req *Req, codec Codec, transmit transmitter) error {
	return sendEncoded(codec, req, func(request []byte) error { return transmit(c.client.(*bus.Client), request) })
}

func (c *MultiClient) sendNative[Req any](req *Req, reply *discovery.Type, transmit transmitter) error {
	format, err := c.requests.get[Req]()
	if err != nil {
		return newEncodeError[Req](err)
	}
	multi, ok := c.client.(*bus.NativeMultiClient)
	if !ok {
		return errNilCodec // WithCodec was given nil, so Connect has failed
	}
	client, err := multi.GetClient(&format.kind, reply)
	if err != nil {
		return c.core.RecordError(err)
	}
	return format.send(req, func(request []byte, _ [16]byte) error { return transmit(client, request) })
}

// storeReply gives a call's outcome to *resp, as Call documents.
func (c *MultiClient) storeReply[Resp any](codec Codec, reply []byte, err error, resp *Resp) error {
	if !c.isNative() {
		return storeReply(c.core, replyCodecs{codec, c.codecs.reply}, reply, err, resp)
	}
	if err != nil {
		return err
	}
	format, _ := c.replies.get[Resp]() // the call could not have been sent otherwise
	return format.storeNativeReply(c.core, reply, resp)
}

// decode counts and logs a reply that does not decode.
func (c *MultiClient) decode[Resp any](client *bus.Client, reply []byte, callErr error) (resp Resp, err error) {
	err = c.storeReply(c.codecs.reply, reply, callErr, &resp)
	if callErr == nil && err != nil {
		client.Undecodable(DecodeCause(err))
	}
	return resp, err
}
