package mcap

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	foxglove "github.com/foxglove/mcap/go/mcap"
)

// Upper bounds of what a file holds besides its messages, with their share of the summary.
const (
	messageIndexEntrySize = 16
	maxChunkOverhead      = 160
	maxIndexOverhead      = 32 // for each channel of a chunk
	maxEndOverhead        = 256
)

// An outputFile is one MCAP file that is being written. The library encodes its records. Its summary is
// put together here, because the library would keep the index of every chunk in memory.
type outputFile struct {
	file     *os.File
	size     int64 // up to the end of the last complete write
	buffer   *bufio.Writer
	position int64 // of the next byte that goes to buffer
	checksum *uint32
	encoder  *foxglove.Writer

	statistics      foxglove.Statistics
	channels        map[uint16]*foxglove.Channel
	schemas         map[uint16]*foxglove.Schema
	definitionsSize int64
	chunkIndexes    *indexBuffer
	lossIndexes     *indexBuffer
}

// An outputChunk is some message records, with an index and a definition for each of their channels.
type outputChunk struct {
	records            []byte
	startTime, endTime uint64
	indexes            []*foxglove.MessageIndex
	definitions        []*channelDefinition
}

func createOutputFile(path string, settings *writerSettings) (*outputFile, error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if settings.overwrites {
		flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return nil, err
	}
	f := &outputFile{
		file: file, buffer: bufio.NewWriterSize(file, 64<<10), statistics: foxglove.Statistics{ChannelMessageCounts: map[uint16]uint64{}},
		channels: map[uint16]*foxglove.Channel{}, schemas: map[uint16]*foxglove.Schema{},
		chunkIndexes: newIndexBuffer(filepath.Dir(path)), lossIndexes: newIndexBuffer(filepath.Dir(path)),
	}
	f.encoder = newRecordEncoder(f)
	_, _ = f.Write(foxglove.Magic) // the buffer keeps an error for commit
	if err := f.commit(f.encoder.WriteHeader(&foxglove.Header{Profile: settings.profile, Library: "ddsbus"})); err != nil {
		file.Close()
		return nil, err
	}
	return f, nil
}

// newRecordEncoder returns a writer that passes each record to w at once.
func newRecordEncoder(w io.Writer) *foxglove.Writer {
	encoder, _ := foxglove.NewWriter(w, &foxglove.WriterOptions{SkipMagic: true}) // these options cannot fail
	return encoder
}

// Write is for the encoder.
func (f *outputFile) Write(data []byte) (int, error) {
	if f.position += int64(len(data)); f.checksum != nil {
		*f.checksum = crc32.Update(*f.checksum, crc32.IEEETable, data)
	}
	return f.buffer.Write(data)
}

// commit ends a write that had the result err. After a failure it removes the write from the file.
func (f *outputFile) commit(err error) error {
	if err = cmp.Or(err, f.buffer.Flush()); err == nil {
		f.size = f.position
		return nil
	}
	// If these fail too, as on a pipe, a reader finds an incomplete record.
	_ = f.file.Truncate(f.size)
	_, _ = f.file.Seek(f.size, io.SeekStart)
	f.buffer.Reset(f.file)
	f.position = f.size
	return err
}

func (f *outputFile) estimateClosedSize() int64 {
	return f.size + f.definitionsSize + f.chunkIndexes.size + f.lossIndexes.size + maxEndOverhead
}

func (f *outputFile) estimateChannelOverhead(d *channelDefinition) int64 {
	if f.channels[d.channel.ID] != nil {
		return maxIndexOverhead
	}
	return maxIndexOverhead + 2*int64(d.size)
}

// writeDefinition writes outside any chunk, so that a damaged chunk does not affect those after it.
func (f *outputFile) writeDefinition(d *channelDefinition) (err error) {
	if f.channels[d.channel.ID] != nil {
		return nil
	}
	if d.schema != nil && f.schemas[d.schema.ID] == nil {
		err = f.encoder.WriteSchema(d.schema)
	}
	if err = f.commit(cmp.Or(err, f.encoder.WriteChannel(d.channel))); err != nil {
		return err
	}
	if d.schema != nil {
		f.schemas[d.schema.ID] = d.schema
	}
	f.channels[d.channel.ID] = d.channel
	f.definitionsSize += int64(d.size)
	f.chunkIndexes.encoder.AddChannel(d.channel)
	return nil
}

