package gengo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// hasDefaults reports whether the default value of t differs from its Go zero value.
func (g *generator) hasDefaults(t schema.Type) bool {
	switch t := schema.Underlying(t).(type) {
	case *schema.Enum:
		return t.Default.Value != 0
	case schema.Array:
		return g.hasDefaults(t.Elem)
	case *schema.Union:
		return g.hasDefaults(t.Discriminator)
	case *schema.Struct:
		return remember(g.defaults, t, func() bool { return slices.ContainsFunc(t.AllFields(), g.fieldHasDefault) })
	}
	return false
}

func (g *generator) fieldHasDefault(f *schema.Field) bool {
	switch {
	case f.Optional:
		return false
	case f.Default != nil:
		return !isZero(f.Type, f.Default)
	default:
		return !f.External && g.hasDefaults(f.Type)
	}
}

// remember works out a fact about t once.
func remember(known map[schema.Type]bool, t schema.Type, find func() bool) bool {
	fact, ok := known[t]
	if !ok {
		fact = find()
		known[t] = fact
	}
	return fact
}

// constructorOf returns the name of the function that makes the default value of a struct or union.
func (f *file) constructorOf(d schema.Declaration) string {
	if f.provided[d] {
		return f.use(rosmsgsPath, "New"+d.Declared().Name)
	}
	return f.qualified(d, constructor{d})
}

func (f *file) constructor(d schema.Declaration, members []member) {
	f.printf("// %s returns the default value of [%s].\nfunc %[1]s() %[2]s {\n", f.names[constructor{d}], f.names[d])
	var assignments strings.Builder
	for _, m := range members {
		switch {
		case m.isCase || !f.fieldHasDefault(m.Field):
		case m.isPointer():
			fmt.Fprintf(&assignments, "%s = new(%s)\n%s", m.expr(), f.typeName(m.Type), f.setFieldDefault(m.target(), m.Field))
		default:
			assignments.WriteString(f.setFieldDefault(m.expr(), m.Field))
		}
	}
	if assignments.Len() == 0 {
		f.printf("return %s{}\n}\n\n", f.names[d])
		return
	}
	f.printf("var m %s\n%sreturn m\n}\n\n", f.names[d], &assignments)
}

// setFieldDefault returns the statements that give x, a zero value, the field's default.
func (f *file) setFieldDefault(x operand, field *schema.Field) string {
	if field.Default != nil {
		return fmt.Sprintf("%s = %s\n", x, f.literal(field.Type, field.Default))
	}
	return f.setDefault(x, field.Type, 0)
}

func (f *file) setDefault(x operand, t schema.Type, depth loopDepth) string {
	if !f.hasDefaults(t) {
		return ""
	}
	switch t := schema.Underlying(t).(type) {
	case *schema.Enum:
		return fmt.Sprintf("%s = %s\n", x, f.literal(t, t.Default))
	case schema.Array:
		i := depth.variable("i")
		return fmt.Sprintf("for %s := range %s {\n%s}\n", i, x, f.setDefault(x.index(i), t.Elem, depth+1))
	default:
		return fmt.Sprintf("%s = %s()\n", x, f.constructorOf(t.(schema.Declaration)))
	}
}
