package cli_test

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// legacyRole is a node "old" that subscribes to its arguments through the legacy API.
func legacyRole(subscriptions []string) error {
	defer datacenter.MBApiFactory.Clear()
	datacenter.MBApiFactory.SetNodeName("old")
	sub := datacenter.MBApiFactory.CreateSubApi("sub", nil)
	for _, topic := range subscriptions {
		sub.SubMsg(topic)
	}
	if !sub.Connect("") {
		return errors.New("cannot connect")
	}
	fmt.Println("ready")
	testenv.AwaitLine()
	return nil
}

func TestAHalfMigratedBusIsShown(t *testing.T) {
	b := newBench(t)
	old := b.Start("legacy", "room/", "room/t", "hall/")
	old.Expect("ready")
	server := b.example("typed/server")
	server.Expect("serving")
	must(wrapper.NewPublisher[Temperature](b.node("new"), "room/t", wrapper.WithCodec(adapters.Msgpack()), wrapper.WithDurability()))

	assert.Equal(t, "room/t\n", b.run("topic list"))
	assert.Empty(t, b.run("topic list --wire native"))
	assert.JSONEq(t, `[{"name": "room/t", "types": ["cli_test.Temperature (msgpack)"], "publishers": 1, "subscribers": 1,
		"kinds": ["legacy", "typed on legacy wire"]}]`, b.run("topic list --json"))
	assert.Equal(t, "divide [Division -> Result]\n", b.run("service list -t"))
	assert.Equal(t, "[]\n", b.run("action list --json"))
	assert.Equal(t, "divider\nnew\nold\n", b.run("node list"))
	assert.Equal(t, fmt.Sprintf("old (pid %d)\n"+
		"  subscriber  hall/*  -  legacy\n"+
		"  subscriber  room/*  -  legacy\n"+
		"  subscriber  room/t  -  legacy\n", old.Pid()), b.run("node info old"))
	assert.Regexp(t, `Publisher count: 1\n  new +pid \d+ +typed on legacy wire +reliable, transient_local, keep_last 10\nSubscription count: 1\n  old `,
		b.run("topic info room/t"))
	assert.Equal(t, `flowchart LR
  n1(["divider"])
  n2(["new"])
  n3(["old"])
  n4["room/t"]
  n2 -->|"typed on legacy wire"| n4
  n4 -.->|"legacy"| n3
  n5{{"divide"}}
  n5 ==>|"native"| n1
  n6["hall/#42;"]
  n6 -.->|"legacy"| n3
`, b.run("graph"))
	assert.Contains(t, b.run("graph --format dot"), `n4 -> n3 [style=dotted, label="legacy"];`)
	assert.Equal(t, "room/t\n:4\n", b.run("__complete topic echo ro"))
	assert.Equal(t, "divide\n:4\n", b.run("__complete service call", ""))

	server.Signal(syscall.SIGKILL)
	server.Wait()
	assert.Empty(t, b.run("service list"))
}

func TestNamesAndPayloadsStayText(t *testing.T) {
	const evil = "a\x1b]0;x\a\u009b2J\u202e\"]);\n<b>`$(x)\\\xff"
	b := newBench(t)
	node := b.node(evil)
	opts := []wrapper.Option{wrapper.WithCodec(adapters.Raw()), wrapper.WithDurability(), wrapper.WithTypeName(evil)}
	require.NoError(t, must(wrapper.NewPublisher[string](node, evil, opts...)).PubMsg(evil))
	inbox[string](node, "other", append(opts, wrapper.WithPartition(evil))...)
	name := strings.ToValidUTF8(evil, "\ufffd") // as JSON has it

	for _, args := range [][]string{
		{"topic list"}, {"topic list -v"}, {"topic list --json"}, {"topic info -v", evil}, {"topic info other"}, {"topic info --json", evil},
		{"node list -v"}, {"node info", name}, {"node info --json", name}, {"doctor"}, {"doctor --json"}, {"top -n 1 --interval 0.2"},
		{"graph"}, {"graph --format dot"}, {"graph --json"}, {"topic echo --once", evil}, {"topic echo --once --json", evil, "text"},
		{"__complete topic echo", ""},
	} {
		p := b.start(args[0], args[1:]...)
		p.Finish()
		assert.True(t, quote.Printable(strings.ReplaceAll(p.Stdout()+p.Stderr(), "\n", "")), "%q gives %q", args, p.Stdout())
		if strings.Contains(args[0], "--json") {
			decode[any](t, p.Stdout())
		}
	}
	for line := range strings.Lines(b.run("graph")) {
		assert.Regexp(t, `^(flowchart LR|  n\d+\(?\["[\w#;]+"\]\)?|  n\d+ -->\|"[a-z ]+"\| n\d+)\n$`, line)
	}
	for line := range strings.Lines(b.run("graph --format dot")) {
		assert.Regexp(t, `^(digraph ddsbus \{|\}|  rankdir=LR;|  n[\d n>-]+\[\w+=\w+, label="([^"\\]|\\["\\])*"\];)\n$`, line)
	}
}

func TestRatesAndSizesAreMeasured(t *testing.T) {
	b := newBench(t)
	b.start("topic pub text text hello --rate 100")
	b.start("topic pub floor lift_msgs/Floor -I testdata --rate 100 --qos-reliability best_effort")
	type report struct {
		Topic           string
		Rate, Bandwidth float64
		MeanSize        float64 `json:"mean_size"`
	}
	hz := decode[report](t, b.run("topic hz floor -n 1 --json"))
	assert.Positive(t, hz.Rate)
	assert.Equal(t, report{"floor", hz.Rate, 8 * hz.Rate, 8}, hz)
	assert.Contains(t, b.run("topic bw text -n 1"), "Message size mean: 5 B min: 5 B max: 5 B")

	top, sizes := b.start("top --json --interval 0.1"), map[string]float64{}
	for i := 0; i < 600 && sizes["text"]*sizes["floor"] == 0; i++ {
		for _, r := range decode[[]report](t, top.Line()) {
			sizes[r.Topic] = r.MeanSize
		}
	}
	assert.Equal(t, map[string]float64{"floor": 8, "text": 5}, sizes)
	interrupt(t, top)
}
