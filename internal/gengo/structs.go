package gengo

import (
	"fmt"
	"strings"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
)

func (f *file) structure(s *schema.Struct) {
	doc := f.doc(s, "struct")
	if s.ROS {
		doc = f.doc(s, "message")
	}
	if s.ServiceHeader {
		doc += "//\n" + comment("Its header_guid and header_seq are left out, because servers and clients add them.")
	}
	if f.provided[s] {
		f.printf("%stype %s = %s\n\n", doc, f.names[s], f.typeName(s))
		f.constants(s)
		f.printf("// %s returns the default value of [%s].\nfunc %[1]s() %[2]s { return %[3]s() }\n\n",
			f.names[constructor{s}], f.names[s], f.constructorOf(s))
		return
	}
	members := membersOf(s)
	f.declareType(doc, s, members)
	f.constants(s)
	f.constructor(s, members)
	f.message(s, f.writeStruct(s, members), f.readStruct(s, members))
}

// membersOf spells out inherited fields, so that a derived struct is never taken for its base.
func membersOf(s *schema.Struct) []member {
	taken := newNamespace(methodNames...)
	var members []member
	for _, field := range s.AllFields() {
		members = append(members, member{Field: field, goName: taken.claim(fieldName(field.Name))})
	}
	return members
}

func (f *file) writeStruct(s *schema.Struct, members []member) string {
	if s.Placeholder {
		return "e.Uint8(0) // ROS 2 gives an empty message one byte\n"
	}
	var body strings.Builder
	body.WriteString(beginWrite(s.Extensibility, len(members)))
	if s.Extensibility == schema.Mutable {
		for _, m := range members {
			body.WriteString(f.writeMember(m, s.Extensibility))
		}
		return body.String()
	}
	for _, r := range f.runsOf(members) {
		if len(r.members) > 1 {
			fmt.Fprintf(&body, "e.Block(%s) // through %s\n", f.runBlock(r), r.members[len(r.members)-1].goName)
		} else {
			body.WriteString(f.writeMember(r.members[0], s.Extensibility))
		}
	}
	return body.String()
}

// beginWrite returns the statements that come before the members of a struct or union.
func beginWrite(e schema.Extensibility, members int) string {
	const beginMutable = "defer e.EndMutable(e.BeginDelimited())\n"
	switch {
	case e == schema.Final:
		return ""
	case e == schema.Appendable:
		return "defer e.End(e.BeginDelimited())\n"
	case members > 0:
		return beginMutable + "var scope cdr.Mark\n"
	default:
		return beginMutable
	}
}

func (f *file) readStruct(s *schema.Struct, members []member) string {
	var body strings.Builder
	reset := fmt.Sprintf("*m = %s()\n", f.constructorOf(s))
	switch {
	case s.Placeholder:
		body.WriteString("d.Uint8()\n")
	case s.Extensibility == schema.Appendable:
		body.WriteString(reset + "scope := d.BeginAppendable()\ndefer d.End(scope)\n")
		for _, m := range members {
			fmt.Fprintf(&body, "if !d.More(scope, %d) {\nreturn\n}\n%s", layout.MinFieldSize(m.Field), f.readMember(m, s.Extensibility))
		}
	case s.Extensibility == schema.Mutable:
		body.WriteString(reset + "for members := d.BeginMembers(); d.NextMember(&members); {\nswitch members.ID {\n")
		for _, m := range members {
			fmt.Fprintf(&body, "case %d:\n%s", m.ID, f.readMember(m, s.Extensibility))
		}
		body.WriteString("default:\nd.SkipMember(&members)\n}\n}\n")
	default:
		for _, r := range f.runsOf(members) {
			body.WriteString(f.readRun(r))
		}
	}
	return body.String()
}

func (f *file) readRun(r run) string {
	var oneByOne strings.Builder
	for _, m := range r.members {
		oneByOne.WriteString(f.readMember(m, schema.Final))
	}
	if len(r.members) == 1 {
		return oneByOne.String()
	}
	return fmt.Sprintf("if !d.Block(%s) {\n%s}\n", f.runBlock(r), oneByOne.String())
}
