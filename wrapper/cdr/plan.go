package cdr

import (
	"reflect"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
)

// A plan says how to encode and decode the memory of a plain Go value. Nested structs are flattened
// into it, and neighbouring numbers are merged into blocks.
type plan struct {
	steps  []step
	stride uintptr // the value's size in memory
}

// An op is a kind of step. Plans are interpreted with a switch, because calling through function
// values would move every Encoder and Decoder to the heap.
type op uint8

const (
	opBlock op = iota
	opBool
	opNarrowInt  // int on a 32-bit machine
	opNarrowUint // uint on a 32-bit machine
	opString
	opTime
	opPlaceholder
	opNumbers // a slice of numbers
	opArray
	opSlice
	opMap
	opOptional
	opPointer
	opGenerated
)

type step struct {
	op        op
	delimited bool
	offset    uintptr
	name      string // the path from the planned value; "" for the value itself
	typ       reflect.Type

	block   layout.Block // of opBlock, and of one element of opNumbers
	parts   []step       // the fields of opBlock, for when one copy will not do
	count   int          // the length of an array, a bound, or the member id of opOptional
	minSize int          // of an element on the wire
	key     *plan
	elem    *plan
}

// asBlock returns the alignment with which values of the plan can be copied in bulk, if they can.
func (p *plan) asBlock() (align int, ok bool) {
	if len(p.steps) != 1 || p.steps[0].op != opBlock {
		return 0, false
	}
	block := p.steps[0].block
	return block.Align, uintptr(block.Size) == p.stride && block.Repeats()
}

// A planner remembers the plan of each type, which is also how recursive types come to an end.
type planner map[planned]*plan

type planned struct {
	goType reflect.Type
	schema schema.Type
}

func (known planner) plan(t reflect.Type, s schema.Type) *plan {
	p, ok := known[planned{t, s}]
	if !ok {
		p = &plan{stride: t.Size()}
		known[planned{t, s}] = p
		known.add(p, step{typ: t}, s)
	}
	return p
}

// lacksXCDR1 reports whether one of the planned types holds a generated type that writes only XCDR2.
func (known planner) lacksXCDR1() bool {
	for _, p := range known {
		for _, s := range p.steps {
			if s.op == opGenerated && generatedType(s.typ).lacksXCDR1() {
				return true
			}
		}
	}
	return false
}

// add appends the steps for the value that at locates.
func (known planner) add(p *plan, at step, s schema.Type) {
	t := at.typ
	at.delimited = layout.Delimited(s)
	if block, ok := numbersIn(t); ok {
		at.block = block
		p.addNumbers(at)
		return
	}
	switch t.Kind() {
	case reflect.Bool:
		at.op = opBool
	case reflect.Int:
		at.op = opNarrowInt
	case reflect.Uint:
		at.op = opNarrowUint
	case reflect.String:
		at.op, at.count = opString, s.(schema.String).Bound
	case reflect.Pointer:
		at.op, at.elem = opPointer, known.plan(t.Elem(), s)
	case reflect.Array:
		elem, count := layout.Flatten(s.(schema.Array))
		for t.Kind() == reflect.Array {
			t = t.Elem()
		}
		at.op, at.count, at.elem = opArray, count, known.plan(t, elem)
	case reflect.Slice:
		seq := s.(schema.Sequence)
		at.op, at.count, at.elem = opSlice, seq.Bound, known.plan(t.Elem(), seq.Elem)
		at.minSize = layout.MinSize(seq.Elem)
		if block, ok := numbersIn(t.Elem()); ok && !at.delimited {
			at.op, at.block = opNumbers, block
		}
	case reflect.Map:
		m := s.(schema.Map)
		at.op, at.count, at.key, at.elem = opMap, m.Bound, known.plan(t.Key(), m.Key), known.plan(t.Elem(), m.Elem)
		at.minSize = layout.MinSize(m.Key) + layout.MinSize(m.Elem)
	default:
		known.addStruct(p, at, s)
		return
	}
	p.steps = append(p.steps, at)
}

func (known planner) addStruct(p *plan, at step, s schema.Type) {
	switch {
	case at.typ == timeType:
		at.op = opTime
	case generatedType(at.typ) != nil:
		at.op = opGenerated
	case s.(*schema.Struct).Placeholder:
		at.op = opPlaceholder
	default:
		for i, f := range carriedFields(at.typ) {
			known.addField(p, at, f, s.(*schema.Struct).Fields[i])
		}
		return
	}
	p.steps = append(p.steps, at)
}

func (known planner) addField(p *plan, parent step, f reflect.StructField, field *schema.Field) {
	at := step{offset: parent.offset + f.Offset, name: f.Name, typ: f.Type}
	if parent.name != "" {
		at.name = parent.name + "." + f.Name
	}
	if !field.Optional {
		known.add(p, at, field.Type)
		return
	}
	at.op, at.count, at.elem = opOptional, int(field.ID), known.plan(f.Type.Elem(), field.Type)
	p.steps = append(p.steps, at)
}

// numbersIn returns the block that a number, or an array of them, is.
func numbersIn(t reflect.Type) (layout.Block, bool) {
	size := int(t.Size())
	for t.Kind() == reflect.Array {
		t = t.Elem()
	}
	p, ok := primitives[t.Kind()]
	return layout.Block{Align: int(t.Size()), Size: size}, ok && p != schema.Bool && p.Size() == int(t.Size())
}

func (p *plan) addNumbers(numbers step) {
	if n := len(p.steps); n > 0 && p.steps[n-1].op == opBlock {
		last := &p.steps[n-1]
		longer, ok := last.block.Extend(numbers.block)
		if ok && numbers.offset == last.offset+uintptr(last.block.Size) {
			last.block, last.parts = longer, append(last.parts, numbers)
			return
		}
	}
	p.steps = append(p.steps, step{op: opBlock, offset: numbers.offset, block: numbers.block, parts: []step{numbers}})
}
