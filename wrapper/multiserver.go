package wrapper

import (
	"context"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
)

// A MultiServer answers the calls to one service on the legacy wire, with a type that is chosen for
// each reply. Requests wait in its backlog as they do in a Server's.
type MultiServer struct {
	endpoint
	dispatchSetter
	decodeErrors
	server                   *bus.Server
	requestCodec, replyCodec Codec
	deliversErrors           bool
	handler                  bus.Callback[func(*bus.Request)]
}

// A Call is a request that a MultiServer has received. The handler may keep it, and answer it later
// from any goroutine. One that is never answered times out.
type Call struct {
	// Size is the length of the request's payload in bytes.
	Size int
	// Err is the codec's own error if the request did not decode. It is nil without WithDecodeErrors.
	Err error

	request *bus.Request
}

// Context returns a context that ends at the caller's deadline, when the server stops, or once the
// handler has returned and the call is answered. For a nil or zero Call it never ends.
func (c *Call) Context() context.Context {
	if request := c.getRequest(); request != nil {
		return request.Context()
	}
	return context.Background()
}

func (c *Call) getRequest() *bus.Request {
	if c == nil {
		return nil
	}
	return c.request
}

// WithRequestHandler gives a MultiServer its first handler, which answers with Reply or Fail. Without a
// handler calls fail. The server also advertises T to tools. On another endpoint it is InvalidArgument.
func WithRequestHandler[T any](handle func(req T, call *Call)) Option {
	setHandler := newHandlerOption("WithRequestHandler", discovery.RoleServer, func(s *MultiServer) { s.SetHandler(handle) })
	return func(s *settings) {
		setHandler(s)
		s.describeRequest = func(f formatSettings) discovery.Type { return describeMessage(f.codec, f.typeName, new(T)) }
	}
}

// CreateMultiServer returns the MultiServer of that name, which it makes if there is none.
// A new one is on the default node, and not connected. An existing one keeps its options and its
// handler. If the name is held by another kind or type, the result's Connect returns DuplicateName.
// Without WithCodec, Connect returns InvalidArgument.
func CreateMultiServer(name string, opts ...Option) *MultiServer {
	s := newMultiServer(newSettings(discovery.RoleServer, name, nil, markMulti(opts)))
	return register(s.endpoint, s)
}

// NewMultiServer returns a server on node n that is connected to service. The error is InvalidArgument
// for a bad name or option or without WithCodec, and NotConnected if n is closed.
func NewMultiServer(n *Node, service string, opts ...Option) (*MultiServer, error) {
	return connectNew(context.Background(), n, discovery.RoleServer, service, markMulti(opts), newMultiServer)
}

func newMultiServer(s *settings) *MultiServer {
	if s.message.codec == nil && s.err == nil {
		s.err = newError(InvalidArgument, "a MultiServer is for the legacy wire, so it needs WithCodec")
	}
	if s.describeRequest != nil && s.err == nil {
		s.Type = s.describeRequest(s.message)
	}
	srv := &MultiServer{requestCodec: s.message.codec, replyCodec: s.reply.codec, deliversErrors: s.decodeErrors}
	srv.handler.Set(refuseUnhandled)
	srv.server = bus.NewServer(s.Config, func(r *bus.Request) { srv.handler.Get()(r) })
	core := &srv.server.Endpoint
	srv.endpoint, srv.dispatchSetter = endpoint{core}, dispatchSetter{core}
	return finishMulti(s, core, srv)
}

// Connect offers a service, and does not wait for clients. The handler may be called before it returns.
//
// It does nothing if the server is connected to service already, and works again after Stop. The error
// is InvalidArgument for a bad name, type or setting, or if it is connected to another.
func (s *MultiServer) Connect(service string) error { return s.server.Connect(service) }

// SetHandler replaces the handler, which answers with Reply or Fail. While it is nil, calls fail.
func (s *MultiServer) SetHandler[T any](handle func(req T, call *Call)) {
	if handle == nil {
		s.handler.Set(refuseUnhandled)
		return
	}
	s.handler.Set(func(r *bus.Request) {
		decoded := &struct { // one allocation for both
			call Call
			req  T
		}{}
		err := decodeOwned(s.requestCodec, r.Data, &decoded.req)
		if m := r.Message(); err != nil && !s.deliversErrors {
			s.refuseUndecodable(r, err)
		} else if m.Accept() {
			decoded.call = Call{Size: len(r.Data), Err: err, request: r}
			handle(decoded.req, &decoded.call)
		}
	})
}

// Reply answers call with resp, during the handler or later. It returns InvalidArgument if call has
// been answered or is not this server's, and NotConnected once the server has stopped. If resp cannot
// be encoded (see EncodeCause), call stays unanswered, and may still be answered.
func (s *MultiServer) Reply[T any](call *Call, resp T) error {
	return s.ReplyWithCodec(call, resp, s.replyCodec)
}

// ReplyWithCodec answers call with resp, encoded by codec in place of the server's. It returns the
// errors of Reply, and InvalidArgument if codec is nil.
func (s *MultiServer) ReplyWithCodec[T any](call *Call, resp T, codec Codec) error {
	return sendEncoded(codec, &resp, func(payload []byte) error {
		return s.core.RecordError(s.server.Reply(call.getRequest(), payload))
	})
}

// Fail ends call with cause's text and the StatusCode that it wraps. It returns InvalidArgument if call
// has been answered or is not this server's, and NotConnected once the server has stopped.
func (s *MultiServer) Fail(call *Call, cause error) error {
	err := s.server.CheckRequest(call.getRequest())
	if err == nil {
		err = failRequest(call.request, cause)
	}
	return s.core.RecordError(err)
}
