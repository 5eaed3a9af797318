package idl_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
)

// parse returns the declarations of one file by scoped name.
func parse(text string) (map[string]schema.Declaration, error) {
	p := idl.NewParser(nil)
	decls, err := p.Parse("a.idl", text)
	if err != nil {
		return nil, err
	}
	if err := p.Finish(); err != nil {
		return nil, err
	}
	var checker schema.Checker
	byName := map[string]schema.Declaration{}
	for _, d := range decls {
		if err := checker.Check(d); err != nil {
			return nil, err
		}
		byName[d.Declared().ScopedName()] = d
	}
	return byName, nil
}

func declared[T schema.Declaration](t *testing.T, text, name string) T {
	t.Helper()
	decls, err := parse(text)
	require.NoError(t, err)
	d, ok := decls[name].(T)
	require.True(t, ok, "%s is %T", name, decls[name])
	return d
}

func TestTypes(t *testing.T) {
	const prelude = "const long N = 4; module m { struct P { long x; }; typedef P Row[2]; };\n"
	for member, want := range map[string]string{
		"unsigned long long f":                  "uint64",
		"unsigned short f":                      "uint16",
		"unsigned long f":                       "uint32",
		"long long f":                           "int64",
		"long double f":                         "long double",
		"uint8 f":                               "uint8",
		"wchar f":                               "wchar",
		"string<N * 2> f":                       "string<8>",
		"wstring<(N >> 1)> f":                   "wstring<2>",
		"sequence<sequence<string<3>>, N> f":    "sequence<sequence<string<3>>, 4>",
		"sequence<sequence<long, 2>> f":         "sequence<sequence<int32, 2>>",
		"sequence<::m::P> f":                    "sequence<m::P>",
		"map<string, m::Row, 9> f":              "map<string, m::Row, 9>",
		"double f[2][N]":                        "double[2][4]",
		"@key ::m::P f":                         "m::P",
		"char f @try_construct(TRIM)[2] @x [3]": "char[2][3]",
		"struct Inner { octet o; } f":           "S_Inner",
		"enum E { A }; E f":                     "S_E",
		"@range(min = 0, max = (1)) short f":    "int16",
		"@::vendor::thing({1, 2}) boolean _f":   "boolean",
		"@non_serialized long gone; float f":    "float",
		"sequence<S> f":                         "sequence<S>",
		"const long K = 3; string<K + N> f":     "string<7>",
		"sequence<@try_construct(TRIM) char>f":  "sequence<char>",
	} {
		s := declared[*schema.Struct](t, prelude+"struct S { "+member+"; };", "S")
		require.Len(t, s.Fields, 1, member)
		assert.Equal(t, "f", s.Fields[0].Name, member)
		assert.Equal(t, want, s.Fields[0].Type.String(), member)
	}
}

func TestConstants(t *testing.T) {
	const prelude = "const short TEN = 10; bitmask Bits { B0, @position(3) B3 }; enum E { E0, @value(7) E7 };\n"
	for declaration, want := range map[string]schema.Value{
		"long C = 1 + 2 * 3 - (4 % 3)":               int64(6),
		"long C = -TEN / 3":                          int64(-3),
		"long C = 1 << 4 | 0x3 ^ 010 & 12":           int64(27),
		"long C = ~0":                                int64(-1),
		"unsigned short C = ~1":                      uint64(65534),
		"uint64 C = 18446744073709551615":            uint64(math.MaxUint64),
		"int64 C = -9223372036854775808":             int64(math.MinInt64),
		"long C = 100L":                              int64(100),
		"long C = E7":                                int64(7),
		"double C = 1.5e3 / TEN":                     150.0,
		"double C = .5 + 1.":                         1.5,
		"float C = 2":                                2.0,
		"boolean C = True":                           true,
		"boolean C = FALSE":                          false,
		`char C = '\n'`:                              uint64('\n'),
		`char C = '\xff'`:                            uint64(255),
		`wchar C = L'\u00e9'`:                        uint64('é'),
		`string C = "a\"b" " // # = /* " "\x41\101"`: `a"b // # = /* AA`,
		`wstring<2> C = L"日本"`:                       "日本",
		`string C = "\xfe\377\ufffd"`:                "\xfe\xff\ufffd",
		"string C = \"\xd6\xd0\xce\xc4\\n\"":         "\xd6\xd0\xce\xc4\n",
		"string C = \"\xdf\\\xd0\xd0\"":              "\xdf\\\xd0\xd0",
		"Bits C = B0 | B3":                           uint64(9),
	} {
		assert.Equal(t, want, declared[*schema.Const](t, prelude+"const "+declaration+";", "C").Value, declaration)
	}
}

