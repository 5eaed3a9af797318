package parameter

import (
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/internal/rosparam"
	"github.com/ddsbus/ddsbus/wrapper"
)

var (
	// ErrNotDeclared is a name that a node has no parameter for. It comes with wrapper.InvalidArgument.
	ErrNotDeclared = rosparam.ErrNotDeclared
	// ErrRejected is a change that a Client asked for and the node refused. It comes with wrapper.InvalidArgument,
	// and the node's reason.
	ErrRejected = errors.New("the node refused the change")
)

// wrapInvalidArgument returns nil if cause is nil.
func wrapInvalidArgument(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", wrapper.InvalidArgument, cause)
}

func newParameterError(name string, cause error) error {
	return wrapInvalidArgument(rosparam.WrapError(name, cause))
}
