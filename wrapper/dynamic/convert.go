package dynamic

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/textformat"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A source yields a document as tokens, so that JSON, YAML, msgpack and Go values all become messages
// by the same rules. The elements of a list follow it, and so do the keys and elements of a map in turn.
type source interface {
	// next returns the next token, which is to become a value of the wanted type.
	next(wanted *node) (token, error)
}

type tokenKind uint8

const (
	tokenNull tokenKind = iota
	tokenBool
	tokenInt
	tokenUint
	tokenFloat
	tokenNumeral // a number that is still text, so that no digit is lost
	tokenText    // a string, or whatever it spells
	tokenBytes
	tokenList
	tokenMap
	tokenEnd   // of a list or map whose count is unknown
	tokenReady // a value of the wanted type
)

const unknownCount = -1

type token struct {
	kind  tokenKind
	count int
	text  string // may point into the document
	value
}

func readyToken(v value) token { return token{kind: tokenReady, value: v} }

func numberToken(kind tokenKind, bits uint64) token {
	return token{kind: kind, bits: bits}
}

func floatToken(f float64) token { return numberToken(tokenFloat, math.Float64bits(f)) }

func boolToken(b bool) token {
	return numberToken(tokenBool, uint64(schema.Ordinal(b)))
}

// String describes the token for an error.
func (t token) String() string {
	switch t.kind {
	case tokenBool:
		return strconv.FormatBool(t.bits != 0)
	case tokenInt:
		return strconv.FormatInt(int64(t.bits), 10)
	case tokenUint:
		return strconv.FormatUint(t.bits, 10)
	case tokenFloat:
		return fmt.Sprint(math.Float64frombits(t.bits))
	case tokenNumeral:
		return fmt.Sprintf("%.40s", t.text)
	case tokenText:
		return fmt.Sprintf("%.40q", t.text)
	}
	return map[tokenKind]string{tokenNull: "null", tokenBytes: "binary data", tokenList: "a list", tokenMap: "a map"}[t.kind]
}

func (t *Type) from(src source) (Message, error) {
	v, err := convert(t.node, src)
	if err != nil {
		return Message{}, err
	}
	return Message{t, v}, nil
}

func convert(n *node, src source) (value, error) {
	c := converter{source: src}
	return c.read(n)
}

type converter struct {
	source
	depth int
}

func (c *converter) read(n *node) (value, error) {
	t, err := c.next(n)
	if err != nil {
		return value{}, err
	}
	return c.value(n, t)
}

// value converts what begins with t.
func (c *converter) value(n *node, t token) (value, error) {
	switch {
	case t.kind == tokenReady:
		return t.value, nil
	case t.kind == tokenNull && (n.kind == kindScalar || n.kind == kindLongDouble):
		return value{}, n.mismatch(t) // JavaScript writes NaN so, and 0 would be a guess
	case t.kind == tokenNull:
		return value{}, nil
	case n.isAggregate():
		return c.aggregate(n, t)
	case n.isList():
		return c.list(n, t)
	case n.kind == kindMap:
		return c.entries(n, t)
	case n.kind == kindString:
		return n.parseString(t)
	case n.kind == kindLongDouble && (t.kind == tokenList || t.kind == tokenBytes):
		return c.list(longDoubleBytes, t)
	}
	return n.parseScalar(t)
}

// longDoubleBytes is what a long double is in generated Go.
var longDoubleBytes = newPlanner().node(schema.Array{Elem: schema.Octet, Len: schema.LongDouble.Size()})

func (n *node) mismatch(t token) error {
	hint := ""
	if t.kind == tokenText {
		hint = textformat.FormatTypoHint(t.text)
	}
	return fmt.Errorf("%w: %v is no value of %v%s", cdr.ErrValue, t, n.schema, hint)
}

// element returns the first token of the element or entry i of what open began, or a tokenEnd.
func (c *converter) element(open token, i int, wanted *node) (token, error) {
	if i == open.count {
		return token{kind: tokenEnd}, nil
	}
	return c.next(wanted)
}

func (n *node) checkLength(length int) error {
	if err := schema.CheckLen(n.schema, length); err != nil {
		return fmt.Errorf("%w: %w", cdr.ErrBound, err)
	}
	return nil
}

func (c *converter) list(n *node, open token) (value, error) {
	var list listBuilder
	switch {
	case open.kind == tokenBytes && n.packed && n.elem.isByte():
		return memoryValue([]byte(open.text)), n.checkLength(len(open.text))
	case open.kind == tokenBytes && n.elem.isByte():
		for i := range len(open.text) {
			elem, err := n.elem.parseScalar(numberToken(tokenUint, uint64(open.text[i])))
			if err != nil {
				return value{}, withinElement(i, err)
			}
			list.add(n, elem)
		}
		return list.value(), n.checkLength(list.count)
	case open.kind != tokenList:
		return value{}, n.mismatch(open)
	}
	if n.kind == kindArray {
		list.reserve(n, n.limit)
	} else if open.count > 0 {
		list.reserve(n, open.count)
	}
	for {
		t, err := c.element(open, list.count, n.elem)
		if err == nil && t.kind == tokenEnd {
			return list.value(), n.checkLength(list.count)
		}
		var elem value
		if err == nil {
			elem, err = c.value(n.elem, t)
		}
		if err != nil {
			return value{}, withinElement(list.count, err)
		}
		list.add(n, elem)
	}
}

// isByte reports whether n is a byte in generated Go, so that a list of n is binary data in msgpack.
func (n *node) isByte() bool {
	return n.kind == kindScalar && n.width == 1 && n.primitive != schema.Bool && !n.primitive.IsSigned()
}

