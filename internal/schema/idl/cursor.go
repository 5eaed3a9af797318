package idl

import (
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// A fileParser reads one stream of tokens.
type fileParser struct {
	*Parser
	next      func() token
	tok, prev token
	unit      *unit
	scope     *scope
	depth     int
	expecting schema.Type // of the expression being read, whose enumerators or flags need no scope
	inAngles  bool        // a > or >> ends the expression
	unreached bool        // the operand is not evaluated, as in 0 && 1/0
}

func (p *Parser) newFileParser(next func() token, u *unit) *fileParser {
	return &fileParser{Parser: p, next: next, unit: u, scope: p.global}
}

// over returns a parser in the same scope that reads the given tokens.
func (p *fileParser) over(tokens []token, end schema.Pos) *fileParser {
	sub := p.newFileParser(func() token {
		if len(tokens) == 0 {
			return token{pos: end}
		}
		t := tokens[0]
		tokens = tokens[1:]
		return t
	}, p.unit)
	sub.scope, sub.depth = p.scope, p.depth
	sub.advance()
	return sub
}

// advance returns the current token and moves to the next.
func (p *fileParser) advance() token {
	if p.tok.comments != nil { // no declaration has taken them
		p.takeDirectives(nil, nil)
	}
	p.prev, p.tok = p.tok, p.next()
	for p.tok.kind == tokPragma {
		p.pragma(p.tok)
		comments := p.tok.comments
		p.tok = p.next()
		p.tok.comments = append(comments, p.tok.comments...)
	}
	if p.tok.kind == tokInvalid {
		fail(p.tok.pos, "%s", p.tok.text)
	}
	return p.prev
}

func (p *fileParser) accept(text string) bool {
	ok := p.tok.is(text)
	if ok {
		p.advance()
	}
	return ok
}

func (p *fileParser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(`"` + text + `"`)
	}
}

func (p *fileParser) expectEnd() {
	if p.tok.kind != tokEOF {
		p.unexpected("nothing more")
	}
}

func (p *fileParser) unexpected(wanted string) {
	fail(p.tok.pos, "expected %s, found %s", wanted, p.tok)
}

// descend counts one more level of nesting, until the result is called.
func (p *fileParser) descend() (ascend func()) {
	if p.depth++; p.depth > schema.MaxNesting {
		fail(p.tok.pos, "%w", schema.ErrNesting)
	}
	return func() { p.depth-- }
}

// maxNameLen keeps a module's name from multiplying the cost of all that it holds.
const maxNameLen = 255

// name reads an identifier. Keywords pass, since nothing else could stand where a name must.
func (p *fileParser) name() string {
	switch {
	case p.tok.kind == tokString && p.description:
		return p.advance().text
	case p.tok.kind != tokIdent || p.tok.text == "_":
		p.unexpected("a name")
	case len(p.tok.text) > maxNameLen:
		fail(p.tok.pos, "a name has at most %d characters", maxNameLen)
	}
	return strings.TrimPrefix(p.advance().text, "_")
}

func (p *fileParser) scopedName() scopedName {
	name := scopedName{pos: p.tok.pos}
	name.absolute = p.accept("::")
	for name.parts == nil || p.accept("::") {
		name.parts = append(name.parts, p.name())
	}
	return name
}

// enclosed consumes tokens up to one of the stops that is outside all brackets, and returns them.
func (p *fileParser) enclosed(stops ...string) []token {
	var tokens []token
	for depth := 0; ; tokens = append(tokens, p.advance()) {
		if tokens != nil {
			p.tok.comments = nil // they belong to what is skipped
		}
		for _, stop := range stops {
			if depth == 0 && p.tok.is(stop) {
				return tokens
			}
		}
		switch {
		case p.tok.is("("), p.tok.is("{"):
			depth++
		case p.tok.is(")"), p.tok.is("}"):
			depth--
		}
		if p.tok.kind == tokEOF || depth < 0 {
			p.unexpected(`"` + stops[0] + `"`)
		}
	}
}
