package mcap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	foxglove "github.com/foxglove/mcap/go/mcap"
)

// errDataEnd is scanBlock's result at the end of the data section.
var errDataEnd = errors.New("the data section ends")

// unchunkedBlockSize is the size at which a block of messages outside chunks ends.
const unchunkedBlockSize = 1 << 20

// scanDataSection finds the runs of a file that has no usable index, and continues after damage. It
// returns the offset of the record that ends the section, or 0 if there is none.
func (f *inputFile) scanDataSection() (dataEnd int64) {
	offset, searchOffset, damageCount := int64(magicSize), int64(magicSize), 0
	followsDamage, hasUnchunkedMessages := false, false
	for {
		b, next, err := f.scanBlock(offset, f.size, f.readDefinition)
		if b.end != 0 {
			if err := f.addToRuns(b.offset, b.end, b.startTime, followsDamage); err != nil {
				f.addDamage(b.offset, err)
				return 0
			}
			searchOffset, followsDamage = max(searchOffset, b.end), false
			hasUnchunkedMessages = hasUnchunkedMessages || !b.isChunk
		}
		switch {
		case errors.Is(err, errDataEnd):
			f.checkDataSectionCRC(next)
			return next
		case err == nil && b.end == 0:
			if len(f.damage) == 0 || !errors.Is(f.damage[len(f.damage)-1], ErrTruncated) {
				f.addDamage(f.size, fmt.Errorf("%w: it has no Data End record", ErrTruncated))
			}
			return 0
		case err == nil:
			offset = next
			continue
		}
		damageOffset := b.offset
		if b.end == 0 {
			// The length of an earlier record may be the fault, so the search starts after the last block.
			damageOffset, next = next, f.findBlock(searchOffset, hasUnchunkedMessages)
			searchOffset = max(damageOffset, next) + 1
		}
		if damageCount++; damageCount == maxDamageCount-1 {
			err, next = fmt.Errorf("%w: the file is damaged at %d offsets, and the rest is not read", ErrLimit, damageCount), f.size
		}
		if next == f.size && !errors.Is(err, ErrTruncated) && !f.hasTrailingMagic() {
			err = fmt.Errorf("%w: %w", ErrTruncated, err)
		}
		if f.addDamage(damageOffset, err); next == f.size {
			return 0
		}
		offset, followsDamage = next, true
	}
}

// checkDataSectionCRC checks the only CRC that covers the messages outside chunks.
func (f *inputFile) checkDataSectionCRC(dataEndOffset int64) {
	h, err := f.readRecordHeader(dataEndOffset, f.size)
	if err != nil || h.opcode != foxglove.OpDataEnd || len(f.damage) > 0 {
		return
	}
	record, err := parseRecord(f, h, foxglove.ParseDataEnd)
	if err == nil {
		err = f.checkCRC("data", 0, dataEndOffset, record.DataSectionCRC)
	}
	if err != nil {
		f.addDamage(dataEndOffset, err)
	}
}

// scanBlock returns the first block of the data section from offset to end, and the offset after it. It
// passes the records before the block to visit, which may be nil. With an error it returns either a block
// that is readable in spite of it, or the zero block and the offset of the fault.
func (f *inputFile) scanBlock(offset, end int64, visit func(recordHeader) error) (_ block, next int64, err error) {
	for offset < end {
		h, err := f.readRecordHeader(offset, f.size)
		switch {
		case h.opcode == foxglove.OpChunk:
			return f.scanChunk(h)
		case err != nil:
		case h.getEnd() > end:
			err = fmt.Errorf("a record (%v) overlaps the record at offset %d", h.opcode, end)
		case h.opcode == foxglove.OpMessage:
			return f.scanMessages(offset, end)
		case h.opcode == foxglove.OpDataEnd && h.length == dataEndBodySize, h.opcode == foxglove.OpFooter && h.length == footerBodySize:
			err = errDataEnd
		case visit != nil:
			err = visit(h)
		}
		if err != nil {
			return block{}, offset, err
		}
		offset = h.getEnd()
	}
	return block{}, end, nil
}

