package schema

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// IsIdentifier reports whether name is ASCII letters, digits and underscores, with no leading digit.
func IsIdentifier(name string) bool {
	return name != "" && IdentifierLen(name) == len(name)
}

// IdentifierLen returns the length of the identifier that text begins with, or 0.
func IdentifierLen(text string) int {
	for i := range len(text) {
		c := text[i]
		isLetter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if isDigit := '0' <= c && c <= '9'; !isLetter && (!isDigit || i == 0) {
			return i
		}
	}
	return len(text)
}

// JoinDoc makes a [Decl.Doc] of comment lines. It drops the one space that follows a comment mark,
// trailing space, and blank lines but for one between paragraphs. Unless the source is UTF-8, it drops
// each line that is not ASCII: even one that is valid UTF-8, as some GBK text is, would be garbled.
func JoinDoc(lines []string, isUTF8 bool) string {
	var doc strings.Builder
	separator := ""
	for _, line := range lines {
		if !isUTF8 && strings.ContainsFunc(line, func(r rune) bool { return r >= utf8.RuneSelf }) {
			continue
		}
		line = strings.TrimPrefix(strings.TrimRight(line, " \t"), " ")
		if line == "" {
			if doc.Len() > 0 {
				separator = "\n\n"
			}
			continue
		}
		doc.WriteString(separator)
		doc.WriteString(line)
		separator = "\n"
	}
	return doc.String()
}

// CheckBackslash returns an error if the backslash at literal[index] may be an escape or the second
// byte of a character, as it can be in GBK and Shift JIS. Before a byte that is not ASCII it is no escape.
func CheckBackslash(literal string, index int) error {
	start := index
	for start > 0 && literal[start-1] >= utf8.RuneSelf {
		start--
	}
	isEscape := index+1 < len(literal) && literal[index+1] < utf8.RuneSelf
	if isEscape && (index-start)%2 == 1 && !utf8.ValidString(literal[start:index]) {
		return errors.New("the string is not UTF-8, and a backslash in it may be an escape or part of a character: save the file as UTF-8")
	}
	return nil
}
