package idl_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
)

// describeLast returns the description of the last type in text, and the parser's warnings.
func describeLast(t *testing.T, text string) (description string, warnings []error) {
	t.Helper()
	p := idl.NewParser(nil)
	decls, err := p.Parse("a.idl", text)
	require.NoError(t, err, text)
	return idl.Describe(decls[len(decls)-1].(schema.Type)), p.Warnings()
}

// directiveForms maps text with directives to the same type with annotations.
var directiveForms = map[string]string{
	"struct S { long a; //@key\n long b; };":                        "struct S { @key long a; long b; };",
	"struct S { long a; long b; //@Optional\n};":                    "struct S { long a; @optional long b; };",
	"struct S { long a, b; //@key\n};":                              "struct S { @key long a, b; };",
	"struct S { long a; //@key（编号）\n};":                             "struct S { @key long a; };",
	"struct S { long a; //@key \xb1\xe0\xba\xc5\n};":                "struct S { @key long a; };",
	"struct S { long a; //@key (the serial number)\n};":             "struct S { @key long a; };",
	"struct S { long a; //@key // not //@optional here\n};":         "struct S { @key long a; };",
	"struct S { long a; /* mm */ //@key\n};":                        "struct S { @key long a; };",
	"struct S { long a; //@key (FALSE)\n long b; //@key false\n};":  "struct S { long a; long b; };",
	"struct S { long a; //@key //@ID 0x10\n long b; };":             "struct S { @key @id(16) long a; long b; };",
	"struct S { long a; //@id(4) @key\n};":                          "struct S { @key @id(4) long a; };",
	"struct S { long a; //@key\n //@ID 20\n long b; };":             "struct S { @key @id(20) long a; long b; };",
	"struct S { long a;\n //@ID 3\n long b;\n //@ID 7\n};":          "struct S { @id(3) long a; @id(7) long b; };",
	"struct S { @key long a; //@key\n};":                            "struct S { @key long a; };",
	"struct S { string a; //@default(\"x) //@key\")\n};":            "struct S { @default(\"x) //@key\") string a; };",
	"struct S { long a; //@copy //@key\n long b; //@keyword\n};":    "struct S { long a; long b; };",
	"#define M(n) long n;\nstruct S { M(a) //@key\n M(b) };":        "struct S { @key long a; long b; };",
	"struct S { long a; //@key\n#if 0\nlong b; //@ID 5\n#endif\n};": "struct S { @key long a; };",

	"struct S {}; //@Extensibility MUTABLE_EXTENSIBILITY":                               "@mutable struct S {};",
	"struct S {}; //@top-level false //@Extensibility EXTENSIBLE_EXTENSIBILITY":         "@appendable struct S {};",
	"struct S {}; //@top-level true\n  //@mutable\n#pragma once\n":                      "@mutable struct S {};",
	"struct B {}; //@mutable\nstruct S : B {};\n//@Extensibility MUTABLE_EXTENSIBILITY": "@mutable struct B {}; struct S : B {};",
	"union U switch (long) { case 1: long a; //@ID 9\n}; //@appendable":                 "@appendable union U switch (long) { case 1: @id(9) long a; };",
	"enum E { A, //@value(3)\n B //@default_literal\n}; //@final\nstruct S { E e; };":   "enum E { @value(3) A, @default_literal B }; struct S { E e; };",
	"exception X { long a; //@key\n};\nstruct S {};":                                    "struct S {};",
}

func TestDirectivesAreAnnotations(t *testing.T) {
	for text, annotated := range directiveForms {
		expected, _ := describeLast(t, annotated)
		actual, warnings := describeLast(t, text)
		assert.Equal(t, expected, actual, text)
		assert.Empty(t, warnings, text)
	}
}

func TestProseChangesNoType(t *testing.T) {
	expected, _ := describeLast(t, "struct S { long a; long b; };")
	for comment, warningCount := range map[string]int{
		"// @optional in the next release": 1,
		"// @key 已废弃":                      1,
		"/* @key of the old table */":      1,
		"\n//@key long removed;":           1,
		"\n\n//@key":                       1,
		"// was @optional":                 0,
		"///< @default 5":                  0,
		"//@brief not a //@key":            0,
		"\n// @key":                        0,
		"// C:\\logs\\\n// more":           0,
		"// C:\\logs\\\n":                  0,
	} {
		actual, warnings := describeLast(t, "struct S { long a; "+comment+"\nlong b; };")
		assert.Equal(t, expected, actual, comment)
		assert.Len(t, warnings, warningCount, comment)
	}
}

var ambiguousComments = map[string]string{
	"struct S { long a; // @key\n};":                             "1:20: the comment may be the directive //@key or plain text",
	"struct S { long a; /*@optional*/\n};":                       "1:20: the comment may be the directive //@optional or plain text",
	"struct S {}; // @Extensibility MUTABLE_EXTENSIBILITY":       "1:14: the comment may be the directive //@extensibility",
	"struct S { long a; //@optional until v2\n};":                "1:20: the comment may be the directive //@optional or a sentence",
	"struct S { long a;\n//@key\nlong b; };":                     "2:1: //@key may belong to the previous declaration or to the next",
	"struct R {};\n\n//@Extensibility MUTABLE_EXTENSIBILITY\n":   "3:1: //@extensibility may belong to the previous",
	"struct S { //@Extensibility MUTABLE_EXTENSIBILITY\n};":      "1:12: the directive //@extensibility cannot apply here",
	"struct S { long a, //@key\n b; };":                          "1:20: the directive //@key cannot apply here",
	"struct S { long a; }; //@key":                               "1:23: the directive //@key cannot apply here",
	"enum E { A }; //@bit_bound(8)":                              "1:15: the directive //@bit_bound cannot apply here",
	"struct S { @id(1) long a; //@ID 2\n};":                      "1:27: @id is given twice, with different values",
	"@final struct S {}; //@Extensibility MUTABLE_EXTENSIBILITY": "1:1: a type cannot be both mutable and final",
	"struct S { long a; //@ID\n};":                               "1:20: @id needs a value",
	"struct S { long a; // in D:\\\n long b; };":                 "1:28: the comment ends in a backslash",
	"struct S { long a; // in D:\\ \n long b; };":                "1:28: the comment ends in a backslash",
	"struct S { long a; // \xdf\\\n long b; };":                  "1:24: the comment ends in a backslash, or in a character",
}

func TestAmbiguousCommentsAreRefused(t *testing.T) {
	for text, expected := range ambiguousComments {
		_, err := parse(text)
		assert.ErrorContains(t, err, "a.idl:"+expected, text)
	}
}

// FuzzCommentAfterAMember checks that only a comment that begins with "//@" can change a type.
func FuzzCommentAfterAMember(f *testing.F) {
	for _, seed := range []string{"@key //@ID 3", " @optional until v2", "@default((1 + 2))", "@key\xa3\xa8", "/< @key", " \\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, comment string) {
		comment, _, _ = strings.Cut(comment, "\n")
		decls, err := parse("struct S { long a; //" + comment + "\nlong b; };")
		if err == nil && !strings.HasPrefix(comment, "@") {
			expected, _ := describeLast(t, "struct S { long a; long b; };")
			require.Equal(t, expected, idl.Describe(decls["S"].(schema.Type)))
		}
	})
}
