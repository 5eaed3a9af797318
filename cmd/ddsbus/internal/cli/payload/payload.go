// Package payload reads and writes the legacy wire's messages, which have no schema. It also compares
// messages of either wire by value.
package payload

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/ddsbus/ddsbus/internal/quote"
)

// A Format is a way of writing a message as bytes.
type Format string

// The formats. The first two are also the names of their codecs.
const (
	Msgpack Format = "msgpack"
	JSON    Format = "json"
	Text    Format = "text"
	Hex     Format = "hex"
)

// Formats lists them all.
var Formats = []Format{Msgpack, JSON, Text, Hex}

// maxDepth bounds the nesting of a message.
const maxDepth = 200

var errTooDeep = fmt.Errorf("it nests deeper than %d levels", maxDepth)

// A Value is a decoded message.
type Value struct {
	// root is nil, or a bool, int64, uint64, float32, float64, json.Number, string, []byte, []any,
	// time.Time, object, extension or hexDump.
	root any
	// hasSchema is set if a type, and not only the payload, says what the scalars are.
	hasSchema bool
}

// An object is a map that keeps its order.
type object []member

type member struct{ key, value any }

// A hexDump is a whole payload that has no known format.
type hexDump []byte

// hexKey is the one key of the mapping that a hexDump is printed as.
const hexKey = "hex"

// An extension is a msgpack value of an application's own type.
type extension struct {
	kind int8
	data []byte
}

// Decode returns the message in data, which it may keep.
func (f Format) Decode(data []byte) (Value, error) {
	var root any
	var err error
	switch f {
	case Msgpack:
		root, err = readMsgpack(data)
	case JSON:
		root, err = readJSON(data)
	case Text:
		root = string(data)
	default:
		root = hexDump(data)
	}
	if err != nil {
		return Value{}, fmt.Errorf("the payload is not %s: %w", f, err)
	}
	return Value{root: root}, nil
}

// Guess decodes data as the likely format if there is one and it fits, and otherwise as the first
// that fits of a JSON object or array, text, msgpack and hex.
func Guess(data []byte, likely Format) Value {
	for _, f := range [...]Format{likely, JSON, Text, Msgpack} {
		if f != "" && (f == likely || f.plausible(data)) {
			if v, err := f.Decode(data); err == nil {
				return v
			}
		}
	}
	return Value{root: hexDump(data)}
}

var lineBreaks = strings.NewReplacer("\r", "", "\n", "", "\t", "")

func (f Format) plausible(data []byte) bool {
	switch f {
	case JSON:
		return len(data) > 0 && (data[0] == '{' || data[0] == '[')
	case Text:
		// A msgpack map, array or short string starts with a byte that UTF-8 cannot.
		return (len(data) == 0 || data[0]&0xc0 != 0x80) && quote.Printable(lineBreaks.Replace(string(data)))
	}
	return true
}

// Encode returns the bytes of a message that a user wrote: as YAML for msgpack and JSON, as itself
// for text, and as pairs of digits, with any spaces, for hex.
func (f Format) Encode(values string) ([]byte, error) {
	switch f {
	case Text:
		return []byte(values), nil
	case Hex:
		return hex.DecodeString(strings.Join(strings.Fields(values), ""))
	}
	document, err := readDocument(values)
	if err != nil {
		return nil, err
	}
	root, err := f.convertNode(document, nil)
	switch {
	case err != nil:
		return nil, err
	case f == Msgpack:
		return writeMsgpack(root)
	case hasNonFinite(root):
		return nil, errors.New("JSON has no NaN or infinity")
	}
	return appendJSON(nil, root), nil
}