func TestEnumsAndBitmasks(t *testing.T) {
	const text = `
		@bit_bound(8) enum E { A, @value(5) B, @default_literal C, };
		@bit_bound(16) enum Other { A, Z = -2 };
		@bit_bound(64) bitmask M { F0, @position(62) F62, F63 };
		bitset Low { bitfield<3> a; bitfield<2>; };
		typedef Low Lower;
		bitset High : Lower { bitfield<4, short> b; };
		union U switch (Other) { case A: long a; case Other::Z: long z; };`
	e := declared[*schema.Enum](t, text, "E")
	assert.Equal(t, []*schema.Enumerator{{Name: "A"}, {Name: "B", Value: 5}, {Name: "C", Value: 6}}, e.Enumerators)
	assert.Equal(t, "C", e.Default.Name)
	assert.Equal(t, 8, e.BitBound)
	assert.Equal(t, 63, declared[*schema.Bitmask](t, text, "M").Flags[2].Position)
	high := declared[*schema.Typedef](t, text, "High")
	assert.Equal(t, schema.Uint16, high.Type)
	assert.Equal(t, "Bits 5 to 8 hold b.", high.Doc)
	assert.Equal(t, "z", declared[*schema.Union](t, text, "U").Select(-2).Name)
}

func TestUnionSelects(t *testing.T) {
	u := declared[*schema.Union](t, `@appendable union U switch (char) {
		case 'a': case 'b': long n;
		default: case 'z': @external U rest;
	};`, "U")
	assert.Equal(t, schema.Appendable, u.Extensibility)
	assert.Equal(t, "n", u.Select('b').Name)
	assert.Equal(t, "rest", u.Select('q').Name)
	assert.Nil(t, declared[*schema.Union](t, "union U switch (boolean) { case TRUE: long n; };", "U").Select(0))
}

func TestMemberIDs(t *testing.T) {
	const text = `
		@mutable struct Base { long a; @id(10) long b; };
		struct Derived : Base { long c, d; @hashid long color; @hashid("color2") long e; };
		@autoid(HASH) module m { struct Hashed { long color; @id(1) long b; }; };`
	ids := func(name string) (ids []uint32) {
		for _, f := range declared[*schema.Struct](t, text, name).AllFields() {
			ids = append(ids, f.ID)
		}
		return ids
	}
	const color = 0x0fa5dd70 // the example in the XTypes specification
	assert.Equal(t, []uint32{0, 10, 11, 12, color}, ids("Derived")[:5])
	assert.NotEqual(t, uint32(color), ids("Derived")[5])
	assert.Equal(t, []uint32{color, 1}, ids("m::Hashed"))
	assert.Equal(t, schema.Mutable, declared[*schema.Struct](t, text, "Derived").Extensibility)
}

func TestKeys(t *testing.T) {
	const prelude = "struct All { long p, q; }; struct Some { long p; @key long q; };\n"
	for text, want := range map[string]string{
		"struct S { long a; };":                                                           "",
		"struct S { @key(FALSE) long a; @Key long b; };":                                  "b",
		"struct S { @key @id(5) long a; @key @id(2) long b; };":                           "b a",
		"struct S { @key All a; @key Some s; };":                                          "a.p a.q s.q",
		"struct S : Some { @key long r; };":                                               "q r",
		"struct S { long a; //@key\n //@key\n long b; };":                                 "a",
		"struct S { long a; All b; };\n#pragma keylist S b.q, a\n":                        "a b.q",
		"struct S { long a, b; };\n#pragma keylist S a b\n#pragma keylist S b a":          "a b",
		"struct S { @key long a; };\n#pragma keylist S a\n#pragma DCPS_DATA_KEY \"S a\"":  "a",
		"struct S { long a; };\n#pragma keylist S\n#pragma once\n":                        "",
		"#pragma DCPS_DATA_KEY \"S b\"\nstruct S { long a; long b; };":                    "b",
		"struct S { long a; };\nmodule m {\n#pragma keylist ::S a\n};":                    "a",
		"struct S { long a; }; module m { struct S { long a; };\n#pragma keylist S a\n};": "",
	} {
		var got []string
		for _, path := range declared[*schema.Struct](t, prelude+text, "S").Keys() {
			var names []string
			for _, f := range path {
				names = append(names, f.Name)
			}
			got = append(got, strings.Join(names, "."))
		}
		assert.Equal(t, want, strings.Join(got, " "), text)
	}
}

