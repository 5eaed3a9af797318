// Package keysample converts the key of a message to and from a key sample, which is what DDS sends
// in place of a message to dispose or unregister an instance. It works from the schema alone, so that
// generated, plain and dynamic types share it.
//
// A key, here, is the result of cdr.Codec.AppendKey.
package keysample

import (
	"slices"

	"github.com/ddsbus/ddsbus/internal/keyplan"
	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A key sample has one of two forms. The standard one, of Cyclone DDS 11, is the sample of a type that has
// only the key members. The flat one, of Cyclone DDS 0.10, has their values in order of id, with no framing.
// ddsbus sets flatFlag in the first options byte of a flat one.
const (
	optionsIndex = 2
	flatFlag     = 1
)

// minXCDR1Size is for Fast DDS 2.9, which takes a key sample of up to 16 bytes for the key hash. It
// ignores a longer one, and uses the hash in the inline QoS.
const minXCDR1Size = 20

// A Codec converts the keys of one type. It is safe for concurrent use.
type Codec struct {
	root            schema.Type
	format          cdr.Format
	writeFlat       keyplan.Writer[flatEncoder, value]
	fits, fitsXCDR1 bool
}

// New returns the codec of root, a keyed struct or union.
func New(root schema.Type) *Codec {
	return &Codec{
		root: root, format: cdr.Format(layout.GetFormat(root)), writeFlat: keyplan.Plan(accessor{}, root, root),
		fits: layout.KeyFits(root), fitsXCDR1: layout.KeyFitsInXCDR1(root),
	}
}

func (c *Codec) parse(sample []byte, isFlat bool) (v value, err error) {
	d := reader{isFlat: isFlat}
	if d.Start(sample, c.format) {
		v = d.read(c.root, c.getPaths())
	}
	return v, d.Err()
}

func (c *Codec) parseKey(key []byte) (value, error) {
	return c.parse(slices.Concat([]byte{0, byte(c.format.In(cdr.Version2)), 0, 0}, key), true)
}

func (c *Codec) getPaths() []schema.KeyPath {
	if s, ok := c.root.(*schema.Struct); ok {
		return s.Keys()
	}
	return nil
}

// Encode returns the key sample of key.
func (c *Codec) Encode(key []byte, isXCDR2, isFlat bool) ([]byte, error) {
	v, err := c.parseKey(key)
	if err != nil {
		return nil, err
	}
	format := c.format.In(cdr.Version1)
	if isXCDR2 {
		format = c.format.In(cdr.Version2)
	}
	var e writer
	// Cyclone 0.10 has XCDR1 only for final types.
	isFlat = isFlat && (isXCDR2 || c.format == cdr.XCDR1)
	if e.Start(nil, format); isFlat {
		c.writeFlat(unboundedEncoder{&e.Encoder}, v)
	} else {
		e.write(c.root, c.getPaths(), v)
	}
	sample, err := e.Finish()
	if err != nil {
		return nil, err
	}
	if isFlat {
		sample[optionsIndex] = flatFlag
	}
	if !isXCDR2 {
		sample = append(sample, make([]byte, max(minXCDR1Size-len(sample), 0))...)
	}
	return sample, nil
}

// Decode returns the key in a key sample, and its hash. isFlat says that its writer is known to use that form.
func (c *Codec) Decode(sample []byte, isFlat bool) (key []byte, hash [16]byte, err error) {
	isFlat = isFlat || len(sample) > optionsIndex && sample[optionsIndex] == flatFlag
	v, err := c.parse(sample, isFlat)
	if err != nil && !isFlat { // a flat sample is too short for the framing
		v, err = c.parse(sample, true)
	}
	if err != nil {
		return nil, hash, err
	}
	k := c.encodeKey(v, cdr.XCDR2)
	return k.AppendKey(nil), k.Sum(c.fits), nil
}

// HashInXCDR1 returns the hash that Fast DDS 2 computes of key.
func (c *Codec) HashInXCDR1(key []byte) ([16]byte, error) {
	v, err := c.parseKey(key)
	if err != nil {
		return [16]byte{}, err
	}
	return c.encodeKey(v, cdr.XCDR1).Sum(c.fitsXCDR1), nil
}

func (c *Codec) encodeKey(v value, alignment cdr.Format) *cdr.KeyEncoder {
	k := cdr.NewKeyEncoder(alignment)
	c.writeFlat(k, v)
	return k
}

// Expand returns the sample of a message that has key, and zeros or nothing in its other members.
func (c *Codec) Expand(key []byte) ([]byte, error) {
	v, err := c.parseKey(key)
	if err != nil {
		return nil, err
	}
	e := writer{isWhole: true}
	e.Start(nil, c.format)
	e.write(c.root, nil, v)
	return e.Finish()
}
