package gengo

import (
	"fmt"
	"go/format"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/outdir"
	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

func generate(t *testing.T, opts Options, paths ...string) []outdir.File {
	t.Helper()
	set, err := load.Files(paths, load.Options{})
	require.NoError(t, err)
	files, err := Generate(set, opts)
	require.NoError(t, err)
	return files
}

// sourceFile writes one input file and returns its path.
func sourceFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func pathsOf(files []outdir.File) (paths []string) {
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	return paths
}

func TestCommittedCodeIsUpToDate(t *testing.T) {
	const definitions = "wrapper/rosmsgs/definitions/"
	for dir, sources := range map[string][]string{
		"internal/gengo/golden":  {"internal/gengo/testdata/golden"},
		"examples/typed/shapes":  {"examples/typed/shapes/shape.idl"},
		"wrapper/rosmsgs":        {definitions + "action_msgs"},
		"wrapper/rosmsgs/gid16":  {definitions + "gid16", definitions + "graph"},
		"wrapper/rosmsgs/gid24":  {definitions + "gid24", definitions + "graph"},
		"wrapper/rosmsgs/rcl":    {definitions + "rcl_interfaces", definitions + "rosgraph_msgs"},
		"tests/bench/codec/msgs": {"tests/bench/codec/definitions"},
	} {
		for i, source := range sources {
			sources[i] = testenv.Root(t, source)
		}
		pkg, err := outdir.FindPackage(testenv.Root(t, dir))
		require.NoError(t, err)
		for _, file := range generate(t, Options{ImportPath: pkg.ImportPath, Package: pkg.Name, Flat: true}, sources...) {
			committed, err := os.ReadFile(testenv.Root(t, dir, file.Path))
			require.NoError(t, err)
			assert.Equal(t, string(file.Text), string(committed), "run go generate in %s", dir)
		}
	}
}

func TestOutputIsRepeatableAndFormatted(t *testing.T) {
	opts := Options{ImportPath: "example.com/out", Package: "out"}
	files := generate(t, opts, "testdata/awkward")
	for range 3 {
		require.Equal(t, files, generate(t, opts, "testdata/awkward"))
	}
	for _, file := range files {
		formatted, err := format.Source(file.Text)
		require.NoError(t, err)
		assert.Equal(t, string(formatted), string(file.Text))
	}
}

func TestHashesAreThoseOfRosmsgs(t *testing.T) {
	hashes := map[string]string{}
	for _, msg := range []cdr.Message{
		new(rosmsgs.Time), new(rosmsgs.UUID), new(rosmsgs.GoalInfo), new(rosmsgs.GoalStatus),
		new(rosmsgs.GoalStatusArray), new(rosmsgs.CancelGoal_Request), new(rosmsgs.CancelGoal_Response),
		new(rosmsgs.CancelGoal_Event), new(rosmsgs.ServiceEventInfo),
	} {
		name := strings.NewReplacer("::dds_::", "/", "::", "/").Replace(strings.TrimSuffix(msg.CDRType().Name, "_"))
		hashes[name] = msg.CDRType().Hash
	}
	assert.Equal(t, hashes, rosmsgsHashes)
}

func TestProtocolMessagesAreNotGeneratedAgain(t *testing.T) {
	opts := Options{ImportPath: "example.com/out"}
	files := generate(t, opts, sourceFile(t, "p/msg/Stamped.msg", "builtin_interfaces/Time stamp"))
	require.Equal(t, []string{"p/stamped_msg.go"}, pathsOf(files))
	assert.Contains(t, string(files[0].Text), "Stamp rosmsgs.Time")

	files = generate(t, opts, sourceFile(t, "builtin_interfaces/msg/Time.msg", "int32 sec\nuint32 nanosec"))
	assert.Contains(t, string(files[0].Text), "type Time = rosmsgs.Time")

	files = generate(t, opts, sourceFile(t, "builtin_interfaces/msg/Time.msg", "int64 nanoseconds"))
	assert.Contains(t, string(files[0].Text), "type Time struct", "only the name is the same")
}

func TestImportsThatCannotWork(t *testing.T) {
	path := sourceFile(t, "a.idl", "struct Global { long x; }; module m { struct S { Global g; }; };")
	set, err := load.Files([]string{path}, load.Options{})
	require.NoError(t, err)

	_, err = Generate(set, Options{Package: "out"})
	assert.ErrorIs(t, err, ErrNoImportPath)
	_, err = Generate(set, Options{ImportPath: "example.com/cmd", Package: "main"})
	assert.ErrorContains(t, err, "it uses Global, which would be in package main")
	_, err = Generate(set, Options{Package: "main", Flat: true})
	assert.NoError(t, err)
}

func TestOutputOfQuadraticSizeIsRefused(t *testing.T) {
	var text strings.Builder
	fmt.Fprintf(&text, `struct Large { @default("%s") string s; };`, strings.Repeat("x", 1<<20))
	for i := range 1000 {
		fmt.Fprintf(&text, "struct S%d { Large l; };", i)
	}
	set, err := load.Files([]string{sourceFile(t, "a.idl", text.String())}, load.Options{})
	require.NoError(t, err)
	_, err = Generate(set, Options{})
	assert.ErrorContains(t, err, "with S62, the schemas that the types carry pass 64 MiB")
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"frame_id": "FrameID", "x": "X", "userID": "UserID", "MAX_SIZE": "MAXSIZE", "__a__b": "AB", "_1": "X1", "_": "X",
	} {
		assert.Equal(t, want, fieldName(name))
	}
	for name, want := range map[string]string{
		"SelfTest.srv": "self_test_srv", "UUID.msg": "uuid_msg", "PointCloud2.msg": "point_cloud2_msg",
		"_my types.linux.idl": "my_types_linux_idl", "类型.idl": "idl",
	} {
		assert.Equal(t, want, fileStem(name))
	}
	for name, want := range map[string]string{
		"Robot": "robot", "map": "map_", "internal": "internal_", "string": "string_", "AUX": "aux_", "_2d": "x2d",
	} {
		assert.Equal(t, want, folderName(name))
	}
}

