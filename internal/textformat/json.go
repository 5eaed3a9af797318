// Package textformat has the JSON and YAML rules that messages with a schema (package dynamic) and
// messages without one (the ddsbus command) share. Package quote writes their strings.
package textformat

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"unsafe"
)

// A JSONScanner splits one valid JSON value into tokens. With jsontext.Decoder in its place, package
// dynamic's from-json benchmarks take about 30% longer.
type JSONScanner struct{ rest string }

// NewJSONScanner validates data as encoding/json does. data must not change while its tokens are in use.
func NewJSONScanner(data []byte) (JSONScanner, error) {
	if json.Valid(data) {
		return JSONScanner{unsafe.String(unsafe.SliceData(data), len(data))}, nil
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("JSON at byte %d: %w", syntax.Offset, err)
	}
	return JSONScanner{}, err
}

func isSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

// ReadToken returns the next token's kind, and the text of a number or the value of a string. The
// text may point into the data. It must not be called after the last token.
func (s *JSONScanner) ReadToken() (_ jsontext.Kind, text string) {
	for isSeparator(s.rest[0]) {
		s.rest = s.rest[1:]
	}
	kind, end := jsontext.Kind(s.rest[0]), 1
	switch kind {
	case '"':
		return kind, s.readString()
	case '[', '{', ']', '}':
	case 'n', 't':
		end = len("null")
	case 'f':
		end = len("false")
	default:
		kind = '0'
		for end < len(s.rest) && !isSeparator(s.rest[end]) && s.rest[end] != ']' && s.rest[end] != '}' {
			end++
		}
	}
	text, s.rest = s.rest[:end], s.rest[end:]
	return kind, text
}

func (s *JSONScanner) readString() string {
	end, hasEscapes := 1, false
	for ; s.rest[end] != '"'; end++ {
		if s.rest[end] == '\\' {
			end, hasEscapes = end+1, true
		}
	}
	literal := s.rest[:end+1]
	if s.rest = s.rest[end+1:]; !hasEscapes {
		return literal[1:end]
	}
	text, _ := jsontext.AppendUnquote(nil, literal) // its only error is invalid UTF-8, which it replaces
	return string(text)
}

// CloseJSON ends an array or an object whose elements were each followed by a comma.
func CloseJSON(dst []byte, closer byte) []byte {
	return append(bytes.TrimSuffix(dst, []byte{','}), closer)
}
