// Package alias partitions the values of a few tracked types into alias sets: the variables,
// expressions and type expressions that must change type together.
//
// It unifies the two sides of every assignment, as Steensgaard's analysis does. A field has one
// abstract location for all instances of its struct, and a container or function value shares the
// location of its elements, parameters and results.
package alias

import (
	"go/ast"
	"go/types"
)

// A Set is an alias set. Its fields are complete only in the result of Find.
type Set struct {
	// Kind is what the classifier returned for the tracked type.
	Kind string
	// Objects are the variables, fields, parameters, results and declared types that hold the values.
	Objects []types.Object
	// TypeExprs are the expressions that spell the tracked type itself.
	TypeExprs []ast.Expr
	// Functions are the function literals and references to functions that are values of the set.
	Functions []ast.Expr
	// Escape is where a value meets a declaration that cannot change with it, or nil.
	Escape ast.Node

	parent   *Set
	location location // the one that it was created for
}

// Find returns the set that s has been merged into.
func (s *Set) Find() *Set {
	for s.parent != nil {
		if s.parent.parent != nil {
			s.parent = s.parent.parent
		}
		s = s.parent
	}
	return s
}

// Union merges two sets.
func (s *Set) Union(other *Set) {
	into, from := s.Find(), other.Find()
	if into == from {
		return
	}
	if len(into.Objects) < len(from.Objects) {
		into, from = from, into
	}
	into.Objects = append(into.Objects, from.Objects...)
	into.TypeExprs = append(into.TypeExprs, from.TypeExprs...)
	into.Functions = append(into.Functions, from.Functions...)
	into.markEscape(from.Escape)
	*from = Set{Kind: from.Kind, parent: into, location: from.location}
}

func (s *Set) markEscape(at ast.Node) {
	if root := s.Find(); root.Escape == nil {
		root.Escape = at
	}
}
