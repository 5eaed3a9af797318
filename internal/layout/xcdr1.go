package layout

import (
	"errors"
	"slices"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// CheckXCDR1 returns the reason why samples of root must not be in XCDR1, or nil.
func CheckXCDR1(root schema.Type) error {
	switch {
	case isOnlyXCDR2(root):
		return errors.New("its @data_representation is XCDR2")
	case hasROSOptional(root):
		return errors.New("it has an @optional field, which ROS 2 encodes as a plain one, so remove that annotation to exchange it with ROS 2")
	case HasAmbiguousXCDR1(root):
		return errors.New("an 8-byte number can follow an optional or mutable part, which Cyclone DDS and Fast DDS align differently in XCDR1")
	}
	return nil
}

func isOnlyXCDR2(root schema.Type) bool {
	switch root := root.(type) {
	case *schema.Struct:
		return root.OnlyXCDR2
	case *schema.Union:
		return root.OnlyXCDR2
	}
	return false
}

// NestsAppendable reports whether a member of root, at any depth, is appendable. XCDR1 gives such a
// member no length, so it cannot evolve there.
func NestsAppendable(root schema.Type) bool {
	var members []schema.Type
	if s, ok := root.(*schema.Struct); ok { // its base is no member
		for _, f := range s.AllFields() {
			members = append(members, f.Type)
		}
	} else {
		members = schema.Parts(root)
	}
	return slices.ContainsFunc(schema.Reachable(members...), func(d schema.Declaration) bool {
		t, isType := d.(schema.Type)
		return isType && Extensibility(t) == schema.Appendable
	})
}

// ReachesCyclone11InXCDR1 is false for a type whose readers on Cyclone DDS 11.1 may accept only XCDR2.
// That takes an appendable base for a nested type too.
func ReachesCyclone11InXCDR1(root schema.Type) bool {
	s, isStruct := root.(*schema.Struct)
	return !NestsAppendable(root) && (!isStruct || s.Base == nil || s.Extensibility != schema.Appendable)
}

// HasAmbiguousXCDR1 reports whether implementations disagree on the XCDR1 form of root. Alignment counts
// from the start of a parameter, which holds an optional member or one of a mutable type. After the
// parameter Cyclone DDS 11 returns to the outer origin, and Fast CDR 2 does not. ROS 2 writes no parameter at all.
func HasAmbiguousXCDR1(root schema.Type) bool {
	return NeedsXCDR2(root) && (hasROSOptional(root) || alignmentTable{}.summarize(root).isAmbiguous)
}

func hasROSOptional(root schema.Type) bool {
	return slices.ContainsFunc(schema.Reachable(root), func(d schema.Declaration) bool {
		s, isStruct := d.(*schema.Struct)
		return isStruct && s.ROS && slices.ContainsFunc(s.Fields, isOptional)
	})
}

// An alignment summarizes a stretch of an XCDR1 sample.
type alignment struct {
	hasParameter bool
	hasWide      bool // a number that is aligned to 8 bytes, outside any parameter
	isAmbiguous  bool
}

func (a alignment) or(b alignment) alignment {
	return alignment{a.hasParameter || b.hasParameter, a.hasWide || b.hasWide, a.isAmbiguous || b.isAmbiguous}
}

func (a alignment) then(b alignment) alignment {
	return a.or(b).or(alignment{isAmbiguous: a.hasParameter && b.hasWide})
}

type alignmentTable map[schema.Type]alignment

func (known alignmentTable) summarize(t schema.Type) (a alignment) {
	t = schema.Underlying(t)
	if a, ok := known[t]; ok {
		return a
	}
	known[t] = alignment{hasWide: true} // what is assumed of t inside itself
	switch t := t.(type) {
	case *schema.Struct:
		for _, f := range t.AllFields() {
			a = a.then(known.summarizeMember(f.Type, f.Optional || t.Extensibility == schema.Mutable))
		}
	case *schema.Union:
		for _, part := range schema.Parts(t) {
			a = a.or(known.summarizeMember(part, t.Extensibility == schema.Mutable))
		}
	default:
		for _, part := range schema.Parts(t) {
			a = a.then(known.summarize(part))
		}
		a = a.then(a).or(alignment{hasWide: Width(t) >= 8}) // elements repeat
	}
	if Recursive(t) {
		a = a.then(a)
	}
	known[t] = a
	return a
}

func (known alignmentTable) summarizeMember(t schema.Type, isParameter bool) alignment {
	a := known.summarize(t)
	if isParameter {
		a.hasParameter, a.hasWide = true, false
	}
	return a
}
