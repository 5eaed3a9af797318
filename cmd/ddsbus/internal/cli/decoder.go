package cli

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A decoder returns the best reading of a payload.
type decoder func(data []byte) payload.Value

// newDecoder returns the decoder for an advertised type, or nil if the type does not say how to read it.
func (s *session) newDecoder(t wrapper.MessageType) decoder {
	if format := formatOf(t); format != "" {
		return func(data []byte) payload.Value { return payload.Guess(data, format) }
	}
	schema, err := payload.ParseSchema(t)
	if errors.Is(err, payload.ErrNoSchema) {
		return nil
	}
	var remarked sync.Once
	return func(data []byte) (value payload.Value) {
		cause := err
		if cause == nil {
			value, cause = schema.Decode(data)
		}
		if cause == nil {
			return value
		}
		remarked.Do(func() { s.remark("showing a payload as hex, as it cannot be read as %q: %v", t.Name, cause) })
		return payload.Guess(data, payload.Hex)
	}
}

func guessPayload(data []byte) payload.Value { return payload.Guess(data, "") }

// findDecoder uses a legacy publisher's type or, if it advertises none, that of another endpoint of the topic.
func (s *session) findDecoder(publisher *topology.Endpoint, graph wrapper.Graph) decoder {
	if decode := s.newDecoder(publisher.Type); decode != nil {
		return decode
	}
	for _, e := range graph.Endpoints {
		if e.Topic != publisher.Topic || topology.OfService(&e) {
			continue
		}
		if decode := s.newDecoder(e.Type); decode != nil {
			return decode
		}
	}
	return guessPayload
}

// encodeValues returns the payloads that a user wrote, and the options of an endpoint that sends them. The
// format is the one that was named, else that of the peers, else msgpack.
func encodeValues(kind string, values input, peers []*topology.Endpoint) (payloads []messageSource[[]byte], opts []wrapper.Option, err error) {
	format := chooseFormat(kind, peers)
	schema, opts := payload.Schema(format), encoded(format)
	hasCodec := func(e *topology.Endpoint) bool { return e.Type.Codec != "" && e.Type.Codec != "raw" }
	hasFormat := func(e *topology.Endpoint) bool { return formatOf(e.Type) != "" }
	if i := slices.IndexFunc(peers, hasCodec); kind == "" && i >= 0 && !slices.ContainsFunc(peers, hasFormat) {
		t := peers[i].Type
		if schema, err = payload.ParseSchema(t); err != nil {
			return nil, nil, fmt.Errorf("cannot write %q: %w; give the bytes with the type hex or text", topology.TypeOf(peers[i]), err)
		}
		format, opts = "", []wrapper.Option{wrapper.WithCodec(advertisedCodec{adapters.Raw(), t})}
	}
	payloads, err = parseMessages(values, format, func(text string) (messageSource[[]byte], error) {
		data, err := schema.Encode(text)
		return func() []byte { return data }, err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("the values: %w", err)
	}
	return payloads, opts, nil
}

// An advertisedCodec sends bytes as they are, and advertises a peer's codec and schema.
type advertisedCodec struct {
	wrapper.Codec
	advertised wrapper.MessageType
}

func (c advertisedCodec) Name() string { return c.advertised.Codec }

func (c advertisedCodec) DescribeType(any) (name, schema string) {
	return c.advertised.Name, c.advertised.Schema
}
