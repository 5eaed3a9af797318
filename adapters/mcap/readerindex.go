package mcap

import (
	"errors"
	"fmt"
	"time"

	foxglove "github.com/foxglove/mcap/go/mcap"
)

// A block is the unit of reading: a chunk, or consecutive Message records outside chunks.
type block struct {
	offset, end        int64
	startTime, endTime uint64
	isChunk            bool
	channelIDs         map[uint16]uint64 // keys only; empty if they are unknown
}

// A run is a range of a file whose blocks are nearly in order of start time. Most files are one run, so
// that a reader needs no memory for each chunk.
type run struct {
	offset, end     int64
	latestStartTime uint64
	disorder        uint64 // no block starts more than this before one that precedes it
}

// maxDisorder is more than a recorder delays one chunk while it writes others.
const maxDisorder = uint64(10 * time.Second)

// maxCursorCount bounds the runs of a file, and the chunks that overlap one point in time.
const maxCursorCount = 1 << 18

var errTooManyCursors = fmt.Errorf("%w: more than %d chunks overlap or are out of order", ErrLimit, maxCursorCount)

// addToRuns notes a block that starts at startTime, and whose description is from offset to end.
func (f *inputFile) addToRuns(offset, end int64, startTime uint64, followsDamage bool) error {
	if len(f.runs) > 0 && !followsDamage {
		r := &f.runs[len(f.runs)-1]
		if latest := max(r.latestStartTime, startTime); latest-startTime <= maxDisorder {
			r.end, r.latestStartTime, r.disorder = end, latest, max(r.disorder, latest-startTime)
			return nil
		}
	}
	if len(f.runs) == maxCursorCount {
		return errTooManyCursors
	}
	f.runs = append(f.runs, run{offset, end, startTime, 0})
	return nil
}

// readBlock returns the first block that is described from offset to end, and the offset after it. If
// there is none, it returns the zero block.
func (f *inputFile) readBlock(offset, end int64) (_ block, next int64, err error) {
	if !f.isIndexed {
		return f.scanBlock(offset, end, nil)
	}
	for offset < end {
		h, err := f.readRecordHeader(offset, end)
		if err != nil {
			return block{}, offset, err
		}
		if offset = h.getEnd(); h.opcode == foxglove.OpChunkIndex {
			b, _, err := f.readChunkIndex(h)
			return b, offset, err
		}
	}
	return block{}, end, nil
}

// readChunkIndex also returns the offset after the chunk's message indexes.
func (f *inputFile) readChunkIndex(h recordHeader) (_ block, next int64, err error) {
	body, err := f.readRecordBody(h)
	if err != nil {
		return block{}, 0, err
	}
	index, err := foxglove.ParseChunkIndex(body)
	if err != nil {
		return block{}, 0, fmt.Errorf("the chunk index: %w", err)
	}
	offset, length, limit := index.ChunkStartOffset, index.ChunkLength, uint64(h.offset)
	if offset < magicSize || max(offset, length, index.MessageIndexLength) > limit || offset+length+index.MessageIndexLength > limit {
		return block{}, 0, fmt.Errorf("the chunk index points to %d bytes at offset %d, outside the data section", length, offset)
	}
	b := block{int64(offset), int64(offset + length), index.MessageStartTime, index.MessageEndTime, true, index.MessageIndexOffsets}
	return b, b.end + int64(index.MessageIndexLength), nil
}

// readStructure finds the file's runs, through its index if that is intact and covers every message.
func (f *inputFile) readStructure() {
	if !f.hasTrailingMagic() {
		if dataEnd := f.scanDataSection(); dataEnd != 0 {
			f.addDamage(dataEnd, fmt.Errorf("%w or damaged after its data section: it has no footer", ErrTruncated))
		}
		return
	}
	offset, err := f.readSummarySection()
	if err != nil {
		f.addDamage(offset, err)
		f.isIndexed, f.statistics = false, nil
	}
	if !f.isIndexed {
		f.runs, f.losses = nil, nil
		f.scanDataSection()
	}
}

// readSummarySection sets isIndexed if the runs that it finds have every message. With an error it returns
// the offset of the damage.
func (f *inputFile) readSummarySection() (offset int64, err error) {
	footerOffset := f.size - magicSize - footerBodySize - recordHeaderSize
	h, err := f.readRecordHeader(footerOffset, f.size)
	if err != nil || h.opcode != foxglove.OpFooter || h.length != footerBodySize {
		return max(footerOffset, 0), errors.New("the last record is not a footer")
	}
	footer, err := parseRecord(f, h, foxglove.ParseFooter)
	if err != nil || footer.SummaryStart == 0 {
		return footerOffset, err
	}
	if footer.SummaryStart < magicSize || footer.SummaryStart > uint64(footerOffset) {
		return footerOffset, fmt.Errorf("the footer points to offset %d, outside the file", footer.SummaryStart)
	}
	const crcSize = 4
	summaryStart := int64(footer.SummaryStart)
	if err := f.checkCRC("summary", summaryStart, h.getEnd()-crcSize, footer.SummaryCRC); err != nil {
		return summaryStart, err
	}
	f.isIndexed = true
	coveredEnd := int64(magicSize)
	for offset = summaryStart; offset < footerOffset; offset = h.getEnd() {
		if h, err = f.readRecordHeader(offset, footerOffset); err != nil {
			return offset, err
		}
		switch h.opcode {
		case foxglove.OpSchema, foxglove.OpChannel:
			err = f.readDefinition(h)
		case foxglove.OpStatistics:
			err = f.readStatistics(h)
		case foxglove.OpChunkIndex:
			coveredEnd, err = f.addIndexedChunk(h, coveredEnd)
		}
		if err != nil {
			return offset, err
		}
	}
	f.checkGap(coveredEnd, summaryStart)
	return 0, nil
}

// addIndexedChunk takes the offset up to which the index has covered the data section, and returns the
// new one.
func (f *inputFile) addIndexedChunk(h recordHeader, coveredEnd int64) (int64, error) {
	b, next, err := f.readChunkIndex(h)
	if err != nil {
		return 0, err
	}
	f.checkGap(coveredEnd, b.offset)
	return next, f.addToRuns(h.offset, h.getEnd(), b.startTime, false)
}

// checkGap reads the records between two indexed chunks. It clears isIndexed if they have messages or are
// damaged, or if the index is not in the order of the file.
func (f *inputFile) checkGap(offset, end int64) {
	if f.isIndexed {
		b, _, err := f.scanBlock(offset, end, f.readDefinition)
		f.isIndexed = offset <= end && b.end == 0 && (err == nil || errors.Is(err, errDataEnd))
	}
}

func (f *inputFile) readStatistics(h recordHeader) error {
	statistics, err := parseRecord(f, h, foxglove.ParseStatistics)
	if err != nil {
		return err
	}
	var total uint64
	for _, count := range statistics.ChannelMessageCounts {
		total += count
	}
	if total == statistics.MessageCount {
		f.statistics = statistics
	}
	return nil
}

// parseRecord reads a record with one of the library's parsers.
func parseRecord[T any](f *inputFile, h recordHeader, parse func([]byte) (*T, error)) (*T, error) {
	body, err := f.readRecordBody(h)
	if err != nil {
		return nil, err
	}
	record, err := parse(body)
	if err != nil {
		return nil, fmt.Errorf("a record (%v): %w", h.opcode, err)
	}
	return record, nil
}
