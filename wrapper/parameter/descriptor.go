package parameter

import "github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"

// A Descriptor is what a node tells of one parameter.
type Descriptor struct {
	// Name is the parameter's name.
	Name string
	// Type is the type of its value.
	Type Type
	// Description is its documentation.
	Description string
	// ConstraintDescription tells in words what else the node requires of a value.
	ConstraintDescription string
	// IsReadOnly reports whether it keeps its initial value.
	IsReadOnly bool
	// IsDynamicallyTyped reports whether it accepts a value of another type. Those of a ddsbus node never do.
	IsDynamicallyTyped bool
	// Range is nil unless it has one.
	Range *Range
}

// A Range is the values that a numeric parameter accepts.
type Range struct {
	// Minimum and Maximum are inclusive. Both are an int64, or both a float64.
	Minimum, Maximum any
	// Step is a uint64 or a float64: the distance between values, counted from Minimum. It is nil if there is none.
	Step any
}

func convertDescriptor(m rcl.ParameterDescriptor) Descriptor {
	d := Descriptor{
		Name: m.Name, Type: Type(m.Type), Description: m.Description, ConstraintDescription: m.AdditionalConstraints,
		IsReadOnly: m.ReadOnly, IsDynamicallyTyped: m.DynamicTyping,
	}
	for _, r := range m.IntegerRange {
		d.Range = newRange(r.FromValue, r.ToValue, r.Step)
	}
	for _, r := range m.FloatingPointRange {
		d.Range = newRange(r.FromValue, r.ToValue, r.Step)
	}
	return d
}

func newRange[Step uint64 | float64](minimum, maximum any, step Step) *Range {
	if step == 0 {
		return &Range{Minimum: minimum, Maximum: maximum}
	}
	return &Range{minimum, maximum, step}
}
