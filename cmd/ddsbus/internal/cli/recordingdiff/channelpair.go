package recordingdiff

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
	"github.com/ddsbus/ddsbus/internal/gotype"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A decoder decodes the messages of one channel.
type decoder func(data []byte) (payload.Operand, error)

// A channelPair compares the messages of two channels.
type channelPair struct {
	// hasSameEncoding is set if equal bytes are equal values.
	hasSameEncoding bool
	// fallsBackToBytes is set if different bytes that cannot be decoded are different values.
	fallsBackToBytes bool
	// decoders has the ways to read the two payloads, the likeliest first.
	decoders [][2]decoder
}

type comparerCache struct {
	pairs    map[[2]*mcap.Channel]*channelPair
	decoders map[*mcap.Channel]decoder
	schemas  map[*mcap.Channel]*payload.NativeSchema // of the native channels in decoders
}

// maxCachedPairCount bounds the cache, since the pairs can be as many as the messages.
const maxCachedPairCount = 1 << 16

func newComparerCache() *comparerCache {
	return &comparerCache{map[[2]*mcap.Channel]*channelPair{}, map[*mcap.Channel]decoder{}, map[*mcap.Channel]*payload.NativeSchema{}}
}

// compare returns an error if it cannot tell whether the messages are equal.
func (c *comparerCache) compare(messages [2]mcap.Message, ignored []*payload.FieldPattern, limit int) (differences []payload.Difference, isEqual bool, err error) {
	pair := c.getPair([2]*mcap.Channel{messages[0].Channel, messages[1].Channel})
	if pair.hasSameEncoding && bytes.Equal(messages[0].Data, messages[1].Data) {
		return nil, true, nil
	}
	isDecoded := false
	for _, decoders := range pair.decoders {
		operands, decodeErr := decodeOperands(decoders, messages)
		if decodeErr != nil {
			err = cmp.Or(err, decodeErr)
			continue
		}
		if found, isEqual := payload.Compare(operands[0], operands[1], ignored, limit); isEqual {
			return nil, true, nil
		} else if !isDecoded || len(found) < len(differences) {
			differences, isDecoded = found, true
		}
	}
	switch {
	case isDecoded:
		return differences, false, nil
	case !pair.fallsBackToBytes:
		return nil, false, err
	}
	operands := payload.NewRawOperands(messages[0].Data, messages[1].Data)
	differences, isEqual = payload.Compare(operands[0], operands[1], ignored, limit)
	return differences, isEqual, nil
}

func decodeOperands(decoders [2]decoder, messages [2]mcap.Message) (operands [2]payload.Operand, err error) {
	for side, decode := range decoders {
		if operands[side], err = decode(messages[side].Data); err != nil {
			return operands, fmt.Errorf("in %c: %w", 'A'+side, err)
		}
	}
	return operands, nil
}

func (c *comparerCache) getPair(channels [2]*mcap.Channel) *channelPair {
	if pair := c.pairs[channels]; pair != nil {
		return pair
	}
	a, b := channels[0], channels[1]
	pair := &channelPair{hasSameEncoding: haveSameEncoding(a, b)}
	// CDR has padding, and a codec that is not known may have several forms of one value.
	pair.fallsBackToBytes = pair.hasSameEncoding && isSelfDescribing(a) && isSelfDescribing(b)
	var decoders [2]decoder
	for side, channel := range channels {
		other := channels[1-side]
		switch {
		// gob would skip the fields that the other type lacks.
		case isUntyped(channel) && other.Wire == wrapper.LegacyWire && !isUntyped(other) && other.Type.Codec != gotype.Gob:
			decoders[side] = addGuessing(c.getDecoder(other))
		case pair.hasSameEncoding && channel.Wire == wrapper.NativeWire && !hasSchema(channel):
			decoders[side] = c.getDecoder(other)
		default:
			decoders[side] = c.getDecoder(channel)
		}
	}
	pair.decoders = c.addPackedDecoders(decoders, channels)
	if len(c.pairs) == maxCachedPairCount {
		clear(c.pairs)
	}
	c.pairs[channels] = pair
	return pair
}

