package layout_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
)

const fieldOrderPrelude = `
	struct XY { float x, y; };
	struct YX { float y, x; };
	struct UV { float u, v; };
	@appendable struct GrowingXY { float x, y; };
	@appendable struct GrowingXYZ { float x, y, z; };
	@appendable struct GrowingYX { float y, x; };
	@mutable struct ByID { @id(1) float x; @id(2) float y; };
	@mutable struct ByIDReordered { @id(2) float y; @id(1) float x; };
	@mutable struct ByIDSwapped { @id(1) float y; @id(2) float x; };
	@mutable struct ByIDRetyped { @id(1) float x; @id(3) double y; };
	union Cases switch (octet) { case 1: float a; case 2: float b; default: XY c; };
	union CasesReordered switch (octet) { case 2: float b; case 1: float a; default: XY c; };
	union CasesSwapped switch (octet) { case 1: float b; case 2: float a; default: XY c; };
	union CasesWithYX switch (octet) { case 1: float a; case 2: float b; default: YX c; };
`

func parseFieldOrder(t testing.TB, declarations, members string) *layout.FieldOrder {
	t.Helper()
	root, err := idl.ParseDescription(declarations + "@topic struct Root {" + members + "};")
	require.NoError(t, err)
	return layout.NewFieldOrder(root)
}

func TestFieldOrderFindsMovedFields(t *testing.T) {
	for _, c := range []struct{ here, there, moved string }{
		{"double lat, lon;", "double lat, lon;", ""},
		{"double lat, lon;", "double lon, lat;", "lat"},
		{"double lat, lon;", "double latitude, lon;", ""},
		{"double lat, lon;", "double north, east;", ""},
		{"double lat, lon;", "double east, lat;", "lat"},
		{"double a, b, c;", "double b, c, a;", "a"},
		{"long frame_id, seq;", "long FrameID, Seq;", ""},
		{"long frame_id, seq;", "long Seq, FrameID;", "frame_id"},
		{"XY start, end;", "XY end, start;", "start"},
		{"XY p;", "YX renamed;", "x"},
		{"XY p, q;", "XY p; YX q;", "x"},
		{"XY p, q;", "XY p; UV q;", ""},
		{"XY p; float z;", "float x, y, z;", ""},
		{"XY p; float z;", "float y, x, z;", "x"},
		{"XY p[2]; float z;", "XY p, q; float z;", ""},
		{"XY p; float z;", "XY p; float x;", ""},
		{"XY p[3];", "YX p[3];", "x"},
		{"sequence<XY> p;", "sequence<YX> p;", "x"},
		{"map<long, XY> p;", "map<long, YX> p;", "x"},
		{"@optional XY p;", "@optional YX p;", "x"},
		{"GrowingXY p; float w;", "GrowingXYZ p; float w;", ""},
		{"GrowingXYZ p;", "GrowingYX p;", "x"},
		{"ByID p;", "ByIDReordered p;", ""},
		{"ByID p;", "ByIDRetyped p;", ""},
		{"ByID p;", "ByIDSwapped p;", "x"},
		{"Cases p;", "CasesReordered p;", ""},
		{"Cases p;", "CasesSwapped p;", "a"},
		{"Cases p;", "CasesWithYX p;", "x"},
		{"sequence<Root> left, right;", "sequence<Root> right, left;", "left"},
	} {
		here, there := parseFieldOrder(t, fieldOrderPrelude, c.here), parseFieldOrder(t, fieldOrderPrelude, c.there)
		assert.Equal(t, c.moved, here.FindMovedField(there.String()), "%+v", c)
		assert.Equal(t, c.moved != "", there.FindMovedField(here.String()) != "", "both ends agree: %+v", c)
	}
}

func TestFieldOrderNeverChanges(t *testing.T) {
	assert.Equal(t, "LCkM5Nx73+jlLQzn9EI1P4dQDP2MYwZ89E4M/KR8DVA", parseFieldOrder(t, fieldOrderPrelude, "long a; sequence<XY> b;").String())
}

func TestFieldOrderOfAHugeTypeIsBounded(t *testing.T) {
	var declarations strings.Builder
	declarations.WriteString("struct S0 { octet a, b; };")
	for level := range 24 {
		fmt.Fprintf(&declarations, "struct S%d { S%d a, b; };", level+1, level)
	}
	assert.Less(t, len(parseFieldOrder(t, declarations.String(), "S24 a;").String()), 11_000)
}

func FuzzFindMovedField(f *testing.F) {
	order := parseFieldOrder(f, "", "double lat, lon;")
	f.Add(parseFieldOrder(f, "", "double lon, lat;").String())
	f.Add("AAA")
	f.Fuzz(func(t *testing.T, encodedOrder string) {
		assert.Contains(t, []string{"", "lat", "lon"}, order.FindMovedField(encodedOrder))
	})
}
