package roslog

import (
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/quote"
)

// appendAttr appends " key=value", or one such pair for each member of a group.
func appendAttr(text []byte, groupPrefix string, attr slog.Attr) []byte {
	value := attr.Value.Resolve()
	switch {
	case value.Kind() == slog.KindGroup:
		groupPrefix = extendPrefix(groupPrefix, attr.Key)
		for _, member := range value.Group() {
			text = appendAttr(text, groupPrefix, member)
		}
		return text
	case attr.Key == "" && value.Any() == nil:
		return text
	}
	text = append(appendWord(append(text, ' '), groupPrefix+attr.Key), '=')
	if value.Kind() == slog.KindTime {
		return value.Time().AppendFormat(text, time.RFC3339Nano)
	}
	return appendWord(text, value.String())
}

func extendPrefix(groupPrefix, group string) string {
	if group == "" {
		return groupPrefix
	}
	return groupPrefix + group + "."
}

// appendWord quotes a key or a value that would otherwise be ambiguous.
func appendWord(text []byte, word string) []byte {
	if word == "" || strings.ContainsAny(word, ` ="`) || !quote.Printable(word) {
		return strconv.AppendQuote(text, word)
	}
	return append(text, word...)
}
