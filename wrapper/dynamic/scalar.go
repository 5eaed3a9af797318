package dynamic

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/textformat"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

func (n *node) parseString(t token) (value, error) {
	if t.kind != tokenText && t.kind != tokenBytes {
		return value{}, n.mismatch(t)
	}
	// Measuring applies the codec's own rules, so a message that exists can be sent.
	var e cdr.Encoder
	e.Measure(cdr.XCDR1)
	n.writeString(&e, t.text)
	return textValue(strings.Clone(t.text)), e.Err()
}

func (n *node) parseScalar(t token) (value, error) {
	if n.primitive.IsFloat() {
		return n.parseFloat(t)
	}
	number := t
	if t.kind == tokenText || t.kind == tokenNumeral {
		number = n.parseWord(t.text)
	}
	if number.kind == tokenFloat {
		const exactLimit = 1 << 53
		if f := math.Float64frombits(number.bits); f == math.Trunc(f) && math.Abs(f) < exactLimit {
			number = numberToken(tokenInt, uint64(int64(f)))
		}
	}
	lowest, highest := n.primitive.Range()
	var fits bool
	switch {
	case number.kind == tokenBool:
		fits = n.primitive == schema.Bool
	case number.kind == tokenInt && int64(number.bits) < 0:
		fits = int64(number.bits) >= lowest
	case number.kind == tokenInt, number.kind == tokenUint:
		fits = number.bits <= highest
	}
	switch {
	case fits && n.has(number.value):
		return number.value, nil
	case len(n.numbers) > 0:
		return value{}, fmt.Errorf("%w, which has %s", n.mismatch(t), listSome(slices.Sorted(maps.Keys(n.numbers))))
	case n.primitive == schema.Bool:
		return value{}, n.mismatch(t)
	}
	return value{}, fmt.Errorf("%w, which holds whole numbers from %d to %d", n.mismatch(t), lowest, highest)
}

// parseWord returns the number or boolean that text spells, or a token of another kind.
func (n *node) parseWord(text string) token {
	if bits, isNegative, err := textformat.ParseInteger(text); isNegative {
		return numberToken(tokenInt, bits)
	} else if err == nil {
		return numberToken(tokenUint, bits)
	}
	if bits, ok := n.parseNames(text); ok {
		if n.primitive.IsSigned() {
			return numberToken(tokenInt, bits)
		}
		return numberToken(tokenUint, bits)
	}
	if b, ok := textformat.ParseBool(text); ok {
		return boolToken(b)
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return floatToken(f)
	}
	if r, size := utf8.DecodeRuneInString(text); size == len(text) && size > 0 && (n.schema == schema.Char || n.schema == schema.WChar) {
		return numberToken(tokenUint, uint64(r))
	}
	return token{kind: tokenText}
}

// parseNames reads an enumerator, or flags with "|" between them.
func (n *node) parseNames(text string) (bits uint64, ok bool) {
	if n.names != nil {
		bits, ok = n.numbers[text]
		return bits, ok
	}
	for name := range strings.SplitSeq(text, "|") {
		flag, ok := n.numbers[strings.TrimSpace(name)]
		if !ok {
			return 0, false
		}
		bits |= flag
	}
	return bits, true
}

func (n *node) parseFloat(t token) (value, error) {
	var f float64
	var err error
	switch t.kind {
	case tokenInt:
		f = float64(int64(t.bits))
	case tokenUint:
		f = float64(t.bits)
	case tokenFloat:
		f = math.Float64frombits(t.bits)
	case tokenText, tokenNumeral:
		f, err = textformat.ParseFloat(t.text, n.floatBits())
	default:
		return value{}, n.mismatch(t)
	}
	if err == nil && n.primitive == schema.Float32 {
		_, err = n.primitive.FromFloat(f)
	}
	if err != nil {
		return value{}, n.mismatch(t)
	}
	return n.floatValue(f), nil
}

func (n *node) floatBits() int { return min(8*n.width, 64) }

// appendInteger appends a boolean or an integer, as JSON and YAML both spell it.
func (n *node) appendInteger(dst []byte, v value) []byte {
	switch {
	case n.primitive == schema.Bool:
		return strconv.AppendBool(dst, v.bits != 0)
	case n.primitive.IsSigned():
		return strconv.AppendInt(dst, int64(v.bits), 10)
	}
	return strconv.AppendUint(dst, v.bits, 10)
}
