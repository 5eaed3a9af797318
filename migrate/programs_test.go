package migrate_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/migrate"
	"github.com/ddsbus/ddsbus/migrate/internal/fixture"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestMain(m *testing.M) { testenv.Main(m, nil) }

// A fleet is many legacy programs in one module, before and after one run of the tool. Each
// version is linked into a single executable, because linking with cgo is slow.
type fleet struct {
	dir           string
	before, after fixture.Files
	findings      []migrate.Finding
	old, migrated string // the executables
}

func newFleet(t *testing.T, programs fixture.Files) *fleet {
	t.Helper()
	f := &fleet{before: maps.Clone(programs)}
	f.before["probe/probe.go"] = fixture.Read(t, "testdata/probe")["probe.go"]
	f.dir = fixture.NewModule(t, f.before)

	result := plan(t, f.dir, migrate.Options{})
	require.NoError(t, result.Write())
	f.findings, f.after = result.Findings, fixture.Read(t, f.dir)
	assert.Empty(t, changed(t, f.dir, plan(t, f.dir, migrate.Options{})), "a second run changes nothing")

	f.old, f.migrated = link(t, f.before), link(t, f.after)
	return f
}

func plan(t testing.TB, dir string, opts migrate.Options) *migrate.Result {
	t.Helper()
	opts.Dir = dir
	if opts.Patterns == nil {
		opts.Patterns = []string{"./..."}
	}
	result, err := migrate.Plan(t.Context(), opts)
	require.NoError(t, err)
	assert.Empty(t, result.Skipped(), "every planned improvement compiles")
	return result
}

func changed(t *testing.T, dir string, result *migrate.Result) fixture.Files {
	t.Helper()
	files := fixture.Files{}
	for _, c := range result.Changes {
		name, err := filepath.Rel(dir, c.Path)
		require.NoError(t, err)
		files[name] = string(c.After)
	}
	return files
}

var mainClause = regexp.MustCompile(`(?m)^package main$`)

// link builds an executable that runs the program which its first argument names.
func link(t *testing.T, files fixture.Files) string {
	t.Helper()
	linked := fixture.Files{}
	var imports, cases strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		linked[name] = mainClause.ReplaceAllString(files[name], "package program")
		if program := path.Dir(name); strings.Contains(files[name], "\nfunc main() {") {
			linked[name] = strings.Replace(linked[name], "\nfunc main() {", "\nfunc Main() {", 1)
			fmt.Fprintf(&imports, "import p%s %q\n", program, fixture.ModulePath+"/"+program)
			fmt.Fprintf(&cases, "%q: p%s.Main,\n", program, program)
		}
	}
	linked["main.go"] = fmt.Sprintf("package main\nimport \"os\"\n%s\nfunc main() { map[string]func(){\n%s}[os.Args[1]]() }\n", &imports, &cases)

	// These flags only save time.
	build := exec.Command("go", "build", "-ldflags=-s -w", "-gcflags="+fixture.ModulePath+"/...=-N -l -dwarf=false", "-o", "fleet", ".")
	build.Dir = fixture.NewModule(t, linked)
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return filepath.Join(build.Dir, "fleet")
}

func output(t *testing.T, executable, program string) string {
	t.Helper()
	process := testenv.NewBus(t).Exec(executable, program)
	process.Finish()
	return process.Stdout()
}

func (f *fleet) assertSameOutput(t *testing.T, program string) {
	t.Helper()
	want := output(t, f.old, program)
	require.NotEmpty(t, want)
	assert.Equal(t, want, output(t, f.migrated, program))
}

// handles returns the findings about one program's handles.
func (f *fleet) handles(program string) []migrate.Finding {
	return slices.DeleteFunc(slices.Clone(f.findings), func(finding migrate.Finding) bool {
		return finding.Kind == "call" || finding.Kind == "declaration" || !strings.HasPrefix(finding.Position.File, filepath.Join(f.dir, program)+"/")
	})
}

var wantComment = regexp.MustCompile(`// want (.*)`)

