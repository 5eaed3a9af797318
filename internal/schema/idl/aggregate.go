package idl

import (
	"crypto/md5"
	"encoding/binary"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// declareAggregate reads the name of a struct or union. It returns the type of an earlier forward
// declaration or else fresh, and the scope of the definition if one follows.
func declareAggregate[T schema.Declaration](p *fileParser, fresh T, notes annotations) (T, *scope) {
	decl, name := p.newDecl(notes)
	*fresh.Declared() = decl
	isDefinition := p.tok.is("{") || p.tok.is(":") || p.tok.is("switch")
	previous := p.scope.bind(name, fresh)
	t, isSameKind := previous.(T)
	switch {
	case previous == nil:
		t = fresh
		f := &forward{decl: t}
		p.forwards, p.undefined[t] = append(p.forwards, f), f
	case !isSameKind, isDefinition && p.undefined[t] == nil:
		failRedeclared(&decl, previous)
	}
	if !isDefinition {
		return t, nil
	}
	if notes.has(rootAnnotation) {
		p.root = t
	}
	delete(p.undefined, t)
	*t.Declared() = decl
	return t, p.scope.inside(name)
}

// body reads the braces of a struct or union, calling member until they close.
func (p *fileParser) body(d schema.Declaration, inside *scope, member func()) {
	defer p.descend()()
	outer := p.scope
	p.scope = inside
	for p.expect("{"); !p.tok.is("}"); {
		member()
	}
	p.scope = outer
	p.advance()
	p.unit.decls = append(p.unit.decls, d)
}

func (p *fileParser) structType(notes annotations) *schema.Struct {
	s, inside := declareAggregate(p, &schema.Struct{}, notes)
	if inside == nil {
		return s
	}
	members := p.newMemberSet(notes, 0)
	if p.accept(":") {
		p.inherit(s, members)
	}
	p.body(s, inside, func() {
		if notes := p.annotations(); !p.nestedDefinition(notes) {
			s.Fields = append(s.Fields, p.structMember(notes, members)...)
		}
	})
	if p.description {
		s.ROS, s.Placeholder = notes.has(rosAnnotation), notes.has(placeholderAnnotation) && len(s.AllFields()) == 0
	}
	return s
}

func (p *fileParser) inherit(s *schema.Struct, members *memberSet) {
	name := p.scopedName()
	base, ok := schema.Underlying(p.namedType(name)).(*schema.Struct)
	if !ok || base == s || p.undefined[base] != nil {
		fail(name.pos, "%s cannot inherit from %s, which is not a struct defined before it", s, name)
	}
	s.Base = base
	checkChain(s, name.pos)
	for _, f := range base.AllFields() {
		p.spend(tokenCost, name.pos)
		members.add(f)
	}
}

// setEncoding applies the annotations that say how a struct or union is encoded.
func setEncoding(t schema.Type, notes annotations) {
	switch t := t.(type) {
	case *schema.Union:
		t.Extensibility, t.OnlyXCDR2 = extensibility(notes, schema.Final), onlyXCDR2(notes)
	case *schema.Struct:
		inherited := schema.Final
		if t.Base != nil {
			inherited = t.Base.Extensibility
		}
		t.Extensibility, t.OnlyXCDR2 = extensibility(notes, inherited), onlyXCDR2(notes)
		if t.Base != nil && t.Extensibility != inherited {
			fail(t.Pos, "%s is %s, but its base %s is %s", t, t.Extensibility, t.Base, inherited)
		}
	}
}

// nestedDefinition reads a constant or a typedef inside a struct, and reports whether there was one.
func (p *fileParser) nestedDefinition(notes annotations) bool {
	switch {
	case p.accept("const"):
		p.constant(notes)
	case p.accept("typedef"):
		p.typedef(notes)
	default:
		return p.accept(";")
	}
	return true
}

func (p *fileParser) structMember(notes annotations, members *memberSet) []*schema.Field {
	var base schema.Type
	if !p.atConstructedType() {
		base = p.typeSpec()
	} else if base = p.constructedType(notes, true); base == nil {
		return nil
	}
	var fields []*schema.Field
	for fields == nil || p.accept(",") {
		fields = append(fields, new(p.readDeclarator(base)))
	}
	p.endMember(&notes, memberDirectives)
	for _, f := range fields {
		p.annotateField(f, notes, members)
	}
	if p.flag(notes, "non_serialized") {
		return nil
	}
	return fields
}

func (p *fileParser) memberType(notes annotations) schema.Type {
	if p.atConstructedType() {
		return p.constructedType(notes, false)
	}
	return p.typeSpec()
}

func (p *fileParser) readDeclarator(base schema.Type) schema.Field {
	checkSupported(base)
	pos := p.tok.pos
	name := p.name()
	return schema.Field{Pos: pos, Name: name, Type: p.dimensions(base)}
}

// annotateField applies the annotations and directives of a member to one of its fields.
func (p *fileParser) annotateField(f *schema.Field, notes annotations, members *memberSet) {
	f.Doc = notes.doc
	f.Key = p.flag(notes, "key")
	f.Optional = p.flag(notes, "optional")
	f.External = p.flag(notes, "external") || p.flag(notes, "shared")
	f.MustUnderstand = p.flag(notes, "must_understand")
	if notes.has("default") {
		f.Default = p.param(notes, "default", f.Type)
	} else if !f.Optional {
		f.Default = p.inheritDefault(f.Type, f.Pos)
	}
	f.ID = members.next
	switch {
	case notes.has("id"):
		f.ID = uint32(p.intParam(notes, "id", 0, schema.MaxMemberID))
	case notes.hasParam("hashid") && p.param(notes, "hashid", schema.String{}) != "":
		f.ID = hashID(p.param(notes, "hashid", schema.String{}).(string))
	case notes.has("hashid"), members.hashIDs:
		f.ID = hashID(f.Name)
	}
	members.add(f)
}

// hashID returns the member id that XTypes derives from a name.
func hashID(name string) uint32 {
	sum := md5.Sum([]byte(name))
	return binary.LittleEndian.Uint32(sum[:]) & schema.MaxMemberID
}

// A memberSet keeps apart the names and ids of the members of one struct or union.
type memberSet struct {
	names   map[string]bool
	ids     map[uint32]string
	next    uint32
	hashIDs bool
}

func (p *fileParser) newMemberSet(notes annotations, firstID uint32) *memberSet {
	return &memberSet{names: map[string]bool{}, ids: map[uint32]string{}, next: firstID, hashIDs: hashesIDs(notes, p.scope)}
}

func (m *memberSet) add(f *schema.Field) {
	if m.names[f.Name] {
		fail(f.Pos, "the member %s is declared twice", f.Name)
	}
	if other, taken := m.ids[f.ID]; taken {
		fail(f.Pos, "%s and %s both have the id %d", other, f.Name, f.ID)
	}
	if f.ID > schema.MaxMemberID {
		fail(f.Pos, "%s would have an id above %d", f.Name, schema.MaxMemberID)
	}
	m.names[f.Name], m.ids[f.ID], m.next = true, f.Name, f.ID+1
}

func (p *fileParser) unionType(notes annotations) *schema.Union {
	u, inside := declareAggregate(p, &schema.Union{}, notes)
	if inside == nil {
		return u
	}
	p.expect("switch")
	p.expect("(")
	pos := p.tok.pos
	discriminatorNotes := p.annotations()
	u.Keyed = p.flag(discriminatorNotes, "key")
	if u.Discriminator = p.memberType(discriminatorNotes); !isDiscrete(u.Discriminator) {
		fail(pos, "a union cannot switch on %s", u.Discriminator)
	}
	p.expect(")")

	members := p.newMemberSet(notes, firstCaseID)
	labels := &labelSet{values: map[int64]bool{}}
	p.body(u, inside, func() { u.Cases = append(u.Cases, p.unionCase(u, members, labels)) })
	if len(u.Cases) == 0 {
		fail(u.Pos, "the union %s has no cases", u)
	}
	return u
}

// firstCaseID follows the id of the discriminator, which is 0.
const firstCaseID = 1

type labelSet struct {
	values     map[int64]bool
	hasDefault bool
}

func (p *fileParser) unionCase(u *schema.Union, members *memberSet, labels *labelSet) *schema.Case {
	c := &schema.Case{}
	notes := p.annotations()
	for first := true; first || p.tok.is("case") || p.tok.is("default"); first = false {
		pos := p.tok.pos
		var repeated bool
		if p.accept("default") {
			repeated, labels.hasDefault, c.IsDefault = labels.hasDefault, true, true
		} else {
			p.expect("case")
			label := p.value(u.Discriminator)
			ordinal := schema.Ordinal(label)
			repeated, labels.values[ordinal], c.Labels = labels.values[ordinal], true, append(c.Labels, label)
		}
		if repeated {
			fail(pos, "the union %s has this label twice", u)
		}
		p.expect(":")
	}
	notes.merge(p.annotations())
	c.Field = p.readDeclarator(p.memberType(notes))
	p.endMember(&notes, memberDirectives)
	p.annotateField(&c.Field, notes, members)
	if c.Key || c.Optional {
		fail(c.Pos, "a member of a union cannot be a key or optional")
	}
	return c
}
