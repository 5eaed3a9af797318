package gengo

import (
	"fmt"
	"slices"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
)

// canFail reports whether some value of t cannot be written.
func (g *generator) canFail(t schema.Type) bool {
	switch t := schema.Underlying(t).(type) {
	case schema.Primitive:
		return false
	case schema.Array:
		return g.canFail(t.Elem)
	case *schema.Struct:
		return remember(g.fallible, t, func() bool {
			return slices.ContainsFunc(t.AllFields(), func(f *schema.Field) bool {
				return f.Optional || f.External || g.canFail(f.Type)
			})
		})
	}
	return true
}

// writeMember returns the statements that write a member of a type with the given extensibility.
func (f *file) writeMember(m member, of schema.Extensibility) string {
	x, prologue := m.target(), ""
	if m.isPointer() && !m.Optional {
		x = "*v"
		prologue = fmt.Sprintf("v := %s\nif v == nil {\nv = new(%s)\n%s}\n", m.expr(), f.typeName(m.Type), f.setFieldDefault(x, m.Field))
	}
	statements := f.write(x, m.Type, 0)
	if f.canFail(m.Type) {
		statements = checked(statements, fmt.Sprintf("e.Failed(%q)", m.Name), "return")
	}
	if of == schema.Mutable {
		statements = fmt.Sprintf("scope = e.BeginField(%d, %t, %d)\n%se.EndField(scope)\n",
			m.ID, m.Key || m.MustUnderstand, layout.Width(m.Type), statements)
	}
	switch {
	case m.Optional && of == schema.Mutable:
		return fmt.Sprintf("if %s != nil {\n%s}\n", m.expr(), statements)
	case m.Optional:
		return fmt.Sprintf("if scope, present := e.BeginOptional(%d, %s != nil); present {\n%se.EndField(scope)\n}\n", m.ID, m.expr(), statements)
	case m.External && !m.isCase:
		return "{\n" + prologue + statements + "}\n"
	}
	return prologue + statements
}

// write returns the statements that write x. After a fault they run on to their end.
func (f *file) write(x operand, t schema.Type, depth loopDepth) string {
	if layout.Delimited(t) {
		return fmt.Sprintf("{\nscope := e.BeginDelimited()\n%se.End(scope)\n}\n", f.writeContents(x, t, depth))
	}
	return f.writeContents(x, t, depth)
}

func (f *file) writeContents(x operand, t schema.Type, depth loopDepth) string {
	switch t := schema.Underlying(t).(type) {
	case schema.Primitive:
		return fmt.Sprintf("e.%s(%s)\n", goPrimitives[t].method, x)
	case schema.String:
		return fmt.Sprintf("e.%s(%s, %d)\n", stringMethods[t.Charset], x, t.Bound)
	case schema.Array:
		if isNumber(t.Elem) {
			return fmt.Sprintf("cdr.WriteArray(e, %s)\n", x.index(":"))
		}
		if _, inner := schema.Underlying(t.Elem).(schema.Array); inner {
			return f.writeElements(x, x.index(":"), t.Elem, f.writeContents, depth)
		}
		return f.writeElements(x, x.index(":"), t.Elem, f.write, depth)
	case schema.Sequence:
		if isNumber(t.Elem) {
			return fmt.Sprintf("cdr.WriteSequence(e, %s, %d)\n", x, t.Bound)
		}
		return fmt.Sprintf("if e.Length(len(%s), %d) {\n%s}\n", x, t.Bound, f.writeElements(x, x, t.Elem, f.write, depth))
	case schema.Map:
		return f.writeMap(x, t, depth)
	default:
		return x.receiver() + ".WriteCDR(e)\n"
	}
}

// A coder returns the statements that write or read a value.
type coder func(x operand, t schema.Type, depth loopDepth) string

// isNumber reports whether t satisfies cdr.Number and needs no check.
func isNumber(t schema.Type) bool {
	p, ok := schema.Underlying(t).(schema.Primitive)
	return ok && p != schema.Bool && p != schema.LongDouble
}

func (f *file) writeElements(x, slice operand, elem schema.Type, write coder, depth loopDepth) string {
	if block, ok := f.sliceBlock(slice, elem); ok {
		return "e.Block(" + block + ")\n"
	}
	i := depth.variable("i")
	body := write(x.index(i), elem, depth+1)
	if f.canFail(elem) {
		body = checked(body, "e.FailedAt("+i+")", "break")
	}
	return fmt.Sprintf("for %s := range %s {\n%s}\n", i, x, body)
}

func (f *file) writeMap(x operand, t schema.Map, depth loopDepth) string {
	i, key, elem := depth.variable("i"), depth.variable("key"), depth.variable("elem")
	keys := fmt.Sprintf("cdr.SortedKeys(%s)", x)
	if schema.Underlying(t.Key) == schema.Bool {
		keys = fmt.Sprintf("cdr.BoolKeys(%s)", x)
	}
	failed := "e.FailedAt(" + i + ")"
	return fmt.Sprintf("if e.Length(len(%s), %d) {\nfor %s, %s := range %s {\n%s%s := %s\n%s}\n}\n",
		x, t.Bound, i, key, keys, checked(f.write(operand(key), t.Key, depth+1), failed, "break"),
		elem, x.index(key), checked(f.write(operand(elem), t.Elem, depth+1), failed, "break"))
}
