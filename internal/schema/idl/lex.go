package idl

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ddsbus/ddsbus/internal/schema"
)

type tokenKind uint8

const (
	tokEOF     tokenKind = iota
	tokInvalid           // its text says what is wrong, which matters only outside a skipped #if
	tokIdent
	tokNumber
	tokString // its text has no quotes or escapes, and neither has a tokChar's
	tokChar
	tokPunct
	tokInclude // its text is the file's name
	tokPragma  // its args follow the word pragma
)

type token struct {
	kind        tokenKind
	spaced      bool // space or a comment comes before it
	startsLine  bool
	text        string
	pos         schema.Pos
	doc         string              // the comment above it
	lineComment string              // the comment that ends its line, if it is the line's last token
	comments    []annotationComment // those since the previous token
	args        []token
	origin      *expansion
}

func (t token) is(text string) bool {
	return t.text == text && (t.kind == tokPunct || t.kind == tokIdent)
}

// String names the token for an error.
func (t token) String() string {
	switch t.kind {
	case tokEOF:
		return "nothing more"
	case tokInclude:
		return "#include"
	case tokString, tokChar:
		return fmt.Sprintf("the literal %.40q", t.text)
	}
	return fmt.Sprintf("%.40q", t.text)
}

// A lexer cuts one file, whose lines end in "\n", into tokens.
type lexer struct {
	rest        string
	pos         schema.Pos
	atLineStart bool
	isUTF8      bool

	comments     []annotationComment // those since the last token
	tokenLine    int                 // where the last token ends
	occupiedLine int                 // where the last token or comment ends
	isDetached   bool                // a blank line has followed the last token
}

func newLexer(path, text string) *lexer {
	return &lexer{rest: text, pos: schema.Pos{File: path, Line: 1, Column: 1}, atLineStart: true, isUTF8: utf8.ValidString(text)}
}

// take consumes and returns n bytes.
func (l *lexer) take(n int) string {
	text := l.rest[:n]
	l.rest = l.rest[n:]
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		l.pos.Line += strings.Count(text, "\n")
		l.pos.Column = n - last
	} else {
		l.pos.Column += n
	}
	return text
}

// skipBlanks consumes the space before the next token, comment or end of line.
func (l *lexer) skipBlanks() {
	for {
		r, size := utf8.DecodeRuneInString(l.rest)
		switch {
		case strings.HasPrefix(l.rest, "\\\n"):
			l.take(2)
		case r != '\n' && unicode.IsSpace(r):
			l.take(size)
		default:
			return
		}
	}
}

// comment consumes a comment, if one is next and complete, and returns its lines.
func (l *lexer) comment() []string {
	start, isExact := l.pos, strings.HasPrefix(l.rest, "//@")
	var lines []string
	switch {
	case strings.HasPrefix(l.rest, "//"):
		lines = l.readLineComment()
	case strings.HasPrefix(l.rest, "/*"):
		lines = l.readBlockComment()
	}
	if lines == nil {
		return nil
	}
	l.isDetached = l.isDetached || start.Line > l.occupiedLine+1
	l.occupiedLine = l.pos.Line
	if text := strings.TrimSpace(lines[0]); strings.HasPrefix(text, "@") {
		l.comments = append(l.comments, annotationComment{
			text: text, pos: start, isExact: isExact, isTrailing: start.Line == l.tokenLine, isDetached: l.isDetached,
		})
	}
	return lines
}

