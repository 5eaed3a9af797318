package mcap

import (
	"errors"
	"fmt"
)

// A DamageError reports a part of a file that cannot be read. The rest of the file still is.
type DamageError struct {
	// Path names the file.
	Path string
	// Offset is the position of the damaged record, in bytes from the start of the file. For a record in
	// a chunk it is that of the chunk.
	Offset int64
	// Err is the cause.
	Err error
}

// Error returns the path, the offset and the cause.
func (e *DamageError) Error() string {
	return fmt.Sprintf("%s: offset %d: %v", e.Path, e.Offset, e.Err)
}

// Unwrap returns the cause.
func (e *DamageError) Unwrap() error { return e.Err }

var (
	// ErrTruncated is the cause of a DamageError for a file that its recorder did not finish, or that was
	// cut short.
	ErrTruncated = errors.New("the file is truncated")
	// ErrLimit is wrapped by the error for input that exceeds one of a Reader's limits.
	ErrLimit = errors.New("limit exceeded")
	// ErrFormat is wrapped by Open's error for input that is not an MCAP recording.
	ErrFormat = errors.New("unsupported format")
)
