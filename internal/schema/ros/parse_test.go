package ros_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/internal/schema/schematest"
)

// resolver finds the built-in messages and the given ones.
func resolver(definitions map[string]string) ros.Resolver {
	var resolve ros.Resolver
	resolve = func(name ros.Name, pos schema.Pos) (*schema.Struct, error) {
		text, ok := ros.Builtin(name)
		if !ok {
			if text, ok = definitions[name.String()]; !ok {
				return nil, schema.Errorf(pos, "no %s", name)
			}
		}
		decls, err := ros.Parse(name, name.String(), text, resolve)
		if err != nil {
			return nil, err
		}
		return decls[0].(*schema.Struct), nil
	}
	return resolve
}

func parse(kind, text string) ([]schema.Declaration, error) {
	others := map[string]string{"pkg/msg/Other": "", "far/msg/Other": ""}
	return ros.Parse(ros.Name{Package: "pkg", Kind: kind, Name: "A"}, "A."+kind, text, resolver(others))
}

func message(t require.TestingT, text string) *schema.Struct {
	decls, err := parse(ros.Msg, text)
	require.NoError(t, err, text)
	return decls[0].(*schema.Struct)
}

func TestTypes(t *testing.T) {
	for spelled, want := range map[string]schema.Type{
		"char":           schema.Uint8,
		"byte[]":         schema.Sequence{Elem: schema.Octet},
		"float32[9]":     schema.Array{Elem: schema.Float32, Len: 9},
		"string<=5[<=2]": schema.Sequence{Elem: schema.String{Bound: 5}, Bound: 2},
		"wstring<=3":     schema.String{Charset: schema.ROSWide, Bound: 3},
	} {
		assert.Equal(t, want, message(t, spelled+" f").Fields[0].Type, spelled)
	}
	s := message(t, "Other a\nfar/Other b\nfar/msg/Other c")
	assert.Equal(t, "[pkg::msg::Other far::msg::Other far::msg::Other]", fmt.Sprint(schema.Parts(s)))
	assert.Equal(t, "pkg::msg::dds_::A_", s.DDSName())
}

