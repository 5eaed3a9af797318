package idl

import (
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// A keylist is a pragma that names a struct's keys. It takes effect at the end of its file.
type keylist struct {
	scope  *scope
	target scopedName
	paths  [][]string
	// isPartial is set for DCPS_DATA_KEY, of which a struct has one for each key.
	isPartial bool
}

// pragma notes Cyclone's and OpenDDS's ways to name keys. Other pragmas mean nothing on the wire.
func (p *fileParser) pragma(t token) {
	var args []token
	switch {
	case len(t.args) > 0 && t.args[0].is("keylist"):
		args = t.args[1:]
	case len(t.args) == 2 && t.args[0].is("DCPS_DATA_KEY"):
		args = tokensOf(t.args[1])
	default:
		return
	}
	line := p.over(args, t.pos)
	k := &keylist{scope: p.scope, target: line.scopedName(), isPartial: !t.args[0].is("keylist")}
	for line.accept(","); line.tok.kind != tokEOF; line.accept(",") {
		var path []string
		for path == nil || line.accept(".") {
			path = append(path, line.name())
		}
		if line.tok.is("[") {
			fail(line.tok.pos, "an array element cannot be a key: name the whole array %s, or move the element to a member of its own", strings.Join(path, "."))
		}
		k.paths = append(k.paths, path)
	}
	p.unit.keylists = append(p.unit.keylists, k)
}

// tokensOf returns the tokens inside a string literal.
func tokensOf(literal token) []token {
	var tokens []token
	for l := newLexer("", literal.text); ; {
		t := l.next()
		if t.kind == tokEOF {
			return tokens
		}
		t.pos, t.comments = literal.pos, nil
		tokens = append(tokens, t)
	}
}

// applyKeylists gives the structs their keys. A pragma may be repeated, but not contradicted.
func (p *Parser) applyKeylists(keylists []*keylist) {
	for _, k := range keylists {
		root, paths := k.resolve()
		if root == nil {
			continue
		}
		if first, isRepeated := p.keylists[root]; !k.isPartial && !isRepeated {
			p.keylists[root] = paths
		} else if !k.isPartial && (len(first) != len(paths) || slices.ContainsFunc(paths, func(path schema.KeyPath) bool { return !containsPath(first, path) })) {
			fail(k.target.pos, "an earlier keylist gives %s other keys: list all its keys in one", root)
		}
		for _, path := range paths {
			if !containsPath(root.KeyList, path) {
				root.KeyList = appendKeyPath(root.KeyList, path, k.target.pos)
			}
		}
	}
}

func containsPath(paths []schema.KeyPath, path schema.KeyPath) bool {
	return slices.ContainsFunc(paths, func(other schema.KeyPath) bool { return slices.Equal(other, path) })
}

func appendKeyPath(paths []schema.KeyPath, path schema.KeyPath, pos schema.Pos) []schema.KeyPath {
	if len(paths) == schema.MaxKeyParts {
		fail(pos, "the keylist has more than %d parts", schema.MaxKeyParts)
	}
	return append(paths, path)
}

// resolve returns the struct and the fields that k names. The struct is nil for a union without keys.
func (k *keylist) resolve() (root *schema.Struct, paths []schema.KeyPath) {
	pos := k.target.pos
	target, _ := k.scope.lookup(k.target).(schema.Type)
	root, ok := schema.Underlying(target).(*schema.Struct)
	if _, isUnion := target.(*schema.Union); isUnion && k.paths == nil {
		return nil, nil
	}
	if !ok {
		fail(pos, "the keylist names %s, which is not a struct", k.target)
	}
	for _, names := range k.paths {
		var path schema.KeyPath
		holder := schema.Type(root)
		for _, name := range names {
			f := fieldNamed(holder, name)
			if f == nil {
				fail(pos, "the keylist names %s, but %s has no field %s", strings.Join(names, "."), holder, name)
			}
			path, holder = append(path, f), f.Type
		}
		if containsPath(paths, path) {
			fail(pos, "the keylist names %s twice", strings.Join(names, "."))
		}
		paths = appendKeyPath(paths, path, pos)
	}
	return root, paths
}

func fieldNamed(t schema.Type, name string) *schema.Field {
	if s, ok := schema.Underlying(t).(*schema.Struct); ok {
		for _, f := range s.AllFields() {
			if f.Name == name {
				return f
			}
		}
	}
	return nil
}