func TestDefaults(t *testing.T) {
	s := declared[*schema.Struct](t, `enum E { A, B }; struct S {
		@default(B) E e;
		@default (value=1.5) double d;
		@default(value="(False, True)") boolean flags[2];
		@default(value="('', 'it\\'s')") sequence<string> words;
		@default({{1}, {2}}) octet grid[2][1];
	};`, "S")
	assert.Equal(t, "B", s.Fields[0].Default.(*schema.Enumerator).Name)
	assert.Equal(t, 1.5, s.Fields[1].Default)
	assert.Equal(t, []schema.Value{false, true}, s.Fields[2].Default)
	assert.Equal(t, []schema.Value{"", "it's"}, s.Fields[3].Default)
	assert.Equal(t, []schema.Value{[]schema.Value{uint64(1)}, []schema.Value{uint64(2)}}, s.Fields[4].Default)
}

func TestTypedefDefaultsAreInherited(t *testing.T) {
	s := declared[*schema.Struct](t, `
		@default(4) typedef short Count;
		typedef @default("idle") string State;
		typedef Count Alias, Pair[2];
		struct S { Alias a; State s; @default(0) Count own; Pair grid[1]; @optional Count absent; sequence<Count> empty; };`, "S")
	var defaults []schema.Value
	for _, f := range s.Fields {
		defaults = append(defaults, f.Default)
	}
	assert.Equal(t, []schema.Value{int64(4), "idle", int64(0), []schema.Value{[]schema.Value{int64(4), int64(4)}}, nil, nil}, defaults)
}

func TestComments(t *testing.T) {
	s := declared[*schema.Struct](t, `/* A licence. */

/**
 * Two lines
 * with a `+"`backtick`"+`.
 */
@final
struct S {
  // Above, with */ in it.
  long a; // Beside.
  long b; /* Only beside. */
  @verbatim (language="comment", text="From" "\n" "ROS.")
  long c;
  long d;
};`, "S")
	assert.Equal(t, "Two lines\nwith a `backtick`.", s.Doc)
	for i, want := range []string{"Above, with */ in it.\nBeside.", "Only beside.", "From\nROS.", ""} {
		assert.Equal(t, want, s.Fields[i].Doc)
	}
}

func TestAcceptsWhatRealFilesDo(t *testing.T) {
	s := declared[*schema.Struct](t, `
		@annotation Unit { string name default "m"; enum K { A, B }; };
		typedef octet uint8;
		typedef double double__3[3];
		typedef double double__3[3];
		typedef struct Point { double x; } Point;
		exception Oops { string why; };
		local interface Later;
		native Handle;
		typedef sequence<Later> Laters, Grid[2];
		typedef map<long, Handle> Handles;
		typedef sequence<any> Anything;
		interface Service : Later { struct Args { long n; }; void call(in Args a) raises (Oops); attribute long x; };
		module m { struct Empty {}; }
		module m { struct S { uint8 map; double__3 _struct; Service::Args sequence; Empty Empty; long VALUE, value; ; }; };;`, "m::S")
	var got []string
	for _, f := range s.Fields {
		got = append(got, fmt.Sprint(schema.Underlying(f.Type), " ", f.Name))
	}
	assert.Equal(t, []string{"octet map", "double[3] struct", "Service::Args sequence", "m::Empty Empty", "int32 VALUE", "int32 value"}, got)
}

func TestPreprocessor(t *testing.T) {
	for text, want := range map[string]int64{
		"#define N 3\nconst long C = N;":                                                 3,
		"#define N (1 + \\\n 2) // three\nconst long C = N * 2;":                         6,
		"#define ADD(a, b) ((a) + (b))\nconst long C = ADD(ADD(1, 2), (3));":             6,
		"#define JOIN(a, b) a##b\nconst long JOIN(C,) = JOIN(1, 2);":                     12,
		"#if __IDLC__\nconst long C = 7;\n#endif":                                        7,
		"#define C C\nconst long C = 1;":                                                 1,
		"#define F(x) 0\nconst long F = 4; const long C = F;":                            4,
		"#ifdef X\nit's #not IDL $\n#else\nconst long C = 1;\n#endif":                    1,
		"#define X\n#undef X\n  #  ifndef X\nconst long C = 2;\n#endif // X":             2,
		"#if 0\n#if 1\n#error no\n#endif\n#elif 2 > 1\nconst long C = 3;\n#endif":        3,
		"#define V 2\n#if defined(V) && V >= 2 && !defined W\nconst long C = 4;\n#endif": 4,
		"#if W && 1 / W || (W ? 0 : 1)\nconst long C = 5;\n#endif":                       5,
		"#\n# 1 \"marker\"\n#pragma prefix \"omg.org\"\nconst long C = 6;":               6,
	} {
		assert.Equal(t, want, declared[*schema.Const](t, text, "C").Value, text)
	}
	assert.Equal(t, "a + b", declared[*schema.Const](t, "#define S(x) #x\nconst string C = S(a + b);", "C").Value)
}

