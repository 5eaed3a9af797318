package mcap

import (
	"cmp"
	"io/fs"

	foxglove "github.com/foxglove/mcap/go/mcap"
)

// An output is the files of one recording. It divides message records into chunks, and starts the next
// file when the current one is full.
type output struct {
	path       string
	settings   writerSettings
	channels   *outputChannels
	compressor compressor

	file       *outputFile // nil if the next could not be created
	paths      []string
	closedSize int64 // of the earlier files
	err        error // the first, which ends the writing
	// onChunk, unless it is nil, is called for each channel of a chunk that has been written.
	onChunk func(topic string, messageCount int)

	indexes map[uint16]*foxglove.MessageIndex // reused for each chunk
}

func newOutput(path string, settings writerSettings) (*output, error) {
	if err := settings.validate(); err != nil {
		return nil, err
	}
	o := &output{
		path: path, settings: settings, channels: newOutputChannels(), compressor: compressor{algorithm: settings.compression},
		indexes: map[uint16]*foxglove.MessageIndex{},
	}
	if settings.isSplit() {
		if err := prepareSplitFiles(path, settings.overwrites); err != nil {
			return nil, err
		}
	}
	return o, o.createNextFile()
}

func (o *output) createNextFile() (err error) {
	path := o.path
	if o.settings.isSplit() {
		path = formatSplitPath(path, len(o.paths))
	}
	if o.file, err = createOutputFile(path, &o.settings); err == nil {
		o.paths = append(o.paths, path)
	}
	return err
}

func (o *output) closeFile(lastLosses []Loss) error {
	file := o.file
	if file == nil {
		return nil
	}
	err := file.close(lastLosses)
	o.file, o.closedSize = nil, o.closedSize+file.size
	return err
}

// getSize returns the bytes in all files.
func (o *output) getSize() int64 {
	if o.file == nil {
		return o.closedSize
	}
	return o.closedSize + o.file.size
}

// writeMessages writes message records. After an error it returns those that are in no file.
func (o *output) writeMessages(records []byte) (unwritten []byte, err error) {
	for o.err == nil && len(records) > 0 {
		c := o.takeChunk(records)
		if len(c.records) == 0 {
			if o.err = o.closeFile(nil); o.err == nil {
				o.err = o.createNextFile()
			}
		} else if o.err = o.file.writeChunk(&c, &o.compressor); o.err == nil {
			records = records[len(c.records):]
			o.finishChunk(&c)
		}
	}
	return records, o.err
}

func (o *output) finishChunk(c *outputChunk) {
	for i, index := range c.indexes {
		if o.onChunk != nil {
			o.onChunk(c.definitions[i].topic, len(index.Entries()))
		}
		index.Reset()
	}
}

// takeChunk indexes the first records, as far as they fit the current file and one chunk.
func (o *output) takeChunk(records []byte) outputChunk {
	var c outputChunk
	var index *foxglove.MessageIndex
	fileStart, isEmptyFile := o.file.statistics.MessageStartTime, o.file.statistics.MessageCount == 0
	fileSize := o.file.estimateClosedSize() + maxChunkOverhead
	for offset := 0; offset < len(records); offset = len(c.records) {
		id, logTime, recordSize := peekMessageRecord(records[offset:])
		isFirstOfFile := isEmptyFile && offset == 0
		if isFirstOfFile {
			fileStart = logTime
		}
		if index == nil || index.ChannelID != id {
			if index = o.indexes[id]; index == nil {
				index = &foxglove.MessageIndex{ChannelID: id}
				o.indexes[id] = index
			}
		}
		var definition *channelDefinition
		if fileSize += int64(recordSize) + messageIndexEntrySize; index.IsEmpty() {
			definition = o.channels.getDefinition(id)
			fileSize += o.file.estimateChannelOverhead(definition)
		}
		isTooLarge := o.settings.maxFileSize > 0 && fileSize > o.settings.maxFileSize
		isTooLate := o.settings.maxFileDuration > 0 && logTime >= fileStart+uint64(o.settings.maxFileDuration)
		if !isFirstOfFile && (isTooLarge || isTooLate) || offset > 0 && offset+recordSize > targetChunkSize {
			break
		}
		if definition != nil {
			c.definitions, c.indexes = append(c.definitions, definition), append(c.indexes, index)
		}
		if offset == 0 {
			c.startTime = logTime
		}
		index.Add(logTime, uint64(offset))
		c.records, c.startTime, c.endTime = records[:offset+recordSize], min(c.startTime, logTime), max(c.endTime, logTime)
	}
	return c
}

func (o *output) writeLoss(loss Loss) error {
	if o.err == nil {
		o.err = o.file.writeLoss(loss)
	}
	return o.err
}

// close ends the last file with lastLosses, even after an error, and returns the first error.
func (o *output) close(lastLosses ...Loss) error {
	err := cmp.Or(o.err, o.closeFile(lastLosses))
	o.err = fs.ErrClosed
	return err
}
