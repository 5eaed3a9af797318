package mpack

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ddsbus/ddsbus/internal/msgpackscan"
)

const (
	maxDepth        = 1000
	internExtension = 0x80

	// A payload that is cut short may promise this much more than it holds, and the library still
	// sees it as it is.
	spareValues = 1024
	spareBytes  = 64 << 10
)

var (
	errMalformed = errors.New("msgpack: the payload is malformed")
	errTooDeep   = fmt.Errorf("msgpack: the payload nests deeper than %d levels", maxDepth)
)

// A guard feeds the library a payload whose lengths and depth have been checked. In v5.4.1 the
// library limits neither, so five bytes can make it allocate four billion elements.
//
// A damaged payload goes to the library too, whose error and partial result legacy programs show.
// It ends early if a length in it is too large to allocate.
type guard struct {
	bytes.Reader

	budget int // how many more values the arrays and maps may promise

	// Where the library wants a map and finds an extension, it parses the extension's body
	// instead. These are the offsets of bodies that would lead it astray. It reads a body that
	// it takes for plain bytes, such as a time's, with Read rather than ReadByte.
	traps []int
	// interns exempts references to interned strings, whose bodies are read with ReadByte too.
	interns bool
}

// admit makes the reader's content as much of the first value in data as is safe to decode.
func (g *guard) admit(data []byte) error {
	g.traps, g.budget = g.traps[:0], len(data)+spareValues
	end, err := g.check(data, 0, 0)
	g.Reset(data[:end])
	if errors.Is(err, errMalformed) {
		return nil // The library fails by itself, at end or before.
	}
	return err
}

// check returns the end of the value at data[offset:]. With errMalformed, it returns how far the
// library may read.
func (g *guard) check(data []byte, offset, depth int) (end int, err error) {
	if depth > maxDepth {
		return 0, errTooDeep
	}
	family, n, rest := msgpackscan.ReadHead(data[offset:])
	if rest == nil {
		return len(data), errMalformed
	}
	end = len(data) - len(rest)
	switch promised := msgpackscan.GetFamily(data[offset]); promised {
	case msgpackscan.Invalid:
		return end, errMalformed
	case msgpackscan.Blob, msgpackscan.Extension:
		if family == msgpackscan.Invalid {
			return g.checkCutBytes(data, offset, end, n), errMalformed
		}
		if promised == msgpackscan.Blob {
			return end + int(n), nil
		}
		body := end + 1
		end = body + int(n)
		if !g.interns || rest[0] != internExtension {
			g.checkBody(data, body, end, depth)
		}
	case msgpackscan.Map:
		n *= 2
		fallthrough
	case msgpackscan.Array:
		if n > uint64(g.budget) {
			return offset + 1, errMalformed
		}
		g.budget -= int(n)
		for range n {
			if end, err = g.check(data, end, depth+1); err != nil {
				return end, err
			}
		}
	}
	return end, nil
}

// checkCutBytes returns how far the library may read a blob or an extension that lacks some of its
// n bytes, and whose length ends at end.
func (g *guard) checkCutBytes(data []byte, offset, end int, n uint64) int {
	switch {
	case n <= uint64(len(data))+spareBytes:
		if msgpackscan.GetFamily(data[offset]) == msgpackscan.Extension && startsMap(data, end+1) {
			g.traps = append(g.traps, end+1)
		}
		return len(data)
	case end == len(data):
		return offset + 1
	}
	return offset + 2 // A length that is cut short gives the same error as bytes that are.
}

func (g *guard) checkBody(data []byte, start, end, depth int) {
	if !startsMap(data, start) {
		return // the library refuses it by itself
	}
	known, budget := len(g.traps), g.budget
	if valueEnd, err := g.check(data[:end], start, depth+1); err != nil || valueEnd != end {
		g.traps, g.budget = append(g.traps[:known], start), budget
	}
}

func startsMap(data []byte, offset int) bool {
	return offset < len(data) && (msgpackscan.GetFamily(data[offset]) == msgpackscan.Map || msgpackscan.GetFamily(data[offset]) == msgpackscan.Null)
}

// ReadByte is how the library reads the code of a value.
func (g *guard) ReadByte() (byte, error) {
	if _, trapped := slices.BinarySearch(g.traps, int(g.Size())-g.Len()); trapped {
		return 0, errMalformed
	}
	return g.Reader.ReadByte()
}

// interns reports whether t holds a field with the "intern" option.
func interns(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return interns(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if tagOf(f).HasOption("intern") || interns(f.Type, seen) {
				return true
			}
		}
	}
	return false
}
