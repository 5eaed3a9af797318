package payload

import (
	"bytes"
	"errors"

	"github.com/ddsbus/ddsbus/internal/gotype"
)

// An Operand is a message of either wire, decoded for [Compare].
type Operand struct {
	// root is as in a Value, or a structure, an enumerator, an unsetField or an omittedField.
	root any
	// codec names the encoding that root came from.
	codec string
	// goType is the publisher's type, or nil. It says which key is which field.
	goType *gotype.Type
}

// nativeCodec is the codec of an Operand from the native wire.
const nativeCodec = "cdr"

// A structure is a value whose members are known to be fields, and not a map's entries.
type structure struct {
	fields []field
	// allowsOmission is set if the legacy wire's struct, and so its omitempty tags, cannot be known.
	allowsOmission bool
}

type field struct {
	name       string
	key        string // that a tag gives it, or ""
	value      any
	isOptional bool
}

type enumerator struct {
	number any
	name   string
}

// An unsetField is an optional field that has no value. An omittedField was left out for being empty.
type (
	unsetField   struct{}
	omittedField struct{}
)

// NewOperand returns v, which the codec of that name has decoded, as an operand. goType may be nil.
func NewOperand(v Value, codec string, goType *gotype.Type) Operand {
	return Operand{v.root, codec, goType}
}

// NewRawOperands returns two payloads of no known format as operands: both as text, or both as bytes.
func NewRawOperands(a, b []byte) [2]Operand {
	if Text.plausible(a) && Text.plausible(b) {
		return [2]Operand{{root: string(a)}, {root: string(b)}}
	}
	return [2]Operand{{root: a}, {root: b}}
}

// GuessOperand decodes a JSON or msgpack map or list. It refuses a scalar, since any short payload may
// happen to be one.
func GuessOperand(data []byte) (Operand, error) {
	format := Msgpack
	if JSON.plausible(bytes.TrimLeft(data, " \t\r\n")) {
		format = JSON
	}
	v, _ := format.Decode(data)
	switch v.root.(type) {
	case object, []any:
		return NewOperand(v, string(format), nil), nil
	}
	return Operand{}, errors.New("its publisher advertised no type, and it is no map or list of msgpack or JSON")
}
