package idl

import (
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

var basicTypes = map[string]schema.Primitive{
	"boolean": schema.Bool, "octet": schema.Octet, "char": schema.Char, "wchar": schema.WChar,
	"short": schema.Int16, "float": schema.Float32, "double": schema.Float64,
}

// sizedIntegers are keywords only since IDL 4, so older files may define them.
var sizedIntegers = map[string]schema.Primitive{
	"int8": schema.Int8, "int16": schema.Int16, "int32": schema.Int32, "int64": schema.Int64,
	"uint8": schema.Uint8, "uint16": schema.Uint16, "uint32": schema.Uint32, "uint64": schema.Uint64,
}

// rosWideKeyword is how a description spells ROS 2's wstring.
const rosWideKeyword = "ros2_wstring"

func (p *fileParser) typeSpec() schema.Type {
	defer p.descend()()
	notes := p.annotations()
	if t, ok := basicTypes[p.tok.text]; ok && p.tok.kind == tokIdent {
		p.advance()
		return t
	}
	switch {
	case p.atConstructedType():
		return p.constructedType(notes, false)
	case p.accept("unsigned"):
		if p.accept("short") {
			return schema.Uint16
		}
		if p.expect("long"); p.accept("long") {
			return schema.Uint64
		}
		return schema.Uint32
	case p.accept("long"):
		if p.accept("long") {
			return schema.Int64
		}
		if p.accept("double") {
			return schema.LongDouble
		}
		return schema.Int32
	case p.accept("string"):
		return p.stringType(schema.Narrow)
	case p.accept("wstring"):
		return p.stringType(schema.Wide)
	case p.description && p.accept(rosWideKeyword):
		return p.stringType(schema.ROSWide)
	case p.accept("sequence"):
		p.expect("<")
		return schema.Sequence{Elem: p.elemType(), Bound: p.closingBound()}
	case p.tok.kind != tokIdent && !p.tok.is("::"):
		p.unexpected("a type")
	}
	name := p.scopedName()
	if name.String() == "map" && p.accept("<") {
		return p.mapType()
	}
	return p.namedType(name)
}

func (p *fileParser) namedType(name scopedName) schema.Type {
	// ROS 2 finds a message by its name, so its IDL files do not always include what they use.
	if len(name.parts) == 3 && name.parts[1] == "msg" && p.host != nil && p.scope.lookup(name) == nil {
		p.importFile(must(p.host.Locate(strings.Join(name.parts, "/")+".idl", name.pos)), name.pos)
	}
	switch symbol := p.scope.lookup(name).(type) {
	case unsupportedType:
		symbol.name, symbol.pos = name.String(), name.pos
		return symbol
	case schema.Type:
		if f := p.undefined[symbol.(schema.Declaration)]; f != nil && f.usedAt == nil {
			f.usedAt = &name.pos
		}
		return symbol
	case nil:
	default:
		fail(name.pos, "%s is not a type", name)
	}
	spelled := name.String()
	t, ok := sizedIntegers[spelled]
	switch {
	case ok:
	case spelled == "any", spelled == "Object", spelled == "ValueBase":
		return unsupportedType{name: spelled, cause: spelled + " is a CORBA type", pos: name.pos}
	case spelled == "fixed":
		fail(name.pos, "the type %s is not supported, as DDS cannot carry it", name)
	default:
		fail(name.pos, "unknown type %s: declare it earlier, or #include the file that does", name)
	}
	return t
}

func (p *fileParser) stringType(charset schema.Charset) schema.Type {
	t := schema.String{Charset: charset}
	if p.accept("<") {
		t.Bound = p.bound()
		p.closeAngle()
	}
	return t
}

func (p *fileParser) mapType() schema.Type {
	pos := p.tok.pos
	key := p.typeSpec()
	if _, isString := schema.Underlying(key).(schema.String); !isString && !isDiscrete(key) {
		fail(pos, "the key of a map must be an integer, a string or an enum, not %s", key)
	}
	p.expect(",")
	return schema.Map{Key: key, Elem: p.elemType(), Bound: p.closingBound()}
}

// isDiscrete reports whether the values of t are whole numbers on the wire.
func isDiscrete(t schema.Type) bool {
	switch t := schema.Underlying(t).(type) {
	case schema.Primitive:
		return !t.IsFloat()
	case *schema.Enum, *schema.Bitmask:
		return true
	}
	return false
}

// elemType reads the element of a sequence or a map. A description has no typedef to hang an array on.
func (p *fileParser) elemType() schema.Type {
	if p.description {
		return p.dimensions(p.typeSpec())
	}
	return p.typeSpec()
}

// closingBound reads ", N>" or ">".
func (p *fileParser) closingBound() (bound int) {
	if p.accept(",") {
		bound = p.bound()
	}
	p.closeAngle()
	return bound
}

func (p *fileParser) bound() int {
	p.inAngles = true
	defer func() { p.inAngles = false }()
	return p.intBetween(1, schema.MaxLength, "a bound")
}

func (p *fileParser) closeAngle() {
	if p.tok.is(">>") {
		p.tok.text = ">"
		p.tok.pos.Column++
		return
	}
	p.expect(">")
}

// dimensions reads what follows a declarator's name.
func (p *fileParser) dimensions(elem schema.Type) schema.Type {
	if p.tok.is("@") {
		p.annotations() // those of the element, such as @try_construct, do not change the encoding
	} else if !p.tok.is("[") {
		return elem
	}
	p.expect("[")
	defer p.descend()()
	length := p.intBetween(1, schema.MaxLength, "an array's length")
	p.expect("]")
	return schema.Array{Elem: p.dimensions(elem), Len: length}
}

func (p *fileParser) atConstructedType() bool {
	return p.tok.is("struct") || p.tok.is("union") || p.tok.is("enum") || p.tok.is("bitmask") || p.tok.is("bitset")
}

// constructedType reads a struct, union, enum, bitmask or bitset. If it is a whole declaration, it
// consumes the semicolon and the directives after it, and returns nil.
func (p *fileParser) constructedType(notes annotations, mayEndDeclaration bool) (t schema.Type) {
	switch p.advance().text {
	case "struct":
		t = p.structType(notes)
	case "union":
		t = p.unionType(notes)
	case "enum":
		t = p.enumType(notes)
	case "bitmask":
		t = p.bitmaskType(notes)
	default:
		t = p.bitsetType(notes)
	}
	isDefinition := p.prev.is("}") // and not a forward declaration
	hasEnded := mayEndDeclaration && p.accept(";")
	if isDefinition {
		if hasEnded {
			p.takeDirectives(&notes, typeDirectives)
		}
		setEncoding(t, notes)
	}
	if hasEnded {
		return nil
	}
	return t
}
