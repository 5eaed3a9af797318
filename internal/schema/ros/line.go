package ros

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// A line is a cursor on one line of a definition.
type line struct {
	text   string
	offset int
	pos    schema.Pos // of the line's start
}

func (l *line) rest() string { return l.text[l.offset:] }

func (l *line) here() schema.Pos {
	pos := l.pos
	pos.Column += l.offset
	return pos
}

func (l *line) errorf(format string, args ...any) error {
	return schema.Errorf(l.here(), format, args...)
}

// describe names what is at the cursor, for an error.
func (l *line) describe() string {
	if l.atEnd() {
		return "the end of the line"
	}
	return fmt.Sprintf("%.20q", strings.TrimRightFunc(l.rest(), unicode.IsSpace))
}

// atEnd reports whether nothing but a comment is left.
func (l *line) atEnd() bool { return l.rest() == "" || l.hasPrefix("#") }

func (l *line) comment() (text string, ok bool) {
	return strings.TrimLeft(l.rest(), "#"), l.hasPrefix("#")
}

func (l *line) hasPrefix(prefix string) bool { return strings.HasPrefix(l.rest(), prefix) }

func (l *line) accept(prefix string) bool {
	ok := l.hasPrefix(prefix)
	if ok {
		l.offset += len(prefix)
	}
	return ok
}

// skipSpace reports whether there was any.
func (l *line) skipSpace() bool {
	before := l.offset
	l.offset = len(l.text) - len(strings.TrimLeftFunc(l.rest(), unicode.IsSpace))
	return l.offset > before
}

func (l *line) identifier() string {
	name := l.rest()[:schema.IdentifierLen(l.rest())]
	l.offset += len(name)
	return name
}
