// Package quote writes strings that came from other programs so that they stay text. Nothing that it
// returns holds a control character, a character that reorders text, or bytes that are not UTF-8.
package quote

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Printable reports whether s is UTF-8 in which every character prints.
func Printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}

// Name returns s as it is if it prints, and otherwise as a Go string literal. Different names give
// different results.
func Name(s string) string {
	if Printable(s) && !strings.HasPrefix(s, `"`) {
		return s
	}
	return strconv.Quote(s)
}

// Lines escapes what does not print in a message for people, but for its line breaks and tabs.
func Lines(s string) string {
	var b strings.Builder
	for s != "" {
		_, size := utf8.DecodeRuneInString(s)
		char := s[:size]
		if s = s[size:]; !Printable(char) && char != "\n" && char != "\t" {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		b.WriteString(char)
	}
	return b.String()
}

// AppendJSON appends s as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendJSON(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, r := range s {
		switch r {
		case '"', '\\':
			dst = append(dst, '\\', byte(r))
		case '\n':
			dst = append(dst, `\n`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = appendJSONRune(dst, r)
		}
	}
	return append(dst, '"')
}

// EscapeJSON escapes what encoding/json leaves in a document's strings and does not print.
func EscapeJSON(document []byte) []byte {
	escaped := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if r == '\n' {
			escaped = append(escaped, '\n')
		} else {
			escaped = appendJSONRune(escaped, r)
		}
	}
	return escaped
}

func appendJSONRune(dst []byte, r rune) []byte {
	if unicode.IsPrint(r) {
		return utf8.AppendRune(dst, r)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		dst = fmt.Appendf(dst, `\u%04x`, unit)
	}
	return dst
}

// AppendYAML appends s as a YAML scalar on one line, with quotes only if it needs them.
func AppendYAML(dst []byte, s string) []byte {
	switch {
	case meansItself(s):
		return append(dst, s...)
	case Printable(s):
		return append(append(append(dst, '\''), strings.ReplaceAll(s, "'", "''")...), '\'')
	case utf8.ValidString(s):
		return strconv.AppendQuote(dst, s) // YAML has all of Go's escapes
	}
	return AppendYAMLBinary(dst, []byte(s))
}

// AppendYAMLBinary appends data as YAML's binary scalar.
func AppendYAMLBinary(dst, data []byte) []byte {
	return base64.StdEncoding.AppendEncode(append(dst, "!!binary "...), data)
}

// yamlWords are the bare words that some reader of YAML does not take for strings.
var yamlWords = []string{"", "y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"}

func meansItself(s string) bool {
	for i, r := range s {
		follows := i > 0 && (unicode.IsDigit(r) || strings.ContainsRune(" .,-!()", r))
		if !follows && !unicode.IsLetter(r) && r != '_' && r != '/' {
			return false
		}
	}
	isWord := len(s) <= len("infinity") && slices.ContainsFunc(yamlWords, func(w string) bool { return strings.EqualFold(w, s) })
	return !isWord && !strings.HasSuffix(s, " ")
}
