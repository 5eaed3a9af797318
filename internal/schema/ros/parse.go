// Package ros parses ROS 2 interface definitions and computes their type hashes.
package ros

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// The kinds of interface. Each is a file extension, a folder and a part of a type's name.
const (
	Msg    = "msg"
	Srv    = "srv"
	Action = "action"
)

// sectionSuffixes gives, for each kind, what the name of each section's struct ends in.
var sectionSuffixes = map[string][]string{
	Msg:    {""},
	Srv:    {"_Request", "_Response"},
	Action: {"_Goal", "_Result", "_Feedback"},
}

// IsKind reports whether s is [Msg], [Srv] or [Action].
func IsKind(s string) bool { return sectionSuffixes[s] != nil }

// A Name identifies an interface.
type Name struct {
	Package, Kind, Name string
}

// String returns a name such as "std_msgs/msg/String".
func (n Name) String() string { return n.Package + "/" + n.Kind + "/" + n.Name }

func (n Name) decl(suffix string, pos schema.Pos) schema.Decl {
	return schema.Decl{Scope: []string{n.Package, n.Kind}, Name: n.Name + suffix, Pos: pos}
}

// A Resolver returns the message that is mentioned at pos. Its errors carry a position.
type Resolver func(name Name, pos schema.Pos) (*schema.Struct, error)

// Parse returns what the interface declares. Lines of text end in "\n", and path is for errors.
func Parse(name Name, path, text string, resolve Resolver) ([]schema.Declaration, error) {
	p := parser{name: name, resolve: resolve, isUTF8: utf8.ValidString(text)}
	suffixes := sectionSuffixes[name.Kind]
	pos := schema.Pos{File: path, Line: 1, Column: 1}
	p.beginSection(suffixes[0], pos)
	for text := range strings.SplitSeq(text, "\n") {
		l := &line{text: text, pos: pos}
		l.skipSpace()
		if before, _, _ := strings.Cut(text, "#"); strings.TrimSpace(before) != "---" {
			if err := p.parseLine(l); err != nil {
				return nil, err
			}
		} else if len(p.sections) == len(suffixes) {
			return nil, l.errorf("too many --- lines: a .%s file has %d", name.Kind, len(suffixes)-1)
		} else if err := p.endSection(); err != nil {
			return nil, err
		} else {
			p.beginSection(suffixes[len(p.sections)], pos)
		}
		pos.Line++
	}
	if err := p.endSection(); err != nil {
		return nil, err
	}
	if len(p.sections) < len(suffixes) {
		pos.Line--
		return nil, schema.Errorf(pos, "missing --- line: a .%s file has %d sections, and this has %d", name.Kind, len(suffixes), len(p.sections))
	}
	return derive(name, p.sections, resolve)
}

type parser struct {
	name     Name
	resolve  Resolver
	isUTF8   bool
	sections []*schema.Struct

	// The state of the last section:
	names    map[string]bool // of fields, and of constants with "=" in front
	doc      *string         // where the comments in owned go
	owned    []string        // of the struct or the last member, which more may still follow
	upcoming []string        // of the next member
	inHeader bool            // no blank line or member has ended the struct's own comment
	optional *schema.Pos     // of an @optional that waits for its member
}

func (p *parser) beginSection(suffix string, pos schema.Pos) {
	s := &schema.Struct{Decl: p.name.decl(suffix, pos), ROS: true}
	p.sections = append(p.sections, s)
	p.names, p.doc, p.owned, p.upcoming, p.inHeader = map[string]bool{}, &s.Doc, nil, nil, true
}

func (p *parser) endSection() error {
	if p.optional != nil {
		return schema.Errorf(*p.optional, "no field follows @optional")
	}
	s := p.sections[len(p.sections)-1]
	s.Placeholder = len(s.Fields) == 0
	*p.doc = schema.JoinDoc(p.owned, p.isUTF8)
	return nil
}

func (p *parser) parseLine(l *line) error {
	isAnnotated := l.hasPrefix("@")
	for l.hasPrefix("@") {
		if err := p.parseAnnotation(l); err != nil {
			return err
		}
	}
	if !l.atEnd() {
		return p.parseMember(l)
	}
	comment, isComment := l.comment()
	switch {
	case isAnnotated:
		p.upcoming, p.inHeader = append(p.upcoming, comment), false
	case !isComment:
		p.inHeader = p.inHeader && len(p.owned) == 0
		p.upcoming = append(p.upcoming, "")
	case p.inHeader, l.offset > 0 && len(p.upcoming) == 0: // an indented comment continues the last one
		p.owned = append(p.owned, comment)
	default:
		p.upcoming = append(p.upcoming, comment)
	}
	return nil
}