// assertWants checks that each handle is typed, unless a comment on its line wants something else.
func (f *fleet) assertWants(t *testing.T, program string) {
	t.Helper()
	require.NotEmpty(t, f.handles(program))
	for _, finding := range f.handles(program) {
		name, err := filepath.Rel(f.dir, finding.Position.File)
		require.NoError(t, err)
		want, got := "typed", string(finding.Status)
		if match := wantComment.FindStringSubmatch(strings.Split(f.before[name], "\n")[finding.Position.Line-1]); match != nil {
			want = match[1]
		}
		if finding.Blocker != nil {
			got += " " + finding.Blocker.Code
		}
		assert.Equal(t, want, got, "%s:%d %q: %v %v", name, finding.Position.Line, finding.Name, finding.Blocker, finding.Notes)
	}
}

func (f *fleet) assertGolden(t *testing.T, program string) {
	t.Helper()
	var archive txtar.Archive
	for _, name := range slices.Sorted(maps.Keys(f.after)) {
		if short, ok := strings.CutPrefix(name, program+"/"); ok && f.after[name] != f.before[name] {
			archive.Files = append(archive.Files, txtar.File{Name: short, Data: []byte(f.after[name])})
		}
	}
	golden := filepath.Join("testdata", "programs", program+".golden")
	if *update {
		require.NoError(t, os.WriteFile(golden, txtar.Format(&archive), 0o644))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(want), string(txtar.Format(&archive)))
}

func TestPrograms(t *testing.T) {
	files := fixture.Files{}
	for name, text := range fixture.Read(t, testenv.Root(t, "examples/legacy")) {
		files[name] = strings.ReplaceAll(text, "github.com/ddsbus/ddsbus/examples/legacy", fixture.ModulePath)
	}
	archives, err := filepath.Glob("testdata/programs/*.txtar")
	require.NoError(t, err)
	var programs []string
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		require.NoError(t, err)
		program := strings.TrimSuffix(filepath.Base(name), ".txtar")
		programs = append(programs, program)
		for _, file := range archive.Files {
			files[program+"/"+file.Name] = string(file.Data)
		}
	}
	f := newFleet(t, files)

	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			f.assertWants(t, program)
			f.assertGolden(t, program)
			f.assertSameOutput(t, program)
		})
	}
	t.Run("robot", func(t *testing.T) { testRobot(t, f) })
	t.Run("mixed", func(t *testing.T) { testMixedVersions(t, f) })
}

func testRobot(t *testing.T, f *fleet) {
	f.assertSameOutput(t, "robot")
	handles, migrated := f.handles("robot"), 0
	for _, finding := range handles {
		if finding.Status == migrate.Declined {
			continue
		}
		migrated++
		// Events and parameter names are plain text, and the recorder only counts bytes.
		for _, end := range finding.Ends {
			assert.Equal(t, slices.Contains([]string{"events", "params/get", "sensors/"}, end.Topic), end.Message.Type == "", "%s on %s", finding.Name, end.Topic)
			assert.True(t, end.Reply == nil || end.Reply.Type != "", "the reply of %s", finding.Name)
		}
	}
	assert.GreaterOrEqual(t, 100*migrated, 95*len(handles), "%d of %d handles migrate", migrated, len(handles))
}

// testMixedVersions runs each pair of examples as two processes, in every mix of the two versions.
func testMixedVersions(t *testing.T, f *fleet) {
	for first, second := range map[string]string{"subscriber": "publisher", "server": "client"} {
		f.assertWants(t, first)
		f.assertWants(t, second)
		var outputs []string
		for _, listener := range []string{f.old, f.migrated} {
			for _, talker := range []string{f.old, f.migrated} {
				bus := testenv.NewBus(t)
				waiting := bus.Exec(listener, first)
				waiting.Line()
				said := bus.Exec(talker, second).Finish()
				if first == "server" {
					waiting.Signal(syscall.SIGINT)
				}
				outputs = append(outputs, fmt.Sprint(said, waiting.Finish()))
			}
		}
		assert.Len(t, slices.Compact(outputs), 1, "%s and %s", first, second)
	}
}
