package cli_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestEchoHearsAllOfAPublisherThatComesLateAndExits(t *testing.T) {
	b := newBench(t)
	echo := b.start("topic echo room/temperature")
	echo.ExpectLog(`waiting for a publisher of "room/temperature"`)
	for _, layer := range []string{"typed", "legacy", "typed"} {
		publisher := b.example(layer + "/publisher")
		publisher.Finish()
		assert.Empty(t, publisher.Stderr(), "being watched is no mismatch")
		for seq := 1; seq <= 5; seq++ {
			echo.Expect(fmt.Sprint("Seq: ", seq), fmt.Sprintf("Celsius: %.1f", 20+float64(seq)/2), "---")
		}
	}
	interrupt(t, echo)
	assert.Equal(t, 1, strings.Count(echo.Stderr(), "\n"), echo.Stderr())
}

func TestEchoOfTheLegacyWireCausesNoMismatch(t *testing.T) {
	b := newBench(t)
	publisher := must(wrapper.NewPublisher[Temperature](b.node("n"), "t", withMsgpack))
	echo := b.start("topic echo t msgpack")
	require.NoError(t, publisher.WaitForSubscribers(t.Context(), 1))
	require.NoError(t, publisher.PubMsg(Temperature{Seq: 1}))
	echo.Expect("Seq: 1")
	assert.Empty(t, b.findings(0, "QoS mismatch"))
	interrupt(t, echo)
	assert.NotContains(t, echo.Stderr(), "mismatch")
}

func TestEchoPrintsWhatIsLatched(t *testing.T) {
	b := newBench(t)
	node := b.node("n")
	for topic, opts := range map[string][]wrapper.Option{
		"native":      nil,
		"partitioned": {wrapper.WithPartition("left")},
		"msgpack":     {wrapper.WithCodec(adapters.Msgpack()), wrapper.WithPartition("left")},
		"json":        {wrapper.WithCodec(adapters.JSON())},
	} {
		publisher := must(wrapper.NewPublisher[Temperature](node, topic, append(opts, wrapper.WithDurability())...))
		require.NoError(t, publisher.PubMsg(Temperature{1, 2.5}))
		require.NoError(t, publisher.PubMsg(Temperature{2, 2.5}))
		assert.Equal(t, `{"Seq":1,"Celsius":2.5}`+"\n", b.run("topic echo --json -n 1 "+topic), topic)
	}
}

func TestEchoAsksForLessWhenAWeakerPublisherComes(t *testing.T) {
	b := newBench(t)
	node := b.node("n")
	strong := must(wrapper.NewPublisher[Temperature](node, "t", wrapper.WithDurability()))
	require.NoError(t, strong.PubMsg(Temperature{Seq: 1}))
	echo := b.start("topic echo t")
	echo.Expect("Seq: 1", "Celsius: 0.0", "---")

	weak := must(wrapper.NewPublisher[Temperature](node, "t", wrapper.WithReliability(false)))
	require.NoError(t, weak.WaitForSubscribers(t.Context(), 1))
	require.NoError(t, weak.PubMsg(Temperature{Seq: 2}))
	echo.Expect("Seq: 2")
}

func TestEchoPrintsWhatIsLatchedBesideAWeakerPublisher(t *testing.T) {
	for name, weaker := range map[string][]wrapper.Option{"volatile": nil, "best-effort": {wrapper.WithReliability(false)}} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			node := b.node("n")
			strong := must(wrapper.NewPublisher[Temperature](node, "t", wrapper.WithDurability()))
			weak := must(wrapper.NewPublisher[Temperature](node, "t", weaker...))
			require.NoError(t, strong.PubMsg(Temperature{Seq: 0}))
			echo := b.start("topic echo t --json")
			echo.Expect(`{"Seq":0,"Celsius":0}`)
			require.NoError(t, weak.WaitForSubscribers(t.Context(), 1))

			// These span the moment when one subscriber takes over from the other.
			ticker := time.NewTicker(10 * time.Millisecond)
			defer ticker.Stop()
			for seq := int32(1); seq <= 50; seq++ {
				<-ticker.C
				require.NoError(t, strong.PubMsg(Temperature{Seq: seq}))
			}
			for seq := 1; seq <= 50; seq++ {
				echo.Expect(fmt.Sprintf(`{"Seq":%d,"Celsius":0}`, seq))
			}
			require.NoError(t, weak.PubMsg(Temperature{Seq: 51}))
			echo.Expect(`{"Seq":51,"Celsius":0}`)
			assert.Empty(t, echo.Stderr())
		})
	}
}

