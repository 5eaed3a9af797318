package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// enterProject makes a module with a few interfaces the working directory.
func enterProject(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("AMENT_PREFIX_PATH", "")
	require.NoError(t, os.CopyFS(".", fstest.MapFS{
		"app/go.mod":                          {Data: []byte("module example.com/app\n")},
		"src/dock_msgs/srv/Dock.srv":          {Data: []byte("place_msgs/Spot spot\n---\nbool docked\n")},
		"opt/share/place_msgs/msg/Spot.msg":   {Data: []byte("float64 x\n")},
		"opt/share/place_msgs/msg/Unused.msg": {Data: []byte("float64 y\n")},
	}))
}

func gen(args string) error {
	root := newRootCommand()
	root.SetArgs(append([]string{"gen"}, strings.Fields(args)...))
	return root.Execute()
}

func generated(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestGenFollowsDependencies(t *testing.T) {
	enterProject(t)
	err := gen("-o app/msgs src")
	assert.ErrorContains(t, err, "place_msgs")
	assert.NoDirExists(t, "app/msgs")

	require.NoError(t, gen("-o app/msgs -I opt/share src"))
	assert.Contains(t, generated(t, "app/msgs/dock_msgs/dock_srv.go"), `"example.com/app/msgs/place_msgs"`)
	assert.NoFileExists(t, "app/msgs/place_msgs/unused_msg.go")

	prefix, err := filepath.Abs("opt")
	require.NoError(t, err)
	t.Setenv("AMENT_PREFIX_PATH", prefix)
	require.NoError(t, gen("-o app/flat --flat src"))
	assert.Contains(t, generated(t, "app/flat/spot_msg.go"), "\npackage flat\n")
}

func TestGenKeepsTheBytesOfAFileThatIsNotUTF8(t *testing.T) {
	enterProject(t)
	text := "const string TAG = \"\\xfe\xcb\xd9\";\n@default(3) typedef short Gear;\nstruct Car { Gear gear; // \xcb\xd9\xb6\xc8\n};"
	require.NoError(t, os.WriteFile("car.idl", []byte(text), 0o600))
	var stderr strings.Builder
	root := newRootCommand()
	root.SetArgs([]string{"gen", "-o", "app/msgs", "car.idl"})
	root.SetErr(&stderr)
	require.NoError(t, root.Execute())
	assert.Contains(t, stderr.String(), "car.idl:1:25: the file is not UTF-8")
	code := generated(t, "app/msgs/car_idl.go")
	assert.Contains(t, code, `TAG string = "\xfe\xcb\xd9"`)
	assert.Contains(t, code, "m.Gear = 3\n")
	assert.NotContains(t, code, "\uFFFD")
}

func TestGenOutsideAModule(t *testing.T) {
	enterProject(t)
	assert.ErrorContains(t, gen("-o out -I opt/share src"), "no go.mod encloses out")
	require.NoError(t, gen("-o out -I opt/share --import-path example.com/far src"))
	assert.Contains(t, generated(t, "out/dock_msgs/dock_srv.go"), `"example.com/far/place_msgs"`)
}

func TestGenFailureLeavesEarlierOutput(t *testing.T) {
	enterProject(t)
	require.NoError(t, gen("-o app/msgs -I opt/share src"))
	before := generated(t, "app/msgs/place_msgs/spot_msg.go")

	require.NoError(t, os.WriteFile("opt/share/place_msgs/msg/Spot.msg", []byte("float32 x\n"), 0o666))
	require.NoError(t, os.WriteFile("src/dock_msgs/srv/Undock.srv", []byte("---\nint8 speed 300\n"), 0o666))
	err := gen("-o app/msgs -I opt/share src")
	require.Error(t, err)
	assert.Regexp(t, `^src/dock_msgs/srv/Undock.srv:2:12: `, report(err))
	assert.Equal(t, before, generated(t, "app/msgs/place_msgs/spot_msg.go"))
}

func TestGenEmitsIDL(t *testing.T) {
	enterProject(t)
	require.NoError(t, gen("--emit idl -o idl -I opt/share src"))
	assert.Contains(t, generated(t, "idl/dock_msgs/srv/Dock.idl"), "header_seq")

	require.NoError(t, os.WriteFile("opt/share/place_msgs/msg/Spot.msg", []byte("float32 height\n"), 0o666))
	require.NoError(t, gen("--emit idl -o idl -I opt/share src"))
	assert.Contains(t, generated(t, "idl/place_msgs/msg/Spot.idl"), "height")

	require.NoError(t, os.WriteFile("src/own.idl", []byte("struct AddRequest { long a; };"), 0o666))
	assert.ErrorContains(t, gen("--emit idl -o src src/own.idl"), "own.idl is in the way")
}

func TestGenUsage(t *testing.T) {
	enterProject(t)
	for args, want := range map[string]string{
		"-o out":                        "name at least one file",
		"src":                           "name the output folder",
		"-o out --emit rust src":        `--emit is "rust"`,
		"-o out --service A src":        "--service needs --emit idl",
		"-o out --emit idl --flat src":  "apply only to Go output",
		"-o out --frobnicate src":       "Run 'ddsbus gen --help'",
		"-o out --import-path a//b src": "--import-path: malformed import path",
	} {
		assert.ErrorContains(t, gen(args), want)
	}
}

// BenchmarkGen generates packages of ten messages, each of which holds the one before.
func BenchmarkGen(b *testing.B) {
	for _, files := range []int{10, 1000} {
		b.Run(fmt.Sprint(files, "files"), func(b *testing.B) {
			project := fstest.MapFS{"go.mod": {Data: []byte("module example.com/app\n")}}
			for i := range files {
				text := "string name\nfloat64[9] covariance\nuint8[] data\n"
				if i%10 > 0 {
					text += fmt.Sprintf("Part%d[] parts\n", i-1)
				}
				project[fmt.Sprintf("src/set%d_msgs/msg/Part%d.msg", i/10, i)] = &fstest.MapFile{Data: []byte(text)}
			}
			b.Chdir(b.TempDir())
			require.NoError(b, os.CopyFS(".", project))
			for run := 0; b.Loop(); run++ {
				require.NoError(b, gen(fmt.Sprintf("-o out%d src", run)))
			}
		})
	}
}
