// Package msgpackscan splits msgpack into its values, without copying or allocating. It accepts no
// length that the rest of the input could not hold.
package msgpackscan

import (
	"fmt"
	"io"
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// A Token is a scalar, or the start of an array or a map, whose elements are the tokens that follow.
type Token struct {
	Family Family
	Code   byte   // the first byte of the encoding
	N      uint64 // its meaning depends on Family
	// Data points into the input. It is a Blob's bytes, or an Extension's type byte and then its bytes.
	Data []byte
}

// ReadToken returns the first token of input, and what follows it.
func ReadToken(input []byte) (t Token, rest []byte, err error) {
	t.Family, t.N, rest = ReadHead(input)
	switch t.Family {
	case Invalid:
		if len(input) > 0 && GetFamily(input[0]) == Invalid {
			return Token{}, nil, fmt.Errorf("invalid code %#x", input[0])
		}
		return Token{}, nil, io.ErrUnexpectedEOF
	case Blob:
		t.Data, rest = rest[:t.N], rest[t.N:]
	case Extension:
		t.Data, rest = rest[:1+t.N], rest[1+t.N:]
	}
	t.Code = input[0]
	return t, rest, nil
}

// IsBinary reports whether a Blob is binary data, and not a string.
func (t *Token) IsBinary() bool { return msgpcode.IsBin(t.Code) }

// IsUint64 reports whether an Integer's N is unsigned. Every other Integer fits an int64.
func (t *Token) IsUint64() bool { return t.Code == msgpcode.Uint64 }

// GetFloat returns the value of a Float32 or a Float64.
func (t *Token) GetFloat() float64 {
	if t.Family == Float32 {
		return float64(math.Float32frombits(uint32(t.N)))
	}
	return math.Float64frombits(t.N)
}
