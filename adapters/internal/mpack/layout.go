package mpack

import (
	"reflect"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
)

// A layout says which part of a payload the library decodes into which Go type. Unlike a plan it
// exists for every type, and may be cyclic.
type layout struct {
	typ reflect.Type
	// kind is Invalid if the type decodes itself or is an interface. A pointer has its element's layout.
	kind      reflect.Kind
	key, elem *layout // of a map; elem also of a slice or an array

	members []member           // of a struct, as declared
	flat    []member           // the same, with the fields of each inlined member in its place
	byName  map[string]*layout // of members and flat, and their aliases
	// ambiguous is set if two fields have one name, so that only an array can address both.
	ambiguous  bool
	hasInlined bool
}

type member struct {
	*layout
	name    string
	inlined bool // an embedded struct whose fields the library treats as its parent's
}

// newLayout memoizes in known, which ends the recursion of a cyclic type.
func newLayout(t reflect.Type, known map[reflect.Type]*layout) *layout {
	for depth := 0; t.Kind() == reflect.Pointer && depth < maxDepth; depth++ { // type P *P is valid
		t = t.Elem()
	}
	if l := known[t]; l != nil {
		return l
	}
	l := &layout{typ: t}
	if known[t] = l; hasCustomDecoder(t) {
		return l
	}
	switch l.kind = t.Kind(); l.kind {
	case reflect.Interface, reflect.Pointer:
		l.kind = reflect.Invalid
	case reflect.Map:
		l.key, l.elem = newLayout(t.Key(), known), newLayout(t.Elem(), known)
	case reflect.Slice, reflect.Array:
		if l.elem = newLayout(t.Elem(), known); t.Elem().Kind() == reflect.Uint8 {
			l.kind = kindBytes
		}
	case reflect.Struct:
		for f := range t.Fields() {
			if (f.IsExported() || f.Anonymous) && tagOf(f).Name != "-" {
				l.members = append(l.members, member{layout: newLayout(f.Type, known), name: f.Name})
			}
		}
	}
	return l
}

// describeLayout returns the complete layout of t.
func describeLayout(t reflect.Type) *layout {
	known := map[reflect.Type]*layout{}
	root := newLayout(t, known)
	for _, l := range known {
		l.resolveFields()
	}
	return root
}

// resolveFields applies the library's rules for names and embedded structs. It is a second pass,
// because in a cyclic type an embedded struct may be incomplete during the first.
func (l *layout) resolveFields() {
	if l.kind != reflect.Struct || l.byName != nil {
		return
	}
	l.byName = map[string]*layout{}
	isTaken := func(m member) bool { return l.byName[m.name] != nil }
	addName := func(m member) {
		l.ambiguous = l.ambiguous || isTaken(m)
		l.byName[m.name] = m.layout
	}
	for i := range l.members {
		m := &l.members[i]
		f, _ := l.typ.FieldByName(m.name)
		tag := tagOf(f)
		if tag.Name != "" {
			m.name = tag.Name
		}
		fields := []member{*m}
		if f.Anonymous && m.kind == reflect.Struct && !tag.HasOption("noinline") {
			m.resolveFields()
			shadowed := slices.ContainsFunc(m.flat, isTaken)
			if m.inlined = !shadowed || tag.HasOption("inline"); m.inlined {
				fields = slices.DeleteFunc(slices.Clone(m.flat), isTaken)
				l.hasInlined, l.ambiguous = true, l.ambiguous || shadowed || m.ambiguous
				addName(*m)
			}
		}
		for _, field := range fields {
			addName(field)
		}
		if alias, ok := tag.Options["alias"]; ok && !m.inlined {
			addName(member{layout: m.layout, name: alias})
		}
		l.flat = append(l.flat, fields...)
	}
}

// hasCustomDecoder reports whether t has a method or a registered function that decodes it. Only a
// trial reveals a registration.
func hasCustomDecoder(t reflect.Type) (custom bool) {
	switch {
	case marshalsItself(t):
		return true
	case t.PkgPath() == "":
		return false
	case t.Kind() == reflect.Float32: // which has no plan of its own
		return provenPlan(reflect.ArrayOf(1, t)) == nil
	case t.Kind() != reflect.Struct:
		return newPlan(t, nil) != nil && provenPlan(t) == nil
	}
	defer func() { custom = custom || recover() != nil }()
	// The library's own decoder refuses an array of 65535 elements by its length, before it reads any.
	err := msgpack.Unmarshal([]byte{0xdc, 0xff, 0xff}, reflect.New(t).Interface())
	return err == nil || !strings.Contains(err.Error(), "number of fields in array-encoded struct")
}
