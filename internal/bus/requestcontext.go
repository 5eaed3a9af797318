package bus

import (
	"context"
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
)

// Context returns a context that ends when the server stops. If the caller's deadline is known, it
// also ends then, or once the handler has returned and the request has been answered.
func (r *Request) Context() context.Context {
	if r.deadline == 0 {
		return r.caller.server.ctx
	}
	return (*requestContext)(r)
}

// A requestContext starts its timer only when a handler needs it, since most never look.
type requestContext Request

type timerContext struct {
	context.Context
	cancel context.CancelFunc
}

func (c *requestContext) getTimerContext() context.Context {
	if c.timer.Load() == nil {
		ctx, cancel := context.WithDeadline(c.caller.server.ctx, time.Now().Add(c.deadline-monotime.Now()))
		if !c.timer.CompareAndSwap(nil, &timerContext{ctx, cancel}) {
			cancel()
		}
		(*Request)(c).cancelIfComplete()
	}
	return c.timer.Load()
}

func (c *requestContext) Deadline() (time.Time, bool) { return c.getTimerContext().Deadline() }
func (c *requestContext) Done() <-chan struct{}       { return c.getTimerContext().Done() }
func (c *requestContext) Value(key any) any           { return c.getTimerContext().Value(key) }

func (c *requestContext) Err() error {
	ctx := c.getTimerContext()
	if (*Request)(c).isPastDeadline() {
		<-ctx.Done() // the timer is due, and on a busy machine may not have fired
	}
	return ctx.Err()
}

func (r *Request) isPastDeadline() bool { return r.deadline != 0 && monotime.Now() >= r.deadline }

// cancelIfComplete frees the context's timer, which a distant deadline would keep for good.
func (r *Request) cancelIfComplete() {
	if timer := r.timer.Load(); timer != nil && r.returned.Load() && r.answered.Load() {
		timer.cancel()
	}
}

type startDeadlineKey struct{}

// WithStartDeadline makes an asynchronous call tell its server an earlier deadline than that of ctx.
// The call then does not start after deadline, and its reply is still awaited until ctx ends.
func WithStartDeadline(ctx context.Context, deadline time.Time) context.Context {
	return context.WithValue(ctx, startDeadlineKey{}, deadline)
}
