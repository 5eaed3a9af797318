package idl

import (
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

type macro struct {
	isFunction bool
	params     map[string]int // each name's place in the list
	body       []token
}

// An expansion is one use of a macro. The tokens that come of it do not expand that macro again.
type expansion struct {
	macro  *macro
	parent *expansion
}

func macroName(args []token, pos schema.Pos) string {
	if len(args) == 0 || args[0].kind != tokIdent {
		fail(pos, "expected the name of a macro")
	}
	return args[0].text
}

// parseMacro reads what follows #define.
func parseMacro(line []token) *macro {
	name, rest := line[0], line[1:]
	if len(rest) == 0 || !rest[0].is("(") || rest[0].spaced {
		return &macro{body: rest}
	}
	m := &macro{isFunction: true, params: map[string]int{}}
	for i, t := range rest[1:] {
		switch {
		case t.is(")"):
			m.body = rest[i+2:]
			return m
		case t.kind == tokIdent && i%2 == 0:
			m.params[t.text] = i / 2
		case !t.is(",") || i%2 == 0:
			fail(t.pos, "expected a parameter of the macro %s, found %s", name.text, t)
		}
	}
	fail(name.pos, "the parameters of the macro %s have no )", name.text)
	return nil
}

func (pp *preprocessor) push(tokens []token) {
	for _, t := range slices.Backward(tokens) {
		pp.pending = append(pp.pending, t)
	}
}

// expand replaces use with its expansion if it names a macro, and reports whether it did.
func (pp *preprocessor) expand(use token) bool {
	m := pp.parser.translation.macros[use.text]
	if use.kind != tokIdent || m == nil {
		return false
	}
	depth := 0
	for e := use.origin; e != nil; e = e.parent {
		if e.macro == m {
			return false
		}
		if depth++; depth == schema.MaxNesting {
			fail(use.pos, "macros are %w", schema.ErrNesting)
		}
	}
	var args [][]token
	if m.isFunction {
		if open := pp.unexpanded(); !open.is("(") {
			pp.push([]token{open})
			return false
		}
		args = pp.arguments(use)
		if len(args) != max(len(m.params), 1) {
			fail(use.pos, "the macro %s takes %d arguments, not %d", use.text, len(m.params), len(args))
		}
	}
	result := pp.substitute(m, use, args)
	if len(result) > 0 {
		result[0].doc = use.doc
	}
	pp.push(result)
	return true
}

// arguments reads up to the ) that ends the use of a macro.
func (pp *preprocessor) arguments(use token) [][]token {
	args := [][]token{nil}
	for depth := 0; ; {
		t := pp.unexpanded()
		switch {
		case t.kind == tokEOF:
			fail(use.pos, "the arguments of the macro %s have no )", use.text)
		case t.is(")") && depth == 0:
			return args
		case t.is(",") && depth == 0:
			args = append(args, nil)
			continue
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		}
		args[len(args)-1] = append(args[len(args)-1], t)
	}
}

func (pp *preprocessor) substitute(m *macro, use token, args [][]token) []token {
	origin := &expansion{macro: m, parent: use.origin}
	var result []token
	var operator token // a # or ## that waits for its operand
	for _, t := range m.body {
		t.pos, t.origin, t.lineComment = use.pos, origin, ""
		if t.is("##") || t.is("#") && m.isFunction {
			operator = t
			continue
		}
		operand := []token{t}
		if i, isParam := m.params[t.text]; isParam && t.kind == tokIdent && i < len(args) {
			operand = args[i]
		}
		switch last := len(result) - 1; {
		case operator.is("#"):
			operand = []token{{kind: tokString, text: spell(operand), pos: use.pos}}
		case operator.is("##") && last >= 0 && len(operand) > 0:
			pp.parser.spend(len(result[last].text)+len(operand[0].text), use.pos)
			result[last].kind, result[last].text = newLexer("", result[last].text+operand[0].text).scan()
			result[last].origin, operand = origin, operand[1:]
		}
		pp.parser.spendTokens(operand, use.pos)
		result, operator = append(result, operand...), token{}
	}
	pp.parser.spend(tokenCost, use.pos)
	return result
}

func spell(tokens []token) string {
	var text strings.Builder
	for i, t := range tokens {
		if t.spaced && i > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return text.String()
}
