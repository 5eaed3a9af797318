package idl

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// An operand is the value of an expression before it is given a type: a *big.Int, a float64, a
// bool, a string, a character or a *schema.Enumerator.
type operand any

// A character is the text of a character literal.
type character string

// maxBits bounds every intermediate integer, and maxNumberLen every literal.
const (
	maxBits      = 128
	maxNumberLen = 400
)

// The operators that IDL lacks are those of #if.
var precedences = map[string]int{
	"||": 1, "&&": 2, "|": 3, "^": 4, "&": 5, "==": 6, "!=": 6, "<": 7, ">": 7, "<=": 7, ">=": 7,
	"<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10, "/": 10, "%": 10,
}

func (p *fileParser) conditionalExpr() operand {
	defer p.descend()()
	pos := p.tok.pos
	x := p.binaryExpr(1)
	if !p.accept("?") {
		return x
	}
	holds := asInt(x, pos).Sign() != 0
	ifTrue := p.reachedIf(holds, p.conditionalExpr)
	p.expect(":")
	if ifFalse := p.reachedIf(!holds, p.conditionalExpr); !holds {
		return ifFalse
	}
	return ifTrue
}

func (p *fileParser) reachedIf(reached bool, parse func() operand) operand {
	defer func(before bool) { p.unreached = before }(p.unreached)
	p.unreached = p.unreached || !reached
	return parse()
}

func (p *fileParser) binaryExpr(lowest int) operand {
	x := p.unaryExpr()
	for {
		precedence := precedences[p.tok.text]
		if p.tok.kind != tokPunct || precedence < lowest || p.inAngles && p.tok.text[0] == '>' {
			return x
		}
		op := p.advance()
		reached := true
		if op.is("&&") || op.is("||") {
			reached = (asInt(x, op.pos).Sign() != 0) == op.is("&&")
		}
		y := p.reachedIf(reached, func() operand { return p.binaryExpr(precedence + 1) })
		_, xIsFloat := x.(float64)
		_, yIsFloat := y.(float64)
		switch {
		case p.unreached:
			x = new(big.Int)
		case xIsFloat || yIsFloat:
			x = floatOp(op, asFloat(x, op.pos), asFloat(y, op.pos))
		default:
			x = intOp(op, asInt(x, op.pos), asInt(y, op.pos))
		}
	}
}

func floatOp(op token, x, y float64) (result float64) {
	switch op.text {
	case "+":
		result = x + y
	case "-":
		result = x - y
	case "*":
		result = x * y
	case "/":
		result = x / y
	default:
		fail(op.pos, "%s needs integers", op.text)
	}
	if math.IsInf(result, 0) || math.IsNaN(result) {
		fail(op.pos, "the result of %s is not a finite number", op.text)
	}
	return result
}

var arithmetic = map[string]func(z, x, y *big.Int) *big.Int{
	"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "/": (*big.Int).Quo, "%": (*big.Int).Rem,
	"|": (*big.Int).Or, "^": (*big.Int).Xor, "&": (*big.Int).And,
	"<<": func(z, x, y *big.Int) *big.Int { return z.Lsh(x, uint(y.Uint64())) },
	">>": func(z, x, y *big.Int) *big.Int { return z.Rsh(x, uint(y.Uint64())) },
}

func intOp(op token, x, y *big.Int) *big.Int {
	switch op.text {
	case "&&":
		return truth(x.Sign() != 0 && y.Sign() != 0)
	case "||":
		return truth(x.Sign() != 0 || y.Sign() != 0)
	case "!=":
		return truth(x.Cmp(y) != 0)
	case "==", "<", ">", "<=", ">=":
		return truth(strings.ContainsRune(op.text, rune("<=>"[x.Cmp(y)+1])))
	case "/", "%":
		if y.Sign() == 0 {
			fail(op.pos, "division by zero")
		}
	case "<<", ">>":
		if !y.IsUint64() || y.Uint64() > 63 {
			fail(op.pos, "cannot shift by %s bits", y)
		}
	}
	result := arithmetic[op.text](new(big.Int), x, y)
	if result.BitLen() > maxBits {
		fail(op.pos, "the result of %s is too large", op.text)
	}
	return result
}

