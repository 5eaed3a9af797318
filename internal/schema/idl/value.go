package idl

import (
	"fmt"
	"math/big"
	"unicode/utf8"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// ParseValue returns the value of type t that text is: a number, a boolean, a string literal, or a list of
// those. The text may come from anyone.
func ParseValue(text string, t schema.Type) (value schema.Value, err error) {
	defer catch(&err)
	pos := schema.Pos{File: "value", Line: 1, Column: 1}
	p := NewParser(nil).newFileParser(nil, &unit{}).over(tokensOf(token{text: text, pos: pos}), pos)
	value = p.value(t)
	p.expectEnd()
	return value, nil
}

// value reads an expression, or a list of them, as a value of type t.
func (p *fileParser) value(t schema.Type) schema.Value {
	t = schema.Underlying(t)
	if schema.Elem(t) != nil {
		return p.list(t)
	}
	pos := p.tok.pos
	p.expecting = t
	x := p.conditionalExpr()
	p.expecting = nil

	switch t := t.(type) {
	case schema.Primitive:
		v, err := primitiveValue(t, x, pos)
		failIf(err, pos)
		return v
	case schema.String:
		if c, ok := x.(character); ok { // ROS 2 writes lists of strings as Python does
			x = string(c)
		}
		if text, ok := x.(string); ok {
			failIf(t.Check(text), pos)
			return text
		}
	case *schema.Enum:
		named, isNamed := x.(*schema.Enumerator)
		if isNamed && p.members[t].symbols[named.Name] == any(named) {
			return named
		}
		if n, isNumber := x.(*big.Int); isNumber && n.IsInt64() {
			p.spend(len(t.Enumerators), pos)
			if e := t.ByValue(n.Int64()); e != nil {
				return e
			}
		}
	case *schema.Bitmask:
		if n := asInt(x, pos); n.Sign() >= 0 && n.BitLen() <= t.BitBound {
			return n.Uint64()
		}
	}
	fail(pos, "%s is not a value of type %s", describeOperand(x), t)
	return nil
}

func primitiveValue(t schema.Primitive, x operand, pos schema.Pos) (schema.Value, error) {
	switch x := x.(type) {
	case float64:
		return t.FromFloat(x)
	case bool:
		if t == schema.Bool {
			return x, nil
		}
	}
	return t.FromInt(asInt(x, pos))
}

// list reads {a, b}, or the "(a, b)" that ROS 2 writes.
func (p *fileParser) list(t schema.Type) schema.Value {
	defer p.descend()()
	pos := p.tok.pos
	if p.tok.kind == tokString {
		inner := p.over(tokensOf(p.advance()), pos)
		list := inner.list(t)
		inner.expectEnd()
		return list
	}
	closer, ok := map[string]string{"{": "}", "(": ")", "[": "]"}[p.tok.text]
	if !ok {
		p.unexpected("a list in { and }")
	}
	list := []schema.Value{}
	for p.advance(); !p.accept(closer); {
		list = append(list, p.value(schema.Elem(t)))
		if !p.tok.is(closer) {
			p.expect(",")
		}
	}
	failIf(schema.CheckLen(t, len(list)), pos)
	return list
}

// intBetween reads an expression that gives what, an integer from lowest to highest.
func (p *fileParser) intBetween(lowest, highest int, what string) int {
	pos := p.tok.pos
	n := asInt(p.conditionalExpr(), pos)
	if !n.IsInt64() || n.Int64() < int64(lowest) || n.Int64() > int64(highest) {
		fail(pos, "%s must be from %d to %d, not %s", what, lowest, highest, n)
	}
	return int(n.Int64())
}

func asInt(x operand, pos schema.Pos) *big.Int {
	switch x := x.(type) {
	case *big.Int:
		return x
	case *schema.Enumerator:
		return big.NewInt(int64(x.Value))
	case character:
		if len(x) == 1 {
			return big.NewInt(int64(x[0]))
		}
		if r, size := utf8.DecodeRuneInString(string(x)); size == len(x) && r != utf8.RuneError {
			return big.NewInt(int64(r))
		}
	}
	fail(pos, "%s is not an integer", describeOperand(x))
	return nil
}

func asFloat(x operand, pos schema.Pos) float64 {
	f, ok := x.(float64)
	if !ok {
		f, _ = asInt(x, pos).Float64()
	}
	return f
}

func describeOperand(x operand) string {
	switch x := x.(type) {
	case string, character:
		return fmt.Sprintf("%.40q", x)
	case *schema.Enumerator:
		return x.Name
	}
	return fmt.Sprint(x)
}