func TestValues(t *testing.T) {
	for line, want := range map[string]schema.Value{
		"bool f True":                       true,
		"bool f 0":                          false,
		"int8 f -128 # the least":           int64(-128),
		"uint8 f 010":                       uint64(10),
		"uint16 f 0xFF":                     uint64(255),
		"uint64 f 18446744073709551615":     uint64(math.MaxUint64),
		"float64 f 1":                       1.0,
		"float32 f -inf":                    math.Inf(-1),
		`string f "a # b = c" # d`:          "a # b = c",
		`string f 'it\'s "so"'`:             `it's "so"`,
		`string f "ends in \\"`:             `ends in \`,
		`string f ""`:                       "",
		"string f two words=1 # comment":    "two words=1",
		`wstring<=2 f "日本"`:                 "日本",
		"int32[] f []":                      []schema.Value{},
		"int32[2] f [ 1,2 ]":                []schema.Value{int64(1), int64(2)},
		`string[] f ["a, ]", 'b#', bare c]`: []schema.Value{"a, ]", "b#", "bare c"},
	} {
		assert.Equal(t, want, message(t, line).Fields[0].Default, line)
	}
}

func TestConstants(t *testing.T) {
	s := message(t, "uint8 OK=0\nuint8 FINE = 0\nstring TEXT= a=b\nstring EMPTY=\nuint8 ok")
	var got []string
	for _, c := range s.Constants {
		got = append(got, fmt.Sprint(c.Name, ":", c.Value))
	}
	assert.Equal(t, []string{"OK:0", "FINE:0", "TEXT:a=b", "EMPTY:"}, got)
	assert.Equal(t, "ok", s.Fields[0].Name)
	assert.True(t, message(t, "int8 ONLY=1").Placeholder)
	assert.True(t, message(t, "").Placeholder)
}

func TestOptionalAppliesToTheNextMember(t *testing.T) {
	s := message(t, "@optional # Why.\n\nint8 a\nint8 b\n  @optional\tint8[] c [1]\n@optional int8 D=1\nstring e @optional")
	var isOptional []bool
	for _, f := range s.Fields {
		isOptional = append(isOptional, f.Optional)
	}
	assert.Equal(t, []bool{true, false, true, false}, isOptional)
	assert.Equal(t, "Why.", s.Fields[0].Doc)
	_, err := parse(ros.Srv, "@optional\n---\nint8 a")
	assert.ErrorContains(t, err, "A.srv:1:1: no field follows @optional")
}

func TestComments(t *testing.T) {
	s := message(t, "\n# The message.\n#\n# More, with */ and `.\n\n# Above.\nint8 a  # Beside,\n        # continued.\n\n## Of B.\nint8 B=1\nint8 c\n# Stray.")
	assert.Equal(t, "The message.\n\nMore, with */ and `.", s.Doc)
	assert.Equal(t, "Above.\nBeside,\ncontinued.", s.Fields[0].Doc)
	assert.Equal(t, "Of B.", s.Constants[0].Doc)
	assert.Empty(t, s.Fields[1].Doc)
}

func TestActionsDeriveTheirTypes(t *testing.T) {
	decls, err := parse(ros.Action, "int8 MODE=1\nint32 order\n--- \nint8 MODE=2\n---")
	require.NoError(t, err)
	var names []string
	for _, d := range decls {
		names = append(names, strings.TrimPrefix(d.Declared().ROSName(), "pkg/action/"))
	}
	assert.Equal(t, []string{
		"A_Goal", "A_Result", "A_Feedback", "A_SendGoal_Request", "A_SendGoal_Response", "A_SendGoal",
		"A_GetResult_Request", "A_GetResult_Response", "A_GetResult", "A_FeedbackMessage", "A",
	}, names)
	action := decls[len(decls)-1].(*schema.Action)
	assert.Equal(t, int64(2), action.Result.Constants[0].Value)
	assert.Same(t, action.Goal, action.SendGoal.Request.Fields[1].Type)
}

var faults = map[string]string{
	"int8":                        "1:5: expected a name after the type, found the end of the line",
	"int8 a\n\tint8 a":            "2:7: a is declared twice",
	"int8 a;":                     `1:7: unexpected ";" after the name a`,
	"int8 a[3]":                   `1:7: unexpected "[3]" after the name a`,
	"int8[0] a":                   "1:6: expected a length from 1",
	"int8[99999999999] a":         "1:6: expected a length from 1",
	"int8[3 a":                    "1:7: expected ]",
	"time stamp":                  "1:1: ROS 2 has no type time: write builtin_interfaces/Time",
	"Missing m":                   "1:1: no pkg/msg/Missing",
	"Header header":               "1:1: no pkg/msg/Header; unlike ROS 1",
	"a/b/c d":                     "1:1: a/b/c is not the name of a message",
	"uint8 a 256":                 "1:9: 256 is out of range for uint8 (0 to 255)",
	"uint8 A=-1":                  "1:9: -1 is out of range",
	"int8 a 1.5":                  `1:8: "1.5" is not a value of type int8`,
	"bool a yes":                  `1:8: "yes" is not a value of type boolean`,
	"float32 a 1e39":              "1:11: 1e+39 is out of range for float",
	"int8[2] a [1]":               "1:11: int8[2] needs exactly 2 elements, not 1",
	"int8[<=1] a [1, 2]":          "1:13: sequence<int8, 1> holds at most 1 elements, not 2",
	"int8[] a [1":                 "1:12: expected ]",
	"int8[] A=[1]":                "1:8: the constant A cannot be an array",
	"string<=1 a ab":              "1:13: a string of length 2 does not fit",
	`string a "b`:                 "1:10: the string has no closing quote",
	`string a "b"c"`:              `1:10: unexpected "c\"" after the string`,
	"Other o 1":                   "1:9: a value of type pkg::msg::Other cannot be written",
	"int8 a\n---":                 "2:1: too many --- lines",
	"@key\nint8 a":                "1:1: a .msg file has no annotation @key",
	"int8 a\n@optional":           "2:1: no field follows @optional",
	"@optional\n@optional int8 a": "2:1: @optional is given twice",
	"string a \"\xdf\\n\"":        "1:10: the string is not UTF-8, and a backslash",
}

func TestErrorsGiveThePlaceAndTheCause(t *testing.T) {
	for text, want := range faults {
		_, err := parse(ros.Msg, text)
		assert.ErrorContains(t, err, "A.msg:"+want, text)
	}
	_, err := parse(ros.Srv, "int8 a")
	assert.ErrorContains(t, err, "A.srv:1:1: missing --- line")
}

func TestSpacingAndCommentsChangeNothing(t *testing.T) {
	types := map[string]schema.Primitive{"bool": schema.Bool, "int16": schema.Int16, "uint64": schema.Uint64, "float64": schema.Float64}
	schematest.Check(t, func(t *rapid.T) {
		space := rapid.StringMatching(`[ \t\x{a0}]{1,3}`)
		var text string
		var want []schema.Value
		for i := range rapid.IntRange(1, 6).Draw(t, "fields") {
			spelled := rapid.SampledFrom([]string{"bool", "int16", "uint64", "float64", "string"}).Draw(t, "type")
			var literal string
			if p, ok := types[spelled]; ok {
				want = append(want, schematest.Primitive(t, p))
				literal = fmt.Sprint(want[i])
			} else {
				want = append(want, rapid.StringMatching(`[a-z#='"\\, é]*`).Draw(t, "text"))
				literal = fmt.Sprintf("%q", want[i])
			}
			for _, word := range []string{spelled, fmt.Sprint("f", i), literal} {
				text += space.Draw(t, "space") + word
			}
			text += rapid.StringMatching(`( *#[ -~]*)?\n{1,2}`).Draw(t, "end")
		}
		var got []schema.Value
		for _, f := range message(t, text).Fields {
			got = append(got, f.Default)
		}
		require.Equal(t, want, got)
	})
}

func FuzzParse(f *testing.F) {
	for text := range faults {
		f.Add(text)
	}
	f.Add("# doc\nstring<=9[<=2] s ['a', \"b\"]\nfloat32 X=nan\n---\nOther[3] o # c\n---\nwstring w é")
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []string{ros.Msg, ros.Srv, ros.Action} {
			decls, err := parse(kind, text)
			if err != nil {
				_, hasPlace := errors.AsType[*schema.Error](err)
				require.True(t, hasPlace, "%v", err)
			}
			for _, d := range decls {
				if s, ok := d.(*schema.Struct); ok && new(schema.Checker).Check(s) == nil {
					rebuilt, err := idl.ParseDescription(idl.Describe(s))
					require.NoError(t, err)
					require.Len(t, rebuilt.(*schema.Struct).Fields, len(s.Fields))
				}
			}
		}
	})
}