// parseAnnotation reads @optional, the only annotation that rosidl has. It precedes its member, on
// the same line or an earlier one.
func (p *parser) parseAnnotation(l *line) error {
	pos := l.here()
	l.accept("@")
	switch name := l.identifier(); {
	case name != "optional":
		return schema.Errorf(pos, "a .%s file has no annotation @%.40s, only @optional: use an .idl file", p.name.Kind, name)
	case p.optional != nil:
		return schema.Errorf(pos, "@optional is given twice")
	}
	l.skipSpace()
	p.optional = &pos
	return nil
}

func (p *parser) parseMember(l *line) error {
	t, err := p.parseType(l)
	if err != nil {
		return err
	}
	l.skipSpace()
	pos := l.here()
	name := l.identifier()
	if name == "" {
		return l.errorf("expected a name after the type, found %s", l.describe())
	}
	isSeparated := l.skipSpace()
	isConstant := l.accept("=")
	if !isSeparated && !isConstant && !l.atEnd() {
		return l.errorf("unexpected %s after the name %s", l.describe(), name)
	}
	key := name
	if isConstant {
		key = "=" + name
	}
	if p.names[key] {
		return schema.Errorf(pos, "%s is declared twice", name)
	}
	p.names[key] = true

	var value schema.Value
	if l.skipSpace(); isConstant || !l.atEnd() {
		if isConstant && schema.Elem(t) != nil {
			return schema.Errorf(pos, "the constant %s cannot be an array", name)
		}
		if value, err = l.value(t); err != nil {
			return err
		}
	}

	*p.doc = schema.JoinDoc(p.owned, p.isUTF8)
	p.owned, p.upcoming, p.inHeader = p.upcoming, nil, false
	if comment, ok := l.comment(); ok {
		p.owned = append(p.owned, comment)
	}
	s := p.sections[len(p.sections)-1]
	if isConstant {
		c := &schema.Const{Scope: s.Scope, Name: name, Pos: pos, Type: t, Value: value}
		s.Constants, p.doc = append(s.Constants, c), &c.Doc
	} else {
		f := &schema.Field{Name: name, Pos: pos, Type: t, ID: uint32(len(s.Fields)), Default: value, Optional: p.optional != nil}
		s.Fields, p.doc = append(s.Fields, f), &f.Doc
	}
	p.optional = nil
	return nil
}

var builtinTypes = map[string]schema.Type{
	"bool": schema.Bool, "byte": schema.Octet, "char": schema.Uint8,
	"int8": schema.Int8, "int16": schema.Int16, "int32": schema.Int32, "int64": schema.Int64,
	"uint8": schema.Uint8, "uint16": schema.Uint16, "uint32": schema.Uint32, "uint64": schema.Uint64,
	"float32": schema.Float32, "float64": schema.Float64,
	"string": schema.String{}, "wstring": schema.String{Charset: schema.ROSWide},
}

// misspelledTypes maps what ROS 1, C and IDL call a type to what a ROS 2 interface must.
var misspelledTypes = map[string]string{
	"time": "builtin_interfaces/Time", "duration": "builtin_interfaces/Duration",
	"int": "int32", "float": "float32", "double": "float64", "boolean": "bool", "octet": "byte",
}

func (p *parser) parseType(l *line) (schema.Type, error) {
	t, err := p.parseElemType(l)
	if err != nil || !l.accept("[") {
		return t, err
	}
	switch {
	case l.accept("]"):
		return schema.Sequence{Elem: t}, nil
	case l.accept("<="):
		sequence := schema.Sequence{Elem: t}
		sequence.Bound, err = l.length()
		t = sequence
	default:
		array := schema.Array{Elem: t}
		array.Len, err = l.length()
		t = array
	}
	if err == nil && !l.accept("]") {
		err = l.errorf("expected ], found %s", l.describe())
	}
	return t, err
}

func (p *parser) parseElemType(l *line) (schema.Type, error) {
	pos := l.here()
	var parts []string
	for len(parts) == 0 || l.accept("/") {
		part := l.identifier()
		if part == "" {
			return nil, l.errorf("expected a type, found %s", l.describe())
		}
		parts = append(parts, part)
	}
	spelled := strings.Join(parts, "/")
	if s, ok := builtinTypes[spelled].(schema.String); ok && l.accept("<=") {
		var err error
		s.Bound, err = l.length()
		return s, err
	}
	if t, ok := builtinTypes[spelled]; ok {
		return t, nil
	}
	if right, ok := misspelledTypes[spelled]; ok {
		return nil, schema.Errorf(pos, "ROS 2 has no type %s: write %s", spelled, right)
	}
	name := Name{Package: p.name.Package, Kind: Msg, Name: parts[len(parts)-1]}
	switch {
	case len(parts) == 2, len(parts) == 3 && parts[1] == Msg:
		name.Package = parts[0]
	case len(parts) > 2:
		return nil, schema.Errorf(pos, "%s is not the name of a message: write package/Name", spelled)
	}
	message, err := p.resolve(name, pos)
	if err != nil && spelled == "Header" {
		err = fmt.Errorf("%w; unlike ROS 1, ROS 2 needs std_msgs/Header spelled out", err)
	}
	return message, err
}
