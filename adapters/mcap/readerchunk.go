package mcap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	foxglove "github.com/foxglove/mcap/go/mcap"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A chunkHeader is a Chunk record without its records. The library parses only a whole one, which would
// have to be read before its sizes are checked.
type chunkHeader struct {
	recordHeader
	startTime, endTime uint64
	uncompressedSize   uint64
	crc                uint32
	compression        foxglove.CompressionFormat
	dataOffset         int64
	compressedSize     uint64
	bodyLength         uint64 // as the fields add up
}

func (c *chunkHeader) newLengthError() error {
	return fmt.Errorf("the chunk record claims %d bytes, and its fields have %d", c.length, c.bodyLength)
}

func (f *inputFile) readChunkHeader(offset int64) (c chunkHeader, err error) {
	const fixedSize, maxNameSize = recordHeaderSize + 8 + 8 + 8 + 4 + 4, 64
	order := binary.LittleEndian
	data, err := f.peek(offset, fixedSize)
	if err != nil {
		return c, err
	}
	c.recordHeader = recordHeader{foxglove.OpCode(data[0]), offset, order.Uint64(data[1:])}
	data = data[recordHeaderSize:]
	c.startTime, c.endTime, c.uncompressedSize, c.crc = order.Uint64(data), order.Uint64(data[8:]), order.Uint64(data[16:]), order.Uint32(data[24:])
	nameSize := int64(order.Uint32(data[28:]))
	if nameSize > maxNameSize {
		return c, fmt.Errorf("the name of the chunk's compression claims %d bytes", nameSize)
	}
	if data, err = f.peek(offset+fixedSize, nameSize+8); err != nil {
		return c, err
	}
	c.compression, c.compressedSize = foxglove.CompressionFormat(data[:nameSize]), order.Uint64(data[nameSize:])
	c.dataOffset = offset + fixedSize + nameSize + 8
	c.bodyLength = max(c.compressedSize, c.compressedSize+uint64(c.dataOffset-c.getBodyOffset())) // it may overflow
	return c, nil
}

// readRecords returns the records of b in a buffer from allocate. If isReliable is false they are what
// remains of a corrupt chunk. Otherwise they are usable even with an error.
func (f *inputFile) readRecords(b block, allocate func(size int) []byte) (records []byte, isReliable bool, err error) {
	limit := f.reader.maxChunkSize
	if !b.isChunk {
		if size := b.end - b.offset; size > int64(limit) {
			return nil, false, newSizeError("a block of messages outside chunks", uint64(size), limit)
		}
		records = allocate(int(b.end - b.offset))
		err = f.readAt(records, b.offset)
		return records, err == nil, err
	}
	c, err := f.readChunkHeader(b.offset)
	if err != nil {
		return nil, false, err
	}
	available := uint64(max(b.end-c.dataOffset, 0))
	isTruncated := c.compressedSize > available && b.end == f.size // which the scan has reported
	switch {
	case c.uncompressedSize > uint64(limit):
		return nil, false, newSizeError("the chunk", c.uncompressedSize, limit)
	case c.compressedSize > available && !isTruncated:
		return nil, false, fmt.Errorf("the chunk's data claims %d bytes, and its record has %d", c.compressedSize, available)
	case c.compressedSize > getCompressedBound(limit):
		return nil, false, newSizeError("the chunk's compressed data", c.compressedSize, limit)
	case c.compression == foxglove.CompressionNone && c.compressedSize != c.uncompressedSize:
		return nil, false, fmt.Errorf("the uncompressed chunk claims %d bytes, and has %d", c.uncompressedSize, c.compressedSize)
	}
	records, err = f.decompressChunk(&c, int(min(c.compressedSize, available)), allocate)
	switch {
	case isTruncated:
		return trimPartialRecord(records), true, nil
	case err != nil:
		return records, false, err
	case c.crc != 0 && crc32.ChecksumIEEE(records) != c.crc:
		return records, false, fmt.Errorf("the chunk has the CRC %08x instead of %08x", crc32.ChecksumIEEE(records), c.crc)
	case f.isIndexed && (c.opcode != foxglove.OpChunk || c.length != uint64(b.end-c.getBodyOffset())):
		return records, true, fmt.Errorf("the record (%v) claims %d bytes, and the index has a chunk of %d", c.opcode, c.length, b.end-c.getBodyOffset())
	}
	return records, true, nil
}

