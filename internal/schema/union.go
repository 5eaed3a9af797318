package schema

import "math/big"

// A Union is an IDL discriminated union.
type Union struct {
	Decl
	Discriminator Type // a Primitive that is no float, an *Enum or a *Bitmask, or a *Typedef of one
	Cases         []*Case
	Extensibility Extensibility
	Keyed         bool // the discriminator is marked @key, so it alone is the key
	OnlyXCDR2     bool // as for a Struct
}

func (u *Union) String() string { return u.ScopedName() }

// A Case is one branch of a [Union].
type Case struct {
	Field
	Labels    []Value // of the discriminator's type
	IsDefault bool    // also chosen by every value that is no case's label
}

// KeyCases returns the cases that follow the discriminator when the union is part of a key: all of
// them, unless the discriminator is the union's own key.
func (u *Union) KeyCases() []*Case {
	if u.Keyed {
		return nil
	}
	return u.Cases
}

// Select returns the case that the discriminator chooses, or nil if it chooses none.
// The discriminator is given as an [Ordinal].
func (u *Union) Select(discriminator int64) *Case {
	var fallback *Case
	for _, c := range u.Cases {
		for _, label := range c.Labels {
			if Ordinal(label) == discriminator {
				return c
			}
		}
		if c.IsDefault {
			fallback = c
		}
	}
	return fallback
}

// LabelOf returns a discriminator that selects c, or nil if none does.
func (u *Union) LabelOf(c *Case) Value {
	if len(c.Labels) > 0 {
		return c.Labels[0]
	}
	taken := map[int64]bool{}
	for _, other := range u.Cases {
		for _, label := range other.Labels {
			taken[Ordinal(label)] = true
		}
	}
	for _, candidate := range someValues(u.Discriminator, len(taken)+1) {
		if !taken[Ordinal(candidate)] {
			return candidate
		}
	}
	return nil
}

// someValues returns an enum's values, a bitmask's flags, or up to count values of a primitive.
func someValues(t Type, count int) []Value {
	var values []Value
	switch t := Underlying(t).(type) {
	case *Enum:
		for _, e := range t.Enumerators {
			values = append(values, e)
		}
	case *Bitmask:
		values = append(values, uint64(0))
		for _, flag := range t.Flags {
			values = append(values, uint64(1)<<flag.Position)
		}
	case Primitive:
		for _, sign := range []int64{1, -1} {
			for n := range int64(count) {
				if v, err := t.FromInt(big.NewInt(sign * n)); err == nil {
					values = append(values, v)
				}
			}
		}
	}
	return values
}