// scanChunk checks the length of a chunk record against that of its contents, since no CRC covers either.
func (f *inputFile) scanChunk(h recordHeader) (_ block, next int64, err error) {
	chunk, err := f.readChunkHeader(h.offset)
	if err != nil {
		return block{}, h.offset, err
	}
	b := block{offset: h.offset, end: f.size, startTime: chunk.startTime, endTime: chunk.endTime, isChunk: true}
	available := uint64(f.size - h.getBodyOffset())
	if chunk.bodyLength <= available {
		b.end = h.getBodyOffset() + int64(chunk.bodyLength)
	}
	switch {
	case h.length == chunk.bodyLength && h.length <= available:
		return b, b.end, nil
	case h.length == chunk.bodyLength:
		return b, b.end, fmt.Errorf("%w in a chunk, after %d of its %d bytes", ErrTruncated, available, h.length)
	case h.length > chunk.bodyLength && h.length <= available && f.isRecordBoundary(h.getEnd()):
		return b, h.getEnd(), nil // a later version of MCAP may add fields
	case chunk.bodyLength <= available && f.isRecordBoundary(b.end):
		return b, b.end, chunk.newLengthError()
	}
	return block{}, h.offset, chunk.newLengthError()
}

func (f *inputFile) isRecordBoundary(offset int64) bool {
	h, err := f.readRecordHeader(offset, f.size)
	return offset == f.size || err == nil && h.opcode <= foxglove.OpDataEnd
}

// scanMessages returns the block that starts with the Message record at offset.
func (f *inputFile) scanMessages(offset, end int64) (_ block, next int64, err error) {
	b := block{offset: offset, end: offset, startTime: math.MaxUint64}
	for b.end < end && b.end-offset < unchunkedBlockSize {
		h, logTime, err := f.readMessageHeader(b.end, end)
		if b.end > offset && (err != nil || h.length > unchunkedBlockSize) {
			break
		}
		if err != nil {
			return block{}, offset, err
		}
		b.end, b.startTime, b.endTime = h.getEnd(), min(b.startTime, logTime), max(b.endTime, logTime)
	}
	return b, b.end, nil
}

var errNotMessage = errors.New("a Message record is shorter than its header")

func (f *inputFile) readMessageHeader(offset, end int64) (_ recordHeader, logTime uint64, err error) {
	h, err := f.readRecordHeader(offset, end)
	if err != nil {
		return h, 0, err
	}
	if h.opcode != foxglove.OpMessage || h.length < messageFieldsSize {
		return h, 0, errNotMessage
	}
	var message foxglove.Message
	data, err := f.peek(h.getBodyOffset(), messageFieldsSize)
	if err == nil {
		err = message.PopulateFrom(data, false)
	}
	return h, message.LogTime, err
}

// findBlock returns the offset of the first plausible chunk from offset on, or else the file's size. If
// includeMessages is set, a plausible Message record counts too.
func (f *inputFile) findBlock(offset int64, includeMessages bool) int64 {
	// A record's length is below 2^32, so its header ends with four zeros.
	const zerosOffset = recordHeaderSize - 4
	buffer := make([]byte, 16*readAheadSize)
	for ; offset+recordHeaderSize <= f.size; offset += int64(len(buffer) - recordHeaderSize + 1) {
		data := buffer[:min(int64(len(buffer)), f.size-offset)]
		if f.readAt(data, offset) != nil || !includeMessages && bytes.IndexByte(data, byte(foxglove.OpChunk)) < 0 {
			continue
		}
		for i := range len(data) - recordHeaderSize + 1 {
			opcode := foxglove.OpCode(data[i])
			isCandidate := opcode == foxglove.OpChunk || opcode == foxglove.OpMessage && includeMessages
			if isCandidate && binary.LittleEndian.Uint32(data[i+zerosOffset:]) == 0 && f.isPlausibleBlock(offset+int64(i), opcode) {
				return offset + int64(i)
			}
		}
	}
	return f.size
}

func (f *inputFile) isPlausibleBlock(offset int64, opcode foxglove.OpCode) bool {
	if opcode == foxglove.OpChunk {
		chunk, err := f.readChunkHeader(offset)
		return err == nil && chunk.length == chunk.bodyLength && chunk.startTime <= chunk.endTime
	}
	h, _, err := f.readMessageHeader(offset, f.size)
	if err != nil || !f.isRecordBoundary(h.getEnd()) {
		return false
	}
	id, err := f.peek(h.getBodyOffset(), 2)
	return err == nil && f.channelRecords[binary.LittleEndian.Uint16(id)].record != nil
}
