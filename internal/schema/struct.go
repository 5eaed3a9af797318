package schema

import (
	"cmp"
	"slices"
	"strings"
)

// Extensibility says how a struct or union may change between versions.
type Extensibility uint8

// The kinds of extensibility. A type that names none is Final, as it is for Cyclone's idlc.
const (
	Final Extensibility = iota
	Appendable
	Mutable
)

// String returns the name of the IDL annotation.
func (e Extensibility) String() string { return [...]string{"final", "appendable", "mutable"}[e] }

// A Struct is an IDL struct or a ROS 2 message.
type Struct struct {
	Decl
	Base          *Struct  // nil unless it inherits
	Fields        []*Field // its own; see AllFields
	Constants     []*Const // those of a ROS 2 message, which are not in File.Decls
	Extensibility Extensibility
	OnlyXCDR2     bool      // by @data_representation; it counts where the struct is a whole sample
	KeyList       []KeyPath // from #pragma keylist; see Keys

	// ROS is set for a ROS 2 type, which has ROS 2's DDS type name and a type hash.
	ROS bool
	// Placeholder is set if the struct has no fields and is encoded as one zero byte, as an empty
	// ROS 2 message is. An empty IDL struct takes no bytes.
	Placeholder bool
	// ServiceHeader is set if the IDL began with header_guid and header_seq. They are not in
	// Fields, because a service's endpoints add them.
	ServiceHeader bool
}

// PlaceholderField is the name that ROS 2's IDL gives to the byte of a [Struct.Placeholder].
const PlaceholderField = "structure_needs_at_least_one_member"

func (s *Struct) String() string { return s.ScopedName() }

// DDSName returns the type's name on the wire, such as "std_msgs::msg::dds_::String_".
func (s *Struct) DDSName() string {
	if s.ROS {
		return strings.Join(s.Scope, "::") + "::dds_::" + s.Name + "_"
	}
	return s.ScopedName()
}

// AllFields returns the inherited fields and then the struct's own. The caller must not change the
// result.
func (s *Struct) AllFields() []*Field {
	if s.Base == nil {
		return s.Fields
	}
	return slices.Concat(s.Base.AllFields(), s.Fields)
}

// A Field is a member of a struct or union.
type Field struct {
	Name, Doc string
	Pos       Pos
	Type      Type
	ID        uint32 // the XTypes member id
	Default   Value  // nil if the source gives none

	Key            bool // marked @key; see Struct.Keys
	Optional       bool
	External       bool // marked @external: held by reference, and encoded like any other field
	MustUnderstand bool // marked @must_understand
}

// IsKeyed reports whether t is a struct or union that has a key.
func IsKeyed(t Type) bool {
	switch t := Underlying(t).(type) {
	case *Struct:
		return t.Keys() != nil
	case *Union:
		return t.Keyed
	}
	return false
}

// A KeyPath leads from a struct, through fields that are structs, to one part of its key.
type KeyPath []*Field

// Keys returns the parts of the struct's key, or nil if it has none. They are in order of id. No path
// ends at a struct: such a key stands for that struct's keys, or for all its fields if it has none.
func (s *Struct) Keys() []KeyPath { return expandKeys(nil, s.keyRoots()) }

func (s *Struct) keyRoots() []KeyPath {
	if s.KeyList != nil {
		return slices.SortedFunc(slices.Values(s.KeyList), compareIDs)
	}
	return pathsByID(s.AllFields(), func(f *Field) bool { return f.Key })
}

// nestedKeyRoots returns the fields that count when s is itself part of a key.
func (s *Struct) nestedKeyRoots() []KeyPath {
	if marked := pathsByID(s.AllFields(), func(f *Field) bool { return f.Key }); marked != nil {
		return marked
	}
	return pathsByID(s.AllFields(), func(*Field) bool { return true })
}

func expandKeys(prefix KeyPath, paths []KeyPath) []KeyPath {
	var leaves []KeyPath
	for _, path := range paths {
		path = slices.Concat(prefix, path)
		nested, ok := Underlying(path[len(path)-1].Type).(*Struct)
		if !ok {
			leaves = append(leaves, path)
			continue
		}
		leaves = append(leaves, expandKeys(path, nested.nestedKeyRoots())...)
	}
	return leaves
}

func pathsByID(fields []*Field, keep func(*Field) bool) []KeyPath {
	var paths []KeyPath
	for _, f := range fields {
		if keep(f) {
			paths = append(paths, KeyPath{f})
		}
	}
	slices.SortStableFunc(paths, compareIDs)
	return paths
}

func compareIDs(a, b KeyPath) int {
	return slices.CompareFunc(a, b, func(f, g *Field) int { return cmp.Compare(f.ID, g.ID) })
}