func (f *outputFile) writeChunk(c *outputChunk, compressor *compressor) error {
	for _, d := range c.definitions {
		if err := f.writeDefinition(d); err != nil {
			return err
		}
	}
	record := foxglove.Chunk{
		MessageStartTime: c.startTime, MessageEndTime: c.endTime,
		UncompressedSize: uint64(len(c.records)), UncompressedCRC: crc32.ChecksumIEEE(c.records),
	}
	record.Records, record.Compression = compressor.compress(c.records)
	encoderLag := uint64(f.position) - f.encoder.Offset() // it has not counted the magic
	if err := f.commit(f.encoder.WriteChunkWithIndexes(&record, c.indexes)); err != nil {
		return err
	}
	index := f.encoder.ChunkIndexes[0]
	f.encoder.ChunkIndexes = f.encoder.ChunkIndexes[:0]
	index.ChunkStartOffset += encoderLag
	for id := range index.MessageIndexOffsets {
		index.MessageIndexOffsets[id] += encoderLag
	}
	_ = f.chunkIndexes.encoder.WriteChunkIndex(index) // an indexBuffer returns no error

	s := &f.statistics
	if s.ChunkCount++; s.MessageCount == 0 {
		s.MessageStartTime = c.startTime
	}
	s.MessageStartTime, s.MessageEndTime = min(s.MessageStartTime, c.startTime), max(s.MessageEndTime, c.endTime)
	for _, messages := range c.indexes {
		s.MessageCount += uint64(len(messages.Entries()))
		s.ChannelMessageCounts[messages.ChannelID] += uint64(len(messages.Entries()))
	}
	return nil
}

func (f *outputFile) writeLoss(loss Loss) error {
	start := f.size
	err := f.commit(f.encoder.WriteMetadata(encodeLoss(loss)))
	if f.encoder.MetadataIndexes = nil; err != nil {
		return err
	}
	f.statistics.MetadataCount++
	return f.lossIndexes.encoder.WriteMetadataIndex(&foxglove.MetadataIndex{Offset: uint64(start), Length: uint64(f.size - start), Name: lossRecordName})
}

// close writes lastLosses and the summary. Where the disk has no space for the summary, it still tries
// to end the file properly.
func (f *outputFile) close(lastLosses []Loss) (err error) {
	for _, loss := range lastLosses {
		err = cmp.Or(err, f.writeLoss(loss))
	}
	summaryErr := f.commit(f.writeEnd(true))
	f.chunkIndexes.close()
	f.lossIndexes.close()
	if summaryErr != nil {
		_ = f.commit(f.writeEnd(false)) // the first error is the cause
	}
	return cmp.Or(err, summaryErr, f.file.Close())
}

func (f *outputFile) writeEnd(hasSummary bool) error {
	f.checksum = nil
	if err := f.encoder.WriteDataEnd(&foxglove.DataEnd{}); err != nil { // each chunk has a CRC of its own
		return err
	}
	var footer foxglove.Footer
	if f.checksum = new(uint32); hasSummary {
		if err := f.writeSummary(&footer); err != nil {
			return err
		}
	}
	// The footer ends with the CRC of the summary and of its own other fields.
	var record bytes.Buffer
	_ = newRecordEncoder(&record).WriteFooter(&footer) // a bytes.Buffer returns no error
	_, _ = f.Write(record.Bytes()[:record.Len()-crc32.Size])
	_, err := f.Write(append(binary.LittleEndian.AppendUint32(nil, *f.checksum), foxglove.Magic...))
	return err
}

func (f *outputFile) writeSummary(footer *foxglove.Footer) error {
	var groups []foxglove.SummaryOffset
	var errs []error
	footer.SummaryStart = uint64(f.position)
	groupStart := footer.SummaryStart
	endGroup := func(opcode foxglove.OpCode, err error) {
		if errs = append(errs, err); uint64(f.position) > groupStart {
			groups = append(groups, foxglove.SummaryOffset{GroupOpcode: opcode, GroupStart: groupStart, GroupLength: uint64(f.position) - groupStart})
			groupStart = uint64(f.position)
		}
	}
	f.statistics.SchemaCount, f.statistics.ChannelCount = uint16(len(f.schemas)), uint32(len(f.channels))
	endGroup(foxglove.OpSchema, writeInOrder(f.schemas, f.encoder.WriteSchema))
	endGroup(foxglove.OpChannel, writeInOrder(f.channels, f.encoder.WriteChannel))
	endGroup(foxglove.OpStatistics, f.encoder.WriteStatistics(&f.statistics))
	endGroup(foxglove.OpChunkIndex, f.chunkIndexes.copyTo(f))
	endGroup(foxglove.OpMetadataIndex, f.lossIndexes.copyTo(f))
	footer.SummaryOffsetStart = uint64(f.position)
	for _, group := range groups {
		errs = append(errs, f.encoder.WriteSummaryOffset(&group))
	}
	return cmp.Or(errs...)
}

func writeInOrder[R any](records map[uint16]R, write func(R) error) error {
	for _, id := range slices.Sorted(maps.Keys(records)) {
		if err := write(records[id]); err != nil {
			return err
		}
	}
	return nil
}
