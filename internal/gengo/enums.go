package gengo

import (
	"strings"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
)

func (f *file) enum(e *schema.Enum) {
	name := f.names[e]
	f.printf("%stype %s %s\n\n// The values of [%[2]s].\nconst (\n", f.doc(e, "enum"), name, f.typeName(e.Carrier()))
	var all []string
	for _, enumerator := range e.Enumerators {
		f.printf("%s%s %s = %d\n", comment(enumerator.Doc), f.names[enumerator], name, enumerator.Value)
		all = append(all, f.names[enumerator])
	}
	f.printf(")\n\n// String returns the enumerator's name in IDL.\nfunc (v %s) String() string {\nswitch v {\n", name)
	for _, enumerator := range e.Enumerators {
		f.printf("case %s:\nreturn %q\n", f.names[enumerator], enumerator.Name)
	}
	f.printf("}\nreturn \"%s(\" + %s(int(v)) + \")\"\n}\n\n", name, f.use("strconv", "Itoa"))
	f.printf(`// IsValid reports whether v is one of the enumerators.
func (v %s) IsValid() bool {
	switch v {
	case %s:
		return true
	}
	return false
}

`, name, strings.Join(all, ",\n"))
	f.checkedScalar(e, e.Carrier())
}

func (f *file) bitmask(b *schema.Bitmask) {
	name := f.names[b]
	p, _ := layout.Scalar(b)
	f.printf("%stype %s %s\n\n// The flags of [%[2]s].\nconst (\n", f.doc(b, "bitmask"), name, f.typeName(p))
	var declared uint64
	for _, flag := range b.Flags {
		f.printf("%s%s %s = 1 << %d\n", comment(flag.Doc), f.names[flag], name, flag.Position)
		declared |= 1 << flag.Position
	}
	f.printf(`)

// IsValid reports whether every bit of v is one of the flags.
func (v %s) IsValid() bool { return v&^%#x == 0 }

`, name, declared)
	f.checkedScalar(b, p)
}

// checkedScalar writes the CDR methods of an enum or bitmask.
func (f *file) checkedScalar(d schema.Declaration, p schema.Primitive) {
	f.printf(`// WriteCDR writes v as part of a sample, and fails if it is not valid.
func (v %[1]s) WriteCDR(e *%[5]s) {
	if e.%[3]s(%[2]s(v)); !v.IsValid() {
		e.Unknown(%[4]q, int64(v))
	}
}

// ReadCDR reads v from part of a sample, and fails if it is not valid.
func (v *%[1]s) ReadCDR(d *cdr.Decoder) {
	if *v = %[1]s(d.%[3]s()); !v.IsValid() {
		d.Unknown(%[4]q, int64(*v))
	}
}

`, f.names[d], goPrimitives[p].typ, goPrimitives[p].method, d.Declared().ScopedName(), f.cdr("Encoder"))
}
