package mcap

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"
)

// DefaultMaxChunkSize is the largest chunk that a Reader accepts by default, in bytes after decompression.
// It holds the largest message that a publisher sends by default.
const DefaultMaxChunkSize = 257 << 20

// A Reader reads a recording. It keeps a file's index on disk, and in memory only the channels and the
// chunks that overlap in time. It is not safe for concurrent use, but iterations may be interleaved.
type Reader struct {
	maxChunkSize int
	files        []*inputFile
	missingFiles []error
	definitions  definitionCache
	decompressor decompressor
}

// A ReaderOption configures Open.
type ReaderOption func(*Reader)

// WithMaxChunkSize sets the size in bytes above which a chunk, or a message outside chunks, is refused
// with ErrLimit. It is from 1 to 4095 MiB, and the default is DefaultMaxChunkSize.
func WithMaxChunkSize(bytes int) ReaderOption { return func(r *Reader) { r.maxChunkSize = bytes } }

// Open opens an MCAP file, a rosbag2 directory, or a split recording by the name that its recorder was
// given. It reads the index of each file or, if there is none, the header of each record. A damaged file
// is no error here: Messages, Summary and Scan report the damage.
func Open(path string, opts ...ReaderOption) (*Reader, error) {
	r := &Reader{maxChunkSize: DefaultMaxChunkSize}
	for _, apply := range opts {
		apply(r)
	}
	if r.maxChunkSize < 1 || int64(r.maxChunkSize) > 4095<<20 {
		return nil, fmt.Errorf("the maximum chunk size is %d bytes, and must be from 1 byte to 4095 MiB", r.maxChunkSize)
	}
	paths, missingFiles, err := listFiles(path)
	if err != nil {
		return nil, err
	}
	for _, filePath := range paths {
		err := r.openFile(filePath)
		if err != nil && (len(paths) == 1 || errors.Is(err, errMessageCompression)) {
			return nil, errors.Join(err, r.Close())
		}
		if err != nil {
			missingFiles = append(missingFiles, err)
		}
	}
	if len(r.files) == 0 {
		return nil, missingFiles[0]
	}
	r.missingFiles = missingFiles
	return r, nil
}

// Close closes the files. An iteration that continues afterwards yields errors.
func (r *Reader) Close() error {
	var errs []error
	for _, f := range r.files {
		errs = append(errs, f.source.Close())
	}
	return errors.Join(errs...)
}

// A Selection chooses messages. The zero value chooses all of them.
type Selection struct {
	// Topics lists topics and subtrees. A subtree ends with "/", and "" matches every topic, as does an
	// empty list.
	Topics []string
	// Start is the earliest ReceiveTime, and End is the first that is too late. The zero Time is no limit.
	Start, End time.Time
}

// Matches reports whether topic is among s.Topics.
func (s Selection) Matches(topic string) bool {
	return len(s.Topics) == 0 || slices.ContainsFunc(s.Topics, func(name string) bool {
		return name == topic || name == "" || strings.HasSuffix(name, "/") && strings.HasPrefix(topic, name)
	})
}

// getTimeRange returns the first and the last log time that s includes. ok is false if there is none.
func (s Selection) getTimeRange() (first, last uint64, ok bool) {
	latest := decodeTime(math.MaxUint64)
	first, last = encodeTime(s.Start), math.MaxUint64
	if s.End.IsZero() || s.End.After(latest) {
		return first, last, !s.Start.After(latest)
	}
	end := encodeTime(s.End)
	return first, end - 1, end > 0 && s.Start.Before(s.End)
}

// Messages iterates over the selected messages in order of ReceiveTime, and where that is equal in the
// order of the files. It decompresses only the chunks that the index cannot rule out. A message's Data is
// valid until the next step. Equal channels are one *Channel, whichever file they are in.
//
// Each step has a message or an error. A *DamageError does not end the iteration: the messages after the
// damage follow it. The errors about a file's structure, such as ErrTruncated, come after the last message.
func (r *Reader) Messages(selection Selection) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		if !newMerger(r.files, selection, yield).run() {
			return
		}
		for _, err := range r.getStructuralErrors() {
			if !yield(Message{}, err) {
				return
			}
		}
	}
}

func (r *Reader) getStructuralErrors() []error {
	errs := slices.Clone(r.missingFiles)
	for _, f := range r.files {
		errs = append(errs, f.damage...)
	}
	return errs
}
