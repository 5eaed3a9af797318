package idl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// FormatPortable returns self-contained IDL for root, a *schema.Struct or *schema.Union, and root's scoped
// name in it. The type has root's encoding, and keeps to the part of IDL that simple parsers such as
// Foxglove's know, where it can: no leading "::", inheritance, bitmask, narrow enum, #pragma or default.
func FormatPortable(root schema.Type) (name, text string) {
	p := &portableWriter{paths: map[schema.Declaration][]string{}, taken: map[string]bool{}, copies: map[schema.Type]schema.Type{}}
	p.writer = writer{dialect: p, relative: true}
	simplified := p.simplify(root)
	all := schema.Reachable(simplified)
	for _, decl := range slices.Backward(all) { // the root comes first, and so keeps its name
		p.assignPath(decl)
	}
	isDeclared := map[schema.Declaration]bool{}
	for _, decl := range all {
		p.declareAhead(decl.(schema.Type), func(other schema.Declaration) bool {
			isLater := !isDeclared[other]
			isDeclared[other] = true
			return isLater
		})
		p.define(decl, "")
		isDeclared[decl] = true
	}
	return p.typeName(simplified), p.finish()
}

type portableWriter struct {
	writer
	paths  map[schema.Declaration][]string
	taken  map[string]bool             // paths, in lower case
	copies map[schema.Type]schema.Type // the results of simplify
}

// simplify returns a type with t's encoding, and with as few of the features that FormatPortable avoids as it can.
func (p *portableWriter) simplify(t schema.Type) schema.Type {
	if copied := p.copies[t]; copied != nil {
		return copied
	}
	switch t := schema.Underlying(t).(type) {
	case *schema.Bitmask:
		return getBitmaskHolder(t)
	case *schema.Enum:
		if t.Carrier() != schema.Int32 { // simple parsers ignore @bit_bound
			return t.Carrier()
		}
		return t
	case schema.Array:
		if _, isMultidimensional := schema.Underlying(t.Elem).(schema.Array); isMultidimensional {
			return schema.Array{Elem: p.simplify(t.Elem), Len: t.Len}
		}
		return schema.Array{Elem: p.simplifyElement(t.Elem), Len: t.Len}
	case schema.Sequence:
		return schema.Sequence{Elem: p.simplifyElement(t.Elem), Bound: t.Bound}
	case schema.Map:
		return schema.Map{Key: p.simplifyElement(t.Key), Elem: p.simplifyElement(t.Elem), Bound: t.Bound}
	case *schema.Struct:
		return p.simplifyStruct(t)
	case *schema.Union:
		return p.simplifyUnion(t)
	default:
		return t
	}
}

// simplifyElement names an element that is a collection, as IDL has no anonymous array there. A bitmask
// or an enum stays one, because in XCDR2 a collection of them has a length header and one of integers has none.
func (p *portableWriter) simplifyElement(t schema.Type) schema.Type {
	switch named := schema.Underlying(t).(type) {
	case *schema.Bitmask, *schema.Enum:
		return named
	}
	simplified := p.simplify(t)
	if schema.Elem(simplified) == nil {
		return simplified
	}
	alias := &schema.Typedef{Name: "Element", Type: simplified}
	if named, ok := t.(*schema.Typedef); ok {
		alias.Decl = named.Decl
	}
	p.copies[t] = alias
	return alias
}

func getBitmaskHolder(b *schema.Bitmask) schema.Primitive {
	for _, holder := range []schema.Primitive{schema.Uint8, schema.Uint16, schema.Uint32} {
		if b.BitBound <= 8*holder.Size() {
			return holder
		}
	}
	return schema.Uint64
}

func (p *portableWriter) simplifyStruct(s *schema.Struct) schema.Type {
	if copied := p.copies[s]; copied != nil {
		return copied
	}
	flat := &schema.Struct{Decl: s.Decl, Extensibility: s.Extensibility}
	p.copies[s] = flat
	for _, f := range s.AllFields() {
		field := *f
		field.Type = p.simplify(f.Type)
		field.Key = f.Key || slices.ContainsFunc(s.KeyList, func(path schema.KeyPath) bool { return path[0] == f })
		flat.Fields = append(flat.Fields, &field)
	}
	if s.Placeholder {
		flat.Fields = append(flat.Fields, &schema.Field{Name: schema.PlaceholderField, Type: schema.Uint8})
	}
	return flat
}

func (p *portableWriter) simplifyUnion(u *schema.Union) schema.Type {
	if copied := p.copies[u]; copied != nil {
		return copied
	}
	copied := *u
	p.copies[u] = &copied
	copied.Discriminator, copied.OnlyXCDR2, copied.Keyed, copied.Cases = p.simplify(u.Discriminator), false, false, nil
	if copied.Discriminator == schema.Char { // simple parsers have no character literal
		copied.Discriminator = schema.Uint8
	}
	_, isEnum := copied.Discriminator.(*schema.Enum)
	for _, c := range u.Cases {
		simplified := *c
		simplified.Type, simplified.Labels = p.simplify(c.Type), slices.Clone(c.Labels)
		for i, label := range c.Labels {
			if _, isEnumerator := label.(*schema.Enumerator); isEnumerator && !isEnum {
				simplified.Labels[i] = schema.Ordinal(label)
			}
		}
		copied.Cases = append(copied.Cases, &simplified)
	}
	return &copied
}

// assignPath gives decl a scoped name that no other has. The name of a plain Go struct may hold "::".
func (p *portableWriter) assignPath(decl schema.Declaration) {
	path := strings.Split(decl.Declared().ScopedName(), "::")
	for i, part := range path {
		if path[i] = p.identifier(part); path[i][0] == '_' { // simple parsers know no escape in a scoped name
			path[i] = "T" + path[i]
		}
	}
	name := path[len(path)-1]
	for n := 2; p.taken[strings.ToLower(strings.Join(path, "::"))]; n++ {
		path[len(path)-1] = name + "_" + strconv.Itoa(n)
	}
	p.paths[decl], p.taken[strings.ToLower(strings.Join(path, "::"))] = path, true
}

func (p *portableWriter) place(decl schema.Declaration) []string { return p.paths[decl] }

// identifier replaces each character that IDL does not allow.
func (*portableWriter) identifier(name string) string {
	name = strings.Map(func(r rune) rune {
		if schema.IsIdentifier("_" + string(r)) {
			return r
		}
		return '_'
	}, name)
	if !schema.IsIdentifier(name) {
		name = "n" + name
	}
	return escape(name)
}

func (*portableWriter) structure(s *schema.Struct) (*schema.Struct, string) { return s, "" }

func (*portableWriter) rosWide(bound int) string { return template("sequence", bound, "uint32") }

func (*portableWriter) keepsDefault(*schema.Field) bool { return false }