var faults = map[string]string{
	"struct S { long a }":                                                `1:19: expected ";", found "}"`,
	"struct S {\n\tFoo a;\n};":                                           "2:2: unknown type Foo",
	"struct S { long a; short a; };":                                     "1:26: the member a is declared twice",
	"struct S {}; enum S { A };":                                         "1:19: S is already declared at a.idl:1:8",
	"struct S { S s; };":                                                 "1:8: S contains itself",
	"struct A; struct B { A a[2]; }; struct A { B b; };":                 "1:18: B contains itself",
	"struct A; struct B { sequence<A> a; };":                             "1:31: A is declared but never defined",
	"struct S : S {};":                                                   "1:12: S cannot inherit from S",
	"@mutable struct A {}; @final struct B : A {};":                      "1:37: B is final, but its base A is mutable",
	"@final @mutable struct S {};":                                       "1:8: a type cannot be both final and mutable",
	"@extensibility(SOME) struct S {};":                                  "1:1: @extensibility takes FINAL",
	"struct S { @id(1) long a; @id(1) long b; };":                        "1:39: a and b both have the id 1",
	"struct S { @key @optional long a; };":                               "1:32: a is part of the key of S",
	"struct S { @key @external S s; };":                                  "1:8: the key of S has more than 1024 parts, or contains itself",
	"struct S { @default(300) octet a; };":                               "1:21: 300 is out of range for octet (0 to 255)",
	"struct S { long a[0]; };":                                           "1:19: an array's length must be from 1",
	"struct S { long a[100000][100000]; };":                              "1:8: S takes more than 256 MiB",
	"struct S { any a; };":                                               "1:12: the type any is not supported",
	"struct S { map<float, long> m; };":                                  "1:16: the key of a map must be",
	"struct S { long größe; };":                                          "1:19: unexpected character 'ö'",
	"union U switch (float) { case 1: long a; };":                        "1:17: a union cannot switch on float",
	"union U switch (long) { case 1: case 1: long a; };":                 "1:33: the union U has this label twice",
	"struct T { sequence<T> t; }; struct K { @key T t; };":               "1:37: the key of K has more than 1024 parts, or contains itself",
	"struct T { @optional long a; }; struct K { @key T t[2]; };":         "1:27: a is part of the key of K, so it cannot be optional",
	"enum A { X }; enum B { Y }; const A C = Y;":                         "1:41: Y is not a value of type A",
	"enum E { A, @value(0) B };":                                         "1:23: A and B both have the value 0",
	"@bit_bound(1) bitmask M { A, B };":                                  "1:30: the position of B is 1, which is too high",
	"@bit_bound(8) enum E { A = -1, B = 200 };":                          "1:20: the values of E do not all fit in 8 bits",
	"const long C = 1 / 0;":                                              "1:18: division by zero",
	"const long C = 1 << 64;":                                            "1:18: cannot shift by 64 bits",
	"const long C = 1.5;":                                                "1:16: 1.5 is not an integer",
	"const long C = 09;":                                                 `1:16: "09" is not a number`,
	"const long C = D;":                                                  "1:16: D is not a constant",
	`const string<2> C = "abc";`:                                         "1:21: a string of length 3 does not fit",
	`const string C = "abc;`:                                             "1:18: the literal has no closing quote",
	"module m {":                                                         `1:11: expected "}" to close m`,
	"\n/* open":                                                          "2:1: the comment has no closing */",
	"#ifndef G\n":                                                        "1:1: this condition has no #endif",
	"#endif":                                                             "1:1: #endif has no #if",
	"#error stop here":                                                   `1:1: #error "stop here"`,
	"#include a.idl":                                                     "1:1: #include needs a file name",
	"#define F(a) a\nF(1, 2)":                                            "2:1: the macro F takes 1 arguments, not 2",
	"struct S { long a; };\n#pragma keylist S b":                         "2:17: the keylist names b, but S has no field b",
	"struct S { long a, b; };\n#pragma keylist S a\n#pragma keylist S b": "3:17: an earlier keylist gives S other keys",
	"struct S { long a[2]; };\n#pragma DCPS_DATA_KEY \"S a[1]\"":         "2:23: an array element cannot be a key",
	"interface I; struct S { I i; };":                                    "1:25: the type I is not supported: I is an interface",
	"interface I {}; typedef I T[2]; struct S { sequence<T> t; };":       "1:53: the type T is not supported: I is an interface",
	"interface I; struct I {};":                                          "1:21: I is already declared: I is an interface",
	"@default(300) typedef octet T;":                                     "1:10: 300 is out of range",
	"@default(1) typedef long T; struct S { T a[9999][9999]; };":         "1:42: macros, includes, inheritance and defaults expand",
	`const wstring C = L"\xff";`:                                         "1:19: the wstring is not valid UTF-8",
	"const string C = \"\xdf\\n\";":                                      "1:18: the string is not UTF-8, and a backslash",
	"struct S { long a\xa3\xbb };":                                       "1:18: unexpected byte 0xa3, which is not UTF-8",
	"valuetype V { public long a; };":                                    "1:1: valuetype is not supported",
}

