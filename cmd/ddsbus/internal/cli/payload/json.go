package payload

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/json/jsontext"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/textformat"
)

func readJSON(data []byte) (any, error) {
	scanner, err := textformat.NewJSONScanner(data)
	if err != nil {
		return nil, err
	}
	kind, text := scanner.ReadToken()
	return readJSONValue(&scanner, kind, text, 0)
}

// readJSONValue returns the value whose first token has that kind and text.
func readJSONValue(scanner *textformat.JSONScanner, kind jsontext.Kind, text string, depth int) (any, error) {
	switch kind {
	case 'n':
		return nil, nil
	case 't', 'f':
		return kind == 't', nil
	case '0':
		return json.Number(text), nil
	case '"':
		return strings.ToValidUTF8(text, "\uFFFD"), nil
	}
	if depth > maxDepth {
		return nil, errTooDeep
	}
	items := []any{}
	for next, text := scanner.ReadToken(); next != ']' && next != '}'; next, text = scanner.ReadToken() {
		item, err := readJSONValue(scanner, next, text, depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if kind == '[' {
		return items, nil
	}
	return objectOf(items), nil
}

// objectOf pairs up keys and values.
func objectOf(items []any) object {
	members := make(object, len(items)/2)
	for i := range members {
		members[i] = member{items[2*i], items[2*i+1]}
	}
	return members
}

// With no schema, only its decimal point says that a number is a float.
var jsonFloats, keyFloats = addPoint(textformat.JSONFloats), addPoint(textformat.FloatStyle{
	NaN: "NaN", Infinity: "Infinity", NegativeInfinity: "-Infinity",
})

func addPoint(style textformat.FloatStyle) textformat.FloatStyle {
	style.HasPoint = true
	return style
}

// AppendJSON appends the message as one line of JSON. Binary data is base64, a payload of no known
// format is {"hex": "..."}, and the floats that JSON lacks are "NaN", "Infinity" and "-Infinity".
func (v Value) AppendJSON(dst []byte) []byte { return appendJSON(dst, v.root) }

func appendJSON(dst []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return quote.AppendJSON(dst, v)
	case []byte:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v), '"')
	case hexDump:
		return append(hex.AppendEncode(append(dst, `{"`+hexKey+`":"`...), v), `"}`...)
	case time.Time:
		return quote.AppendJSON(dst, formatTime(v))
	case extension:
		return appendJSON(dst, object{{"extension", int64(v.kind)}, {"data", v.data}})
	case []any:
		dst = append(dst, '[')
		for _, item := range v {
			dst = append(appendJSON(dst, item), ',')
		}
		return textformat.CloseJSON(dst, ']')
	case object:
		dst = append(dst, '{')
		for _, m := range v {
			dst = append(quote.AppendJSON(dst, keyText(m.key)), ':')
			dst = append(appendJSON(dst, m.value), ',')
		}
		return textformat.CloseJSON(dst, '}')
	}
	return appendScalar(dst, value, &jsonFloats)
}

// keyText spells a key, which in msgpack may be any value. One that nests is only named, since its
// escapes would double with each level.
func keyText(key any) string {
	switch k := key.(type) {
	case string:
		return k
	case []byte:
		return string(k)
	case time.Time:
		return formatTime(k)
	case []any:
		return "[...]"
	case object, extension:
		return "{...}"
	}
	return string(appendScalar(nil, key, &keyFloats))
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// appendScalar spells what JSON and YAML spell alike, but for their floats.
func appendScalar(dst []byte, value any, floats *textformat.FloatStyle) []byte {
	switch v := value.(type) {
	case bool:
		return strconv.AppendBool(dst, v)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case uint64:
		return strconv.AppendUint(dst, v, 10)
	case json.Number:
		return append(dst, v...)
	case float32:
		return floats.AppendFloat(dst, float64(v), 32)
	case float64:
		return floats.AppendFloat(dst, v, 64)
	}
	return append(dst, "null"...)
}

func hasNonFinite(value any) bool {
	switch v := value.(type) {
	case float32:
		return hasNonFinite(float64(v))
	case float64:
		return math.IsNaN(v) || math.IsInf(v, 0)
	case []any:
		return slices.ContainsFunc(v, hasNonFinite)
	case object:
		return slices.ContainsFunc(v, func(m member) bool { return hasNonFinite(m.value) })
	}
	return false
}
