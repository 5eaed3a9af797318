package dynamic

import (
	"bytes"
	"fmt"

	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A RawEncoding is the [wrapper.Encoding] of messages that are whole CDR samples, which it passes on
// unchanged except as [Type.NormalizeSample] does. A publisher that has it matches the subscribers of the type
// that it was made for. It is safe for concurrent use.
type RawEncoding struct {
	info       cdr.TypeInfo
	parsedType *Type // nil unless the type has a valid schema
	keyedType  *Type // nil unless the type has a key and a schema
}

// NewRawEncoding returns the encoding of samples of type t in representation r, which is XCDR1 if r is
// wrapper.AutoRepresentation. It needs only t.Name. If t is keyed, it finds the key of each sample by
// t.Schema, and returns an error if that is invalid. Without a schema all samples are one instance.
func NewRawEncoding(t wrapper.MessageType, r wrapper.Representation) (*RawEncoding, error) {
	e := &RawEncoding{info: cdr.TypeInfo{
		Name: t.Name, Layout: t.Layout, Hash: t.Hash, Schema: t.Schema, Keyed: t.Keyed, XCDR2: r == wrapper.XCDR2,
	}}
	if t.Schema == "" {
		return e, nil
	}
	parsed, err := ParseSchema(t.Schema)
	if err != nil && t.Keyed {
		return nil, fmt.Errorf("the schema of %q: %w", t.Name, err)
	}
	if e.parsedType = parsed; t.Keyed && parsed.Info().Keyed {
		e.keyedType = parsed
	}
	return e, nil
}

// Info describes the type to other endpoints.
func (e *RawEncoding) Info() cdr.TypeInfo { return e.info }

// Append appends sample to dst. It returns an error if sample is too short for an encapsulation header.
func (e *RawEncoding) Append(dst []byte, sample *[]byte) ([]byte, error) {
	const headerSize = 4
	if len(*sample) < headerSize {
		return dst, fmt.Errorf("%w: the sample has %d bytes, and its header needs %d", cdr.ErrValue, len(*sample), headerSize)
	}
	if e.parsedType != nil { // a publisher converts wstrings for its subscribers only from the form that codecs write
		return append(dst, e.parsedType.NormalizeSample(*sample)...), nil
	}
	return append(dst, *sample...), nil
}

// Decode sets msg to a copy of sample.
func (e *RawEncoding) Decode(sample []byte, msg *[]byte) error {
	*msg = bytes.Clone(sample)
	return nil
}

// KeyHash returns the RTPS key hash of sample, as SampleKeyHash does.
func (e *RawEncoding) KeyHash(sample *[]byte) ([16]byte, error) { return e.SampleKeyHash(*sample) }

// SampleKeyHash returns the RTPS key hash of sample, or zero if the type has no key or no schema.
func (e *RawEncoding) SampleKeyHash(sample []byte) ([16]byte, error) {
	if e.keyedType == nil {
		return [16]byte{}, nil
	}
	return e.keyedType.SampleKeyHash(e.keyedType.NormalizeSample(sample))
}

// MaxKeySize returns the size in bytes of the type's largest serialized key, or 0 if that is unknown.
func (e *RawEncoding) MaxKeySize() int {
	if e.keyedType == nil {
		return 0
	}
	return e.keyedType.MaxKeySize()
}
