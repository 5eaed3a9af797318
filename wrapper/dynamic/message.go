package dynamic

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// A Message is a value of a [Type]. Assigning it is cheap, and the copy is independent: setting a
// field in one does not change the other. Goroutines may read one message at once.
//
// The zero Message has no type. It is published as the defaults of the publisher's type.
type Message struct {
	typ   *Type
	value value
}

// Type returns the message's type, or nil for the zero Message.
func (m Message) Type() *Type { return m.typ }

// String returns the message as one line of JSON.
func (m Message) String() string { return string(m.AppendJSON(nil)) }

// untyped is the node of the zero Message.
var untyped = &node{kind: kindStruct, schema: &schema.Struct{Name: "the zero Message"}}

func (m Message) node() *node {
	if m.typ == nil {
		return untyped
	}
	return m.typ.node
}

// Get returns a copy of the value at a path such as "poses[2].position.x":
//
//	boolean, number, string        bool, int8 to uint64, float32, float64, string
//	enum                           its name, as a string
//	bitmask                        uint8 to uint64
//	struct, union                  Message
//	array or sequence of numbers   []uint8, []float64 and so on
//	any other array or sequence    []any
//	map                            map[any]any
//
// It returns nil for an optional field that is absent or a union's case that is not selected, and
// for anything inside them.
func (m Message) Get(path string) (any, error) {
	steps, err := splitPath(path)
	if err != nil {
		return nil, err
	}
	n, v, present := m.node(), m.value, true
	for i, s := range steps {
		index, err := n.locate(v, s)
		if err != nil {
			return nil, withinSteps(steps[:i], err)
		}
		present = present && n.holds(v, index)
		n, v = n.child(v, index)
	}
	if !present {
		return nil, nil
	}
	return n.export(v), nil
}

// Get is like [Message.Get] for a field whose Go type is known. An absent value gives T's zero value.
func Get[T any](m Message, path string) (T, error) {
	v, err := m.Get(path)
	typed, ok := v.(T)
	if !ok && v != nil {
		err = within(path, fmt.Errorf("%w: it is a %T, not a %v", ErrWrongType, v, reflect.TypeFor[T]()))
	}
	return typed, err
}

// Set gives the field at a path a copy of v, which may be what [Message.Get] returns, any Go number
// that fits, any slice, or a map from field names to values. Nil clears an optional field. Setting a
// union's case selects it. On error the message is unchanged.
//
// Setting one element copies its whole array or sequence, so set long ones at once.
func (m *Message) Set(path string, v any) error {
	steps, err := splitPath(path)
	if err != nil {
		return err
	}
	updated, err := m.node().with(m.value, steps, v)
	if err == nil {
		m.value = updated
	}
	return err
}

// A step is a field's name, or else an index.
type step struct {
	name  string
	index int
}

func (s step) String() string {
	if s.name == "" {
		return "[" + strconv.Itoa(s.index) + "]"
	}
	return s.name
}

func splitPath(path string) ([]step, error) {
	var steps []step
	for part := range strings.SplitSeq(path, ".") {
		name, indexes, hasIndex := strings.Cut(part, "[")
		indexes, isClosed := strings.CutSuffix(indexes, "]")
		valid := name != "" && hasIndex == isClosed
		if steps = append(steps, step{name: name}); hasIndex {
			for digits := range strings.SplitSeq(indexes, "][") {
				index, err := strconv.Atoi(digits)
				steps, valid = append(steps, step{index: index}), valid && err == nil
			}
		}
		if !valid {
			return nil, fmt.Errorf("%w: %q is not a path such as poses[2].position.x", ErrNoField, path)
		}
	}
	return steps, nil
}

func withinSteps(steps []step, err error) error {
	for _, s := range slices.Backward(steps) {
		err = within(s.String(), err)
	}
	return err
}

func (n *node) isList() bool      { return n.kind == kindArray || n.kind == kindSequence }
func (n *node) isAggregate() bool { return n.kind == kindStruct || n.kind == kindUnion }

// locate returns the index of the field or element of v that s names.
func (n *node) locate(v value, s step) (int, error) {
	switch {
	case s.name != "":
		return n.fieldIndex(s.name)
	case !n.isList():
		return 0, fmt.Errorf("%w: %v cannot be indexed", ErrNoField, n.schema)
	case s.index < 0 || s.index >= n.length(v):
		return 0, fmt.Errorf("%w: the index is %d, and the length is %d", ErrNoField, s.index, n.length(v))
	}
	return s.index, nil
}

// holds reports whether the field or element has a value.
func (n *node) holds(v value, index int) bool {
	switch {
	case n.kind == kindUnion:
		return index == 0 || index == n.selected(n.slots(v)[0])
	case n.kind == kindStruct && n.fields[index].Optional:
		return !n.slots(v)[index].isEmpty()
	}
	return true
}

func (n *node) child(v value, index int) (*node, value) {
	if n.isList() {
		return n.elem, n.at(v, index)
	}
	v, _ = n.fields[index].open(n.slots(v)[index])
	return n.fields[index].node, v
}

// with returns a copy of v in which the steps lead to x.
func (n *node) with(v value, steps []step, x any) (value, error) {
	if len(steps) == 0 {
		return convert(n, newGoSource(x))
	}
	index, err := n.locate(v, steps[0])
	if err != nil {
		return value{}, err
	}
	inner, replacement := n.child(v, index)
	isBoxed := n.isAggregate() && n.fields[index].boxed
	if isBoxed && len(steps) == 1 && isNil(x) {
		replacement = value{}
	} else if replacement, err = inner.with(replacement, steps[1:], x); err != nil {
		return value{}, withinSteps(steps[:1], err)
	} else if isBoxed {
		replacement = boxed(replacement)
	}
	if n.isList() {
		var list listBuilder
		for elem := range n.elements(v) {
			if list.count == index {
				elem = replacement
			}
			list.add(n, elem)
		}
		return list.value(), nil
	}
	slots := slices.Clone(n.slots(v))
	if slots[index] = replacement; n.kind == kindUnion {
		err = n.reselect(slots, index)
	}
	return itemsValue(slots), err
}

// reselect makes a union agree with its field that has just been set.
func (n *node) reselect(slots []value, set int) error {
	if set > 0 && !slots[set].isEmpty() && n.selected(slots[0]) != set {
		if err := n.selectCase(slots, set); err != nil {
			return err
		}
	}
	for i := 1; i < len(slots); i++ {
		if i != n.selected(slots[0]) {
			slots[i] = value{}
		}
	}
	return nil
}
