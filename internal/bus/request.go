package bus

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Request is a call that a server has received. The handler owns Data.
type Request struct {
	Data     []byte
	caller   *caller
	header   wire.NativeHeader
	expires  monotime.Time // by its lifespan
	sentAt   monotime.Time
	deadline monotime.Time // the caller's, or zero if that is unknown
	timer    atomic.Pointer[timerContext]
	returned atomic.Bool // from the handler
	answered atomic.Bool
	followed bool // the client's next request is the next to run

	needsCompactWStrings bool // in its reply
}

func (r *Request) setTimeout(timeout time.Duration) {
	r.deadline = max(r.sentAt+min(max(timeout, 0), monotime.MaxTimeout), 1)
}

// dropIfExpired reports whether it is too late to start the handler, and then counts the request.
func (r *Request) dropIfExpired() bool {
	switch v := r.caller.server; {
	case r.isPastDeadline():
		v.ReportDrop(problem.CallExpired, 1, "", "")
	case r.expires != 0 && monotime.Now() > r.expires:
		v.ReportDrop(problem.Expired, 1, "", "")
		_ = r.Fail(status.Errorf(status.Timeout, "the request expired before it was handled"))
	default:
		return false
	}
	return true
}

// A requestTask is a Request as a receivequeue.Task.
type requestTask Request

func (t *requestTask) Run() {
	r, v := (*Request)(t), t.caller.server
	if r.dropIfExpired() {
		return
	}
	if v.slots == nil {
		next, _ := v.consumer.GetNextTask().(*requestTask)
		r.followed = next != nil && next.caller == r.caller
		r.serve()
		return
	}
	select {
	case v.slots <- struct{}{}:
	case <-v.ctx.Done():
		return
	}
	r.caller.started.Store(r.header.Seq)
	v.consumer.Enter() // succeeds, since the dispatcher has entered
	go func() {
		defer v.consumer.Leave()
		defer func() { <-v.slots }()
		r.serve()
	}()
}

func (r *Request) serve() {
	v := r.caller.server
	defer func() {
		if value := recover(); value != nil {
			_ = r.Fail(status.Errorf(status.HandlerError, "panic: %v", value))
			v.OnPanic("", value)
		}
		r.returned.Store(true)
		r.cancelIfComplete()
	}()
	if v.slots == nil {
		r.caller.started.Store(r.header.Seq)
	}
	v.handle(r)
}

// isFollowed reports whether another reply to the same client is likely to come at once.
func (r *Request) isFollowed() bool { return r.followed && r.caller.started.Load() == r.header.Seq }

// Message returns the request as a message, to accept or reject.
func (r *Request) Message() Message {
	return Message{Topic: r.caller.server.topic, Data: r.Data, session: r.caller.server.session, request: r}
}

// RecordError makes err, unless it is nil, the server's last error, and returns it.
func (r *Request) RecordError(err error) error { return r.caller.server.RecordError(err) }

// CheckRequest returns an error unless r, which may be nil, came to srv since it last connected.
func (srv *Server) CheckRequest(r *Request) error {
	var err error
	switch {
	case r == nil || r.caller.server.Endpoint != &srv.Endpoint:
		err = status.Errorf(status.InvalidArgument, "the context is not one of this API's requests")
	case r.caller.server.stopped.Load():
		err = status.NotConnected
	}
	return status.Wrap("reply with", srv.name, err)
}

// Reply is r.Reply for a request that passes CheckRequest.
func (srv *Server) Reply(r *Request, payload []byte) error {
	if err := srv.CheckRequest(r); err != nil {
		return err
	}
	return r.Reply(payload)
}

// answer claims the request's one answer.
func (r *Request) answer() error {
	switch v := r.caller.server; {
	case v.isShutDown.Load():
		return status.Wrap("reply for", v.topic, status.NotConnected)
	case r.answered.Swap(true):
		return status.Wrap("reply for", v.topic, status.Errorf(status.InvalidArgument, "the request has been answered already"))
	}
	r.cancelIfComplete()
	return nil
}

// Reply copies and sends the reply. Like a publisher, it waits while it outruns the transport. If the
// client's next request is queued, the reply waits up to a millisecond to share a packet.
func (r *Request) Reply(payload []byte) error {
	v := r.caller.server
	payload, err := r.encodeReplyWStrings(payload)
	if err == nil {
		err = v.config.checkSize(len(payload))
	}
	if err != nil {
		err = status.Wrap("reply for", v.topic, err)
		_ = r.Fail(err)
		return err
	}
	if err := r.answer(); err != nil {
		return err
	}
	v.stats.sent.add(len(payload))
	if v.native != nil {
		v.native.reply(r, payload)
	} else {
		r.caller.send(wire.ReplyHeader{Seq: r.header.Seq}, payload, r)
	}
	return nil
}

// Fail ends the call with cause's code and text. A foreign client is told nothing, and times out.
func (r *Request) Fail(cause error) error {
	if err := r.answer(); err != nil {
		return err
	}
	v := r.caller.server
	v.stats.failedCalls.Add(1)
	if r.isPastDeadline() {
		return nil // the client reports its own timeout, which this must not overtake
	}
	code := status.GetCode(cause)
	if code == status.Success || code <= wire.StatusShutdown || code != status.Code(int32(code)) {
		code = status.HandlerError
	}
	text := fmt.Sprint(cause)
	if r.caller.peer == nil {
		v.Report(problem.UnreportedFailure, "", text)
	}
	r.caller.send(wire.ReplyHeader{Seq: r.header.Seq, Status: code}, []byte(text[:min(len(text), maxFailureText)]), nil)
	return nil
}
