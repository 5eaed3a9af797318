package payload

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/textformat"
)

// AppendShortYAML appends the message as lines of YAML. It shows only the first limit elements of
// each list and bytes of each string, and then "...". A limit of 0 is none.
func (v Value) AppendShortYAML(dst []byte, limit int) []byte {
	w := yamlWriter{textformat.YAMLWriter{Text: dst, Limit: limit}, !v.hasSchema}
	w.writeValue(v.root, textformat.Position{})
	return w.Text
}

type yamlWriter struct {
	textformat.YAMLWriter
	// writesTags marks the scalars that would otherwise be published again as another type.
	writesTags bool
}

func (w *yamlWriter) writeValue(value any, at textformat.Position) {
	switch v := value.(type) {
	case []any:
		block, shown := at.BeginList(), w.CountShown(len(v))
		for _, item := range v[:shown] {
			w.writeValue(item, w.BeginElement(&block))
		}
		w.EndBlock(&block, shown < len(v))
	case object:
		block := at.BeginMapping()
		for _, m := range v {
			inner := w.BeginElement(&block)
			w.Text = append(w.key(w.Text, m.key), ':')
			w.writeValue(m.value, inner)
		}
		w.EndBlock(&block, false)
	default:
		w.Text = append(w.scalar(w.BeginScalar(at), value), '\n')
	}
}

func isBlock(value any) bool {
	items, _ := value.([]any)
	members, _ := value.(object)
	return len(items)+len(members) > 0
}

func (w *yamlWriter) key(dst []byte, key any) []byte {
	if isBlock(key) {
		key = keyText(key)
	}
	return w.scalar(dst, key)
}

func (w *yamlWriter) scalar(dst []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return w.AppendString(dst, v)
	case []byte:
		shown, more := w.shorten(v)
		return append(quote.AppendYAMLBinary(dst, shown), more...)
	case hexDump:
		shown, more := w.shorten(v)
		return append(append(hex.AppendEncode(append(dst, hexKey+": '"...), shown), '\''), more...)
	case extension:
		shown, more := w.shorten(v.data)
		return append(append(base64.StdEncoding.AppendEncode(fmt.Appendf(dst, "%s%d '", extensionTag, v.kind), shown), '\''), more...)
	case time.Time:
		return quote.AppendYAML(w.appendTag(dst, timestampTag), formatTime(v))
	case float32:
		dst = w.appendTag(dst, float32Tag)
	case []any:
		return append(dst, "[]"...)
	case object:
		return append(dst, "{}"...)
	}
	return appendScalar(dst, value, &textformat.YAMLFloats)
}

func (w *yamlWriter) appendTag(dst []byte, tag string) []byte {
	if !w.writesTags {
		return dst
	}
	return append(append(dst, tag...), ' ')
}

func (w *yamlWriter) shorten(data []byte) (shown []byte, more string) {
	if w.CountShown(len(data)) < len(data) {
		return data[:w.Limit], textformat.DescribeOmitted(len(data))
	}
	return data, ""
}
