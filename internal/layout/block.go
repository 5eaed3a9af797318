package layout

import "github.com/ddsbus/ddsbus/internal/schema"

// A Block is a run of numbers with no padding between them, in Go's memory or on the wire, so that
// one copy moves them all. Its first number is its widest.
type Block struct {
	Align int // the width of the first number
	Size  int
}

// Extend returns the block that b and then next make, and false if there could be padding between
// them.
func (b Block) Extend(next Block) (Block, bool) {
	if next.Align > b.Align || b.Size%next.Align != 0 {
		return b, false
	}
	return Block{b.Align, b.Size + next.Size}, true
}

// Repeats reports whether copies of b follow one another without padding.
func (b Block) Repeats() bool { return b.Size%b.Align == 0 }

// Blocks finds the types whose generated Go form is one [Block]. It remembers its answers.
type Blocks map[*schema.Struct]Block

// Of returns the block that a value of t is. Booleans, enums and bitmasks are in none, because
// their values are checked.
func (known Blocks) Of(t schema.Type) (Block, bool) {
	switch t := schema.Underlying(t).(type) {
	case schema.Primitive:
		return Block{t.Size(), t.Size()}, t != schema.Bool && t != schema.LongDouble
	case schema.Array:
		elem, ok := known.Of(t.Elem)
		return Block{elem.Align, elem.Size * t.Len}, ok && !Delimited(t)
	case *schema.Struct:
		block, seen := known[t]
		if !seen {
			block = known.ofStruct(t)
			known[t] = block
		}
		return block, block.Size > 0
	}
	return Block{}, false
}

// OfField is like [Blocks.Of], but knows that optional and external fields are pointers.
func (known Blocks) OfField(f *schema.Field) (Block, bool) {
	if f.Optional || f.External {
		return Block{}, false
	}
	return known.Of(f.Type)
}

func (known Blocks) ofStruct(s *schema.Struct) Block {
	var whole Block
	for i, f := range s.AllFields() {
		next, ok := known.OfField(f)
		if ok && i > 0 {
			next, ok = whole.Extend(next)
		}
		if !ok {
			return Block{}
		}
		whole = next
	}
	if s.Extensibility != schema.Final || whole.Size == 0 || !whole.Repeats() {
		return Block{}
	}
	return whole
}
