package idl

import (
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// parseFile reads the definitions of a file into the parser's scope.
func (p *fileParser) parseFile(path, text string) {
	p.next = (&preprocessor{parser: p.Parser, unit: p.unit, lexer: newLexer(path, text)}).next
	for p.advance(); p.tok.kind != tokEOF; {
		p.definition(false)
	}
	p.takeDirectives(nil, nil)
}

func (p *fileParser) definition(inInterface bool) {
	if p.tok.kind == tokInclude {
		p.include(p.tok.text, p.tok.pos)
		p.advance()
		return
	}
	notes := p.annotations()
	switch keyword := p.tok; {
	case keyword.is(";"):
	case p.accept("annotation"):
		p.enclosed(";")
	case p.accept("module"):
		p.block(p.name(), notes, false)
		p.accept(";")
		return
	case p.accept("const"):
		p.constant(notes)
		return
	case p.accept("typedef"):
		p.typedef(notes)
		return
	case p.atConstructedType():
		if p.constructedType(notes, true) == nil {
			return
		}
	case p.accept("native"):
		p.declareUnsupported("a native type")
	case keyword.is("interface"), keyword.is("local"), keyword.is("abstract"):
		p.interfaceTypes(notes)
	case inInterface, keyword.is("exception"), keyword.is("import"), keyword.is("typeid"), keyword.is("typeprefix"):
		p.enclosed(";")
	case keyword.is("valuetype"), keyword.is("eventtype"), keyword.is("component"):
		fail(keyword.pos, "%s is not supported, as DDS cannot carry it: use a struct", keyword.text)
	default:
		p.unexpected("a definition")
	}
	p.expect(";")
}

func (p *fileParser) include(name string, pos schema.Pos) {
	if p.host == nil {
		fail(pos, "a type's description includes no files")
	}
	path := must(p.host.Locate(name, pos))
	if p.scope != p.global {
		defer p.descend()()
		text := must(p.host.Read(path, pos))
		p.spend(len(text)+1024, pos) // opening the file costs something, too
		nested := p.newFileParser(nil, p.unit)
		nested.scope, nested.depth = p.scope, p.depth
		nested.parseFile(path, text)
		return
	}
	p.importFile(path, pos)
}

func (p *fileParser) importFile(path string, pos schema.Pos) {
	decls := must(p.host.Import(path, pos))
	if included := p.units[path]; included != nil {
		p.unit.apply(p.Parser, included.replay)
		return
	}
	for _, d := range decls {
		p.global.adopt(d)
	}
}

// block reads the braces of a module or an interface.
func (p *fileParser) block(name string, notes annotations, isInterface bool) {
	defer p.descend()()
	outer := p.scope
	p.scope = outer.module(name)
	p.scope.hashIDs = hashesIDs(notes, outer)
	for p.expect("{"); !p.tok.is("}"); {
		if p.tok.kind == tokEOF {
			p.unexpected(`"}" to close ` + name)
		}
		p.definition(isInterface)
	}
	p.scope = outer // before the next token is read, since that may be a #pragma
	p.advance()
}

// interfaceTypes keeps the types and constants of an interface, as if it were a module.
func (p *fileParser) interfaceTypes(notes annotations) {
	if !p.tok.is("interface") {
		p.advance()
	}
	p.expect("interface")
	name := p.declareUnsupported("an interface")
	if p.enclosed(";", "{"); p.tok.is("{") {
		p.block(name, notes, true)
	}
}

// newDecl reads the name of a new declaration, and returns it as it was written too.
func (p *fileParser) newDecl(notes annotations) (decl schema.Decl, name string) {
	pos := p.tok.pos
	name = p.name()
	return schema.Decl{Scope: p.scope.modules, Name: p.scope.prefix + name, Doc: notes.doc, Pos: pos}, name
}

func (p *fileParser) declare(name string, d schema.Declaration) {
	if previous := p.scope.bind(name, d); previous != nil {
		failRedeclared(d.Declared(), previous)
	}
}

func failRedeclared(d *schema.Decl, previous any) {
	if first, ok := previous.(schema.Declaration); ok {
		fail(d.Pos, "%s is already declared at %s", d.ScopedName(), first.Declared().Pos)
	}
	if u, ok := previous.(unsupportedType); ok {
		fail(d.Pos, "%s is already declared: %s", d.ScopedName(), u.cause)
	}
	fail(d.Pos, "%s is already a value of an enum or a bitmask", d.ScopedName())
}

// endMember consumes the semicolon, and adds to notes the comment on that line and the accepted directives.
func (p *fileParser) endMember(notes *annotations, accepted []string) {
	p.expect(";")
	notes.doc = joinDocs(notes.doc, p.prev.lineComment)
	p.takeDirectives(notes, accepted)
}

func joinDocs(docs ...string) string {
	return strings.Join(slices.DeleteFunc(docs, func(doc string) bool { return doc == "" }), "\n")
}

func (p *fileParser) constant(notes annotations) {
	pos := p.tok.pos
	c := &schema.Const{Type: p.typeSpec()}
	switch schema.Underlying(c.Type).(type) {
	case schema.Primitive, schema.String, *schema.Enum, *schema.Bitmask:
	default:
		fail(pos, "a constant cannot be of type %s", c.Type)
	}
	var name string
	c.Decl, name = p.newDecl(notes)
	p.expect("=")
	c.Value = p.value(c.Type)
	p.declare(name, c)
	p.endMember(&notes, nil)
	c.Doc = notes.doc
	p.unit.decls = append(p.unit.decls, c)
}

func (p *fileParser) typedef(notes annotations) {
	notes.merge(p.annotations())
	base := p.memberType(annotations{byName: notes.byName})
	var aliases []*schema.Typedef
	for first := true; first || p.accept(","); first = false {
		decl, name := p.newDecl(notes)
		alias := &schema.Typedef{Decl: decl, Type: p.dimensions(base)}
		if u, found := findUnsupported(base); found {
			p.scope.bind(name, u)
			continue
		}
		checkChain(alias, decl.Pos)
		switch previous := p.scope.bind(name, alias).(type) {
		case nil:
			aliases = append(aliases, alias)
			p.unit.decls = append(p.unit.decls, alias)
		case *schema.Typedef:
			// ROS 2's IDL files repeat the typedefs of their arrays.
			if plainArray(previous.Type) != plainArray(alias.Type) {
				failRedeclared(&decl, previous)
			}
		default:
			if previous != any(alias.Type) { // C's typedef struct S {...} S
				failRedeclared(&decl, previous)
			}
		}
	}
	p.endMember(&notes, typedefDirectives)
	for _, alias := range aliases {
		if alias.Doc = notes.doc; notes.has("default") {
			p.defaults[alias] = p.param(notes, "default", alias.Type)
		}
	}
}

// inheritDefault returns the default that a typedef gives to t or to the elements of the array t, or nil.
func (p *fileParser) inheritDefault(t schema.Type, pos schema.Pos) schema.Value {
	var lengths []int // of the arrays around the typedef, outermost first
	for p.defaults[t] == nil {
		switch outer := t.(type) {
		case *schema.Typedef:
			t = outer.Type
		case schema.Array:
			t, lengths = outer.Elem, append(lengths, outer.Len)
		default:
			return nil
		}
	}
	value, count := p.defaults[t], 1
	for _, length := range slices.Backward(lengths) {
		count = min(count*length, schema.MaxFileSize)
		p.spend(count*tokenCost, pos)
		value = slices.Repeat([]schema.Value{value}, length)
	}
	return value
}

// plainArray returns t without a typedef around it or around its element.
func plainArray(t schema.Type) schema.Type {
	if array, ok := t.(schema.Array); ok {
		return schema.Array{Elem: schema.Underlying(array.Elem), Len: array.Len}
	}
	return schema.Underlying(t)
}

// checkChain refuses a long line of typedefs or base structs at once, as each use would walk it.
func checkChain(t schema.Type, pos schema.Pos) {
	for range schema.MaxNesting {
		switch link := t.(type) {
		case *schema.Typedef:
			t = link.Type
		case *schema.Struct:
			if link.Base == nil {
				return
			}
			t = link.Base
		default:
			return
		}
	}
	fail(pos, "typedefs or base structs are %w", schema.ErrNesting)
}
