package wrapper

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
)

// A Handler answers a request. Its error, or its panic, reaches a ddsbus client at once, with its
// text and the StatusCode that it wraps. A foreign client is told nothing, and times out. To stay
// silent a handler returns ErrNoReply, and to reply later it calls DeferReply.
//
// A call whose deadline has passed never starts. The context has that deadline, and also ends when
// the server stops, or once the handler has returned and the call is answered. A foreign client tells
// no deadline, so for its calls the context ends only when the server stops.
type Handler[Req, Resp any] func(ctx context.Context, req Req) (Resp, error)

// A Server answers the calls to one service, one at a time unless it has WithConcurrency. Requests
// wait in its backlog, and when that is full they are refused with Overloaded. Its methods are
// safe to call from any goroutine.
type Server[Req, Resp any] struct {
	endpoint
	dispatchSetter
	decodeErrors
	server         *bus.Server
	request        *format[Req]
	reply          *format[Resp]
	handler        bus.Callback[Handler[Req, Resp]]
	fallback       Fallback[Resp] // may be nil
	deliversErrors bool
}

// NewServer returns a server on node n that is connected to service. It does not wait for clients.
// handle may be called before NewServer returns. The error is
// InvalidArgument for a bad name, type or option, and NotConnected if n is closed.
func NewServer[Req, Resp any](n *Node, service string, handle Handler[Req, Resp], opts ...Option) (*Server[Req, Resp], error) {
	return connectNew(context.Background(), n, discovery.RoleServer, service, opts, func(s *settings) *Server[Req, Resp] {
		return newServer(s, handle)
	})
}

func newServer[Req, Resp any](s *settings, handle Handler[Req, Resp]) *Server[Req, Resp] {
	srv := &Server[Req, Resp]{
		request:        newFormat[Req](s, s.message, &s.Type),
		reply:          newFormat[Resp](s, s.reply, &s.ReplyType),
		deliversErrors: s.decodeErrors,
	}
	srv.SetHandler(handle)
	srv.server = bus.NewServer(s.Config, srv.serve)
	core := &srv.server.Endpoint
	core.Break(s.err)
	srv.endpoint, srv.dispatchSetter = endpoint{core}, dispatchSetter{core}
	return srv
}

// Connect offers a service, and does not wait for clients. The handler may be called before it returns.
//
// It does nothing if the server is connected to service already, and works again after Stop. The error
// is InvalidArgument for a bad name, type or setting, or if it is connected to another.
func (s *Server[Req, Resp]) Connect(service string) error { return s.server.Connect(service) }

// SetHandler replaces the handler, before or after Connect. It does not wait for calls of the previous
// one. While the handler is nil, calls fail with HandlerError.
func (s *Server[Req, Resp]) SetHandler(handle Handler[Req, Resp]) { s.handler.Set(handle) }

// handling is a handler's context.
type handling[Req, Resp any] struct {
	context.Context
	req       Req
	decodeErr error
	responder Responder[Resp]
}

type responderKey struct{}

type requestInfoKey struct{}

func (h *handling[Req, Resp]) Value(key any) any {
	switch key.(type) {
	case responderKey:
		return &h.responder
	case requestInfoKey:
		m := h.responder.request.Message()
		return MessageInfo{Topic: m.Topic, Size: len(m.Data), Err: h.decodeErr}
	}
	return h.Context.Value(key)
}

// RequestInfo describes the request that ctx, a Handler's context, belongs to. It sets Topic, which
// is the service, Size and Err. For another context it returns the zero value.
func RequestInfo(ctx context.Context) MessageInfo {
	info, _ := ctx.Value(requestInfoKey{}).(MessageInfo)
	return info
}

// refuseUnhandled fails a request for which the server has no handler.
func refuseUnhandled(r *bus.Request) {
	m := r.Message()
	m.Unhandled()
	_ = r.RecordError(r.Fail(newError(HandlerError, "the server has no handler")))
}

// refuseUndecodable fails a request that the codec could not decode.
func (d *decodeErrors) refuseUndecodable(r *bus.Request, cause error) {
	d.reject(r.Message(), cause)
	_ = r.Fail(newError(DecodeError, "the request: %w", cause))
}

// Sending a reply fails only if there has been one, or the server has stopped, or the caller has
// been told why. So serve has nothing to do with those errors.
func (s *Server[Req, Resp]) serve(r *bus.Request) {
	m, handle := r.Message(), s.handler.Get()
	if handle == nil {
		refuseUnhandled(r)
		return
	}
	h := &handling[Req, Resp]{Context: r.Context(), responder: Responder[Resp]{request: r, format: s.reply}}
	var resp Resp
	err := s.request.decode(r.Data, &h.req)
	if s.deliversErrors {
		h.decodeErr, err = err, nil
	}
	switch {
	case err == nil && m.Accept():
		resp, err = handle(h, h.req)
	case err != nil && s.fallback == nil:
		s.refuseUndecodable(r, err)
		return
	case err != nil && m.Reject(err):
		resp, err = s.fallback(h, bytes.Clone(r.Data), err)
	default:
		return // the server has stopped, or the call has expired
	}
	switch {
	case h.responder.taken.Load(), errors.Is(err, ErrNoReply):
	case err != nil:
		_ = failRequest(r, err)
	default:
		_ = h.responder.Reply(resp)
	}
}

// A Responder answers one request, once, from any goroutine.
type Responder[Resp any] struct {
	request *bus.Request
	format  *format[Resp]
	taken   atomic.Bool
}

// DeferReply takes over the answer to the request that ctx, a handler's context, belongs to. What
// the handler returns is then ignored, and by convention is ErrNoReply. Given another context, or
// another Resp than the handler's, it returns a Responder whose methods return InvalidArgument.
func DeferReply[Resp any](ctx context.Context) *Responder[Resp] {
	r, ok := ctx.Value(responderKey{}).(*Responder[Resp])
	if !ok {
		return &Responder[Resp]{}
	}
	r.taken.Store(true)
	return r
}

func (r *Responder[Resp]) check() error {
	if r.request == nil {
		return newError(InvalidArgument, "DeferReply was not given the context of a handler that returns %v", reflect.TypeFor[Resp]())
	}
	return nil
}

// Reply sends resp even while the handler runs: at once, or within 1 ms if the client's next request
// is queued. It returns InvalidArgument after an earlier answer, and NotConnected once the server
// has stopped. If resp cannot be sent, the caller gets that error too.
func (r *Responder[Resp]) Reply(resp Resp) error {
	if err := r.check(); err != nil {
		return err
	}
	err := r.format.send(&resp, func(payload []byte, _ [16]byte) error { return r.request.RecordError(r.request.Reply(payload)) })
	if Code(err) == EncodeError {
		_ = r.request.Fail(err)
	}
	return err
}

// Fail ends the call with err's text and the StatusCode that it wraps, as if the handler had returned
// it. It returns InvalidArgument after an earlier answer, and NotConnected once the server has stopped.
func (r *Responder[Resp]) Fail(err error) error {
	if invalid := r.check(); invalid != nil {
		return invalid
	}
	return r.request.RecordError(failRequest(r.request, err))
}
