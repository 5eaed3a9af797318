package gengo

import (
	"fmt"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
)

// readMember returns the statements that read a member of a type with the given extensibility.
func (f *file) readMember(m member, of schema.Extensibility) string {
	statements := f.read(m.target(), m.Type, 0)
	if m.Optional && isNilWhenEmpty(m.Type) { // JSON and msgpack would write nil as absent
		statements += fmt.Sprintf("if %s == nil {\n%[1]s = %s{}\n}\n", m.target(), f.typeName(m.Type))
	}
	if m.isPointer() {
		statements = fmt.Sprintf("%s = cdr.New[%s](d)\n%s", m.expr(), f.typeName(m.Type), statements)
	}
	if m.Optional && of != schema.Mutable {
		statements = fmt.Sprintf("%s = nil\nif scope, present := d.BeginOptional(); present {\n%sd.End(scope)\n}\n", m.expr(), statements)
	}
	return checked(statements, fmt.Sprintf("d.Failed(%q)", m.Name), "return")
}

func isNilWhenEmpty(t schema.Type) bool {
	switch schema.Underlying(t).(type) {
	case schema.Sequence, schema.Map:
		return true
	}
	return false
}

// read returns the statements that set all of x. After a fault they run on to their end.
func (f *file) read(x operand, t schema.Type, depth loopDepth) string {
	if layout.Delimited(t) {
		return fmt.Sprintf("{\nscope := d.BeginDelimited()\n%sd.End(scope)\n}\n", f.readContents(x, t, depth))
	}
	return f.readContents(x, t, depth)
}

func (f *file) readContents(x operand, t schema.Type, depth loopDepth) string {
	switch t := schema.Underlying(t).(type) {
	case schema.Primitive:
		return fmt.Sprintf("%s = d.%s()\n", x, goPrimitives[t].method)
	case schema.String:
		return fmt.Sprintf("%s = d.%s(%d)\n", x, stringMethods[t.Charset], t.Bound)
	case schema.Array:
		if isNumber(t.Elem) {
			return fmt.Sprintf("cdr.ReadArray(d, %s)\n", x.index(":"))
		}
		if _, inner := schema.Underlying(t.Elem).(schema.Array); inner {
			return f.readElements(x, x.index(":"), t.Elem, f.readContents, depth)
		}
		return f.readElements(x, x.index(":"), t.Elem, f.read, depth)
	case schema.Sequence:
		if isNumber(t.Elem) {
			return fmt.Sprintf("%s = cdr.ReadSequence[%s](d, %d)\n", x, f.typeName(t.Elem), t.Bound)
		}
		return fmt.Sprintf("%s = cdr.MakeSequence[%s](d, %d, %d)\n%s",
			x, f.typeName(t.Elem), t.Bound, layout.MinSize(t.Elem), f.readElements(x, x, t.Elem, f.read, depth))
	case schema.Map:
		return f.readMap(x, t, depth)
	default:
		return x.receiver() + ".ReadCDR(d)\n"
	}
}

func (f *file) readElements(x, slice operand, elem schema.Type, read coder, depth loopDepth) string {
	i := depth.variable("i")
	loop := fmt.Sprintf("for %s := range %s {\n%s}\n", i, x, checked(read(x.index(i), elem, depth+1), "d.FailedAt("+i+")", "break"))
	if block, ok := f.sliceBlock(slice, elem); ok {
		return fmt.Sprintf("if !d.Block(%s) {\n%s}\n", block, loop)
	}
	return loop
}

func (f *file) readMap(x operand, t schema.Map, depth loopDepth) string {
	i, n, key, elem := depth.variable("i"), depth.variable("n"), depth.variable("key"), depth.variable("elem")
	keyType, elemType := f.typeName(t.Key), f.typeName(t.Elem)
	part := func(name, typ string, t schema.Type) string {
		return fmt.Sprintf("var %s %s\n%s", name, typ, checked(f.read(operand(name), t, depth+1), "d.FailedAt("+i+")", "break"))
	}
	return fmt.Sprintf("{\nvar %[1]s int\n%[2]s, %[1]s = cdr.MakeMap[%[3]s, %[4]s](d, %[5]d, %[6]d)\nfor %[7]s := range %[1]s {\n%[8]s%[9]s = %[10]s\n}\n}\n",
		n, x, keyType, elemType, t.Bound, layout.MinSize(t.Key)+layout.MinSize(t.Elem), i,
		part(key, keyType, t.Key)+part(elem, elemType, t.Elem), x.index(key), elem)
}
