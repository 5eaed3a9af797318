package wrapper

import (
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/publicerror"
	"github.com/ddsbus/ddsbus/internal/status"
)

// StatusCode is the kind of a failure. It is an error, and every error that this package returns
// wraps one, so errors.Is(err, wrapper.Timeout) works. A code that a server's handler wraps
// reaches the caller. The values are sent in replies, so they never change.
type StatusCode int

const (
	// Success is the Code of a nil error.
	Success StatusCode = 0
	// InvalidArgument is a bad name, type or setting, or a setting given after Connect.
	InvalidArgument StatusCode = -1
	// NotConnected is an endpoint used before Connect or after Stop, or a call whose server stopped.
	NotConnected StatusCode = -2
	// DDSError is a failure in Cyclone DDS. The error also wraps a *CycloneError where there is one.
	DDSError StatusCode = -3
	// Timeout is a call or a wait past its deadline, which also matches context.DeadlineExceeded.
	// It is also a keep-all publisher that found no room for five seconds, and a Shutdown that a peer
	// did not acknowledge.
	Timeout StatusCode = -4
	// DuplicateName is Connect on an endpoint whose name is held by another kind or type.
	DuplicateName StatusCode = -5
	// EncodeError is a message that cannot be encoded. The error also wraps the codec's.
	EncodeError StatusCode = -6
	// DecodeError is a request or a reply that cannot be decoded.
	DecodeError StatusCode = -7
	// TooLarge is a message above the size limit of either end.
	TooLarge StatusCode = -8
	// Overloaded is a call refused because the server's backlog is full, or because the client has
	// 256 MiB of calls pending.
	Overloaded StatusCode = -9
	// HandlerError is a handler's panic, or an error of its own that wraps no other code.
	HandlerError StatusCode = -10
	// Canceled is a call or a wait whose context was canceled. It also matches context.Canceled.
	Canceled StatusCode = -11
	// Incompatible is a call to a server that cannot work with this client.
	Incompatible StatusCode = -12
)

// String returns the code's meaning, such as "not connected", or "status N" for an unknown code.
func (c StatusCode) String() string { return status.Code(c).Error() }

// Error returns the same text as String.
func (c StatusCode) Error() string { return c.String() }

// Code returns the first StatusCode that err wraps. It is Success for nil, Timeout or Canceled for a
// context's error, and HandlerError for any other.
func Code(err error) StatusCode {
	if code, ok := errors.AsType[StatusCode](err); ok {
		return code
	}
	return StatusCode(status.GetCode(err))
}

// CycloneError is a failed call to Cyclone DDS. Use errors.As to find it in a DDSError.
type CycloneError struct {
	// Op names the operation that failed.
	Op string
	// Code is the DDS return code, which is negative.
	Code int
	// Diagnostic is what Cyclone DDS logged during the call. It may be empty.
	Diagnostic string
}

// Error returns the operation, Cyclone's text for the code, and the diagnostic.
func (e *CycloneError) Error() string { return (*cyclone.Error)(e).Error() }

// ErrNoReply is returned by a Handler to send nothing. Unless it has called DeferReply, the
// caller times out.
var ErrNoReply = errors.New("no reply")

func init() { publicerror.SetConverter(convertCoreError) }

func convertCoreError(err error) error {
	switch err := err.(type) { //nolint:errorlint // each element of a chain converts itself
	case status.Code:
		return StatusCode(err)
	case *cyclone.Error:
		return (*CycloneError)(err)
	}
	return nil
}

// newError returns an error that matches code, with a cause formatted as by fmt.Errorf.
func newError(code StatusCode, format string, args ...any) error {
	return status.Errorf(status.Code(code), format, args...)
}

// failRequest ends a call with cause's text and its StatusCode.
func failRequest(request *bus.Request, cause error) error { return request.Fail(handlerFailure{cause}) }

// A handlerFailure gives the core the StatusCode of a user's error, which may be nil.
type handlerFailure struct{ cause error }

func (f handlerFailure) Error() string { return fmt.Sprint(f.cause) }
func (f handlerFailure) Unwrap() error { return status.Code(Code(f.cause)) }
