package textformat

import (
	"strings"
	"unicode/utf8"

	"github.com/ddsbus/ddsbus/internal/quote"
)

// A YAMLWriter lays out YAML as "ros2 topic echo" does. The caller walks its message, and appends the
// keys and scalars to Text.
type YAMLWriter struct {
	Text []byte
	// Limit is how many elements of a collection and bytes of a string are shown. 0 is no limit.
	Limit int
}

// A Position is where a value starts. The zero value is the start of the document.
type Position struct {
	depth      int
	isAfterKey bool
}

// A Block is a list or a mapping that is being written.
type Block struct {
	Position
	isList    bool
	lineCount int
}

// BeginMapping returns the block of a mapping at p.
func (p Position) BeginMapping() Block { return Block{Position: p} }

// BeginList returns the block of a list at p.
func (p Position) BeginList() Block {
	if p.isAfterKey {
		p.depth-- // the dashes are in the key's column
	}
	return Block{Position: p, isList: true}
}

// BeginElement starts b's next element, and returns the position of its value. In a mapping the
// caller first appends the key and a colon.
func (w *YAMLWriter) BeginElement(b *Block) Position {
	if b.lineCount++; b.lineCount == 1 && b.isAfterKey {
		w.Text = append(w.Text, '\n')
	}
	if b.lineCount > 1 || b.isAfterKey {
		for range b.depth {
			w.Text = append(w.Text, "  "...)
		}
	}
	if b.isList {
		w.Text = append(w.Text, "- "...)
	}
	return Position{depth: b.depth + 1, isAfterKey: !b.isList}
}

// EndBlock marks a block that is empty, or of which elements were omitted.
func (w *YAMLWriter) EndBlock(b *Block, hasOmitted bool) {
	empty, marker := "{}\n", "'...': '...'\n"
	if b.isList {
		empty, marker = "[]\n", "'...'\n"
	}
	if hasOmitted {
		w.BeginElement(b)
		w.Text = append(w.Text, marker...)
	} else if b.lineCount == 0 {
		w.Text = append(w.BeginScalar(b.Position), empty...)
	}
}

// BeginScalar returns Text, ready for the caller to append a scalar at p and a newline.
func (w *YAMLWriter) BeginScalar(p Position) []byte {
	if p.isAfterKey {
		return append(w.Text, ' ')
	}
	return w.Text
}

// CountShown returns how many of length elements or bytes are within the limit.
func (w *YAMLWriter) CountShown(length int) int {
	if w.Limit > 0 {
		return min(length, w.Limit)
	}
	return length
}

// AppendString appends s as a scalar, with "..." in place of the bytes beyond the limit.
func (w *YAMLWriter) AppendString(dst []byte, s string) []byte {
	if shown := w.CountShown(len(s)); shown < len(s) {
		return quote.AppendYAML(dst, strings.ToValidUTF8(s[:shown], "")+ellipsis)
	}
	return AppendYAMLString(dst, s)
}

// AppendYAMLString appends all of s as a scalar. If s resembles a shortened value, a tag says that it is not.
func AppendYAMLString(dst []byte, s string) []byte {
	if s == ellipsis || isShortenedString(s) && utf8.ValidString(s) {
		dst = append(dst, "!!str "...)
	}
	return quote.AppendYAML(dst, s)
}
