package mcap

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	foxglove "github.com/foxglove/mcap/go/mcap"
)

const (
	// maxDefinitionSize bounds each record that is not a chunk, a message or an attachment.
	maxDefinitionSize = 16 << 20
	// maxTotalDefinitionSize bounds the distinct schemas and channels of a recording.
	maxTotalDefinitionSize = 256 << 20
	// definitionOverhead is about the memory that a definition takes beyond its bytes.
	definitionOverhead = 512
)

// A definitionCache holds the distinct schemas and channels of a recording, since each of its files
// repeats them.
type definitionCache struct {
	schemas  map[string]*foxglove.Schema  // by the record after its ID
	records  map[string]*foxglove.Channel // by the record after its two IDs
	decoded  map[channelSource]decodedChannel
	distinct map[Channel]*Channel
	size     int
}

type channelSource struct {
	record *foxglove.Channel
	schema *foxglove.Schema
}

type decodedChannel struct {
	channel *Channel
	err     error
}

func (c *definitionCache) reserve(size int) error {
	if c.size+size+definitionOverhead > maxTotalDefinitionSize {
		return fmt.Errorf("%w: the schemas and channels have more than %d bytes", ErrLimit, maxTotalDefinitionSize)
	}
	c.size += size + definitionOverhead
	return nil
}

// parseOnce parses body, unless a record that differs only in its first idSize bytes is in cache.
func parseOnce[T any](c *definitionCache, cache *map[string]*T, body []byte, idSize int, parse func([]byte) (*T, error)) (*T, error) {
	if record := (*cache)[string(body[idSize:])]; record != nil {
		return record, nil
	}
	if len(body) > maxDefinitionSize {
		return nil, newSizeError("it", uint64(len(body)), maxDefinitionSize)
	}
	if err := c.reserve(2 * len(body)); err != nil {
		return nil, err
	}
	record, err := parse(body)
	if err == nil {
		setEntry(cache, string(body[idSize:]), record)
	}
	return record, err
}

func setEntry[K comparable, V any](entries *map[K]V, key K, value V) {
	if *entries == nil {
		*entries = map[K]V{}
	}
	(*entries)[key] = value
}

func (c *definitionCache) decode(source channelSource) decodedChannel {
	if decoded, ok := c.decoded[source]; ok {
		return decoded
	}
	if source.schema != nil {
		if err := c.reserve(len(source.schema.Data)); err != nil {
			return decodedChannel{nil, err}
		}
	}
	channel, err := decodeChannel(source.record, source.schema)
	if c.distinct[*channel] == nil {
		setEntry(&c.distinct, *channel, channel)
	}
	setEntry(&c.decoded, source, decodedChannel{c.distinct[*channel], err})
	return c.decoded[source]
}

// A channelTable holds the definitions of one file by their IDs.
type channelTable struct {
	schemas        map[uint16]*foxglove.Schema
	channelRecords map[uint16]channelRecord
	channels       map[uint16]*Channel // nil for an ID that cannot be resolved

	// The search for definitions has read the blocks before this run and offset.
	searchedRunCount int
	searchedOffset   int64
}

type channelRecord struct {
	record   *foxglove.Channel
	schemaID uint16
	offset   int64
}

// readDefinition reads a Schema, Channel or Metadata record outside chunks, and ignores any other.
func (f *inputFile) readDefinition(h recordHeader) error {
	switch h.opcode {
	case foxglove.OpSchema, foxglove.OpChannel:
		body, err := f.readRecordBody(h)
		if err != nil {
			return err
		}
		return f.addDefinition(h.opcode, body, h.offset)
	case foxglove.OpMetadata:
		return f.readMetadata(h)
	}
	return nil
}

