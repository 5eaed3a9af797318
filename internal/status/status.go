// Package status has the codes of the core's errors.
package status

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/ddsbus/ddsbus/internal/publicerror"
)

// A Code is the kind of a failure. It is an error, so errors.Is matches it.
type Code int

// Package wrapper says when each code is returned. The values travel in replies, so they are fixed.
const (
	Success         Code = 0
	InvalidArgument Code = -1
	NotConnected    Code = -2
	DDSError        Code = -3
	Timeout         Code = -4
	DuplicateName   Code = -5
	EncodeError     Code = -6
	DecodeError     Code = -7
	TooLarge        Code = -8
	Overloaded      Code = -9
	HandlerError    Code = -10
	Canceled        Code = -11
	Incompatible    Code = -12
)

var statusText = map[Code]string{
	Success:         "success",
	InvalidArgument: "invalid argument",
	NotConnected:    "not connected",
	DDSError:        "DDS error",
	Timeout:         "timeout",
	DuplicateName:   "duplicate name",
	EncodeError:     "cannot encode",
	DecodeError:     "cannot decode",
	TooLarge:        "message too large",
	Overloaded:      "overloaded",
	HandlerError:    "handler failed",
	Canceled:        "canceled",
	Incompatible:    "incompatible",
}

func (c Code) Error() string {
	if text, ok := statusText[c]; ok {
		return text
	}
	return "status " + strconv.Itoa(int(c))
}

// Unwrap returns the equal wrapper.StatusCode.
func (c Code) Unwrap() error { return publicerror.Convert(c) }

// GetCode returns the first Code in err's chain. A nil error is Success, a context's error is
// Timeout or Canceled, and any other is HandlerError, since only a handler makes those.
func GetCode(err error) Code {
	if err == nil {
		return Success
	}
	switch code, hasCode := errors.AsType[Code](err); {
	case hasCode:
		return code
	case errors.Is(err, context.DeadlineExceeded):
		return Timeout
	case errors.Is(err, context.Canceled):
		return Canceled
	}
	return HandlerError
}

// Errorf returns an error that matches code, with a cause formatted as by fmt.Errorf.
func Errorf(code Code, format string, args ...any) error {
	return fmt.Errorf("%w: %w", code, fmt.Errorf(format, args...))
}

// Wrap adds the operation and its topic or service to err, which may be nil.
func Wrap(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %.200q: %w", op, name, err)
}

// WithCode makes err, which may be nil, match code too.
func WithCode(code Code, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", code, err)
}

// CheckContext returns an error if ctx has ended. It matches both ctx's error and its Code.
func CheckContext(ctx context.Context) error { return WithCode(GetCode(ctx.Err()), ctx.Err()) }
