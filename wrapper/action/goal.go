package action

import (
	"context"
	"sync"

	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

// A Goal is a client's handle on a goal that the server has accepted. It is safe for concurrent use.
type Goal[R any] struct {
	action string
	id     ID
	cancel *wrapper.Client[rosmsgs.CancelGoal_Request, rosmsgs.CancelGoal_Response]

	done   chan struct{} // closed once result and err are set
	result R
	err    error

	mu     sync.Mutex
	status Status
	ended  chan struct{} // closed once the status is the last, which may be before the result comes
}

// ID returns the goal's ID.
func (g *Goal[R]) ID() ID { return g.id }

// Status returns the last status that the server has reported.
func (g *Goal[R]) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.status
}

// advance ignores old news, as statuses come by several ways.
func (g *Goal[R]) advance(to Status) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if to > g.status && !g.status.Ended() {
		g.status = to
		if to.Ended() {
			close(g.ended)
		}
	}
}

func (g *Goal[R]) end(reply rosmsgs.GetResultResponse[R], err error) {
	if err == nil {
		g.advance(Status(reply.Status))
		g.result, err = reply.Result, Status(reply.Status).err()
	}
	g.err = failure("get a result of", g.action, err)
	close(g.done)
}

// Done is closed once Result would not wait.
func (g *Goal[R]) Done() <-chan struct{} { return g.done }

// Result waits, with no limit but ctx, for the goal to end. With ErrAborted and ErrCanceled it also
// returns the server's result. If the server or the client goes away, the error is
// wrapper.NotConnected. The goal is not affected if ctx ends, and Result may be called again.
func (g *Goal[R]) Result(ctx context.Context) (R, error) {
	select {
	case <-g.done:
	case <-ctx.Done():
	}
	select {
	case <-g.done:
		return g.result, g.err
	default:
		var none R
		return none, failure("wait for a result of", g.action, contextError(ctx.Err()))
	}
}

// Cancel asks the server to end the goal early. It returns nil once the server has agreed or the
// goal has ended anyway, and ErrRejected if the server refuses. Result tells how the goal ended.
func (g *Goal[R]) Cancel(ctx context.Context) error {
	if g.Status() >= Canceling {
		return nil
	}
	reply, err := g.cancel.Request(ctx, cancellationOf(g.id))
	switch {
	case err != nil, reply.ReturnCode == rosmsgs.CancelGoal_Response_ERROR_GOAL_TERMINATED:
	case len(reply.GoalsCanceling) > 0:
		g.advance(Canceling)
	case reply.ReturnCode == rosmsgs.CancelGoal_Response_ERROR_UNKNOWN_GOAL_ID:
		err = ErrUnknownGoal
	default: // rclpy refuses with an empty list and no error code
		err = ErrRejected
	}
	return failure("cancel a goal of", g.action, err)
}

func cancellationOf(id ID) rosmsgs.CancelGoal_Request {
	return rosmsgs.CancelGoal_Request{GoalInfo: rosmsgs.GoalInfo{GoalID: id.uuid()}}
}