func (c *converter) entries(n *node, open token) (value, error) {
	if open.kind != tokenMap {
		return value{}, n.mismatch(open)
	}
	var entries [][2]value
	for {
		t, err := c.element(open, len(entries), n.key)
		if err == nil && t.kind == tokenEnd {
			break
		}
		var e [2]value
		if err == nil {
			e[0], err = c.value(n.key, t)
		}
		if err == nil {
			e[1], err = c.read(n.elem)
		}
		if err != nil {
			return value{}, withinElement(len(entries), err)
		}
		entries = append(entries, e)
	}
	switch v := n.mapValue(entries); {
	case n.length(v) < len(entries):
		return value{}, fmt.Errorf("%w: a key is given twice", cdr.ErrValue)
	case n.limit > 0 && len(entries) > n.limit:
		return value{}, fmt.Errorf("%w: %v cannot hold %d entries", cdr.ErrBound, n.schema, len(entries))
	default:
		return v, nil
	}
}

func (c *converter) aggregate(n *node, open token) (value, error) {
	if open.kind == tokenText {
		return n.stampedNow(open)
	}
	if open.kind != tokenMap && open.kind != tokenList {
		return value{}, n.mismatch(open)
	}
	if n.recursive {
		if c.depth++; c.depth > cdr.MaxDepth {
			return value{}, fmt.Errorf("%w: values nest more than %d deep", cdr.ErrLimit, cdr.MaxDepth)
		}
		defer func() { c.depth-- }()
	}
	slots := slices.Clone(n.defaults)
	given := append(make([]bool, 0, 64), make([]bool, len(slots))...)
	for place := 0; ; place++ {
		i, t, err := c.field(n, open, place)
		switch {
		case err != nil:
			return value{}, err
		case t.kind == tokenEnd && n.kind == kindUnion:
			return itemsValue(slots), n.checkSelection(slots, given[0])
		case t.kind == tokenEnd:
			return itemsValue(slots), nil
		case given[i]:
			return value{}, within(n.fields[i].Name, fmt.Errorf("%w: it is given twice", cdr.ErrValue))
		}
		f := &n.fields[i]
		if given[i] = true; f.boxed && t.kind == tokenNull {
			continue
		}
		if slots[i], err = c.value(f.node, t); err != nil {
			return value{}, within(f.Name, err)
		}
		if f.boxed {
			slots[i] = boxed(slots[i])
		}
	}
}

// nameNode is the type of a field's name.
var nameNode = &node{kind: kindString, schema: schema.String{}}

// field returns the index of the next field that is given, and the first token of its value. A list
// gives all the fields in order, as C++ writes msgpack.
func (c *converter) field(n *node, open token, place int) (int, token, error) {
	if open.kind == tokenList {
		wanted := nameNode
		if place < len(n.fields) {
			wanted = n.fields[place].node
		}
		t, err := c.element(open, place, wanted)
		if err == nil && (t.kind == tokenEnd) != (place == len(n.fields)) {
			err = fmt.Errorf("%w: %v needs a map, or a list of exactly %d fields", cdr.ErrValue, n.schema, len(n.fields))
		}
		return place, t, err
	}
	name, err := c.element(open, place, nameNode)
	if err != nil || name.kind == tokenEnd {
		return 0, name, err
	}
	if name.kind != tokenText && name.kind != tokenBytes {
		return 0, name, fmt.Errorf("%w: %v is not the name of a field", ErrNoField, name)
	}
	i := place
	if i >= len(n.fields) || n.fields[i].Name != name.text { // they mostly come in order
		if i, err = n.fieldIndex(name.text); err != nil {
			return 0, name, err
		}
	}
	t, err := c.next(n.fields[i].node)
	return i, t, within(n.fields[i].Name, err)
}

// checkSelection makes sure that a union holds at most the case that its discriminator selects. A
// discriminator that was left out follows from the case.
func (n *node) checkSelection(slots []value, hasDiscriminator bool) error {
	for i := 1; i < len(slots); i++ {
		if slots[i].isEmpty() {
			continue
		}
		if !hasDiscriminator {
			if err := n.selectCase(slots, i); err != nil {
				return err
			}
		}
		if hasDiscriminator = true; n.selected(slots[0]) != i {
			return within(n.fields[i].Name, fmt.Errorf("%w: the case is set, but the union selects another", cdr.ErrValue))
		}
	}
	return nil
}

func (n *node) selectCase(slots []value, i int) error {
	if n.fields[i].label == nil {
		return within(n.fields[i].Name, fmt.Errorf("%w: no discriminator selects the case", cdr.ErrValue))
	}
	slots[0] = *n.fields[i].label
	return nil
}

// stampedNow gives the words "now" and "auto" the meaning that they have for "ros2 topic pub".
func (n *node) stampedNow(word token) (value, error) {
	switch n.public.Name() + " " + word.text {
	case "builtin_interfaces/msg/Time now":
		now := time.Now()
		return convert(n, newGoSource([]int64{now.Unix(), int64(now.Nanosecond())}))
	case "std_msgs/msg/Header auto":
		return convert(n, newGoSource(map[string]string{"stamp": "now"}))
	}
	return value{}, n.mismatch(word)
}

func (n *node) fieldIndex(name string) (int, error) {
	if i, ok := n.byName[name]; ok {
		return i, nil
	}
	names := make([]string, len(n.fields))
	for i, f := range n.fields {
		names[i] = f.Name
	}
	hint := cmp.Or(textformat.DescribeTypo(name, false), "it has "+cmp.Or(listSome(names), "no fields"))
	return 0, fmt.Errorf("%w %.40q in %v; %s", ErrNoField, name, n.schema, hint)
}

// listSome joins names for an error.
func listSome(names []string) string {
	const most = 40
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}
