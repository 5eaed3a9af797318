package idl_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/schematest"
)

// outline lists, without the writer's help, all that decides how root is encoded.
func outline(root schema.Type) string {
	var text strings.Builder
	field := func(f *schema.Field) {
		fmt.Fprintln(&text, f.Name, f.Type, f.ID, f.Key, f.Optional, f.External, f.MustUnderstand, f.Default)
	}
	for _, d := range schema.Reachable(root) {
		fmt.Fprintln(&text, d.Declared().ScopedName(), schema.Parts(d.(schema.Type)))
		switch d := d.(type) {
		case *schema.Struct:
			fmt.Fprintln(&text, d.Extensibility, d.ROS, d.Placeholder, len(d.Keys()))
			for _, f := range d.Fields {
				field(f)
			}
		case *schema.Union:
			for _, c := range d.Cases {
				field(&c.Field)
				for _, label := range c.Labels {
					fmt.Fprintln(&text, d.Extensibility, c.IsDefault, schema.Ordinal(label))
				}
			}
		case *schema.Enum:
			for _, e := range d.Enumerators {
				fmt.Fprintln(&text, d.BitBound, e.Name, e.Value, e == d.Default)
			}
		case *schema.Bitmask:
			for _, f := range d.Flags {
				fmt.Fprintln(&text, d.BitBound, f.Name, f.Position)
			}
		}
	}
	return text.String()
}

func requireSurvivesDescription(t require.TestingT, root schema.Type) schema.Type {
	text := idl.Describe(root)
	rebuilt, err := idl.ParseDescription(text)
	require.NoError(t, err, text)
	require.Equal(t, text, idl.Describe(rebuilt))
	return rebuilt
}

func TestAnyTypeSurvivesItsDescription(t *testing.T) {
	schematest.Check(t, func(t *rapid.T) {
		root := schematest.Struct(t)
		require.Equal(t, outline(root), outline(requireSurvivesDescription(t, root)))
	})
}

func TestDescriptionsOfGoTypes(t *testing.T) {
	point := func(t schema.Type) *schema.Struct {
		return &schema.Struct{Name: "Point", Fields: []*schema.Field{{Name: "X", Type: t}}}
	}
	root := &schema.Struct{Name: `Pair[main.Größe, "x"]`, Fields: []*schema.Field{
		{Name: "Größe", Type: point(schema.Int8)},
		{Name: "a b", Type: point(schema.Float64), ID: 1},
		{Name: "Rows", Type: schema.Sequence{Elem: schema.Array{Elem: schema.Float32, Len: 3}}, ID: 2},
	}}
	rebuilt := requireSurvivesDescription(t, root).(*schema.Struct)
	assert.Equal(t, root.Name, rebuilt.DDSName())
	assert.Equal(t, "a b", rebuilt.Fields[1].Name)
	assert.Equal(t, schema.Int8, rebuilt.Fields[0].Type.(*schema.Struct).Fields[0].Type)
	assert.Equal(t, schema.Float64, rebuilt.Fields[1].Type.(*schema.Struct).Fields[0].Type)
	assert.Equal(t, root.Fields[2].Type, rebuilt.Fields[2].Type)
}

func TestDescriptionsOfCycles(t *testing.T) {
	const text = `struct Derived; typedef sequence<Derived> List;
		struct Base { List all; long id; }; struct Derived : Base { Base other; };
		#pragma keylist Derived other.id`
	for _, name := range []string{"Base", "Derived"} {
		root := declared[*schema.Struct](t, text, name)
		assert.Equal(t, outline(root), outline(requireSurvivesDescription(t, root)))
	}
}

func TestDescriptionsReadNoFiles(t *testing.T) {
	_, err := idl.ParseDescription(`#include "other.idl"`)
	assert.ErrorContains(t, err, "includes no files")
	_, err = idl.ParseDescription("struct S {};")
	assert.ErrorContains(t, err, "no type is marked @topic")
}
