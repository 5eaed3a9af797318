package gengo

import (
	"fmt"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// discriminatorName is what tags and errors call a union's discriminator.
const discriminatorName = "_d"

func (f *file) union(u *schema.Union) {
	taken := newNamespace(append([]string{"Case"}, methodNames...)...)
	discriminator := member{
		Field:  &schema.Field{Name: discriminatorName, Type: u.Discriminator, Key: u.Keyed, MustUnderstand: true},
		goName: taken.claim("Discriminator"),
	}
	var cases []member
	for _, c := range u.Cases {
		field := c.Field
		field.Optional = false // a case is present whenever it is selected
		cases = append(cases, member{Field: &field, goName: taken.claim(fieldName(c.Name)), isCase: true})
	}
	members := append([]member{discriminator}, cases...)

	f.declareType(f.doc(u, "union")+"//\n"+comment(
		"Only the case that Discriminator selects may be set, and nil there stands for its default."), u, members)
	f.constructor(u, members)
	f.caseMethod(u)
	for i, c := range cases {
		if label := u.LabelOf(u.Cases[i]); label != nil {
			f.printf("// %s selects the case %s and gives it the value v.\nfunc (m *%s) %[1]s(v %[4]s) {\n*m = %[3]s{Discriminator: %[5]s, %[6]s: &v}\n}\n\n",
				taken.claim("Set"+c.goName), c.Name, f.names[u], f.typeName(c.Type), f.literal(u.Discriminator, label), c.goName)
		}
	}
	f.message(u, f.writeUnion(u, discriminator, cases), f.readUnion(u, discriminator, cases))
}

func (f *file) caseMethod(u *schema.Union) {
	f.printf("// Case returns the IDL name of the case that is selected, or \"\" if none is.\n")
	f.printf("func (m *%s) Case() string {\nswitch m.Discriminator {\n", f.names[u])
	fallback := ""
	for _, c := range u.Cases {
		if c.IsDefault {
			fallback = c.Name
			continue
		}
		labels := make([]string, len(c.Labels))
		for i, label := range c.Labels {
			labels[i] = f.literal(u.Discriminator, label)
		}
		f.printf("case %s:\nreturn %q\n", strings.Join(labels, ", "), c.Name)
	}
	f.printf("default:\nreturn %q\n}\n}\n\n", fallback)
}

func (f *file) writeUnion(u *schema.Union, discriminator member, cases []member) string {
	var body strings.Builder
	body.WriteString("selected := m.Case()\n")
	for _, c := range cases {
		fmt.Fprintf(&body, "if %s != nil && selected != %q {\ne.Unselected(%[2]q)\nreturn\n}\n", c.expr(), c.Name)
	}
	body.WriteString(beginWrite(u.Extensibility, 1) + f.writeMember(discriminator, u.Extensibility) + "switch selected {\n")
	for _, c := range cases {
		fmt.Fprintf(&body, "case %q:\n%s", c.Name, f.writeMember(c, u.Extensibility))
	}
	return body.String() + "}\n"
}

func (f *file) readUnion(u *schema.Union, discriminator member, cases []member) string {
	var branches strings.Builder
	for _, c := range cases {
		fmt.Fprintf(&branches, "case %q:\n%s", c.Name, f.readMember(c, u.Extensibility))
	}
	first, second := f.readMember(discriminator, u.Extensibility), "switch m.Case() {\n"+branches.String()+"}\n"
	body := fmt.Sprintf("*m = %s()\n", f.constructorOf(u))
	switch u.Extensibility {
	case schema.Mutable:
		return body + fmt.Sprintf(`for i, members := 0, d.BeginMembers(); d.NextMember(&members); i++ {
			switch i {
			case 0:
			%scase 1:
			%sdefault:
				d.SkipMember(&members)
			}
		}
		`, first, second)
	case schema.Appendable:
		return body + "defer d.End(d.BeginDelimited())\n" + first + second
	default:
		return body + first + second
	}
}