func (l *lexer) readLineComment() []string {
	line, following, _ := strings.Cut(l.rest, "\n")
	// A C preprocessor, as in idlc, joins the next line to the comment, even after trailing space.
	if before, isJoined := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`); isJoined {
		next, _, _ := strings.Cut(following, "\n")
		if next = strings.TrimSpace(next); next != "" && !strings.HasPrefix(next, "//") {
			l.take(len(before))
			fail(l.pos, "the comment ends in a backslash, or in a character whose last byte is one, "+
				"so idlc would drop the next line: add a period after it")
		}
	}
	return []string{strings.TrimLeft(l.take(len(line)), "/!<")}
}

// readBlockComment returns nil if the comment is not closed.
func (l *lexer) readBlockComment() []string {
	body, _, closed := strings.Cut(l.rest[2:], "*/")
	if !closed {
		return nil
	}
	l.take(len(body) + len("/**/"))
	lines := strings.Split(strings.TrimRight(strings.TrimLeft(body, "*!<"), "*"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimLeft(strings.TrimLeft(line, " \t"), "*")
	}
	return lines
}

// atLineEnd skips space and comments, and reports whether the line has no more tokens.
func (l *lexer) atLineEnd() bool {
	for l.skipBlanks(); l.comment() != nil; {
		l.skipBlanks()
	}
	return l.rest == "" || l.rest[0] == '\n'
}

func (l *lexer) next() token {
	var doc []string
	before := len(l.rest)
	for blankLine := l.atLineStart; ; {
		l.skipBlanks()
		if lines := l.comment(); lines != nil {
			doc, blankLine = append(doc, lines...), false
			continue
		}
		if !strings.HasPrefix(l.rest, "\n") {
			break
		}
		if blankLine {
			doc = nil // a comment that stands apart, such as a licence, describes no declaration
		}
		l.take(1)
		l.atLineStart, blankLine = true, true
	}
	t := token{pos: l.pos, startsLine: l.atLineStart, spaced: len(l.rest) < before, doc: schema.JoinDoc(doc, l.isUTF8), comments: l.comments}
	t.kind, t.text = l.scan()
	l.atLineStart, l.comments, l.isDetached = false, nil, false
	l.tokenLine, l.occupiedLine = l.pos.Line, l.pos.Line

	ahead := *l
	ahead.skipBlanks()
	if lines := ahead.comment(); lines != nil && ahead.atLineEnd() {
		*l, t.lineComment = ahead, schema.JoinDoc(lines, l.isUTF8)
	}
	return t
}

const shortPuncts = "{}[]()<>,;:=+-*/%~&|^!?@#."

var longPuncts = []string{"::", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "##"}

func (l *lexer) scan() (tokenKind, string) {
	if l.rest == "" {
		return tokEOF, ""
	}
	if strings.HasPrefix(l.rest, `L"`) || strings.HasPrefix(l.rest, "L'") {
		l.take(1)
	}
	switch c := l.rest[0]; {
	case c == '"':
		return l.literal(tokString)
	case c == '\'':
		return l.literal(tokChar)
	case isDigit(c), c == '.' && len(l.rest) > 1 && isDigit(l.rest[1]):
		return tokNumber, l.take(numberLen(l.rest))
	case strings.HasPrefix(l.rest, "/*"):
		l.take(len(l.rest))
		return tokInvalid, "the comment has no closing */"
	}
	if n := schema.IdentifierLen(l.rest); n > 0 {
		return tokIdent, l.take(n)
	}
	for _, punct := range longPuncts {
		if strings.HasPrefix(l.rest, punct) {
			return tokPunct, l.take(len(punct))
		}
	}
	if strings.IndexByte(shortPuncts, l.rest[0]) >= 0 {
		return tokPunct, l.take(1)
	}
	r, size := utf8.DecodeRuneInString(l.rest)
	if text := l.take(size); !utf8.ValidString(text) {
		return tokInvalid, fmt.Sprintf("unexpected byte %#x, which is not UTF-8: only comments and strings may hold text that is not ASCII", text[0])
	}
	return tokInvalid, fmt.Sprintf("unexpected character %q", r)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// numberLen takes in whatever might belong to a number, so that "12ab" is one bad token.
func numberLen(text string) int {
	isHex := strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0X")
	for i := 1; i < len(text); i++ {
		c := text[i]
		isExponentSign := (c == '+' || c == '-') && !isHex && (text[i-1] == 'e' || text[i-1] == 'E')
		if !isDigit(c) && c != '.' && !isExponentSign && !schema.IsIdentifier(text[i:i+1]) {
			return i
		}
	}
	return len(text)
}

func (l *lexer) literal(kind tokenKind) (tokenKind, string) {
	quote := l.take(1)[0]
	source := l.rest
	var text []byte
	for l.rest != "" && l.rest[0] != '\n' {
		switch c := l.take(1)[0]; {
		case c == quote:
			return kind, string(text)
		case c == '\\' && l.rest != "" && l.rest[0] < utf8.RuneSelf:
			if err := schema.CheckBackslash(source, len(source)-len(l.rest)-1); err != nil {
				return tokInvalid, err.Error()
			}
			text = l.appendEscape(text)
		default:
			text = append(text, c)
		}
	}
	return tokInvalid, "the literal has no closing quote"
}

// appendEscape consumes what follows a backslash.
func (l *lexer) appendEscape(text []byte) []byte {
	if '0' <= l.rest[0] && l.rest[0] <= '7' {
		return append(text, byte(l.digits(8, 3)))
	}
	c := l.take(1)[0]
	switch c {
	case '\n':
		return text
	case 'x':
		return append(text, byte(l.digits(16, 2)))
	case 'u':
		return utf8.AppendRune(text, l.digits(16, 4))
	case 'U':
		return utf8.AppendRune(text, l.digits(16, 8))
	}
	if i := strings.IndexByte("abfnrtv", c); i >= 0 {
		c = "\a\b\f\n\r\t\v"[i]
	}
	return append(text, c)
}

func (l *lexer) digits(base, most int) rune {
	var r rune
	for ; most > 0 && l.rest != ""; most-- {
		digit, err := strconv.ParseInt(l.rest[:1], base, 8)
		if err != nil {
			break
		}
		l.take(1)
		r = r*rune(base) + rune(digit)
	}
	return r
}

// restOfLine returns the tokens up to the end of a directive.
func (l *lexer) restOfLine() []token {
	var tokens []token
	for before := len(l.rest); !l.atLineEnd(); before = len(l.rest) {
		spaced := len(l.rest) < before
		t := l.next()
		t.spaced = spaced
		t.comments = nil
		tokens = append(tokens, t)
	}
	l.comments = nil
	return tokens
}

// headerName consumes "name" or <name>, in which a backslash divides folders and escapes nothing.
func (l *lexer) headerName() (name string, ok bool) {
	if l.atLineEnd() {
		return "", false
	}
	closer, ok := map[byte]string{'"': `"`, '<': ">"}[l.rest[0]]
	line, _, _ := strings.Cut(l.rest[1:], "\n")
	name, _, closed := strings.Cut(line, closer)
	if !ok || !closed || name == "" {
		return "", false
	}
	l.take(len(name) + 2)
	return strings.ReplaceAll(name, `\`, "/"), true
}
