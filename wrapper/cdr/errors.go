package cdr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The causes of failure. Errors wrap them with the details, inside a [FieldError] if a field is at
// fault.
var (
	// ErrUnsupported is returned by [For] for a type that CDR cannot carry.
	ErrUnsupported = errors.New("CDR cannot carry the type")
	// ErrTruncated is returned for a sample that ends before its value does.
	ErrTruncated = errors.New("sample is too short")
	// ErrEncoding is returned for a sample that is not CDR, or not framed as its type requires.
	ErrEncoding = errors.New("wrong encoding")
	// ErrValue is returned for a value that its type does not have, such as an unknown enumerator.
	ErrValue = errors.New("invalid value")
	// ErrBound is returned for a string, sequence or map that is longer than its type allows.
	ErrBound = errors.New("bound exceeded")
	// ErrLimit is returned for a value that nests deeper than [MaxDepth], or that would take memory
	// out of all proportion to its sample.
	ErrLimit = errors.New("limit exceeded")
	// ErrNoKey is returned for the key hash of a type that has no key.
	ErrNoKey = errors.New("type has no key")
)

// A FieldError says where in a message or type a fault lies.
type FieldError struct {
	Path string // such as "poses[2].header.frame_id"
	Err  error  // the cause, which wraps one of this package's errors
}

// Error returns the path and then the cause.
func (e *FieldError) Error() string { return "field " + e.Path + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *FieldError) Unwrap() error { return e.Err }

// MaxDepth is how deep the values of a recursive type may nest.
const MaxDepth = 1000

// maxPathSteps keeps the path into a deeply recursive value readable.
const maxPathSteps = 32

// A status is what an [Encoder] and a [Decoder] share: the first fault, and the path to it.
type status struct {
	fault *fault
	depth int
}

type fault struct {
	cause error
	steps []string // innermost first
}

// Fail records err, unless an earlier fault is on record.
func (s *status) Fail(err error) {
	if s.fault == nil {
		s.fault = &fault{cause: err}
	}
}

func (s *status) failf(cause error, format string, args ...any) {
	if s.fault == nil {
		s.Fail(fmt.Errorf("%w: %s", cause, fmt.Sprintf(format, args...)))
	}
}

// Failed reports whether a fault is on record, and if so adds the field to its path. Call it after
// each field, and return as soon as it is true.
func (s *status) Failed(field string) bool { return s.fault != nil && s.fault.in(field) }

// FailedAt is like Failed, for an element.
func (s *status) FailedAt(index int) bool { return s.fault != nil && s.fault.at(index) }

//go:noinline
func (f *fault) in(field string) bool {
	f.steps = append(f.steps, field)
	return true
}

func (f *fault) at(index int) bool { return f.in("[" + strconv.Itoa(index) + "]") }

// Err returns the fault on record, or nil.
func (s *status) Err() error {
	if s.fault == nil {
		return nil
	}
	return s.fault.err()
}

func (f *fault) err() error {
	if len(f.steps) == 0 {
		return f.cause
	}
	var path strings.Builder
	for i, step := range slices.Backward(f.steps) {
		if len(f.steps)-i > maxPathSteps {
			path.WriteString("...")
			break
		}
		if path.Len() > 0 && !strings.HasPrefix(step, "[") {
			path.WriteByte('.')
		}
		path.WriteString(step)
	}
	return &FieldError{Path: path.String(), Err: f.cause}
}

// Enter starts a value of a recursive type, and Leave ends it. Enter fails, and returns false,
// below [MaxDepth] others.
func (s *status) Enter() bool {
	if s.depth++; s.depth > MaxDepth {
		s.failf(ErrLimit, "values nest more than %d deep", MaxDepth)
	}
	return s.fault == nil
}

// Leave ends the value that Enter started.
func (s *status) Leave() { s.depth-- }

// Unknown records that value is not one of those that an enum or bitmask declares.
func (s *status) Unknown(typeName string, value int64) {
	s.failf(ErrValue, "%s has no value %d", typeName, value)
}

// fits reports whether a length respects its bound, where 0 is unbounded.
func fits(length uint64, bound int) bool {
	return length <= uint64(bound) || bound == 0 && length <= maxLength
}

// within is like fits, but fails when it returns false.
func (s *status) within(length uint64, bound int) bool {
	if !fits(length, bound) {
		s.exceeded(length, bound)
		return false
	}
	return true
}

//go:noinline
func (s *status) exceeded(length uint64, bound int) {
	s.failf(ErrBound, "the length is %d, and at most %d is allowed", length, cmp.Or(bound, maxLength))
}
