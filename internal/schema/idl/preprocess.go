package idl

import (
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// A preprocessor yields the tokens of one file, with conditions decided and macros expanded. It
// leaves each #include and #pragma to the parser, as a token.
type preprocessor struct {
	parser     *Parser
	unit       *unit
	lexer      *lexer
	pending    []token // from macros, last first
	conditions []condition
	comments   []annotationComment // those before lines that yielded no token
}

// A condition is an #if that has not met its #endif.
type condition struct {
	pos             schema.Pos
	active, decided bool // this branch is read; no later one will be
	sawElse         bool
}

func (pp *preprocessor) skipping() bool {
	return len(pp.conditions) > 0 && !pp.conditions[len(pp.conditions)-1].active
}

func (pp *preprocessor) next() token {
	var comments []annotationComment
	for {
		t := pp.unexpanded()
		if comments = append(comments, t.comments...); !pp.expand(t) {
			t.comments = comments
			return t
		}
	}
}

func (pp *preprocessor) unexpanded() token {
	if last := len(pp.pending) - 1; last >= 0 {
		t := pp.pending[last]
		pp.pending = pp.pending[:last]
		return t
	}
	for {
		t := pp.lexer.next()
		if !pp.skipping() {
			pp.comments = append(pp.comments, t.comments...)
		}
		switch {
		case t.kind == tokEOF && len(pp.conditions) > 0:
			fail(pp.conditions[len(pp.conditions)-1].pos, "this condition has no #endif")
		case t.is("#") && t.startsLine:
			if result, ok := pp.directive(t.pos); ok {
				result.comments, pp.comments = pp.comments, nil
				return result
			}
		case !pp.skipping():
			t.comments, pp.comments = pp.comments, nil
			return t
		}
	}
}

// directive handles the line after a #, and returns a token if the parser must see one.
func (pp *preprocessor) directive(pos schema.Pos) (token, bool) {
	if pp.lexer.atLineEnd() {
		return token{}, false
	}
	name := pp.lexer.next()
	if name.is("include") && !pp.skipping() {
		file, ok := pp.lexer.headerName()
		if !ok {
			fail(pos, `#include needs a file name in quotes or in < and >`)
		}
		pp.lexer.restOfLine()
		return token{kind: tokInclude, text: file, pos: pos}, true
	}
	line, _, _ := strings.Cut(pp.lexer.rest, "\n")
	args := pp.lexer.restOfLine()
	if pp.conditional(name.text, args, pos) || pp.skipping() {
		return token{}, false
	}
	switch name.text {
	case "define":
		name, m := macroName(args, pos), parseMacro(args)
		pp.unit.apply(pp.parser, func(tr *translation) { tr.macros[name] = m })
	case "undef":
		name := macroName(args, pos)
		pp.unit.apply(pp.parser, func(tr *translation) { delete(tr.macros, name) })
	case "pragma":
		return token{kind: tokPragma, args: args, pos: pos}, true
	case "error":
		fail(pos, "#error %.200q", strings.TrimSpace(line))
	case "warning", "line":
	default:
		if name.kind != tokNumber { // a line marker, as another preprocessor leaves them
			fail(pos, "unknown directive %s", name)
		}
	}
	return token{}, false
}

// conditional handles the directive if it is one of the #if family, and reports whether it was.
func (pp *preprocessor) conditional(name string, args []token, pos schema.Pos) bool {
	switch name {
	case "if", "ifdef", "ifndef":
		if len(pp.conditions) == schema.MaxNesting {
			fail(pos, "conditions are %w", schema.ErrNesting)
		}
		pp.conditions = append(pp.conditions, condition{pos: pos, decided: pp.skipping()})
	case "elif", "else", "endif":
		if len(pp.conditions) == 0 {
			fail(pos, "#%s has no #if", name)
		}
	default:
		return false
	}
	last := len(pp.conditions) - 1
	c := &pp.conditions[last]
	switch {
	case name == "endif":
		pp.conditions = pp.conditions[:last]
	case c.sawElse:
		fail(pos, "#%s comes after #else", name)
	default:
		c.sawElse = name == "else"
		c.active = !c.decided && pp.holds(name, args, pos)
		c.decided = c.decided || c.active
	}
	return true
}

func (pp *preprocessor) holds(directive string, args []token, pos schema.Pos) bool {
	macros := pp.parser.translation.macros
	switch directive {
	case "else":
		return true
	case "ifdef", "ifndef":
		return (macros[macroName(args, pos)] != nil) == (directive == "ifdef")
	}
	line := &preprocessor{parser: pp.parser, lexer: &lexer{pos: pos}}
	line.push(args)
	// As in C, a name that is no macro counts as 0.
	next := func() token {
		t := line.next()
		if t.kind != tokIdent {
			return t
		}
		digit := token{kind: tokNumber, text: "0", pos: t.pos}
		if t.is("defined") {
			operand := line.unexpanded()
			if operand.is("(") {
				if operand = line.unexpanded(); !line.unexpanded().is(")") {
					fail(t.pos, "defined( has no )")
				}
			}
			if macros[macroName([]token{operand}, t.pos)] != nil {
				digit.text = "1"
			}
		}
		return digit
	}
	p := pp.parser.newFileParser(next, nil)
	p.advance()
	result := asInt(p.conditionalExpr(), pos)
	p.expectEnd()
	return result.Sign() != 0
}
