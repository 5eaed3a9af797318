package dynamic

import (
	"errors"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// Errors wrap these, or those of package cdr such as [cdr.ErrValue] and [cdr.ErrBound], inside a
// [cdr.FieldError] if a field is at fault.
var (
	// ErrNotFound is returned when no schema has a name, or a file that a schema depends on is missing.
	ErrNotFound = load.ErrNotFound
	// ErrNoField is returned for a field or an element that a message does not have.
	ErrNoField = errors.New("no such field")
	// ErrWrongType is returned for a message of another type, a name that is of another kind, and a
	// field that is not of the Go type asked for.
	ErrWrongType = errors.New("wrong type")
)

// maxPathLen keeps the path into a deeply recursive value readable.
const maxPathLen = 200

// within puts a field, or an index in brackets, in front of err's path. It returns nil for nil.
func within(step string, err error) error {
	if err == nil {
		return nil
	}
	inner, ok := errors.AsType[*cdr.FieldError](err)
	if !ok {
		return &cdr.FieldError{Path: step, Err: err}
	}
	if !strings.HasPrefix(inner.Path, "[") {
		step += "."
	}
	if inner.Path = step + inner.Path; len(inner.Path) > maxPathLen {
		inner.Path = strings.ToValidUTF8(inner.Path[:maxPathLen], "") + "..."
	}
	return inner
}

func withinElement(i int, err error) error {
	if err == nil {
		return nil
	}
	return within("["+strconv.Itoa(i)+"]", err)
}
