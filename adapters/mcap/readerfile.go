package mcap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	foxglove "github.com/foxglove/mcap/go/mcap"
)

// Sizes in MCAP's specification.
const (
	magicSize         = 8
	recordHeaderSize  = 1 + 8
	messageFieldsSize = 2 + 4 + 8 + 8
	dataEndBodySize   = 4
	footerBodySize    = 8 + 8 + 4
)

const (
	// readAheadSize is small, because a scan reads one record header for each chunk.
	readAheadSize = 4 << 10
	// maxDamageCount bounds the errors that one file keeps.
	maxDamageCount = 1000
)

// An inputFile is one open file of a recording.
//
// The library parses its records, but its iterators are not used: they stop at the first fault, need a
// summary in order to sort, and keep the whole index in memory.
type inputFile struct {
	reader *Reader
	index  int // in reader.files
	path   string
	source *os.File
	size   int64

	readAhead       []byte
	readAheadOffset int64

	runs       []run
	isIndexed  bool                 // the runs are ranges of the summary section, and not of the data section
	statistics *foxglove.Statistics // nil unless it counts each channel's messages
	damage     []error
	channelTable
	losses                map[string]Loss // by topic
	hasCompressedMessages bool
}

// openFile adds a file to r.
func (r *Reader) openFile(path string) error {
	info, err := os.Stat(path) // opening a named pipe would block
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s: %w: it is not a regular file; save the recording to one", path, ErrFormat)
	}
	source, err := os.Open(path)
	if err != nil {
		return err
	}
	f := &inputFile{reader: r, index: len(r.files), path: path, source: source, size: info.Size()}
	if err = f.checkMagic(); err == nil {
		f.readStructure()
	}
	if f.hasCompressedMessages {
		err = errMessageCompression
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", path, err), source.Close())
	}
	r.files = append(r.files, f)
	return nil
}

// checkMagic returns an error if neither end of the file has MCAP's magic bytes.
func (f *inputFile) checkMagic() error {
	hasTrailingMagic := f.hasTrailingMagic()
	start, err := f.peek(0, min(f.size, 64))
	switch {
	case err != nil || bytes.HasPrefix(start, foxglove.Magic):
		return err
	case hasTrailingMagic && identifyFormat(start) == "":
		f.addDamage(0, errors.New("the file does not start with MCAP's magic bytes"))
		return nil
	case bytes.HasPrefix(foxglove.Magic, start):
		return fmt.Errorf("offset %d: %w before its header", f.size, ErrTruncated)
	case identifyFormat(start) != "":
		return fmt.Errorf("%w: %s", ErrFormat, identifyFormat(start))
	}
	return fmt.Errorf("%w: it is not an MCAP file, since offset 0 has %q", ErrFormat, start[:min(len(start), magicSize)])
}

func (f *inputFile) hasTrailingMagic() bool {
	end, err := f.peek(max(f.size-magicSize, magicSize), magicSize)
	return err == nil && bytes.Equal(end, foxglove.Magic)
}

func (f *inputFile) newDamageError(offset int64, cause error) error {
	return &DamageError{f.path, offset, cause}
}

func (f *inputFile) addDamage(offset int64, cause error) {
	if len(f.damage) < maxDamageCount {
		f.damage = append(f.damage, f.newDamageError(offset, cause))
	}
}

// peek returns size bytes at offset. They are valid until the next call.
func (f *inputFile) peek(offset, size int64) ([]byte, error) {
	if offset < 0 || size > f.size-offset {
		return nil, ErrTruncated
	}
	if start := offset - f.readAheadOffset; start >= 0 && start+size <= int64(len(f.readAhead)) {
		return f.readAhead[start : start+size], nil
	}
	if size > readAheadSize {
		data := make([]byte, size)
		return data, f.readAt(data, offset)
	}
	if f.readAhead == nil {
		f.readAhead = make([]byte, readAheadSize)
	}
	f.readAhead, f.readAheadOffset = f.readAhead[:min(readAheadSize, f.size-offset)], offset
	if err := f.readAt(f.readAhead, offset); err != nil {
		f.readAhead = f.readAhead[:0]
		return nil, err
	}
	return f.readAhead[:size], nil
}

func (f *inputFile) readAt(data []byte, offset int64) error {
	_, err := f.source.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		return ErrTruncated // since it was opened
	}
	return err
}

// checkCRC returns an error unless the bytes from offset to end have the expected CRC. 0 is any CRC.
func (f *inputFile) checkCRC(section string, offset, end int64, expected uint32) error {
	if expected == 0 {
		return nil
	}
	hash := crc32.NewIEEE()
	if _, err := io.Copy(hash, io.NewSectionReader(f.source, offset, end-offset)); err != nil {
		return err
	}
	if hash.Sum32() != expected {
		return fmt.Errorf("the %s section, from offset %d to %d, has the CRC %08x instead of %08x", section, offset, end, hash.Sum32(), expected)
	}
	return nil
}

// A recordHeader locates a record in a file.
type recordHeader struct {
	opcode foxglove.OpCode
	offset int64
	length uint64 // of the body, as the record claims
}

func (h recordHeader) getBodyOffset() int64 { return h.offset + recordHeaderSize }

// getEnd is valid only if the record fits in the file.
func (h recordHeader) getEnd() int64 { return h.getBodyOffset() + int64(h.length) }

// readRecordHeader returns an error unless a record starts at offset and ends by end.
func (f *inputFile) readRecordHeader(offset, end int64) (recordHeader, error) {
	data, err := f.peek(offset, recordHeaderSize)
	if err != nil {
		return recordHeader{}, err
	}
	h := recordHeader{foxglove.OpCode(data[0]), offset, binary.LittleEndian.Uint64(data[1:])}
	switch remaining := end - h.getBodyOffset(); {
	case h.opcode == foxglove.OpReserved:
		return h, errors.New("a record has the invalid opcode 0")
	case remaining < 0 || h.length > uint64(remaining):
		return h, fmt.Errorf("a record (%v) claims %d bytes, and only %d follow", h.opcode, h.length, max(remaining, 0))
	}
	return h, nil
}

// readRecordBody reads a record that is not a chunk or a message. The result is valid as peek's is.
func (f *inputFile) readRecordBody(h recordHeader) ([]byte, error) {
	if h.length > maxDefinitionSize {
		return nil, newSizeError(fmt.Sprintf("a record (%v)", h.opcode), h.length, maxDefinitionSize)
	}
	return f.peek(h.getBodyOffset(), int64(h.length))
}

func newSizeError(subject string, size uint64, limit int) error {
	return fmt.Errorf("%w: %s claims %d bytes, and the limit is %d", ErrLimit, subject, size, limit)
}
