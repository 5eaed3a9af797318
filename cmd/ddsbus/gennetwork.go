package main

import (
	"fmt"
	"slices"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
)

// A typeFetcher returns the types of running topics, services and actions.
type typeFetcher func(topics, services, actions, typeHashes []string) ([]schema.Type, error)

// assembleFetched returns the set to generate for types that came from the network.
func assembleFetched(roots []schema.Type) (*schema.Set, error) {
	var rosRoots []*schema.Struct
	for _, root := range roots {
		if s, ok := root.(*schema.Struct); ok && s.ROS {
			rosRoots = append(rosRoots, s)
		}
	}
	for _, d := range schema.Reachable(roots...) {
		for _, name := range listNames(d) {
			if !schema.IsIdentifier(name) {
				return nil, fmt.Errorf("the type %.80q has the name %.80q, which is not an identifier", d.Declared().ScopedName(), name)
			}
		}
	}
	if len(rosRoots) == len(roots) {
		return ros.Assemble(rosRoots...)
	}
	mergeEqualStructs(roots)
	first := roots[0].(schema.Declaration).Declared()
	return &schema.Set{Files: []*schema.File{{Path: first.Name + ".idl", Requested: true, Decls: schema.Reachable(roots...)}}}, nil
}

// listNames returns every name that d contributes to generated code.
func listNames(d schema.Declaration) []string {
	names := append(slices.Clone(d.Declared().Scope), d.Declared().Name)
	switch d := d.(type) {
	case *schema.Struct:
		for _, f := range d.Fields {
			names = append(names, f.Name)
		}
	case *schema.Union:
		for _, c := range d.Cases {
			names = append(names, c.Name)
		}
	case *schema.Enum:
		for _, e := range d.Enumerators {
			names = append(names, e.Name)
		}
	case *schema.Bitmask:
		for _, flag := range d.Flags {
			names = append(names, flag.Name)
		}
	}
	return names
}

// mergeEqualStructs makes the roots share the structs that they have in common, since each advertised schema
// has its own copy.
func mergeEqualStructs(roots []schema.Type) {
	firstByName := map[string]*schema.Struct{}
	replacements := map[*schema.Struct]*schema.Struct{}
	var structs []*schema.Struct
	for _, d := range schema.Reachable(roots...) {
		s, ok := d.(*schema.Struct)
		if !ok {
			continue
		}
		structs = append(structs, s)
		if first := firstByName[s.ScopedName()]; first == nil {
			firstByName[s.ScopedName()] = s
		} else if idl.Describe(first) == idl.Describe(s) {
			replacements[s] = first
		}
	}
	var replace func(t schema.Type) schema.Type
	replace = func(t schema.Type) schema.Type {
		switch t := t.(type) {
		case schema.Array:
			return schema.Array{Elem: replace(t.Elem), Len: t.Len}
		case schema.Sequence:
			return schema.Sequence{Elem: replace(t.Elem), Bound: t.Bound}
		case schema.Map:
			return schema.Map{Key: t.Key, Elem: replace(t.Elem), Bound: t.Bound}
		case *schema.Struct:
			if first := replacements[t]; first != nil {
				return first
			}
		}
		return t
	}
	for _, s := range structs {
		for _, f := range s.Fields {
			f.Type = replace(f.Type)
		}
	}
	for i, root := range roots {
		roots[i] = replace(root)
	}
}
