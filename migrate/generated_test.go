package migrate_test

import (
	"flag"
	"fmt"
	"go/format"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/migrate"
	"github.com/ddsbus/ddsbus/migrate/internal/fixture"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first generated program")
	programs  = flag.Uint64("programs", 12, "how many programs to generate")
)

const scenesPerProgram = 10

func generate(t testing.TB, seed uint64) string {
	t.Helper()
	text, err := format.Source([]byte(fixture.Generate(seed, scenesPerProgram)))
	require.NoError(t, err, "seed %d", seed)
	return string(text)
}

func TestGeneratedPrograms(t *testing.T) {
	files := fixture.Files{}
	for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
		files[fmt.Sprintf("seed%d/main.go", seed)] = generate(t, seed)
	}
	f := newFleet(t, files)

	statuses := map[migrate.Status]int{}
	for _, finding := range f.findings {
		statuses[finding.Status]++
		if b := finding.Blocker; b != nil {
			t.Logf("%s: %s", b.Position, b.Reason)
			assert.NotEqual(t, "does-not-compile", b.Code, "%s: %s", finding.Position, b.Reason)
		}
	}
	t.Log(statuses)
	assert.Greater(t, statuses[migrate.Typed], 3*statuses[migrate.Declined], "most of what is compared has been rewritten")

	for name := range files {
		program := strings.TrimSuffix(name, "/main.go")
		t.Run(program, func(t *testing.T) {
			f.assertSameOutput(t, program)
			assert.GreaterOrEqual(t, strings.Count(f.after[name], "// note"), strings.Count(f.before[name], "// note"), "comments are kept")
		})
	}
}

// BenchmarkLargeModule compares Plan with go vet, on modules that neither has seen before. The
// packages that they import are in the build cache.
func BenchmarkLargeModule(b *testing.B) {
	seed, command := uint64(1<<32), testenv.BuildGo(b, "github.com/ddsbus/ddsbus/cmd/migrate-lint")
	vet := func(dir string) {
		cmd := exec.Command("go", "vet", "./...")
		cmd.Dir = dir
		_ = cmd.Run() // It may well dislike generated code.
	}
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size, "lines"), func(b *testing.B) {
			var vetting time.Duration
			for b.Loop() {
				b.StopTimer()
				files := fixture.Files{"probe/probe.go": fixture.Read(b, "testdata/probe")["probe.go"]}
				vet(fixture.NewModule(b, files))
				for lines := 0; lines < size; seed++ {
					name := fmt.Sprintf("seed%d/main.go", seed)
					files[name] = generate(b, seed)
					lines += strings.Count(files[name], "\n")
				}
				dir, start := fixture.NewModule(b, files), time.Now()
				vet(dir)
				vetting += time.Since(start)

				b.StartTimer()
				fix := exec.Command(command, "-fix", "./...")
				fix.Dir = dir
				output, err := fix.CombinedOutput()
				require.NoError(b, err, "%s", output)
				b.ReportMetric(float64(fix.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MiB")
			}
			b.ReportMetric(b.Elapsed().Seconds()/vetting.Seconds(), "x-vet")
		})
	}
}
