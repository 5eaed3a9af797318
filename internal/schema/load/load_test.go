package load_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/internal/schema/schematest"
)

type tree = map[string]string

// enter writes the files and makes their folder the current one, with no ROS 2 installed.
func enter(t *testing.T, files tree) {
	t.Helper()
	t.Chdir(schematest.Tree(t, files))
	t.Setenv("AMENT_PREFIX_PATH", "")
}

func mustLoad(t *testing.T, include []string, paths ...string) *schema.Set {
	t.Helper()
	set, err := load.Files(paths, load.Options{Include: include})
	require.NoError(t, err)
	return set
}

func structNamed(t *testing.T, set *schema.Set, name string) *schema.Struct {
	t.Helper()
	s, ok := load.Lookup(set, name, ros.Msg).(*schema.Struct)
	require.True(t, ok, name)
	return s
}

func names(set *schema.Set) (all []string) {
	for d := range set.All() {
		all = append(all, d.Declared().ROSName())
	}
	return all
}

func TestDependenciesComeFirstAndOnce(t *testing.T) {
	enter(t, tree{
		"robot/msg/Arm.msg":   "Joint[] joints\nother/Joint spare\nbuiltin_interfaces/Time stamp",
		"robot/msg/Joint.msg": "other/Joint inner",
		"robot/srv/Arm.srv":   "Arm arm\n---",
		"other/msg/Joint.msg": "",
		"robot/.git/Old.msg":  "not a definition!",
	})
	set := mustLoad(t, nil, "robot", "./robot/msg/Arm.msg")
	assert.Equal(t, []string{
		"other/msg/Joint", "robot/msg/Joint", "builtin_interfaces/msg/Time", "robot/msg/Arm",
		"robot/srv/Arm_Request", "robot/srv/Arm_Response", "robot/srv/Arm",
	}, names(set))
	assert.False(t, set.Files[0].Requested)
	assert.True(t, set.Files[1].Requested)
}

func TestWhereDependenciesAreFound(t *testing.T) {
	enter(t, tree{
		"work/robot/msg/A.msg":           "dep/B b",
		"direct/dep/msg/B.msg":           "int8 direct",
		"workspace/repo/x/dep/msg/B.msg": "int8 deep",
		"prefix/share/dep/msg/B.msg":     "int8 installed",
		"idl/share/dep/msg/B.idl":        "module dep { module msg { struct B { int8 from_idl; }; }; };",
		"dep-1.0/package.xml":            "<?xml version='1.0' encoding='ISO-8859-1'?><package><name> dep </name></package>",
		"dep-1.0/msg/versioned/B.msg":    "int8 manifest",
		"grouped/package.xml":            "<package><name>dep</name><member_of_group>rosidl_interface_packages</member_of_group></package>",
		"grouped/routing/msg/B.msg":      "int8 grouped",
		"node/package.xml":               "<package><name>node</name></package>",
		"node/third_party/dep/msg/B.msg": "int8 vendored",
	})
	found := func(include ...string) string {
		return structNamed(t, mustLoad(t, include, "work/robot/msg/A.msg"), "dep/B").Fields[0].Name
	}
	t.Setenv("AMENT_PREFIX_PATH", "missing::prefix")
	assert.Equal(t, "installed", found())
	for dir, want := range map[string]string{
		"direct": "direct", "direct/dep": "direct", "workspace": "deep", "idl": "from_idl",
		"dep-1.0": "manifest", "grouped": "grouped", "node": "vendored",
	} {
		assert.Equal(t, want, found(dir, "prefix"), dir)
	}
}

func TestAnInstallationIsReadOnce(t *testing.T) {
	enter(t, tree{
		"share/p/srv/S.srv": "---", "share/p/srv/S.idl": "broken", "share/p/srv/S_Request.msg": "", "share/p/srv/S_Response.msg": "",
	})
	assert.Equal(t, []string{"p/srv/S_Request", "p/srv/S_Response", "p/srv/S"}, names(mustLoad(t, nil, "share")))
}

func TestROSIDLIsTheSameTypeAsItsDefinition(t *testing.T) {
	enter(t, tree{
		"text/p/action/Go.action": "int8 FAST=1\nfloat64[2] at [1, 2]\nwstring w\nbuiltin_interfaces/Time[2] t\n---\n---\nint8 n",
		"idl/p/action/Go.idl": `#include "builtin_interfaces/msg/Time.idl"
			module p { module action {
				typedef double double__2[2];
				typedef builtin_interfaces::msg::Time builtin_interfaces__msg__Time;
				typedef builtin_interfaces__msg__Time builtin_interfaces__msg__Time__2[2];
				module Go_Goal_Constants { const int8 FAST = 1; };
				struct Go_Goal { @default (value="(1.0, 2.0)") double__2 at; wstring w; builtin_interfaces__msg__Time__2 t; };
				struct Go_Result { uint8 structure_needs_at_least_one_member; };
				struct Go_Feedback { int8 n; };
			}; };`,
	})
	fromText, fromIDL := mustLoad(t, nil, "text"), mustLoad(t, nil, "idl")
	assert.Equal(t, names(fromText), names(fromIDL))
	for _, name := range []string{"p/action/Go_SendGoal_Request", "p/action/Go_Result"} {
		assert.Equal(t, idl.Describe(structNamed(t, fromText, name)), idl.Describe(structNamed(t, fromIDL, name)))
	}
	assert.Equal(t, "FAST", structNamed(t, fromIDL, "p/action/Go_Goal").Constants[0].Name)
}