func truth(b bool) *big.Int {
	if b {
		return big.NewInt(1)
	}
	return new(big.Int)
}

func (p *fileParser) unaryExpr() operand {
	if !slices.ContainsFunc([]string{"+", "-", "~", "!"}, p.tok.is) {
		return p.primaryExpr()
	}
	defer p.descend()()
	op := p.advance()
	x := p.unaryExpr()
	f, isFloat := x.(float64)
	switch {
	case op.is("+") && isFloat:
		return f
	case op.is("-") && isFloat:
		return -f
	case op.is("+"):
		return asInt(x, op.pos)
	case op.is("-"):
		return new(big.Int).Neg(asInt(x, op.pos))
	case op.is("!"):
		return truth(asInt(x, op.pos).Sign() == 0)
	}
	// An unsigned type's complement flips only the bits that it has.
	if highest, ok := unsignedLimit(p.expecting); ok {
		return new(big.Int).AndNot(new(big.Int).SetUint64(highest), asInt(x, op.pos))
	}
	return new(big.Int).Not(asInt(x, op.pos))
}

func unsignedLimit(t schema.Type) (highest uint64, ok bool) {
	switch t := t.(type) {
	case schema.Primitive:
		if !t.IsFloat() && !t.IsSigned() {
			_, highest = t.Range()
		}
	case *schema.Bitmask:
		highest = math.MaxUint64 >> (64 - t.BitBound)
	}
	return highest, highest > 0
}

func (p *fileParser) primaryExpr() operand {
	switch {
	case p.tok.kind == tokNumber:
		return number(p.advance())
	case p.tok.kind == tokChar:
		return character(p.advance().text)
	case p.tok.kind == tokString:
		var text strings.Builder
		for p.tok.kind == tokString {
			text.WriteString(p.advance().text)
		}
		return text.String()
	case p.accept("("):
		defer func(before bool) { p.inAngles = before }(p.inAngles)
		p.inAngles = false
		x := p.conditionalExpr()
		p.expect(")")
		return x
	case p.tok.kind != tokIdent && !p.tok.is("::"):
		p.unexpected("a value")
	}
	return p.namedValue(p.scopedName())
}

func number(t token) operand {
	text := strings.ToLower(t.text)
	if len(text) <= maxNumberLen && !strings.Contains(text, "_") {
		if n, ok := new(big.Int).SetString(strings.TrimRight(text, "ul"), 0); ok && n.BitLen() <= maxBits {
			return n
		}
		if !strings.HasPrefix(text, "0x") && strings.ContainsAny(text, ".edf") {
			if f, err := strconv.ParseFloat(strings.TrimRight(text, "dfl"), 64); err == nil {
				return f
			}
		}
	}
	fail(t.pos, "%s is not a number, or is too large", t)
	return nil
}

// wordValues holds IDL's booleans, and the floats that ROS 2's IDL has words for.
var wordValues = map[string]operand{"true": true, "false": false, "nan": math.NaN(), "inf": math.Inf(1)}

func (p *fileParser) namedValue(name scopedName) operand {
	from := p.scope
	if members := p.members[p.expecting]; members != nil && members.symbols[name.String()] != nil {
		from = members
	}
	switch symbol := from.lookup(name).(type) {
	case *schema.Const:
		return constOperand(symbol)
	case *schema.Enumerator:
		return symbol
	case *schema.Flag:
		return new(big.Int).Lsh(big.NewInt(1), uint(symbol.Position))
	}
	x, ok := wordValues[strings.ToLower(name.String())]
	if !ok {
		fail(name.pos, "%s is not a constant declared before this", name)
	}
	return x
}

func constOperand(c *schema.Const) operand {
	switch v := c.Value.(type) {
	case int64:
		return big.NewInt(v)
	case uint64:
		return new(big.Int).SetUint64(v)
	}
	return c.Value
}
