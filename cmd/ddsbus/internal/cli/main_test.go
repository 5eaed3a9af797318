package cli_test

import (
	"encoding/json"
	"log/slog"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the tests provoke many mismatches
	testenv.Main(m, testenv.Roles{"legacy": legacyRole})
}

// Temperature is the type of the examples.
type Temperature struct {
	Seq     int32
	Celsius float64
}

// A bench is a bus on which a test runs the ddsbus program, the examples, and nodes of its own.
type bench struct {
	*testenv.Bus
	t *testing.T
}

func newBench(t *testing.T) bench {
	t.Helper()
	t.Parallel()
	return bench{testenv.NewBus(t).WithEnv("AMENT_PREFIX_PATH="), t}
}

func (b bench) withEnv(env ...string) bench { return bench{b.WithEnv(env...), b.t} }

func (b bench) program() string { return testenv.BuildGo(b.t, "../../../ddsbus") }

// start runs ddsbus with the words of a command line, and then any arguments that hold spaces.
func (b bench) start(line string, more ...string) *testenv.Process {
	b.t.Helper()
	return b.Exec(b.program(), append(strings.Fields(line), more...)...)
}

// run returns the output of a command that must succeed.
func (b bench) run(line string, more ...string) string {
	b.t.Helper()
	p := b.start(line, more...)
	p.Finish()
	return p.Stdout()
}

// fail returns the complaint of a command that must fail.
func (b bench) fail(line string, more ...string) string {
	b.t.Helper()
	p := b.start(line, more...)
	require.Equal(b.t, 1, p.Wait(), line)
	return p.Stderr()
}

func (b bench) example(name string) *testenv.Process {
	b.t.Helper()
	return b.Exec(testenv.BuildGo(b.t, "../../../../examples/"+name))
}

func (b bench) node(name string, opts ...wrapper.NodeOption) *wrapper.Node {
	b.t.Helper()
	node := must(wrapper.NewNode(name, append(opts, wrapper.WithDomain(b.Domain))...))
	b.t.Cleanup(func() { node.Close() })
	return node
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

func interrupt(t *testing.T, p *testenv.Process) {
	t.Helper()
	p.Signal(syscall.SIGINT)
	require.Zero(t, p.Wait())
}

// inbox subscribes, and returns the messages.
func inbox[T any](n *wrapper.Node, topic string, opts ...wrapper.Option) <-chan T {
	messages := make(chan T, 1000)
	must(wrapper.NewSubscriber(n, topic, func(m T) { messages <- m }, opts...))
	return messages
}
