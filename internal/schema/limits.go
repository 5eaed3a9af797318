package schema

import (
	"fmt"
	"math"
)

// The limits on what a schema may hold. Input beyond them is refused.
const (
	MaxFileSize  = 8 << 20       // bytes in one source file
	MaxNesting   = 64            // levels of types, modules, expressions, macros or includes
	MaxLength    = math.MaxInt32 // of an array, or of a bound
	MaxFixedSize = 256 << 20     // bytes in a value whose strings and sequences are empty
	MaxKeyParts  = 1024          // fields in a key, with nested structs spelled out
	MaxMemberID  = 1<<28 - 1     // the largest id that fits an XCDR2 member header
)

// The causes of errors for input that passes [MaxNesting] and [MaxFileSize].
var (
	ErrNesting  = fmt.Errorf("nested more than %d levels deep", MaxNesting)
	ErrFileSize = fmt.Errorf("the text is larger than %d MiB", MaxFileSize>>20)
)

// A Checker finds types that no program could hold: those beyond the limits, and those that contain
// themselves. It remembers what it has seen, so a whole load takes linear time. The zero value is
// ready to use.
type Checker struct {
	extents map[Declaration]*extent
	pending []Type // behind a sequence or a reference, in a declaration that is still being measured
}

// An extent measures the part of a type that every value of it holds.
type extent struct {
	size  int64
	depth int
	done  bool
}

// Check returns an *[Error] if d, or a type that it is made of, is unusable.
func (c *Checker) Check(d Declaration) error {
	t, ok := d.(Type)
	if !ok {
		return nil
	}
	if c.extents == nil {
		c.extents = map[Declaration]*extent{}
	}
	for c.pending = append(c.pending[:0], t); len(c.pending) > 0; {
		t, c.pending = c.pending[len(c.pending)-1], c.pending[:len(c.pending)-1]
		if _, err := c.measure(t, d.Declared(), 0); err != nil {
			return err
		}
	}
	if s, ok := d.(*Struct); ok {
		return checkKey(s)
	}
	return nil
}

// measure returns the extent of t, which owner mentions at the given depth.
func (c *Checker) measure(t Type, owner *Decl, depth int) (extent, error) {
	named, isNamed := t.(Declaration)
	if isNamed {
		owner = named.Declared()
		if known := c.extents[named]; known != nil {
			if !known.done {
				return extent{}, Errorf(owner.Pos, "%s contains itself: hold it in a sequence, or mark the field @optional or @external", t)
			}
			return *known, nil
		}
		c.extents[named] = &extent{}
	}
	if depth > MaxNesting {
		return extent{}, Errorf(owner.Pos, "%s: %w", owner.ScopedName(), ErrNesting)
	}
	e, err := c.measureParts(t, owner, depth)
	switch {
	case err != nil:
		return e, err
	case e.depth > MaxNesting:
		return e, Errorf(owner.Pos, "%s: %w", owner.ScopedName(), ErrNesting)
	case e.size > MaxFixedSize:
		return e, Errorf(owner.Pos, "%s takes more than %d MiB, even with its sequences empty", owner.ScopedName(), MaxFixedSize>>20)
	}
	e.size, e.done = max(e.size, 1), true
	if isNamed {
		*c.extents[named] = e
	}
	return e, nil
}

func (c *Checker) measureParts(t Type, owner *Decl, depth int) (extent, error) {
	const handleSize = 4 // the least that a length or an enum takes
	direct, indirect := SplitParts(t)
	total := extent{}
	for _, part := range direct {
		e, err := c.measure(part, owner, depth+1)
		if err != nil {
			return e, err
		}
		total.size += e.size
		total.depth = max(total.depth, e.depth+1)
	}
	for _, part := range indirect {
		c.pending = append(c.pending, part)
		total.size += handleSize
		total.depth = max(total.depth, c.knownDepth(part)+1)
	}
	switch t := t.(type) {
	case Primitive:
		total.size = int64(t.Size())
	case String, *Enum, *Bitmask:
		total.size = handleSize
	case Array:
		total.size *= int64(t.Len)
	}
	return total, nil
}

// knownDepth returns the depth of t without following it into a declaration that is not yet measured,
// since that may be the one that mentions t.
func (c *Checker) knownDepth(t Type) int {
	if named, ok := t.(Declaration); ok {
		if known := c.extents[named]; known != nil {
			return known.depth
		}
		return 0
	}
	depth := 0
	for _, part := range Parts(t) {
		depth = max(depth, c.knownDepth(part)+1)
	}
	return depth
}

// A keyCheck spells out the key of one struct, and gives up once that takes too long.
type keyCheck struct {
	owner *Struct
	parts int
}

func checkKey(s *Struct) error {
	return (&keyCheck{owner: s}).paths(s.keyRoots(), 0)
}

func (c *keyCheck) paths(paths []KeyPath, depth int) error {
	for _, path := range paths {
		for _, f := range path {
			if f.Optional {
				return Errorf(f.Pos, "%s is part of the key of %s, so it cannot be optional", f.Name, c.owner)
			}
		}
		if c.parts++; c.parts > MaxKeyParts || depth > MaxNesting {
			return Errorf(c.owner.Pos, "the key of %s has more than %d parts, or contains itself", c.owner, MaxKeyParts)
		}
		if err := c.contents(path[len(path)-1].Type, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (c *keyCheck) contents(t Type, depth int) error {
	switch t := Underlying(t).(type) {
	case *Struct:
		return c.paths(t.nestedKeyRoots(), depth)
	case *Union:
		var cases []KeyPath
		for _, branch := range t.KeyCases() {
			cases = append(cases, KeyPath{&branch.Field})
		}
		return c.paths(cases, depth)
	case Map:
		return c.contents(t.Elem, depth)
	case Array, Sequence:
		return c.contents(Elem(t), depth)
	}
	return nil
}
