package dynamic

import (
	"bytes"
	"encoding/base64"
	"fmt"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/textformat"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// FromJSON returns the message that data spells. Fields that it leaves out have their defaults, and
// an unknown field is an error. It reads what [Message.AppendJSON] writes, and what encoding/json
// writes for a generated type.
func (t *Type) FromJSON(data []byte) (Message, error) {
	scanner, err := textformat.NewJSONScanner(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if err != nil {
		return Message{}, fmt.Errorf("%w: %w", cdr.ErrEncoding, err)
	}
	return t.from(&jsonSource{scanner})
}

type jsonSource struct{ textformat.JSONScanner }

func (s *jsonSource) next(wanted *node) (token, error) {
	switch kind, text := s.ReadToken(); kind {
	case '0':
		return token{kind: tokenNumeral, text: text}, nil
	case '"':
		if wanted.kind == kindSequence && wanted.elem.isByte() {
			return bytesToken(base64.StdEncoding.DecodeString(text))
		}
		return token{kind: tokenText, text: text}, nil
	case '[':
		return token{kind: tokenList, count: unknownCount}, nil
	case '{':
		return token{kind: tokenMap, count: unknownCount}, nil
	case ']', '}':
		return token{kind: tokenEnd}, nil
	case 't', 'f':
		return boolToken(kind == 't'), nil
	}
	return token{kind: tokenNull}, nil
}

// bytesToken takes the result of decoding base64.
func bytesToken(data []byte, err error) (token, error) {
	if err != nil {
		return token{}, fmt.Errorf("%w: bytes are a list of numbers, or base64: %w", cdr.ErrValue, err)
	}
	return token{kind: tokenBytes, text: string(data)}, nil
}

// MarshalJSON returns what [Message.AppendJSON] appends.
func (m Message) MarshalJSON() ([]byte, error) { return m.AppendJSON(nil), nil }

// AppendJSON appends the message as one line of JSON, with its fields in order. Integers are exact,
// bytes are numbers, enums are names, and the floats that JSON lacks are "NaN", "Infinity" and
// "-Infinity". Characters that do not print are escaped, and bytes that are not UTF-8 become U+FFFD.
func (m Message) AppendJSON(dst []byte) []byte {
	return m.node().appendJSON(dst, m.value, jsonForPeople)
}

// appendGoJSON appends the JSON that encoding/json reads into the generated type.
func (m Message) appendGoJSON(dst []byte) []byte { return m.node().appendJSON(dst, m.value, jsonForGo) }

// A jsonStyle says how enums and long doubles are written.
type jsonStyle uint8

const (
	jsonForPeople jsonStyle = iota // as names, and as numbers
	jsonForGo                      // as numbers, and as bytes
)

func (n *node) appendJSON(dst []byte, v value, style jsonStyle) []byte {
	switch {
	case n.isAggregate():
		dst = append(dst, '{')
		for f, v := range n.members(v) {
			dst = append(f.node.appendJSON(append(dst, f.jsonName...), v, style), ',')
		}
		return textformat.CloseJSON(dst, '}')
	case n.isList():
		dst = append(dst, '[')
		for elem := range n.elements(v) {
			dst = append(n.elem.appendJSON(dst, elem, style), ',')
		}
		return textformat.CloseJSON(dst, ']')
	case n.kind == kindMap:
		dst = append(dst, '{')
		for i := range n.length(v) {
			key, elem := entry(v, i)
			dst = append(n.key.appendJSONKey(dst, key, style), ':')
			dst = append(n.elem.appendJSON(dst, elem, style), ',')
		}
		return textformat.CloseJSON(dst, '}')
	case n.kind == kindString:
		return quote.AppendJSON(dst, v.text())
	case n.kind == kindLongDouble && style == jsonForGo:
		return longDoubleBytes.appendJSON(dst, v, style)
	case n.names != nil && style == jsonForPeople:
		return quote.AppendJSON(dst, n.names[v.bits])
	case !n.primitive.IsFloat():
		return n.appendInteger(dst, v)
	}
	return textformat.JSONFloats.AppendFloat(dst, n.float(v), n.floatBits())
}

func (n *node) appendJSONKey(dst []byte, key value, style jsonStyle) []byte {
	if n.kind == kindString || n.names != nil && style == jsonForPeople {
		return n.appendJSON(dst, key, style)
	}
	return append(n.appendInteger(append(dst, '"'), key), '"')
}
