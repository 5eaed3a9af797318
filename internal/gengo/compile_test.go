package gengo

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/outdir"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

// modulePath lies inside ours, so that the module's tests may import package gentest.
const modulePath = "github.com/ddsbus/ddsbus/scratch"

// A scratchModule compiles generated code and runs tests on it.
type scratchModule struct {
	t       *testing.T
	dir     string
	imports map[string]string // from path to name
	types   []string
}

func newModule(t *testing.T) *scratchModule {
	m := &scratchModule{t: t, dir: t.TempDir(), imports: map[string]string{}}
	m.write("go.mod", "module "+modulePath+"\ngo 1.27.0\n")
	m.write("go.work", fmt.Sprintf("go 1.27.0\nuse .\nuse %q\n", testenv.Root(t)))
	return m
}

func (m *scratchModule) write(name, text string) {
	require.NoError(m.t, os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o666))
}

var constructorPattern = regexp.MustCompile(`(?m)^func New\w+\(\) (\w+) {`)

func (m *scratchModule) generate(dir string, sources ...string) {
	files := generate(m.t, Options{ImportPath: path.Join(modulePath, dir), Package: dir}, sources...)
	require.NoError(m.t, outdir.Write(filepath.Join(m.dir, dir), files))
	for _, file := range files {
		importPath := path.Join(modulePath, dir, path.Dir(file.Path))
		for _, match := range constructorPattern.FindAllSubmatch(file.Text, -1) {
			if m.imports[importPath] == "" {
				m.imports[importPath] = fmt.Sprint("p", len(m.imports))
			}
			m.types = append(m.types, m.imports[importPath]+"."+string(match[1]))
		}
	}
}

func (m *scratchModule) goCommand(args ...string) (string, error) {
	// Without the temporary folder's name in them, builds are cached from one run to the next.
	cmd := exec.CommandContext(m.t.Context(), "go", append([]string{args[0], "-trimpath"}, args[1:]...)...)
	cmd.Dir = m.dir
	cmd.Env = append(os.Environ(), "GOWORK="+filepath.Join(m.dir, "go.work"), "GOFLAGS=")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// test vets the module and runs a test file of testdata, in which subjects returns every type.
func (m *scratchModule) test(driver string) {
	var list strings.Builder
	fmt.Fprintf(&list, "package scratch\nimport \"testing\"\nimport \"github.com/ddsbus/ddsbus/tests/gentest\"\n")
	for importPath, name := range m.imports {
		fmt.Fprintf(&list, "import %s %q\n", name, importPath)
	}
	list.WriteString("func subjects(t *testing.T) []gentest.Subject {\nreturn []gentest.Subject{\n")
	for _, name := range m.types {
		fmt.Fprintf(&list, "gentest.Of[%s](t),\n", name)
	}
	m.write("subjects_test.go", list.String()+"}\n}\n")

	text, err := os.ReadFile(filepath.Join("testdata", driver))
	require.NoError(m.t, err)
	m.write(driver, string(text))
	for _, args := range [][]string{{"vet", "./..."}, {"test", "-vet=off", "-count=1", "."}} {
		output, err := m.goCommand(args...)
		require.NoError(m.t, err, output)
	}
}

func TestAwkwardFiles(t *testing.T) {
	m := newModule(t)
	m.generate("nested", "testdata/awkward")
	m.test("awkward_test.go")
}

func TestCorpus(t *testing.T) {
	m := newModule(t)
	m.generate("ros", testenv.Corpus(t, "ros2-interfaces"))
	folders, err := os.ReadDir(testenv.Corpus(t, "omg-idl"))
	require.NoError(t, err)
	for i, folder := range folders {
		m.generate(fmt.Sprint("idl", i), testenv.Corpus(t, "omg-idl", folder.Name()))
	}
	m.test("corpus_test.go")
}
