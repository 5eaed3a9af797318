package layout

import (
	"math"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// MinSize returns a size that no encoding of t is below, whatever its version of XCDR or of the
// type. A decoder checks a sequence's length against it before it allocates.
func MinSize(t schema.Type) int { return int(minSizes{}.of(t)) }

// MinFieldSize is like [MinSize], but knows that an optional field may be absent.
func MinFieldSize(f *schema.Field) int { return int(minSizes{}.ofField(f)) }

type minSizes map[*schema.Struct]int64

func (known minSizes) of(t schema.Type) int64 {
	if width := Width(t); width > 0 {
		return int64(width)
	}
	switch t := schema.Underlying(t).(type) {
	case schema.Array:
		return min(int64(t.Len)*known.of(t.Elem), math.MaxInt32)
	case *schema.Union:
		return min(known.of(t.Discriminator), lengthSize)
	case *schema.Struct:
		return known.ofStruct(t)
	default:
		return lengthSize
	}
}

func (known minSizes) ofField(f *schema.Field) int64 {
	if f.Optional {
		return 1
	}
	return known.of(f.Type)
}

func (known minSizes) ofStruct(s *schema.Struct) int64 {
	size, seen := known[s]
	if seen {
		return size
	}
	known[s] = 0 // ends the recursion through an external field
	if s.Placeholder {
		size = 1
	}
	for _, f := range s.AllFields() {
		size = min(size+known.ofField(f), math.MaxInt32)
	}
	if s.Extensibility != schema.Final {
		size = min(size, lengthSize)
	}
	known[s] = size
	return size
}
