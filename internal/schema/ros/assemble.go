package ros

import (
	"fmt"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// AssembleService returns the service that has the two structs, or nil if their names are not those of a
// ROS 2 service's request and response.
func AssembleService(request, response *schema.Struct) *schema.Service {
	name, isRequest := strings.CutSuffix(request.Name, "_Request")
	service := &schema.Service{Scope: request.Scope, Name: name, Request: request, Response: response}
	if !isRequest || !request.ROS || !response.ROS || response.ROSName() != service.ROSName()+"_Response" {
		return nil
	}
	return service
}

// Assemble returns the set that the definitions of the roots would have loaded as, with one file for each
// interface. A service or action is declared if all its sections are among the roots or their dependencies.
// The roots are ROS 2 structs that may come from different loads, and are not changed. It is an error if two
// different types have one name.
func Assemble(roots ...*schema.Struct) (*schema.Set, error) {
	a := assembler{originals: map[Name]*schema.Struct{}, copies: map[Name]*schema.Struct{}, servicesByEvent: map[Name]*schema.Service{}}
	var names []Name
	for _, root := range roots {
		for _, d := range schema.Reachable(root) {
			name, isValid := ParseName(d.Declared().ROSName())
			s, _ := d.(*schema.Struct)
			switch first := a.originals[name]; {
			case !isValid || s == nil || !s.ROS || s.Base != nil || s.Extensibility != schema.Final:
				return nil, fmt.Errorf("%q is not a ROS 2 type", d.Declared().ScopedName())
			case first == nil:
				a.originals[name], names = s, append(names, name)
			case formatStruct(first) != formatStruct(s):
				return nil, fmt.Errorf("%s has two different definitions", name)
			}
		}
	}
	for _, name := range names {
		s, err := a.resolve(name, schema.Pos{})
		if err != nil {
			return nil, err
		}
		if formatStruct(s) != formatStruct(a.originals[name]) {
			return nil, fmt.Errorf("%s differs from the type that ROS 2 derives from %s", name, name.Interface())
		}
	}
	return &a.set, nil
}

type assembler struct {
	originals, copies map[Name]*schema.Struct
	set               schema.Set
	servicesByEvent   map[Name]*schema.Service
	depth             int
}

// resolve returns the copy of a struct, and adds its file to the set after those of its dependencies.
func (a *assembler) resolve(name Name, pos schema.Pos) (*schema.Struct, error) {
	if s := a.copies[name]; s != nil {
		return s, nil
	}
	if a.depth++; a.depth > schema.MaxNesting {
		return nil, fmt.Errorf("%s: %w", name, schema.ErrNesting)
	}
	defer func() { a.depth-- }()

	whole := name.Interface()
	sections, err := a.copySections(whole)
	if err != nil {
		return nil, err
	}
	if sections != nil {
		decls, err := derive(whole, sections, a.resolve)
		if err != nil {
			return nil, err
		}
		a.addFile(whole, decls)
	}
	if service := a.servicesByEvent[name]; service != nil {
		return Event(service), nil
	}
	if a.copies[name] == nil {
		return a.addPart(name, pos)
	}
	return a.copies[name], nil
}

// copySections returns nil if a section of the interface is missing, or has been copied.
func (a *assembler) copySections(whole Name) (sections []*schema.Struct, err error) {
	var originals []*schema.Struct
	for _, suffix := range sectionSuffixes[whole.Kind] {
		name := Name{whole.Package, whole.Kind, whole.Name + suffix}
		if a.originals[name] == nil || a.copies[name] != nil {
			return nil, nil
		}
		originals = append(originals, a.originals[name])
	}
	for _, original := range originals {
		s, err := a.copyStruct(original)
		if err != nil {
			return nil, err
		}
		sections = append(sections, s)
	}
	return sections, nil
}

// addPart adds a struct that has a file of its own: a part of an incomplete interface, or a built-in message.
func (a *assembler) addPart(name Name, pos schema.Pos) (*schema.Struct, error) {
	var decls []schema.Declaration
	if original := a.originals[name]; original != nil {
		s, err := a.copyStruct(original)
		if err != nil {
			return nil, err
		}
		decls = []schema.Declaration{s}
	} else {
		text, _ := Builtin(name) // derive needs no other
		var err error
		if decls, err = Parse(name, pos.File, text, a.resolve); err != nil {
			return nil, err
		}
	}
	a.addFile(name, decls)
	return a.copies[name], nil
}

func (a *assembler) addFile(name Name, decls []schema.Declaration) {
	a.set.Files = append(a.set.Files, &schema.File{Path: name.String() + "." + name.Kind, Decls: decls})
	for _, d := range decls {
		switch d := d.(type) {
		case *schema.Struct:
			a.copies[Name{name.Package, name.Kind, d.Name}] = d
		case *schema.Service:
			a.servicesByEvent[Name{name.Package, name.Kind, d.Name + EventSuffix}] = d
		}
	}
}

func (a *assembler) copyStruct(original *schema.Struct) (*schema.Struct, error) {
	s := *original
	s.Fields, s.KeyList = nil, nil
	for _, f := range original.Fields {
		t, err := DescribeType(f.Type).Resolve(func(nested string) (*schema.Struct, error) {
			name, _ := ParseName(nested) // Assemble has checked it
			if owner, _ := ParseName(s.ROSName()); name.Kind != Msg && (name.Interface() != owner.Interface() || strings.HasSuffix(nested, EventSuffix)) {
				return nil, fmt.Errorf("%s has a field of type %s, which is not a message", owner, name)
			}
			return a.resolve(name, f.Pos)
		})
		if err != nil {
			return nil, err
		}
		field := *f
		field.Type = t
		s.Fields = append(s.Fields, &field)
	}
	return &s, nil
}
