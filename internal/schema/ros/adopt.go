package ros

import (
	"slices"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// Adopt turns what an IDL file declares into the interface of that name, if the file is written as
// ROS 2 writes them: the struct of each section in the module package::kind, and its constants in a
// module <struct>_Constants. Otherwise it returns decls as they are.
func Adopt(name Name, decls []schema.Declaration, resolve Resolver) ([]schema.Declaration, error) {
	var sections []*schema.Struct
	for _, suffix := range sectionSuffixes[name.Kind] {
		for _, d := range decls {
			if s, ok := d.(*schema.Struct); ok && s.ROSName() == name.String()+suffix {
				sections = append(sections, s)
			}
		}
	}
	if len(sections) != len(sectionSuffixes[name.Kind]) || !allExpressible(sections) {
		return decls, nil
	}

	var others []schema.Declaration
	for _, d := range decls {
		if !absorb(sections, d) {
			others = append(others, d)
		}
	}
	for _, s := range sections {
		if len(s.Fields) == 1 && s.Fields[0].Name == schema.PlaceholderField && s.Fields[0].Type == schema.Uint8 {
			s.Fields = nil
		}
		s.ROS, s.Placeholder = true, len(s.Fields) == 0
		for _, f := range s.Fields {
			f.Type = rosType(f.Type)
		}
	}
	derived, err := derive(name, sections, resolve)
	return append(derived, others...), err
}

// absorb reports whether d is a section, or is only there because IDL needs it to spell one.
func absorb(sections []*schema.Struct, d schema.Declaration) bool {
	for _, s := range sections {
		switch d := d.(type) {
		case *schema.Struct:
			if d == s {
				return true
			}
		case *schema.Typedef:
			return slices.Equal(d.Scope, s.Scope)
		case *schema.Const:
			if slices.Equal(d.Scope, append(slices.Clip(s.Scope), s.Name+"_Constants")) {
				d.Scope, d.Type = s.Scope, rosType(d.Type)
				s.Constants = append(s.Constants, d)
				return true
			}
		}
	}
	return false
}

// rosType returns t without typedefs, and with ROS 2's kind of wstring.
func rosType(t schema.Type) schema.Type {
	switch t := schema.Underlying(t).(type) {
	case schema.String:
		if t.Charset == schema.Wide {
			t.Charset = schema.ROSWide
		}
		return t
	case schema.Array:
		return schema.Array{Elem: rosType(t.Elem), Len: t.Len}
	case schema.Sequence:
		return schema.Sequence{Elem: rosType(t.Elem), Bound: t.Bound}
	default:
		return t
	}
}

// allExpressible reports whether the structs keep to the part of IDL that ROS 2 has.
func allExpressible(structs []*schema.Struct) bool {
	for _, s := range structs {
		if s.Base != nil || s.Extensibility != schema.Final {
			return false
		}
		for _, f := range s.Fields {
			t := f.Type
			if elem := schema.Elem(t); elem != nil {
				t = elem
			}
			switch t := schema.Underlying(t).(type) {
			case schema.Primitive, schema.String:
			case *schema.Struct:
				if !t.ROS {
					return false
				}
			default:
				return false
			}
		}
	}
	return true
}
