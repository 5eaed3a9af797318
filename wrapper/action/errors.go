package action

import (
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/wrapper"
)

var (
	// ErrRejected is a goal, or a request to cancel one, that the server refused.
	ErrRejected = errors.New("the server refused")
	// ErrAborted is a goal that the server gave up on. ROS 2 has no place for the reason.
	ErrAborted = errors.New("the server aborted the goal")
	// ErrCanceled is a goal that ended because a client asked. On the server it is the
	// context.Cause of that goal's context.
	ErrCanceled = errors.New("the goal was canceled")
	// ErrUnknownGoal is a goal that the server never had, or has forgotten.
	ErrUnknownGoal = errors.New("the server does not know the goal")
)

var (
	errStopped = fmt.Errorf("%w: the action server has stopped", wrapper.NotConnected)
	// An empty name would pass for a valid one once "/_action/..." is added.
	errNoName  = fmt.Errorf("%w: the name is empty", wrapper.InvalidArgument)
	errCrashed = errors.New("the handler did not return")
)

func failure(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s action %.200q: %w", op, name, err)
}

// contextError matches a context's error and its wrapper.StatusCode.
func contextError(err error) error { return fmt.Errorf("%w: %w", wrapper.Code(err), err) }