// getCompressedBound allows for data that compression expands.
func getCompressedBound(size int) uint64 { return uint64(size) + uint64(size)/128 + 1024 }

// decompressChunk reads inputSize bytes of c's data. With an error it returns what precedes the fault.
func (f *inputFile) decompressChunk(c *chunkHeader, inputSize int, allocate func(size int) []byte) ([]byte, error) {
	d := &f.reader.decompressor
	var decompress func(output []byte) ([]byte, error)
	switch c.compression {
	case foxglove.CompressionNone:
		records := allocate(inputSize)
		if err := f.readAt(records, c.dataOffset); err != nil {
			return records[:0], err
		}
		return records, nil
	case foxglove.CompressionZSTD:
		decompress = d.decompressZstd
	case foxglove.CompressionLZ4:
		decompress = d.decompressLZ4
	default:
		return nil, fmt.Errorf("the chunk has the unsupported compression %q", c.compression)
	}
	if cap(d.input) < inputSize {
		d.input = make([]byte, inputSize+inputSize/8)
	}
	d.input = d.input[:inputSize]
	if err := f.readAt(d.input, c.dataOffset); err != nil {
		return nil, err
	}
	// The spare bytes detect excess output, and let zstd copy in whole vectors.
	const spareSize = 64
	size := int(c.uncompressedSize)
	records, err := decompress(allocate(size + spareSize))
	switch {
	case len(records) > size || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return records[:min(size, len(records))], fmt.Errorf("the chunk decompresses to more than the %d bytes that it claims", size)
	case err != nil:
		return records, fmt.Errorf("the chunk's %s data: %w", c.compression, err)
	case len(records) < size:
		return records, fmt.Errorf("the chunk decompresses to %d bytes, and claims %d", len(records), size)
	}
	return records, nil
}

// A decompressor decompresses input into a buffer, and stops at its length. It starts no goroutine.
type decompressor struct {
	input []byte
	zstd  *zstd.Decoder
	lz4   *lz4.Reader
}

func (d *decompressor) decompressZstd(output []byte) (_ []byte, err error) {
	if d.zstd == nil {
		// The output is the window, so the size that a frame asks for is never allocated.
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(1<<32))
		if err != nil {
			return nil, err
		}
	}
	decoded, err := d.zstd.DecodeAll(d.input, output[:0:len(output)])
	return output[:min(len(decoded), len(output))], err
}

func (d *decompressor) decompressLZ4(output []byte) ([]byte, error) {
	if d.lz4 == nil {
		d.lz4 = lz4.NewReader(nil)
	}
	d.lz4.Reset(bytes.NewReader(d.input))
	size, err := io.ReadFull(d.lz4, output)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // the caller checks the size
	}
	return output[:size], err
}

// splitRecord returns the first record in data. ok is false if data does not start with a whole one.
func splitRecord(data []byte) (opcode foxglove.OpCode, body, rest []byte, ok bool) {
	if len(data) < recordHeaderSize || foxglove.OpCode(data[0]) == foxglove.OpReserved {
		return 0, nil, data, false
	}
	length, after := binary.LittleEndian.Uint64(data[1:]), data[recordHeaderSize:]
	if length > uint64(len(after)) {
		return 0, nil, data, false
	}
	return foxglove.OpCode(data[0]), after[:length:length], after[length:], true
}

// trimPartialRecord returns the whole records at the start of records.
func trimPartialRecord(records []byte) []byte {
	rest := records
	for ok := true; ok; {
		_, _, rest, ok = splitRecord(rest)
	}
	return records[:len(records)-len(rest)]
}
