package layout_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
)

const prelude = `
	struct Pair { float x, y; };
	struct Padded { double a; octet b; };
	enum Kind { ONE, TWO };
	@appendable struct Old { long a; };
	@appendable struct New { long a; string b; };
	@mutable struct Loose { octet a; string<3> b; };
	union Either switch (octet) { case 1: double a; case 2: short b; };
	union Swapped switch (octet) { case 2: short c; case 1: double d; };
	union Other switch (octet) { case 2: double a; case 1: short b; };
`

func structOf(t *testing.T, members string) *schema.Struct {
	t.Helper()
	root, err := idl.ParseDescription(prelude + "@topic struct Root {" + members + "};")
	require.NoError(t, err)
	return root.(*schema.Struct)
}

func TestFingerprint(t *testing.T) {
	// The types of a group encode alike, and unlike those of every other group.
	groups := [][]string{
		{"float a, b, c, d;", "Pair a, b;", "Pair a[2];", "float a[2][2];", "float a; Pair b; float c;"},
		{"float a, b, c;"},
		{"long a;", "Kind a;"},
		{"unsigned long a;"},
		{"float a;"},
		{"octet a;", "char a;", "uint8 a;"},
		{"boolean a;"},
		{"long a; short b;"},
		{"short a; long b;"},
		{"string a;", "string<5> a;"},
		{"wstring a;"},
		{"ros2_wstring a;"},
		{"sequence<Pair> a;", "sequence<Pair, 3> a;", "sequence<float[2]> a;"},
		{"sequence<float> a; float b;"},
		{"@optional long a;"},
		{"@optional long a; Pair b, c;", "@optional long a; float b[4];"},
		{"@optional long a; Pair b[2];"},
		{"Old a;", "New a;"},
		{"Loose a;"},
		{"Either a;", "Swapped a;"},
		{"Other a;"},
		{"sequence<Root> a;"},
	}
	groupOf := map[string]int{}
	for i, group := range groups {
		for _, members := range group {
			fingerprint := layout.Fingerprint(structOf(t, members))
			if members == group[0] {
				assert.NotContains(t, groupOf, fingerprint, members)
				groupOf[fingerprint] = i
			}
			assert.Equal(t, i, groupOf[fingerprint], members)
		}
	}
	assert.Len(t, groupOf, len(groups))
	assert.Empty(t, layout.Fingerprint(structOf(t, "Old a;").Fields[0].Type))
}

func TestFingerprintNeverChanges(t *testing.T) {
	// Programs built with different releases compare these.
	assert.Equal(t, "0eab887738a6a0c9", layout.Fingerprint(structOf(t, "Either a; @optional string b; sequence<Pair> c; Old d;")))
}

func TestSizes(t *testing.T) {
	const unbounded = 0
	for members, want := range map[string]struct {
		least, most int
		plain       bool
	}{
		"octet a; double b;":           {9, 4 + 16, true},
		"Padded a[1000];":              {9000, 4 + 999*16 + 9, true},
		"string<3> a; double b;":       {12, 4 + 16, false},
		"sequence<double, 2> a;":       {4, 4 + 24, false},
		"wstring<2> a;":                {4, 4 + 8, false},
		"Either a;":                    {1, 4 + 16, false},
		"@optional double a;":          {1, 4 + 12, false},
		"Loose a;":                     {4, 4 + 4 + 8 + 16, false},
		"string a[2];":                 {8, unbounded, false},
		"sequence<Root, 1> a;":         {4, unbounded, false},
		"sequence<Pair, 300000000> a;": {4, unbounded, false},
	} {
		s := structOf(t, members)
		most, bounded := layout.MaxSize(s)
		assert.Equal(t, want.most, most, members)
		assert.Equal(t, want.most != unbounded, bounded, members)
		assert.Equal(t, want.least, layout.MinSize(s), members)
		assert.Equal(t, want.plain, layout.IsPlain(s), members)
	}
}

func TestKeyFits(t *testing.T) {
	for members, want := range map[string]bool{
		"@key string<11> a; string b;":                    true,
		"@key string<12> a;":                              false,
		"@key Pair a[2];":                                 true,
		"@key long a; @key double b; @key long c;":        true,
		"@key long a; @key double b; @key long c[2];":     false,
		"@key long a; @key double b; @key long c; Old d;": true,
	} {
		assert.Equal(t, want, layout.KeyFits(structOf(t, members)), members)
	}
}

func TestBlocks(t *testing.T) {
	for members, want := range map[string]layout.Block{
		"double a; Pair b;":            {Align: 8, Size: 16},
		"long a; short b; octet c[2];": {Align: 4, Size: 8},
		"Pair a; double b;":            {},
		"long a; octet b; short c;":    {},
		"double a; octet b;":           {},
		"octet a; boolean b;":          {},
		"Kind a;":                      {},
		"Pair a[2];":                   {},
		"long a; @optional long b;":    {},
	} {
		got, ok := layout.Blocks{}.Of(structOf(t, members))
		assert.Equal(t, want, got, members)
		assert.Equal(t, want.Size > 0, ok, members)
	}
}

func TestSharedPartsAreVisitedOnce(t *testing.T) {
	var text strings.Builder
	text.WriteString("struct S0 { octet a; };")
	for i := range 25 {
		fmt.Fprintf(&text, "struct S%d { sequence<S%d, 1> a, b, c, d; };", i+1, i)
	}
	root, err := idl.ParseDescription(text.String() + "@topic struct Root { S25 a; };")
	require.NoError(t, err)
	_, bounded := layout.MaxSize(root)
	assert.False(t, bounded)
	assert.Len(t, layout.Fingerprint(root), 16)
}

func TestXCDR1Hazards(t *testing.T) {
	for members, expected := range map[string]struct{ isAmbiguous, nestsAppendable bool }{
		"double a; @optional long b; @optional double c; long d;": {},
		"@optional long a; double b;":                             {isAmbiguous: true},
		"Loose a; sequence<Padded> b;":                            {isAmbiguous: true},
		"double a; @optional long b; sequence<Root> c;":           {isAmbiguous: true},
		"sequence<Old> a; double b;":                              {nestsAppendable: true},
	} {
		root := structOf(t, members)
		assert.Equal(t, expected.isAmbiguous, layout.HasAmbiguousXCDR1(root), members)
		assert.Equal(t, expected.nestsAppendable, layout.NestsAppendable(root), members)
	}
}

func TestOptionalOfROSTypeHasNoXCDR1(t *testing.T) {
	root := structOf(t, "@optional double a;")
	require.NoError(t, layout.CheckXCDR1(root))
	root.ROS = true
	require.ErrorContains(t, layout.CheckXCDR1(root), "ROS 2 encodes as a plain one")
	assert.True(t, layout.HasAmbiguousXCDR1(root))
}

func TestReachesCyclone11InXCDR1(t *testing.T) {
	for definition, expected := range map[string]bool{
		"@appendable struct Root { Pair a; };":       true,
		"@mutable struct Root : Loose { long c; };":  true,
		"@appendable struct Root { Old a; };":        false,
		"@appendable struct Root : Old { long c; };": false,
	} {
		root, err := idl.ParseDescription(prelude + "@topic " + definition)
		require.NoError(t, err)
		assert.Equal(t, expected, layout.ReachesCyclone11InXCDR1(root), definition)
	}
}
