package migrate_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/migrate"
	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/fixture"
)

// file returns a file of the package with the declarations, which may use json and datacenter.
func file(pkg, decls string) string {
	text := "package " + pkg + "\n\nimport (\n"
	if strings.Contains(decls, "json.") {
		text += "\t\"encoding/json\"\n\n"
	}
	return text + "\t\"github.com/ddsbus/ddsbus/compat/datacenter\"\n)\n\n" + decls + "\n"
}

// sender returns a function that publishes one message with a handle of the same name.
func sender(name, topic, value string) string {
	return fmt.Sprintf(`func %s() {
	pub := datacenter.MBApiFactory.CreatePubApi(%[1]q)
	pub.Connect("label")
	data, _ := json.Marshal(%[3]s)
	pub.PubMsg(%[2]q, string(data))
}
`, name, topic, value)
}

// statuses returns what happens to each finding, by name.
func statuses(result *migrate.Result) map[string]string {
	byName := map[string]string{}
	for _, f := range result.Findings {
		if byName[f.Name] = string(f.Status); f.Blocker != nil {
			byName[f.Name] = f.Blocker.Code
		}
	}
	return byName
}

func goCommand(t *testing.T, dir string, args ...string) {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestSelection(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{
		"a/a.go": file("a", sender("left", "arm/left", "1")+sender("right", "arm/right", "2")+"func clear() { datacenter.MBApiFactory.Clear() }"),
		"b/b.go": file("b", sender("base", "base", "3")),
	})
	for name, test := range map[string]struct {
		opts migrate.Options
		want map[string]string
	}{
		"package": {migrate.Options{Patterns: []string{"./a"}}, map[string]string{"left": "typed", "right": "typed", "Clear": "mapped"}},
		"handle":  {migrate.Options{Handles: []string{"left", "b*"}}, map[string]string{"left": "typed", "base": "typed"}},
		"topic":   {migrate.Options{Topics: []string{"arm/*"}, Handles: []string{"right"}}, map[string]string{"right": "typed"}},
	} {
		t.Run(name, func(t *testing.T) {
			result := plan(t, dir, test.opts)
			assert.Equal(t, test.want, statuses(result))
			rewritten := 0
			for _, text := range changed(t, dir, result) {
				rewritten += strings.Count(text, "wrapper.CreatePublisher") + strings.Count(text, "wrapper.Clear")
			}
			assert.Equal(t, len(test.want), rewritten)
		})
	}
}

func TestUsesOutsideTheSelectionAreRewrittenToo(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{
		"lib/lib.go": file("lib", `var Out = datacenter.MBApiFactory.CreatePubApi("out")`),
		"app/app.go": "package app\n\nimport \"example.com/fleet/lib\"\n\nfunc Run() bool { return lib.Out.Connect(\"x\") && lib.Out.PubMsg(\"t\", \"hi\") }\n",
	})
	opts := migrate.Options{Patterns: []string{"./lib"}}
	assert.Equal(t, map[string]string{"out": "exported"}, statuses(plan(t, dir, opts)))

	opts.Closed = true
	assert.Contains(t, changed(t, dir, plan(t, dir, opts))["app/app.go"], `lib.Out.Connect("x") == nil && lib.Out.PubMsg("t", "hi") == nil`)
}

func TestBuildTags(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{
		"a/a.go":     file("a", `var out = datacenter.MBApiFactory.CreatePubApi("out")`),
		"a/robot.go": "//go:build robot\n\npackage a\n\nfunc send() bool { return out.PubMsg(\"t\", \"hi\") }\n",
		"sim/sim.go": "//go:build sim\n\n" + file("sim", sender("simulate", "s", "1")),
	})
	assert.Equal(t, map[string]string{"out": "excluded", "sim.go": "not-built"}, statuses(plan(t, dir, migrate.Options{})))

	result := plan(t, dir, migrate.Options{Tags: "robot,sim"})
	assert.Equal(t, map[string]string{"out": "raw", "simulate": "typed"}, statuses(result))
	assert.Equal(t, "//go:build robot\n\npackage a\n\nfunc send() bool { return out.PubMsg(\"t\", \"hi\") == nil }\n", changed(t, dir, result)["a/robot.go"])
}

func TestCodeThatDoesNotCompile(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{
		"good/good.go":     file("good", sender("send", "t", "1")),
		"typo/typo.go":     "package typo\n\nvar x int = \"text\"\n",
		"syntax/syntax.go": "package syntax\n\nfunc {\n",
	})
	_, err := migrate.Plan(t.Context(), migrate.Options{Dir: dir, Patterns: []string{"./..."}})
	var compileErr *migrate.CompileError
	require.ErrorAs(t, err, &compileErr)
	assert.ErrorContains(t, err, `typo.go:3:13: cannot use "text"`)
	assert.ErrorContains(t, err, "syntax.go:3:6: expected")

	assert.Equal(t, map[string]string{"send": "typed"}, statuses(plan(t, dir, migrate.Options{Patterns: []string{"./good"}})))
}

