package idl

import (
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// A scope is a module, or the inside of a type.
type scope struct {
	parent   *scope
	modules  []string // what its declarations have as their Scope
	prefix   string   // inside a struct or union, what the names of its declarations begin with
	hashIDs  bool     // @autoid(HASH) is in force
	children map[string]*scope
	symbols  map[string]any // a schema.Declaration, a *schema.Enumerator, a *schema.Flag or an unsupportedType
}

func (s *scope) child(name string, init func(*scope)) *scope {
	if s.children[name] == nil {
		if s.children == nil {
			s.children = map[string]*scope{}
		}
		s.children[name] = &scope{parent: s, hashIDs: s.hashIDs}
		init(s.children[name])
	}
	return s.children[name]
}

func (s *scope) module(name string) *scope {
	return s.child(name, func(m *scope) { m.modules = append(slices.Clip(s.modules), name) })
}

// inside returns the scope within a type. The model has no nested types, so Outer::Inner becomes
// Outer_Inner, as it does in C.
func (s *scope) inside(name string) *scope {
	return s.child(name, func(t *scope) { t.modules, t.prefix = s.modules, s.prefix+name+"_" })
}

// bind gives the name a meaning unless it has one, and returns the one that it had.
func (s *scope) bind(name string, symbol any) (previous any) {
	if previous = s.symbols[name]; previous == nil {
		if s.symbols == nil {
			s.symbols = map[string]any{}
		}
		s.symbols[name] = symbol
	}
	return previous
}

// adopt makes known a declaration that came from a ROS 2 definition, under the names that ROS 2's
// IDL gives it.
func (s *scope) adopt(d schema.Declaration) {
	message, ok := d.(*schema.Struct)
	if !ok {
		return
	}
	for _, name := range message.Scope {
		s = s.module(name)
	}
	s.bind(message.Name, message)
	for _, c := range message.Constants {
		s.module(message.Name+"_Constants").bind(c.Name, c)
	}
}

type scopedName struct {
	parts    []string
	absolute bool
	pos      schema.Pos
}

func (n scopedName) String() string {
	if n.absolute {
		return "::" + strings.Join(n.parts, "::")
	}
	return strings.Join(n.parts, "::")
}

// lookup returns what the name means in s, or nil.
func (s *scope) lookup(name scopedName) any {
	last := len(name.parts) - 1
	for outer := s; outer != nil; outer = outer.parent {
		if name.absolute && outer.parent != nil {
			continue
		}
		inner := outer
		for _, part := range name.parts[:last] {
			if inner = inner.children[part]; inner == nil {
				break
			}
		}
		if inner != nil && inner.symbols[name.parts[last]] != nil {
			return inner.symbols[name.parts[last]]
		}
	}
	return nil
}