// addPackedDecoders allows for an untyped publisher that used encoding/binary on the native one's struct.
func (c *comparerCache) addPackedDecoders(likeliest [2]decoder, channels [2]*mcap.Channel) [][2]decoder {
	all := [][2]decoder{likeliest}
	for side, channel := range channels {
		schema := c.schemas[channels[1-side]]
		if !isUntyped(channel) || schema == nil {
			continue
		}
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			decoders := likeliest
			decoders[side] = func(data []byte) (payload.Operand, error) { return schema.DecodePackedOperand(data, order) }
			all = append(all, decoders)
		}
	}
	return all
}

// isUntyped is true of the legacy API's publishers, whose programs encode the messages themselves.
func isUntyped(c *mcap.Channel) bool {
	return c.Wire == wrapper.LegacyWire && (c.Type.Codec == "" || c.Type.Codec == "raw")
}

func isSelfDescribing(c *mcap.Channel) bool {
	return isUntyped(c) || c.Type.Codec == string(payload.Msgpack) || c.Type.Codec == string(payload.JSON)
}

func hasSchema(c *mcap.Channel) bool { return c.Type.Schema != "" || c.Schema.Data != "" }

func haveSameEncoding(a, b *mcap.Channel) bool {
	mayBeEqual := func(a, b string) bool { return a == b || a == "" || b == "" }
	switch {
	case a.Wire != b.Wire:
		return false
	case isUntyped(a) || isUntyped(b):
		return true
	case a.Type.Codec != b.Type.Codec:
		return false
	case isSelfDescribing(a):
		return true
	case a.Wire == wrapper.NativeWire && (!hasSchema(a) || !hasSchema(b)):
		return a.Type.Name == b.Type.Name && mayBeEqual(a.Type.Hash, b.Type.Hash) && mayBeEqual(a.Type.Layout, b.Type.Layout)
	}
	return a.Schema == b.Schema && a.Type.Schema == b.Type.Schema && (a.Wire == wrapper.NativeWire || a.Type.GoType == b.Type.GoType)
}

// addGuessing returns a decoder for an untyped channel, which most likely has its counterpart's codec.
func addGuessing(decode decoder) decoder {
	return func(data []byte) (payload.Operand, error) {
		if operand, err := decode(data); err == nil {
			return operand, nil
		}
		return payload.GuessOperand(data)
	}
}

func (c *comparerCache) getDecoder(channel *mcap.Channel) decoder {
	if c.decoders[channel] == nil {
		decode, err := c.newDecoder(channel)
		if err != nil {
			decode = func([]byte) (payload.Operand, error) { return payload.Operand{}, err }
		}
		c.decoders[channel] = decode
	}
	return c.decoders[channel]
}

func (c *comparerCache) newDecoder(channel *mcap.Channel) (_ decoder, err error) {
	if isUntyped(channel) {
		return payload.GuessOperand, nil
	}
	var goType *gotype.Type
	if channel.Type.GoType != "" {
		if goType, err = gotype.Parse(channel.Type.GoType); err != nil {
			return nil, err
		}
	}
	if channel.Wire == wrapper.NativeWire {
		native, err := channel.ParseType()
		if err != nil {
			return nil, err
		}
		c.schemas[channel], err = payload.NewNativeSchema(native, goType)
		return c.schemas[channel].DecodeOperand, err
	}
	schema := payload.Schema(payload.Format(channel.Type.Codec))
	if !isSelfDescribing(channel) {
		if schema, err = payload.ParseSchema(channel.Type); errors.Is(err, payload.ErrNoSchema) {
			err = fmt.Errorf("there is no decoder for the encoding %.40q", channel.Type.Codec)
		}
	}
	isBinary := strings.HasPrefix(channel.Type.Codec, "binary-") // whose decoder ignores what is left
	return func(data []byte) (payload.Operand, error) {
		value, err := schema.Decode(data)
		if err == nil && isBinary && len(data) > 0 {
			if _, shortErr := schema.Decode(data[:len(data)-1]); shortErr == nil {
				err = errors.New("the payload has bytes after the fields of its type")
			}
		}
		return payload.NewOperand(value, channel.Type.Codec, goType), err
	}, err
}
