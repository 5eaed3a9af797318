package mcap

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync"
	"time"

	foxglove "github.com/foxglove/mcap/go/mcap"

	"github.com/ddsbus/ddsbus/wrapper"
)

// Messages are encoded here and not by the library, which copies each twice before a chunk is complete.

const (
	// targetChunkSize bounds a chunk, unless it has a single message.
	targetChunkSize = 1 << 20
	// messageHeaderSize is the opcode, the length, the channel ID, the sequence number and two times.
	messageHeaderSize = 1 + 8 + 2 + 4 + 8 + 8
	// maxChannelCount is the number of channel IDs besides 0.
	maxChannelCount = math.MaxUint16
)

func appendMessageRecord(records []byte, channelID uint16, sourceTime, receiveTime time.Time, data []byte) []byte {
	records = append(records, byte(foxglove.OpMessage))
	records = binary.LittleEndian.AppendUint64(records, uint64(messageHeaderSize-9+len(data)))
	records = binary.LittleEndian.AppendUint16(records, channelID)
	records = binary.LittleEndian.AppendUint32(records, 0) // no sequence number
	records = binary.LittleEndian.AppendUint64(records, encodeTime(receiveTime))
	records = binary.LittleEndian.AppendUint64(records, encodeTime(sourceTime))
	return append(records, data...)
}

// peekMessageRecord describes the first of the records that appendMessageRecord has made.
func peekMessageRecord(records []byte) (channelID uint16, logTime uint64, recordSize int) {
	return binary.LittleEndian.Uint16(records[9:]), binary.LittleEndian.Uint64(records[15:]), 9 + int(binary.LittleEndian.Uint64(records[1:]))
}

// visitMessageRecords calls visit with each record.
func visitMessageRecords(records []byte, visit func(channelID uint16, record []byte)) {
	for len(records) > 0 {
		channelID, _, recordSize := peekMessageRecord(records)
		visit(channelID, records[:recordSize])
		records = records[recordSize:]
	}
}

func setChannelID(record []byte, channelID uint16) {
	binary.LittleEndian.PutUint16(record[9:], channelID)
}

// An outputChannels numbers the channels and schemas of a recording, equally in all its files. It is safe
// for concurrent use.
type outputChannels struct {
	mu          sync.Mutex
	ids         map[Channel]uint16
	definitions map[uint16]*channelDefinition
	schemas     map[Schema]*foxglove.Schema
}

// A channelDefinition is the records that must precede a channel's messages in each file.
type channelDefinition struct {
	topic   string
	channel *foxglove.Channel
	schema  *foxglove.Schema // may be nil
	size    int              // of both records, at most
}

func newOutputChannels() *outputChannels {
	return &outputChannels{ids: map[Channel]uint16{}, definitions: map[uint16]*channelDefinition{}, schemas: map[Schema]*foxglove.Schema{}}
}

// register returns the ID of c, which it adds if it is new.
func (t *outputChannels) register(c *Channel) (uint16, error) {
	const maxFixedSize = 64
	t.mu.Lock()
	defer t.mu.Unlock()
	if id, ok := t.ids[*c]; ok {
		return id, nil
	}
	if len(t.ids) == maxChannelCount {
		return 0, fmt.Errorf("%w: topic %q needs a new channel, and MCAP has at most %d", wrapper.TooLarge, c.Topic, maxChannelCount)
	}
	channel, schema := encodeChannel(c)
	channel.ID = uint16(len(t.ids) + 1)
	size := maxFixedSize + len(channel.Topic) + len(channel.MessageEncoding)
	for key, value := range channel.Metadata {
		size += 8 + len(key) + len(value)
	}
	if schema != nil {
		key := Schema{schema.Name, schema.Encoding, string(schema.Data)}
		if t.schemas[key] == nil {
			schema.ID = uint16(len(t.schemas) + 1)
			t.schemas[key] = schema
		}
		schema = t.schemas[key]
		channel.SchemaID = schema.ID
		size += len(schema.Name) + len(schema.Encoding) + len(schema.Data)
	}
	t.ids[*c], t.definitions[channel.ID] = channel.ID, &channelDefinition{c.Topic, channel, schema, size}
	return channel.ID, nil
}

func (t *outputChannels) getDefinition(id uint16) *channelDefinition {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.definitions[id]
}