func TestOnlyTheHandleThatWouldBreakTheBuildIsDeclined(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{"a/a.go": file("a", sender("before", "t", "1")+`
func compares(a, b datacenter.ISubSpi) bool {
	datacenter.MBApiFactory.CreateSubApi("compares", a)
	return a == b
}
`+sender("after", "t", "2"))})
	assert.Equal(t, map[string]string{"before": "typed", "compares": "does-not-compile", "after": "typed"}, statuses(plan(t, dir, migrate.Options{})))
}

func TestSecondRunTypesWhatTheFirstLeftRaw(t *testing.T) {
	const reuse = "\tprintln(len(data))\n"
	dir := fixture.NewModule(t, fixture.Files{"a/a.go": file("a", strings.Replace(sender("send", "t", "1"), "}\n", reuse+"}\n", 1))})
	first := plan(t, dir, migrate.Options{})
	require.Equal(t, map[string]string{"send": "raw"}, statuses(first))
	assert.Equal(t, "carried as bytes: the bytes are used for something else too", first.Findings[0].Notes[0].Text)
	require.NoError(t, first.Write())
	assert.Equal(t, []migrate.Progress{{Package: "example.com/fleet/a", MigratedRaw: 1}}, plan(t, dir, migrate.Options{}).Report.Packages)

	fixture.Files{"a/a.go": strings.Replace(fixture.Read(t, dir)["a/a.go"], reuse, "", 1)}.Write(t, dir)
	require.NoError(t, plan(t, dir, migrate.Options{}).Write())
	assert.Contains(t, fixture.Read(t, dir)["a/a.go"], "wrapper.CreatePublisher[int]")
	assert.Equal(t, []migrate.Progress{{Package: "example.com/fleet/a", Migrated: 1}}, plan(t, dir, migrate.Options{}).Report.Packages)
}

func TestClosedRunTypesWhatExportedHelpersKeptRaw(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{"a/a.go": file("a", `
func FromJSON(text string, v any) error { return json.Unmarshal([]byte(text), v) }

func ask(request int) (reply int, err error) {
	client := datacenter.MBApiFactory.CreateServiceClientApi("ask", nil)
	client.Connect("double")
	data, _ := json.Marshal(request)
	var response string
	client.ReqMsgSync(string(data), &response, 100)
	err = FromJSON(response, &reply)
	return reply, err
}`)})
	first := plan(t, dir, migrate.Options{})
	assert.True(t, first.MayNeedClosed)
	require.NoError(t, first.Write())
	require.Contains(t, fixture.Read(t, dir)["a/a.go"], "FromJSON(response.String(), &reply)")

	assert.NotContains(t, changed(t, dir, plan(t, dir, migrate.Options{Closed: true}))["a/a.go"], "json.Unmarshal")
}

func TestProgramsThatShareAHelperMigrateOneAtATime(t *testing.T) {
	program := func(name string) string {
		return strings.Replace(file("main", `func main() { shared.Stop(datacenter.MBApiFactory.CreatePubApi("`+name+`")) }`), "import (", "import (\n\"example.com/fleet/internal/shared\"", 1)
	}
	dir := fixture.NewModule(t, fixture.Files{
		"internal/shared/a.go": file("shared", "func Stop(api datacenter.IMsgBusApiBase) { api.Stop(); api.Join() }"),
		"first/a.go":           program("first"),
		"second/a.go":          program("second"),
	})
	require.NoError(t, plan(t, dir, migrate.Options{Patterns: []string{"./first"}}).Write())
	assert.Contains(t, fixture.Read(t, dir)["first/a.go"], "datacenter.FromEndpoint(wrapper.CreateMultiPublisher(")

	require.NoError(t, plan(t, dir, migrate.Options{Patterns: []string{"./second"}}).Write())
	for name, text := range fixture.Read(t, dir) {
		assert.NotContains(t, text, "datacenter", name)
	}
}

func TestCommentOfAnImportIsKept(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{"a/a.go": strings.Replace(file("a", sender("send", "t", "1")), "\t\"github", "\t// Approved.\n\t\"github", 1)})
	assert.Contains(t, changed(t, dir, plan(t, dir, migrate.Options{}))["a/a.go"], "\t// Approved.\n\t\"github.com/ddsbus/ddsbus/")
}

func TestAssertionsInTests(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{"a/a_test.go": `package a

import (
	"testing"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIt(t *testing.T) {
	sub := datacenter.MBApiFactory.CreateSubApi("sub", nil)
	require.NotNil(t, sub)
	require.True(t, sub.Connect("label"), "connect")
	require.True(t, sub.SubMsg("t"))
	pub := datacenter.MBApiFactory.CreatePubApi("pub")
	assert.False(t, pub.PubMsg("t", "early"))
}
`})
	text := changed(t, dir, plan(t, dir, migrate.Options{}))["a/a_test.go"]
	assert.Contains(t, text, "require.NotNil(t, sub)\n\trequire.NoError(t, sub.Connect(\"label\"), \"connect\")\n\trequire.NoError(t, sub.SubMsg(\"t\"))")
	assert.Contains(t, text, `assert.Error(t, pub.PubMsg("t", "early"))`)
}