// addDefinition keeps the first Schema or Channel record of each ID.
func (f *inputFile) addDefinition(opcode foxglove.OpCode, body []byte, offset int64) (err error) {
	if len(body) < 4 {
		return fmt.Errorf("a record (%v) has only %d bytes", opcode, len(body))
	}
	cache, id := &f.reader.definitions, binary.LittleEndian.Uint16(body)
	switch {
	case opcode == foxglove.OpSchema && id != 0 && f.schemas[id] == nil:
		var schema *foxglove.Schema
		if schema, err = parseOnce(cache, &cache.schemas, body, 2, foxglove.ParseSchema); err == nil {
			setEntry(&f.schemas, id, schema)
		}
	case opcode == foxglove.OpChannel && f.channelRecords[id].record == nil:
		var record *foxglove.Channel
		if record, err = parseOnce(cache, &cache.records, body, 4, foxglove.ParseChannel); err == nil {
			setEntry(&f.channelRecords, id, channelRecord{record, binary.LittleEndian.Uint16(body[2:]), offset})
		}
	}
	if err != nil {
		return fmt.Errorf("a record (%v): %w", opcode, err)
	}
	return nil
}

// readMetadata reads the two kinds of Metadata record that concern a reader.
func (f *inputFile) readMetadata(h recordHeader) error {
	if h.length > maxDefinitionSize {
		return nil // it is neither kind
	}
	record, err := parseRecord(f, h, foxglove.ParseMetadata)
	switch {
	case err != nil:
		return err
	case record.Name == "rosbag2":
		f.hasCompressedMessages = strings.Contains(strings.ToLower(record.Metadata["serialized_metadata"]), "\ncompression_mode: message")
	case record.Name == lossRecordName:
		loss, err := decodeLoss(record)
		if _, isKnown := f.losses[loss.Topic]; err == nil && !isKnown {
			err = f.reader.definitions.reserve(len(loss.Topic))
		}
		if err != nil {
			return err
		}
		addLoss(&f.losses, loss)
	}
	return nil
}

// addLoss sums the losses of each topic, and keeps the time of the first.
func addLoss(losses *map[string]Loss, loss Loss) {
	if earlier, ok := (*losses)[loss.Topic]; ok {
		loss.Count, loss.Time = loss.Count+earlier.Count, earlier.Time
	}
	setEntry(losses, loss.Topic, loss)
}

func (f *inputFile) isDefined(id uint16) bool {
	r := f.channelRecords[id]
	return r.record != nil && (r.schemaID == 0 || f.schemas[r.schemaID] != nil)
}

// getChannel returns nil if the file does not define the channel.
func (f *inputFile) getChannel(id uint16) *Channel {
	if channel, ok := f.channels[id]; ok {
		return channel
	}
	f.searchDefinition(id)
	r := f.channelRecords[id]
	if r.record == nil {
		setEntry(&f.channels, id, nil)
		return nil
	}
	if !f.isDefined(id) {
		f.addDamage(r.offset, fmt.Errorf("topic %q has the schema %d, which the file does not define", r.record.Topic, r.schemaID))
	}
	decoded := f.reader.definitions.decode(channelSource{r.record, f.schemas[r.schemaID]})
	if decoded.err != nil {
		f.addDamage(r.offset, decoded.err)
	}
	setEntry(&f.channels, id, decoded.channel)
	return decoded.channel
}

// searchDefinition reads chunks until the channel is defined. Without a summary, its definition is in a
// chunk that a seek has skipped, or that is later in time. Each chunk is searched at most once.
func (f *inputFile) searchDefinition(id uint16) {
	var buffer []byte
	allocate := func(size int) []byte {
		buffer = slices.Grow(buffer[:0], size)
		return buffer[:size]
	}
	for !f.isDefined(id) && f.searchedRunCount < len(f.runs) {
		r := f.runs[f.searchedRunCount]
		b, next, _ := f.readBlock(max(f.searchedOffset, r.offset), r.end) // an iteration reports the errors
		if f.searchedOffset = next; b.end == 0 {
			f.searchedRunCount, f.searchedOffset = f.searchedRunCount+1, 0
		}
		if !b.isChunk {
			continue
		}
		// A corrupt chunk is searched too: without its definitions, no later message could be read.
		records, _, _ := f.readRecords(b, allocate)
		for opcode, body, rest, ok := splitRecord(records); ok; opcode, body, rest, ok = splitRecord(rest) {
			if opcode == foxglove.OpSchema || opcode == foxglove.OpChannel {
				_ = f.addDefinition(opcode, body, b.offset)
			}
		}
	}
}

func compareChannels(a, b *Channel) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Wire, b.Wire), cmp.Compare(a.Type.Name, b.Type.Name))
}