func TestROSIDLNeedsNoIncludes(t *testing.T) {
	enter(t, tree{"p/msg/A.idl": "module p { module msg { struct A { q::msg::B b; }; }; };", "q/msg/B.msg": ""})
	assert.Equal(t, []string{"q/msg/B", "p/msg/A"}, names(mustLoad(t, nil, "p")))
}

func TestIncludes(t *testing.T) {
	enter(t, tree{
		"src/a_top.idl":     "#include \"left.idl\"\n#include <sub\\right.idl>\nstruct Top { Left l; Right r; long a[WIDTH]; };",
		"src/left.idl":      "#include \"../lib/base.idl\"\n#include \"a_top.idl\"\nstruct Left { Base b; };",
		"src/other.idl":     "#include \"base.idl\"\nstruct Other { long a[WIDTH]; };\nmodule m {\n#include \"part.inc\"\n};",
		"src/part.inc":      "struct Part {};",
		"src/z_last.idl":    "#ifdef WIDTH\n#error another file's macro\n#endif",
		"lib/sub/right.idl": "#ifndef RIGHT\n#define RIGHT\n#include \"base.idl\"\nstruct Right { Base b; };\n#endif",
		"lib/base.idl":      "#define WIDTH 3\nstruct Base { long x; };",
	})
	set := mustLoad(t, []string{"lib"}, "src")
	assert.Equal(t, []string{"Base", "Left", "Right", "Top", "Other", "m/Part"}, names(set))
	assert.Equal(t, "int32[3]", structNamed(t, set, "Other").Fields[0].Type.String())
}

func TestHowFilesAreSavedChangesNothing(t *testing.T) {
	inUTF16 := func(text string) string {
		data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+text)))
		return string(data)
	}
	for name, clean := range (tree{
		"p/msg/A.msg": "# Größe\nstring a \"é\"\nint8 b 1\n",
		"p/A.idl":     "#define N \\\n 2\n// Größe\nstruct A {\n @default(\"é\") string<N> a;\n};\n",
	}) {
		read := func(text string) string {
			s := mustLoad(t, nil, schematest.Tree(t, tree{name: text})).Files[0].Decls[0].(*schema.Struct)
			return s.Doc + idl.Describe(s)
		}
		for variant, text := range (tree{
			"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
			"BOM": "\uFEFF" + clean, "UTF-16": inUTF16(clean), "no final newline": strings.TrimSpace(clean),
			"tabs": strings.NewReplacer(" a", "\ta", ";", "\t;\t").Replace(clean),
		}) {
			assert.Equal(t, read(clean), read(text), "%s as %s", name, variant)
		}
	}
}

func TestGBKFileKeepsItsFieldsAndStrings(t *testing.T) {
	const (
		speed = "\xcb\xd9\xb6\xc8"
		state = "\xd7\xb4\xcc\xac" // also valid UTF-8, for other characters
	)
	for name, text := range (tree{
		"p/msg/A.msg": "\n# " + speed + "\n\n# In m/s.\n# " + state + "\nstring a '" + speed + "'\n",
		"p/A.idl":     "\n//" + speed + "\nstruct A {\n// In m/s.\n@default(\"" + speed + "\") string a; // " + state + "\n};",
	}) {
		manifest := "<package><name>named</name><description>" + speed + "</description></package>"
		set := mustLoad(t, nil, filepath.Join(schematest.Tree(t, tree{name: text, "p/package.xml": manifest}), name))
		s := set.Files[0].Decls[0].(*schema.Struct)
		assert.Equal(t, s.ROS, s.ROSName() == "named/msg/A", name)
		assert.Empty(t, s.Doc, name)
		assert.Equal(t, "In m/s.", s.Fields[0].Doc, name)
		assert.Equal(t, speed, s.Fields[0].Default, name)
		require.Len(t, set.Warnings, 1, name)
		assert.ErrorContains(t, set.Warnings[0], name+":2:3: the file is not UTF-8")
	}
}

func TestOptionalFieldIsTheSameInMsgAndIDL(t *testing.T) {
	describe := func(files tree) string {
		return idl.Describe(mustLoad(t, nil, schematest.Tree(t, files)).Files[0].Decls[0].(*schema.Struct))
	}
	assert.Equal(t, describe(tree{"p/msg/A.msg": "@optional int8 a"}),
		describe(tree{"p/msg/A.idl": "module p { module msg { struct A { @optional int8 a; }; }; };"}))
}