func TestWrite(t *testing.T) {
	text := file("a", sender("send", "t", "1"))
	dir := fixture.NewModule(t, fixture.Files{
		"unix/a.go":    text,
		"windows/a.go": "\ufeff" + strings.ReplaceAll("// A comment.\n"+text, "\n", "\r\n"),
		"_shared/a.go": text,
	})
	unix, link := filepath.Join(dir, "unix/a.go"), filepath.Join(dir, "linked/a.go")
	require.NoError(t, os.Chmod(unix, 0o750))
	require.NoError(t, os.Mkdir(filepath.Dir(link), 0o755))
	require.NoError(t, os.Symlink("../_shared/a.go", link))
	result, before := plan(t, dir, migrate.Options{}), fixture.Read(t, dir)

	fixture.Files{"windows/a.go": "package edited\n"}.Write(t, dir)
	require.ErrorContains(t, result.Write(), "has changed since it was read")
	assert.Equal(t, text, fixture.Read(t, dir)["unix/a.go"], "nothing is written")
	fixture.Files{"windows/a.go": before["windows/a.go"]}.Write(t, dir)

	require.NoError(t, result.Write())
	after := fixture.Read(t, dir)
	assert.Contains(t, after["unix/a.go"], "pub.PubMsg(1)")
	assert.Equal(t, "\ufeff"+strings.ReplaceAll("// A comment.\n"+after["unix/a.go"], "\n", "\r\n"), after["windows/a.go"])
	assert.Equal(t, after["unix/a.go"], after["_shared/a.go"], "a link stays a link")
	info, err := os.Stat(unix)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o750), info.Mode())
	leftovers, err := filepath.Glob(filepath.Join(dir, "*/.migrate-lint-*"))
	require.NoError(t, err)
	assert.Empty(t, leftovers)
}

func TestModulesThatTheTypedAPINeedsAreAdded(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{"a/a.go": file("a", sender("send", "t", "1"))})
	goCommand(t, dir, "mod", "edit", "-droprequire=github.com/vmihailenco/msgpack/v5")

	require.NoError(t, plan(t, dir, migrate.Options{}).Write())
	goCommand(t, dir, "list", "-deps", "./...")
	assert.Contains(t, fixture.Read(t, dir)["a/a.go"], "adapters.JSON()")
}

func TestModuleOfAnOlderGo(t *testing.T) {
	dir := fixture.NewModule(t, fixture.Files{"a/a.go": file("a", `
type node struct{ pub datacenter.IPubApi }

func (n *node) publish(topic string, v interface{}) {
	data, _ := json.Marshal(v)
	n.pub.PubMsg(topic, string(data))
}

func run() {
	n := &node{pub: datacenter.MBApiFactory.CreatePubApi("node")}
	n.publish("count", 1)
	n.publish("word", "one")
}`)})
	goCommand(t, dir, "mod", "edit", "-go=1.21")
	_, err := migrate.Plan(t.Context(), migrate.Options{Dir: dir, Patterns: []string{"./..."}})
	require.ErrorContains(t, err, "go mod tidy", "the go command does not build it either")

	// In a workspace it builds, and keeps its own version of the language.
	goCommand(t, dir, "work", "init", ".")
	files := changed(t, dir, plan(t, dir, migrate.Options{}))
	assert.Contains(t, files["a/a.go"], "n.pub.PubMsg(topic, v)")
	assert.NotContains(t, files, "go.mod")

	goCommand(t, dir, "mod", "edit", "-go=1.17")
	result := plan(t, dir, migrate.Options{})
	require.Equal(t, map[string]string{"node": "does-not-compile"}, statuses(result))
	assert.Contains(t, result.Findings[0].Blocker.Reason, "requires go1.18")
}

func TestGuideIsComplete(t *testing.T) {
	guide, err := os.ReadFile(testenv.Root(t, "docs/migration.md"))
	require.NoError(t, err)
	for _, reason := range analysis.Reasons {
		assert.Contains(t, string(guide), "| `"+reason.Code+"` |")
	}
	for _, api := range []reflect.Type{
		reflect.TypeFor[datacenter.IPubApi](), reflect.TypeFor[datacenter.ISubApi](), reflect.TypeFor[datacenter.IServiceServerApi](),
		reflect.TypeFor[datacenter.IServiceClientApi](), reflect.TypeFor[datacenter.Factory](),
	} {
		for method := range api.Methods() {
			assert.Regexp(t, `(?m)^\|[^|]*\b`+method.Name+`\b[^|]*\| (mapped|dropped|declined) \|`, string(guide), method.Name)
		}
	}
}
