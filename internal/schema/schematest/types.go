// Package schematest makes schemas for tests: random ones, and trees of files.
package schematest

import (
	"flag"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// Check runs a property from a fixed seed, unless -rapid.seed gives another.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		require.NoError(t, seed.Set("1"))
	}
	rapid.Check(t, property)
}

// Struct draws a struct that is made of any of the model's types, and whose names are awkward but legal.
func Struct(t *rapid.T) *schema.Struct {
	return (&drawer{T: t}).structure(0)
}

type drawer struct {
	*rapid.T
	declared int
}

var (
	words     = []string{"a", "value", "map", "Module", "type", "default", "x_1", "long", "_hidden", "TRUE"}
	primitive = rapid.Map(rapid.IntRange(int(schema.Bool), int(schema.LongDouble)), func(i int) schema.Primitive {
		return schema.Primitive(i)
	})
)

const maxDepth = 4

func (d *drawer) upTo(n int) int { return rapid.IntRange(0, n).Draw(d.T, "number") }
func (d *drawer) rarely() bool   { return d.upTo(4) == 4 }

func (d *drawer) decl() schema.Decl {
	d.declared++
	return schema.Decl{
		Scope: rapid.SliceOfN(rapid.SampledFrom(words), 0, 2).Draw(d.T, "scope"),
		Name:  fmt.Sprint("T", d.declared),
	}
}

func (d *drawer) anyType(depth int) schema.Type {
	last := 9
	if depth >= maxDepth {
		last = 3
	}
	switch d.upTo(last) {
	case 0:
		return primitive.Draw(d.T, "primitive")
	case 1:
		return schema.String{Charset: schema.Charset(d.upTo(2)), Bound: 16 * d.upTo(1)}
	case 2:
		return d.enum()
	case 3:
		return d.bitmask()
	case 4:
		return schema.Array{Elem: d.anyType(depth + 1), Len: 1 + d.upTo(2)}
	case 5:
		return schema.Sequence{Elem: d.anyType(depth + 1), Bound: 3 * d.upTo(1)}
	case 6:
		keys := []schema.Type{schema.String{}, schema.Int16, schema.Uint64}
		return schema.Map{Key: keys[d.upTo(2)], Elem: d.anyType(depth + 1), Bound: 3 * d.upTo(1)}
	case 7:
		return &schema.Typedef{Decl: d.decl(), Type: d.anyType(depth + 1)}
	case 8:
		return d.union(depth + 1)
	}
	return d.structure(depth + 1)
}

func (d *drawer) enum() *schema.Enum {
	e := &schema.Enum{Decl: d.decl(), BitBound: 8 << d.upTo(2)}
	for i, value := range rapid.SliceOfNDistinct(rapid.Int32Range(0, 100), 1, 3, rapid.ID).Draw(d.T, "values") {
		e.Enumerators = append(e.Enumerators, &schema.Enumerator{Name: fmt.Sprint(e.Name, "_", i), Value: value})
	}
	e.Default = rapid.SampledFrom(e.Enumerators).Draw(d.T, "default")
	return e
}

func (d *drawer) bitmask() *schema.Bitmask {
	b := &schema.Bitmask{Decl: d.decl(), BitBound: 8 << d.upTo(3)}
	for i, position := range rapid.SliceOfNDistinct(rapid.IntRange(0, b.BitBound-1), 1, 3, rapid.ID).Draw(d.T, "positions") {
		b.Flags = append(b.Flags, &schema.Flag{Name: fmt.Sprint(b.Name, "_", i), Position: position})
	}
	return b
}

func (d *drawer) names(least int) []string {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(words), least, 4, rapid.ID).Draw(d.T, "names")
}

func (d *drawer) structure(depth int) *schema.Struct {
	s := &schema.Struct{Decl: d.decl(), Extensibility: schema.Extensibility(d.upTo(2))}
	var id uint32
	for _, name := range d.names(1) {
		id += uint32(d.upTo(1) * 7)
		f := &schema.Field{Name: name, Type: d.anyType(depth), ID: id, Optional: d.rarely()}
		if p, ok := f.Type.(schema.Primitive); ok && !f.Optional && p != schema.LongDouble {
			f.Key = d.rarely()
			if d.rarely() {
				f.Default = Primitive(d.T, p)
			}
		}
		s.Fields, id = append(s.Fields, f), id+1
	}
	switch d.upTo(5) {
	case 4:
		s.Fields = append(s.Fields, &schema.Field{Name: "children", Type: schema.Sequence{Elem: s}, ID: id})
	case 5:
		s.Base = &schema.Struct{Decl: d.decl(), Extensibility: s.Extensibility, Fields: s.Fields[:1]}
		s.Fields = s.Fields[1:]
	}
	return s
}

func (d *drawer) union(depth int) *schema.Union {
	discriminators := []schema.Primitive{schema.Int8, schema.Char, schema.Int32, schema.Uint64}
	discriminator := discriminators[d.upTo(3)]
	u := &schema.Union{Decl: d.decl(), Discriminator: discriminator, Extensibility: schema.Extensibility(d.upTo(2))}
	for i, name := range d.names(1) {
		c := &schema.Case{Name: name, Type: d.anyType(depth), ID: uint32(i + 1), IsDefault: i == 2}
		if c.Labels = []schema.Value{uint64(i)}; discriminator.IsSigned() {
			c.Labels = []schema.Value{int64(i), int64(-1 - i)}
		}
		u.Cases = append(u.Cases, c)
	}
	return u
}

// Primitive draws a value of type p. A float may be infinite, but is not NaN.
func Primitive(t *rapid.T, p schema.Primitive) schema.Value {
	lowest, highest := int64(0), uint64(0)
	if !p.IsFloat() {
		lowest, highest = p.Range()
	}
	switch {
	case p == schema.Bool:
		return rapid.Bool().Draw(t, "bool")
	case p == schema.Float32:
		return float64(rapid.Float32().Draw(t, "float"))
	case p.IsFloat():
		return rapid.OneOf(rapid.Float64(), rapid.Just(math.Inf(-1))).Draw(t, "double")
	case p.IsSigned():
		return rapid.Int64Range(lowest, int64(highest)).Draw(t, "signed")
	}
	return rapid.Uint64Max(highest).Draw(t, "unsigned")
}