func TestServiceHeaderIsLeftToTheEndpoints(t *testing.T) {
	enter(t, tree{"s.idl": `
		struct Header { uint64 header_guid; int64 header_seq; };
		struct Spelled { unsigned long long header_guid; long long header_seq; long a; };
		struct Inherited : Header { long a; };`})
	set := mustLoad(t, nil, "s.idl")
	for _, name := range []string{"Spelled", "Inherited"} {
		s := structNamed(t, set, name)
		assert.True(t, s.ServiceHeader, name)
		assert.Len(t, s.AllFields(), 1, name)
	}
	assert.Len(t, structNamed(t, set, "Header").Fields, 2)
}

func TestErrors(t *testing.T) {
	chain := tree{"deep/msg/M0.msg": ""}
	for i := range 100 {
		chain[fmt.Sprintf("deep/msg/M%d.msg", i+1)] = fmt.Sprintf("M%d m", i)
	}
	for want, files := range map[string]tree{
		"p/msg/A.msg:2:1: q/msg/B not found in ": {"p/msg/A.msg": "\nq/B b"},
		`a.idl:1:1: "b.idl" not found in .: add its folder to the include paths (-I), or set AMENT_PREFIX_PATH`: {"a.idl": `#include "b.idl"`},
		"p/msg/B.msg:1:1: p/msg/A contains itself":                                                              {"p/msg/A.msg": "B b", "p/msg/B.msg": "A[] a"},
		"b/p/msg/A.msg:1:1: p/msg/A is already defined by a/":                                                   {"a/p/msg/A.msg": "", "b/p/msg/A.msg": ""},
		"b.idl:1:8: S is already declared at a.idl:1:8":                                                         {"a.idl": "struct S {};", "b.idl": "struct S {};"},
		`"my-msgs" cannot be the name of a ROS 2 package`:                                                       {"my-msgs/msg/A.msg": ""},
		`"A copy" cannot be the name of a type`:                                                                 {"p/msg/A copy.msg": ""},
		"p/msg/A.msg:1:11: the wstring is not valid UTF-8":                                                      {"p/msg/A.msg": "wstring a \"\xe9\""},
		"big.idl:1:1: the text is larger than 8 MiB":                                                            {"big.idl": strings.Repeat(" ", schema.MaxFileSize+1)},
		"holds no .idl, .msg, .srv or .action files":                                                            {"README": ""},
		"nested more than 64 levels deep":                                                                       chain,
	} {
		enter(t, files)
		_, err := load.Files([]string{"."}, load.Options{})
		assert.ErrorContains(t, err, want)
	}
	_, err := load.Files([]string{"none.idl"}, load.Options{})
	assert.ErrorIs(t, err, os.ErrNotExist)
	_, err = load.Files([]string{"."}, load.Options{Include: []string{"none"}})
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestExtensionsInCapitals(t *testing.T) {
	enter(t, tree{"p/msg/A.MSG": "B b", "p/msg/B.Msg": "", "c.IDL": "struct C {};"})
	assert.Equal(t, []string{"p/msg/B", "p/msg/A", "C"}, names(mustLoad(t, nil, "p/msg/A.MSG", "c.IDL")))
}

func TestLinksAreFollowed(t *testing.T) {
	enter(t, tree{"src/p/msg/A.msg": "int8 a"})
	require.NoError(t, os.Symlink("src", "link"))
	assert.Equal(t, []string{"p/msg/A"}, names(mustLoad(t, nil, "link", filepath.Join("src", "p"))))
}

func TestNamed(t *testing.T) {
	enter(t, tree{
		"prefix/share/p/msg/A.msg":        "",
		"prefix/share/p/action/Go.action": "---\n---",
		"idl/broken.idl":                  "struct Msg {",
		"idl/hello.idl":                   "module Hello { struct Msg {}; };",
	})
	t.Setenv("AMENT_PREFIX_PATH", "prefix")
	opts := load.Options{Include: []string{"idl"}}
	for name, want := range map[string]string{
		"p/A": "p/msg/A", "p/msg/A": "p/msg/A", "p::msg::dds_::A_": "p/msg/A", "Hello::Msg": "Hello/Msg",
		"p::action::dds_::Go_SendGoal_Request_": "p/action/Go_SendGoal_Request", "p/action/Go": "p/action/Go",
		"builtin_interfaces/Time": "builtin_interfaces/msg/Time",
	} {
		d, err := load.Named(name, ros.Msg, opts)
		require.NoError(t, err, name)
		assert.Equal(t, want, d.Declared().ROSName())
	}
	_, err := load.Named("p/msg/B", ros.Msg, opts)
	assert.ErrorIs(t, err, load.ErrNotFound)
	assert.ErrorContains(t, err, "p/msg/B not found in idl, prefix/share")
}