func TestErrorsGiveThePlaceAndTheCause(t *testing.T) {
	for text, want := range faults {
		_, err := parse(text)
		assert.ErrorContains(t, err, "a.idl:"+want, text)
	}
}

func TestLimits(t *testing.T) {
	const many = 100_000
	chain := func(first, format string, n int) string {
		lines := []string{first}
		for i := range n {
			lines = append(lines, fmt.Sprintf(format, i+1, i))
		}
		return strings.Join(lines, "\n")
	}
	for name, text := range map[string]string{
		"modules":     strings.Repeat("module m {", many),
		"sequences":   "typedef " + strings.Repeat("sequence<", many),
		"structs":     strings.Repeat("struct S {", many),
		"dimensions":  "typedef long A" + strings.Repeat("[1]", many),
		"parentheses": "const long C = " + strings.Repeat("(", many),
		"signs":       "const long C = " + strings.Repeat("-", many),
		"conditions":  strings.Repeat("#if 1\n", many),
		"typedefs":    chain("typedef long T0;", "typedef T%[2]d T%[1]d;", 200),
		"bases":       chain("struct T0 {};", "struct T%d : T%d {};", 200),
		"members":     chain("struct T0 {};", "struct T%d { T%d m; };", 200),
		"elements":    chain("struct T0 {};", "struct T%d { sequence<T%d> m; };", 200),
		"macros":      chain("", "#define M%d M%d", 200) + "\nM200",
	} {
		_, err := parse(text)
		assert.ErrorIs(t, err, schema.ErrNesting, name)
	}

	_, err := parse(chain("#define M0 ;", "#define M%d M%[2]d M%[2]d", 60) + "\nM60")
	assert.ErrorContains(t, err, "expand to more than 8 MiB")
	_, err = parse(chain("struct T0 {};", "struct T%d { T%d a, b; };", 60))
	assert.ErrorContains(t, err, "takes more than 256 MiB")
	_, err = parse(chain("const uint64 C0 = 4294967296;", "const uint64 C%d = C%[2]d * C%[2]d * C%[2]d * C%[2]d * C%[2]d;", 1))
	assert.ErrorContains(t, err, "too large")
	_, err = parse("module " + strings.Repeat("m", many))
	assert.ErrorContains(t, err, "a name has at most 255 characters")
}

func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{faults, directiveForms, ambiguousComments} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Add("#define N(x) x##1\n@bit_bound(8) enum E { A, B }; typedef E T[N(1)]; module m { @mutable struct S " +
		"{ @key @default(\"s\") string<3> s; @optional sequence<S> n; T t; }; union U switch (E) { case A: map<long, S> m; default: wchar c; }; };")
	f.Fuzz(func(t *testing.T, text string) {
		decls, err := parse(text)
		if err != nil {
			_, hasPlace := errors.AsType[*schema.Error](err)
			require.True(t, hasPlace, "%v", err)
		}
		for _, d := range decls {
			if s, ok := d.(*schema.Struct); ok {
				requireSurvivesDescription(t, s)
			}
		}
	})
}
