// Package bridgecodec converts a bridge's messages to and from the encoding that the legacy wire's
// programs use.
//
// A native type has only field names. The programs' Go struct may also have tags, embedded structs and
// times, which change its msgpack and JSON. So endpoints advertise their Go types, and the codec
// rebuilds one of those and runs the programs' own library on it.
package bridgecodec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/gotype"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// A Peer is a program's endpoint, and what it advertises of one of its types.
type Peer struct {
	Description string // of the endpoint, for errors
	Wire        wrapper.Wire
	Type        wrapper.MessageType
	// Reads is set if it decodes what the bridge sends.
	Reads bool
}

// A Codec is a wrapper.Codec of dynamic.Message that adapts to its peers.
type Codec struct {
	native  *dynamic.Type
	format  string
	byName  wrapper.Codec // encodes by the native type's field names
	current atomic.Pointer[selection]

	mu      sync.Mutex
	goTypes []string // of the peers that current was selected for
}

// A selection is the codec in use, or why there can be none.
type selection struct {
	codec wrapper.Codec
	err   error
}

// New returns a codec for format, gotype.Msgpack or gotype.JSON. Until Adapt finds a Go type, it uses
// the field names of native.
func New(native *dynamic.Type, format string) *Codec {
	c := &Codec{native: native, format: format, byName: native.Msgpack()}
	if format == gotype.JSON {
		c.byName = native.JSON()
	}
	c.current.Store(&selection{codec: c.byName})
	return c
}

// Name implements wrapper.Codec.
func (c *Codec) Name() string { return c.format }

// Check implements wrapper.Codec.
func (c *Codec) Check(t reflect.Type) error { return c.byName.Check(t) }

// Append implements wrapper.Codec.
func (c *Codec) Append(dst []byte, msg any) ([]byte, error) {
	selected := c.current.Load()
	if selected.err != nil {
		return dst, selected.err
	}
	return selected.codec.Append(dst, msg)
}

// Decode implements wrapper.Codec.
func (c *Codec) Decode(data []byte, msg any) error {
	selected := c.current.Load()
	if selected.err != nil {
		return selected.err
	}
	return selected.codec.Decode(data, msg)
}

// Adapt selects the encoding for peers. If they advertise no Go type it keeps the last one, since their
// messages may outlast them. If no encoding is right for them all it returns an error, and so do Append
// and Decode from then on.
func (c *Codec) Adapt(peers []Peer) error {

	peers = slices.DeleteFunc(slices.Clone(peers), func(p Peer) bool {
		return p.Type.GoType == "" || p.Wire == wrapper.LegacyWire && p.Type.Codec != c.format
	})
	var goTypes []string
	for _, p := range peers {
		goTypes = append(goTypes, fmt.Sprint(p.Wire, p.Reads, p.Type.GoType))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.current.Load().err; err != nil || slices.Equal(goTypes, c.goTypes) {
		return err
	}
	codec, err := c.selectCodec(peers)
	if c.goTypes = goTypes; codec != nil || err != nil {
		c.current.Store(&selection{codec, err})
	}
	return err
}

// A typedPeer has a Go type that is a struct.
type typedPeer struct {
	Peer
	goType *gotype.Type
}

// selectCodec prefers the Go types of the legacy wire. Its programs may be untyped, and then those of the
// native wire stand for theirs. It returns nil if peers give no reason to change.
func (c *Codec) selectCodec(peers []Peer) (wrapper.Codec, error) {
	var legacy, native []typedPeer
	for _, p := range peers {
		goType, err := gotype.Parse(p.Type.GoType)
		switch {
		case err != nil:
			return nil, c.newRefusal(p, err)
		case goType.Kind != reflect.Struct.String() || len(goType.Fields) == 0:
		case p.Wire == wrapper.LegacyWire:
			legacy = append(legacy, typedPeer{p, goType})
		case goType.IsSpecial(c.format):
			native = append(native, typedPeer{p, goType})
		}
	}
	if len(legacy)+len(native) == 0 {
		return nil, nil //nolint:nilnil // see the comment
	}
	codec := c.byName
	for _, p := range slices.Concat(legacy, native) {
		if fitting, ok := c.findCodec(p.goType); ok {
			codec = fitting
			break
		}
	}
	readers := native
	if len(legacy) > 0 {
		readers = slices.DeleteFunc(legacy, func(p typedPeer) bool { return !p.Reads })
	}
	for _, p := range readers {
		if err := c.checkReader(codec, p.goType); err != nil {
			return nil, c.newRefusal(p.Peer, err)
		}
	}
	return codec, nil
}

func (c *Codec) newRefusal(p Peer, cause error) error {
	return fmt.Errorf("cannot convert %v to the %s of %.100q, the type of %s: %w\n"+
		"Give both wires one type, or run adapters.BridgeTopic or BridgeService in a Go program that has it",
		c.native, c.format, p.Type.Name, p.Description, cause)
}

// findCodec returns the codec that encodes as goType does, if that has the native type's fields.
func (c *Codec) findCodec(goType *gotype.Type) (_ wrapper.Codec, ok bool) {
	if goType.Generated {
		return c.byName, true
	}
	rebuilt, err := newRebuiltCodec(c.native, goType, c.format)
	switch {
	case err != nil:
		return nil, false
	case rebuilt.hasSameNames && !goType.IsSpecial(c.format):
		return c.byName, true // the same bytes, with one conversion less
	}
	return rebuilt, true
}

// checkReader returns an error if reader has a field that codec does not write, and so would get a
// zero there. It has codec, which refuses unknown fields, decode a message that has every field.
func (c *Codec) checkReader(codec wrapper.Codec, reader *gotype.Type) error {
	if err := reader.CheckMarshalers(c.format); err != nil {
		return err
	}
	built, err := reader.Build(gotype.MapForm)
	if err != nil {
		return err
	}
	data, err := getLibrary(c.format).Append(nil, reader.NewSample(built))
	if err == nil {
		err = codec.Decode(data, new(dynamic.Message))
	}
	if errors.Is(err, cdr.ErrValue) || errors.Is(err, cdr.ErrBound) {
		return nil // the sample's values are arbitrary, and a reader reports a value that does not fit
	}
	return err
}