func TestEchoOfOneWireHearsABridgesFirstMessages(t *testing.T) {
	b := newBench(t)
	bridge := must(adapters.BridgeTopic[Temperature](b.node("bridge"), "room/temperature", adapters.Msgpack()))
	defer bridge.Stop()
	echo := b.start("topic echo room/temperature --wire native --json -n 5")
	echo.ExpectLog("waiting")
	b.example("legacy/publisher").Finish()
	lines := echo.Finish()
	require.Len(t, lines, 5)
	assert.Equal(t, `{"Seq":1,"Celsius":20.5}`, lines[0])
}

func TestEchoOutlivesAHangupUnderNohup(t *testing.T) {
	b := newBench(t)
	echo := b.Exec(testenv.Tool(t, "nohup"), b.program(), "topic", "echo", "t")
	echo.ExpectLog("waiting")
	echo.Signal(syscall.SIGHUP)
	b.run("topic pub t text hello --once")
	echo.Expect("hello")
}

func TestEchoReadsAForeignTypeFromFiles(t *testing.T) {
	b := newBench(t)
	gauge := b.WithEnv(testenv.CycloneOnLoopback).Exec(testenv.BuildCyclone(t, "testdata/gauge.c", "testdata/gauge.idl"))
	gauge.Expect("latched")
	assert.Equal(t, "id: 7\nbar: 1.5\n---\n", b.run("topic echo gauge --once -I testdata"))

	echo := b.start("topic echo gauge --once")
	assert.Equal(t, []string{"hex: '000100000700000000000000000000000000f83f'", "---"}, echo.Finish())
	assert.Contains(t, echo.Stderr(), `showing "plant::Gauge" as hex`)
	assert.Regexp(t, `dds-\w+  Cyclone DDS  native  reliable, transient_local`, b.run("topic info gauge"))
}

func TestEchoReadsTheNamedFormat(t *testing.T) {
	b := newBench(t)
	publisher := must(wrapper.NewPublisher[[]byte](b.node("n"), "t", wrapper.WithCodec(adapters.Raw()), wrapper.WithDurability()))
	require.NoError(t, publisher.PubMsg([]byte("A")))
	assert.Equal(t, "A\n---\n", b.run("topic echo t --once"))
	assert.Equal(t, "65\n---\n", b.run("topic echo t msgpack --once"))
	assert.Equal(t, "hex: '41'\n---\n", b.run("topic echo t hex --once"))
	assert.Contains(t, b.fail("topic echo t -n 2 --timeout 0.5"), `on "t" within 500ms`)
}

func TestEchoEndsCleanlyWhenItsReaderDoes(t *testing.T) {
	b := newBench(t)
	b.start("topic pub t text hello --rate 200")
	shell := b.Exec("bash", "-c", `set -o pipefail; "$0" topic echo t | head -n 1`, b.program())
	assert.Equal(t, []string{"hello"}, shell.Finish())
	assert.NotContains(t, shell.Stderr(), "pipe")
}

// onTerminal returns what a command shows on a terminal.
func (b bench) onTerminal(line string) string {
	master := must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	defer master.Close()
	require.NoError(b.t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	tty := must(os.OpenFile(fmt.Sprint("/dev/pts/", must(unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))
	p := b.Exec("sh", "-c", "exec >"+tty.Name()+` "$0" `+line, b.program())
	shown := make(chan []byte)
	go func() {
		text, _ := io.ReadAll(master) // it ends with an error, once nobody has the terminal open
		shown <- text
	}()
	p.Finish()
	tty.Close()
	return strings.ReplaceAll(string(<-shown), "\r\n", "\n")
}

func TestOnlyATerminalGetsShortListsAndTables(t *testing.T) {
	type Scan struct{ Ranges []int32 }
	b := newBench(t)
	publisher := must(wrapper.NewPublisher[Scan](b.node("n"), "scan", wrapper.WithDurability()))
	require.NoError(t, publisher.PubMsg(Scan{make([]int32, 1000)}))

	whole := "Ranges:\n" + strings.Repeat("- 0\n", 1000) + "---\n"
	assert.Equal(t, whole, b.run("topic echo scan --once"))
	assert.Equal(t, whole, b.onTerminal("topic echo scan --once --full-length"))
	assert.Equal(t, "Ranges:\n"+strings.Repeat("- 0\n", 128)+"- '...'\n---\n", b.onTerminal("topic echo scan --once"))
	assert.Equal(t, "scan\n", b.run("topic list"))
	assert.Equal(t, "TOPIC  TYPE  PUBLISHERS  SUBSCRIBERS  KIND\nscan   Scan  1           0            native\n", b.onTerminal("topic list"))
}
