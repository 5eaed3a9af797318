package gengo

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// An operand is a Go expression that can be assigned to.
type operand string

// primary returns the operand in a form that an index can follow.
func (x operand) primary() string {
	if strings.HasPrefix(string(x), "*") {
		return "(" + string(x) + ")"
	}
	return string(x)
}

func (x operand) index(i string) operand { return operand(x.primary() + "[" + i + "]") }

// receiver returns the operand in a form that a method call can follow.
func (x operand) receiver() string { return strings.TrimPrefix(string(x), "*") }

// A loopDepth counts the loops around a statement.
type loopDepth int

// variable returns a name that the loops around do not use.
func (depth loopDepth) variable(name string) string {
	if depth == 0 {
		return name
	}
	return name + strconv.Itoa(int(depth)+1)
}

// A member is a field of a generated struct or union.
type member struct {
	*schema.Field
	goName string
	isCase bool
}

func (m member) isPointer() bool { return m.Optional || m.External || m.isCase }

func (m member) expr() operand { return operand("m." + m.goName) }

// target returns the member's value, which may be behind a pointer.
func (m member) target() operand {
	if m.isPointer() {
		return "*" + m.expr()
	}
	return m.expr()
}

// declareType writes the Go struct for a struct or union.
func (f *file) declareType(doc string, d schema.Declaration, members []member) {
	if len(members) == 0 {
		f.printf("%stype %s struct{}\n\n", doc, f.names[d])
		return
	}
	f.printf("%stype %s struct {\n", doc, f.names[d])
	for i, m := range members {
		typ, tag := f.typeName(m.Type), m.Name
		if m.isPointer() {
			typ, tag = "*"+typ, tag+",omitempty"
		}
		if i > 0 && (m.Doc != "" || members[i-1].Doc != "") {
			f.printf("\n")
		}
		f.printf("%s%s %s `json:%[4]q yaml:%[4]q msgpack:%[4]q`%s\n", comment(m.Doc), m.goName, typ, tag, remark(m.Field))
	}
	f.printf("}\n\n")
}

// remark returns a comment with what a field's Go type does not show.
func remark(field *schema.Field) string {
	var notes []string
	if field.Key {
		notes = append(notes, "key")
	}
	if isBounded(field.Type) {
		notes = append(notes, schema.Underlying(field.Type).String())
	}
	if notes == nil {
		return ""
	}
	return " // " + strings.Join(notes, ", ")
}

func isBounded(t schema.Type) bool {
	switch t := schema.Underlying(t).(type) {
	case schema.String:
		return t.Bound > 0
	case schema.Array:
		return isBounded(t.Elem)
	case schema.Sequence:
		return t.Bound > 0 || isBounded(t.Elem)
	case schema.Map:
		return t.Bound > 0 || isBounded(t.Key) || isBounded(t.Elem)
	}
	return false
}

// checked returns statements and then the test that leaves, by exit, if they failed.
func checked(statements, failed, exit string) string {
	if strings.Count(statements, "\n") == 1 {
		return fmt.Sprintf("if %s; %s {\n%s\n}\n", strings.TrimSpace(statements), failed, exit)
	}
	return fmt.Sprintf("%sif %s {\n%s\n}\n", statements, failed, exit)
}
