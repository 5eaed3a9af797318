package mcap

import (
	"fmt"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

// A Compression is an algorithm for the chunks of a file.
type Compression string

const (
	// NoCompression is the default, since it takes the least CPU time.
	NoCompression Compression = "none"
	// LZ4 is faster than Zstd, and compresses less.
	LZ4 Compression = "lz4"
	// Zstd is Zstandard at its fastest level.
	Zstd Compression = "zstd"
)

// A WriterOption is a setting of a [Writer] or a [Recorder]. A bad one makes the constructor return
// wrapper.InvalidArgument.
type WriterOption func(*writerSettings)

type writerSettings struct {
	compression     Compression
	maxFileSize     int64
	maxFileDuration time.Duration
	overwrites      bool
	profile         string
}

// WithCompression compresses each chunk with c. The default is NoCompression.
func WithCompression(c Compression) WriterOption {
	return func(s *writerSettings) { s.compression = c }
}

// WithMaxFileSize splits the recording into files of at most that many bytes. Only a single message, or
// notes of losses, can make a file larger. For the path "run.mcap" the files are "run_0.mcap", "run_1.mcap"
// and so on, and each can be read alone. The default, 0, is no limit.
func WithMaxFileSize(bytes int64) WriterOption {
	return func(s *writerSettings) { s.maxFileSize = bytes }
}

// WithMaxFileDuration splits the recording as [WithMaxFileSize] does, at the first message that was
// received d after the first of its file. The default, 0, is no limit.
func WithMaxFileDuration(d time.Duration) WriterOption {
	return func(s *writerSettings) { s.maxFileDuration = d }
}

// WithOverwrite replaces an existing recording. If the new one is split, the old one's files are deleted
// at the start, unless their numbers have a gap. That, and by default any existing file, is an error that
// wraps fs.ErrExist.
func WithOverwrite() WriterOption { return func(s *writerSettings) { s.overwrites = true } }

func (s *writerSettings) isSplit() bool { return s.maxFileSize > 0 || s.maxFileDuration > 0 }

func (s *writerSettings) validate() error {
	switch {
	case s.compression != "" && s.compression != NoCompression && s.compression != LZ4 && s.compression != Zstd:
		return fmt.Errorf("%w: compression %q is not none, lz4 or zstd", wrapper.InvalidArgument, s.compression)
	case s.maxFileSize < 0:
		return fmt.Errorf("%w: the maximum file size %d is negative", wrapper.InvalidArgument, s.maxFileSize)
	case s.maxFileDuration < 0:
		return fmt.Errorf("%w: the maximum file duration %v is negative", wrapper.InvalidArgument, s.maxFileDuration)
	}
	return nil
}
