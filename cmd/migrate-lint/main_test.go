package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/migrate"
)

const legacy = `package main

import "github.com/ddsbus/ddsbus/compat/datacenter"

func main() {
	pub := datacenter.MBApiFactory.CreatePubApi("news")
	pub.Connect("label")
	pub.PubMsg("news/\x1b[2J", "hello")

	all := datacenter.MBApiFactory.CreateSubApi("all", nil)
	println(int(all.Type()))

	old := datacenter.MBApiFactory.CreateSubApi("old", nil) //migrate:ignore
	old.SubMsg("")
}
`

func newModule(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(testenv.Root(t, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}
	edit := exec.Command("go", "mod", "edit", "-module=example.com/app",
		"-require=github.com/ddsbus/ddsbus@v0.0.0", "-replace=github.com/ddsbus/ddsbus="+testenv.Root(t))
	edit.Dir = dir
	require.NoError(t, edit.Run())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(legacy), 0o644))
	return dir
}

func lint(t *testing.T, dir string, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	status = run(t.Context(), dir, args, &out, &errs)
	return status, out.String(), errs.String()
}

func readMain(t *testing.T, dir string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "main.go"))
	require.NoError(t, err)
	return string(text)
}

func TestListDiffAndFix(t *testing.T) {
	dir := newModule(t)
	status, stdout, _ := lint(t, dir)
	assert.Equal(t, exitLegacy, status)
	assert.Equal(t, `main.go:6:9: legacy publisher "news" can migrate: "news/\x1b[2J" as bytes
	main.go:6:9: carried as bytes: no known marshalling call makes the payload here
main.go:10:9: legacy subscriber "all" stays
	main.go:11:14: it uses an MBApiType as a number [no-counterpart]
	to do: compare it with the constants, or use its String method
0 typed, 1 raw, 1 declined; -fix would rewrite 1 file
`, stdout)

	status, stdout, stderr := lint(t, dir, "./...", "-fix", "-diff")
	assert.Equal(t, exitLegacy, status)
	assert.True(t, strings.HasPrefix(stdout, "--- a/main.go\n+++ b/main.go\n"), stdout)
	assert.Contains(t, stdout, "\n+\tpub := wrapper.CreateMultiPublisher(")
	assert.Contains(t, stderr, "1 declined")
	assert.Equal(t, legacy, readMain(t, dir))

	status, stdout, _ = lint(t, dir, "-fix", "./...")
	assert.Equal(t, exitClean, status)
	assert.Contains(t, stdout, "1 declined; 1 file rewritten")
	assert.Contains(t, readMain(t, dir), "wrapper.CreateMultiPublisher(")

	status, stdout, _ = lint(t, dir, "-handle", "news")
	assert.Equal(t, exitClean, status)
	assert.Empty(t, stdout)

	_, stdout, _ = lint(t, dir, "-report")
	assert.Regexp(t, `example.com/app +0% +0 +1 +0 +0 +1 +1\n`, stdout)
	assert.Regexp(t, `topic "news/\\x1b\[2J"\n +publisher +typed +bytes +main.go:`, stdout)
}

func TestJSON(t *testing.T) {
	status, stdout, _ := lint(t, newModule(t), "-json", "-diff", "-report")
	assert.Equal(t, exitLegacy, status)
	var out struct {
		Findings []migrate.Finding
		Files    []struct{ Path, Diff string }
		Report   migrate.Report
	}
	require.NoError(t, json.Unmarshal([]byte(stdout), &out))
	require.Len(t, out.Findings, 2)
	assert.Equal(t, "no-counterpart", out.Findings[1].Blocker.Code)
	assert.Equal(t, 11, out.Findings[1].Blocker.Position.Line)
	assert.Contains(t, out.Files[0].Diff, "CreateMultiPublisher")
	assert.Len(t, out.Report.Topics, 2)
}

func TestBaselineFailsOnlyOnNewUses(t *testing.T) {
	dir := newModule(t)
	baseline := filepath.Join(dir, "legacy.txt")
	status, _, _ := lint(t, dir, "-write-baseline", baseline)
	assert.Equal(t, exitClean, status)
	status, stdout, _ := lint(t, dir, "-baseline", baseline)
	assert.Equal(t, exitClean, status)
	assert.Empty(t, stdout)

	more := strings.Replace(legacy, "\tprintln(", "\n\tall.Connect(\"label\")\n\tprintln(", 1)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(more), 0o644))
	status, stdout, _ = lint(t, dir, "-baseline", baseline)
	assert.Equal(t, exitLegacy, status)
	assert.Contains(t, stdout, `"all"`)
	assert.NotContains(t, stdout, `"news"`)
}

func TestErrors(t *testing.T) {
	dir := newModule(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "typo.go"), []byte("package main\n\nvar _ = missing\n"), 0o644))
	for want, args := range map[string][]string{
		"typo.go:3:9: undefined: missing": {"-fix"},
		"not defined: -fast":              {"-fast"},
		"nowhere":                         {"./nowhere"},
		"no such file":                    {"-baseline", filepath.Join(dir, "none")},
		"syntax error in pattern":         {"-topic", "["},
	} {
		status, _, stderr := lint(t, dir, args...)
		assert.Equal(t, exitFailed, status, args)
		assert.Contains(t, stderr, want)
	}
	assert.Equal(t, legacy, readMain(t, dir))
}

func TestVersion(t *testing.T) {
	status, stdout, _ := lint(t, "", "--version")
	assert.Equal(t, exitClean, status)
	assert.Regexp(t, `^migrate-lint \S+ \(go`, stdout)
}

func TestAsVetTool(t *testing.T) {
	// The tool type-checks each of some 200 dependencies. A build without the race detector does that
	// several times faster than the test binary, and lets the go command cache the results.
	tool := filepath.Join(t.TempDir(), "migrate-lint")
	out, err := exec.Command("go", "build", "-buildvcs=false", "-o", tool, ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	vet := exec.Command("go", "vet", "-vettool="+tool, "./...")
	vet.Dir = newModule(t)
	out, err = vet.CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(out), `main.go:6:9: legacy publisher "news"`)
	assert.Contains(t, string(out), `main.go:10:9: legacy subscriber "all"`)
	assert.NotContains(t, string(out), `"old"`)
}

func TestNeedsNoCgo(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}", ".").Output()
	require.NoError(t, err)
	assert.Empty(t, strings.TrimSpace(string(out)))

	t.Setenv("CGO_ENABLED", "0")
	status, _, stderr := lint(t, newModule(t), "-fix")
	assert.Equal(t, exitClean, status, stderr)
}