func TestNamesThatClash(t *testing.T) {
	taken := newNamespace("A", "A_3")
	for _, want := range []string{"A_", "A_2", "A_4"} {
		assert.Equal(t, want, taken.claim("A"))
	}
	assert.Equal(t, "B", taken.claim("A", "B"))
}

func TestModulesThatUseEachOtherShareAPackage(t *testing.T) {
	files := generate(t, Options{ImportPath: "example.com/out"}, sourceFile(t, "x.idl", `
		module leaf { struct L { long a; }; };
		module top {
			module a { struct A { leaf::L l; }; };
			module b { struct B { a::A a; }; };
			module c { struct C { b::B b; }; };
			module a { struct Back { c::C c; }; };
			module user { struct U { a::Back back; }; };
		};`))
	assert.Equal(t, []string{"leaf/x_idl.go", "top/x_idl.go", "top/user/x_idl.go"}, pathsOf(files))
}

func TestCommentsStayComments(t *testing.T) {
	assert.Equal(t, "// go:embed x\n//\n//  \\+build y\n// a b c d\n", comment("go:embed x\n\n +build y\na\x00b\ufeffc\u202ed"))
}

func TestStaleCodeDoesNotCompile(t *testing.T) {
	m := newModule(t)
	point := sourceFile(t, "p/msg/Point.msg", "float64 x\nfloat64 y")
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(point), "Path.msg"), []byte("Point[] points"), 0o666))
	m.generate("out", filepath.Dir(point))

	require.NoError(t, os.WriteFile(point, []byte("string name"), 0o666))
	m.generate("out", point)
	output, err := m.goCommand("build", "./...")
	require.Error(t, err)
	assert.Regexp(t, `path_msg.go:.* cannot convert`, output)
}
