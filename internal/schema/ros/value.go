package ros

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// maxNumberLen keeps the time that a number takes to parse in proportion to the file.
const maxNumberLen = 400

// length reads an array's length or a bound.
func (l *line) length() (int, error) {
	digits := l.rest()[:len(l.rest())-len(strings.TrimLeft(l.rest(), "0123456789"))]
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || n == 0 {
		return 0, l.errorf("expected a length from 1 to %d, found %s", schema.MaxLength, l.describe())
	}
	l.offset += len(digits)
	return int(n), nil
}

// value reads a default or a constant, which only a comment may follow.
func (l *line) value(t schema.Type) (schema.Value, error) {
	elem := schema.Elem(t)
	if elem == nil {
		return l.scalar(t, "#")
	}
	pos := l.here()
	if !l.accept("[") {
		return nil, l.errorf("expected a list in [ and ], found %s", l.describe())
	}
	list := []schema.Value{}
	for l.skipSpace(); !l.accept("]"); l.skipSpace() {
		if l.atEnd() {
			return nil, l.errorf("expected ], found the end of the line")
		}
		v, err := l.scalar(elem, "#,]")
		if err != nil {
			return nil, err
		}
		list = append(list, v)
		l.accept(",")
	}
	if l.skipSpace(); !l.atEnd() {
		return nil, l.errorf("unexpected %s after the list", l.describe())
	}
	if err := schema.CheckLen(t, len(list)); err != nil {
		return nil, &schema.Error{Pos: pos, Err: err}
	}
	return list, nil
}

// scalar reads a value that ends at the end of the line, or before one of the stop characters.
func (l *line) scalar(t schema.Type, stops string) (v schema.Value, err error) {
	pos := l.here()
	switch t := t.(type) {
	case schema.String:
		var text string
		if text, err = l.stringValue(stops); err == nil {
			v, err = text, t.Check(text)
		}
	case schema.Primitive:
		v, err = parseNumber(t, l.until(stops))
	default:
		err = fmt.Errorf("a value of type %s cannot be written in a definition", t)
	}
	if err != nil {
		return nil, &schema.Error{Pos: pos, Err: err}
	}
	return v, nil
}

func (l *line) until(stops string) string {
	text := l.rest()
	if i := strings.IndexAny(text, stops); i >= 0 {
		text = text[:i]
	}
	l.offset += len(text)
	return strings.TrimRightFunc(text, unicode.IsSpace)
}

var unescaper = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n", `\r`, "\r", `\t`, "\t")

// stringValue reads a string. As in ROS 2, the quotes may be left out.
func (l *line) stringValue(stops string) (string, error) {
	text := l.rest()
	if !l.hasPrefix(`"`) && !l.hasPrefix(`'`) {
		return l.until(stops), nil
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			if err := schema.CheckBackslash(text, i); err != nil {
				return "", err
			}
			i++
		case text[0]:
			l.offset += i + 1
			if l.skipSpace(); l.rest() != "" && !strings.Contains(stops, l.rest()[:1]) {
				return "", fmt.Errorf(`unexpected %s after the string: write \%c for a quote inside it`, l.describe(), text[0])
			}
			return unescaper.Replace(text[1:i]), nil
		}
	}
	return "", errors.New("the string has no closing quote")
}

func parseNumber(t schema.Primitive, text string) (schema.Value, error) {
	switch {
	case len(text) > maxNumberLen:
	case t == schema.Bool:
		if b, err := strconv.ParseBool(strings.ToLower(text)); err == nil {
			return b, nil
		}
	case t.IsFloat():
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return t.FromFloat(f)
		}
	default:
		// Decimal comes first, since a leading zero does not mean octal here.
		for _, base := range []int{10, 0} {
			if n, ok := new(big.Int).SetString(text, base); ok {
				return t.FromInt(n)
			}
		}
	}
	return nil, fmt.Errorf("%.40q is not a value of type %s", text, t)
}
