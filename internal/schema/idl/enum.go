package idl

import (
	"fmt"
	"math"
	"slices"

	"github.com/ddsbus/ddsbus/internal/schema"
)

func (p *fileParser) bitBound(notes annotations, most int) int {
	if notes.has("bit_bound") {
		return p.intParam(notes, "bit_bound", 1, most)
	}
	return 32
}

// A literal is an enumerator or a flag, as read.
type literal struct {
	name   string
	number int
	notes  annotations
}

// literals reads the braces of an enum or a bitmask. Each literal's number follows the last one's,
// unless the named annotation gives it. Add returns its symbol.
func (p *fileParser) literals(t schema.Type, name, annotation string, lowest, highest int, add func(literal) any) {
	p.declare(name, t.(schema.Declaration))
	inside := p.scope.inside(name)
	p.members[t] = inside
	taken := map[int]string{}
	p.expect("{")
	for number := 0; len(taken) == 0 || !p.tok.is("}"); number++ {
		notes := p.annotations()
		pos := p.tok.pos
		name := p.name()
		hasNumber := p.accept("=") // not standard, but several compilers take it
		if hasNumber {
			number = p.intBetween(lowest, highest, "the "+annotation)
		}
		if !p.tok.is("}") {
			p.expect(",")
		}
		notes.doc = joinDocs(notes.doc, p.prev.lineComment)
		p.takeDirectives(&notes, literalDirectives)
		if notes.has(annotation) && !hasNumber {
			number = p.intParam(notes, annotation, lowest, highest)
		}
		if other, ok := taken[number]; ok {
			fail(pos, "%s and %s both have the %s %d", other, name, annotation, number)
		}
		if number > highest {
			fail(pos, "the %s of %s is %d, which is too high for %s", annotation, name, number, t)
		}
		taken[number] = name
		symbol := add(literal{name, number, notes})
		if inside.bind(name, symbol) != nil {
			fail(pos, "%s is declared twice", name)
		}
		p.scope.bind(name, symbol)
	}
	p.advance()
	p.unit.decls = append(p.unit.decls, t.(schema.Declaration))
}

func (p *fileParser) enumType(notes annotations) *schema.Enum {
	decl, name := p.newDecl(notes)
	e := &schema.Enum{Decl: decl, BitBound: p.bitBound(notes, 32)}
	// XTypes has enums signed, and Cyclone 0.10 unsigned. Either reading is accepted.
	lowest, highest := -1<<(e.BitBound-1), int(min(int64(1)<<e.BitBound-1, math.MaxInt32))
	p.literals(e, name, "value", lowest, highest, func(l literal) any {
		enumerator := &schema.Enumerator{Name: l.name, Doc: l.notes.doc, Value: int32(l.number)}
		e.Enumerators = append(e.Enumerators, enumerator)
		if e.Default == nil || l.notes.has("default_literal") {
			e.Default = enumerator
		}
		return enumerator
	})
	if !e.Carrier().IsSigned() && slices.ContainsFunc(e.Enumerators, func(e *schema.Enumerator) bool { return e.Value < 0 }) {
		fail(e.Pos, "the values of %s do not all fit in %d bits", e, e.BitBound)
	}
	return e
}

func (p *fileParser) bitmaskType(notes annotations) *schema.Bitmask {
	decl, name := p.newDecl(notes)
	b := &schema.Bitmask{Decl: decl, BitBound: p.bitBound(notes, 64)}
	p.literals(b, name, "position", 0, b.BitBound-1, func(l literal) any {
		flag := &schema.Flag{Name: l.name, Doc: l.notes.doc, Position: l.number}
		b.Flags = append(b.Flags, flag)
		return flag
	})
	return b
}

// bitsetType reads a bitset as what it is on the wire: the least unsigned integer that holds it.
// Its comment says which bits each field has.
func (p *fileParser) bitsetType(notes annotations) *schema.Typedef {
	decl, name := p.newDecl(notes)
	width := 0
	if p.accept(":") {
		base := p.scopedName()
		width = p.bitsetWidth(p.namedType(base), base)
	}
	for p.expect("{"); !p.accept("}"); p.expect(";") {
		p.annotations()
		p.expect("bitfield")
		p.expect("<")
		bits := p.bound()
		if p.accept(",") {
			p.typeSpec()
		}
		p.closeAngle()
		for first := true; first || p.accept(","); first = false {
			if width += bits; width > 64 {
				fail(p.tok.pos, "the bitset %s has more than 64 bits", name)
			}
			if !p.tok.is(";") {
				decl.Doc = joinDocs(decl.Doc, fmt.Sprintf("Bits %d to %d hold %s.", width-bits, width-1, p.name()))
			}
		}
	}
	holders := []schema.Primitive{schema.Uint8, schema.Uint16, schema.Uint32, schema.Uint64}
	holder := holders[slices.IndexFunc(holders, func(h schema.Primitive) bool { return 8*h.Size() >= width })]
	t := &schema.Typedef{Decl: decl, Type: holder}
	p.declare(name, t)
	p.bitsets[t], p.unit.decls = width, append(p.unit.decls, t)
	return t
}

func (p *fileParser) bitsetWidth(t schema.Type, name scopedName) int {
	if width, ok := p.bitsets[t]; ok {
		return width
	}
	alias, ok := t.(*schema.Typedef)
	if !ok {
		fail(name.pos, "%s is not a bitset", name)
	}
	return p.bitsetWidth(alias.Type, name)
}
