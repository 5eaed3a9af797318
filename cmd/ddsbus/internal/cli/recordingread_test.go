package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// writeRoomRecording records five temperatures on room/temperature in CDR, 100 ms apart and each in a chunk
// of its own, and as many on room/\x1bhall in msgpack.
func writeRoomRecording(t *testing.T, losses ...mcap.Loss) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "run.mcap")
	w, codec := must(mcap.Create(path)), must(cdr.For[Temperature]())
	native := &mcap.Channel{Topic: "room/temperature", Wire: wrapper.NativeWire, Type: wrapper.MessageType{Name: "Temperature", Schema: codec.Info().Schema}}
	legacy := &mcap.Channel{Topic: "room/\x1bhall", Wire: wrapper.LegacyWire}
	for i := range int32(5) {
		value, instant := Temperature{i + 1, 20.5}, time.UnixMilli(1e12+100*int64(i))
		require.NoError(t, w.Write(mcap.Message{Channel: native, ReceiveTime: instant, Data: must(codec.Append(nil, &value))}))
		require.NoError(t, w.Write(mcap.Message{Channel: legacy, ReceiveTime: instant, Data: must(adapters.Msgpack().Append(nil, &value))}))
		require.NoError(t, w.Flush())
	}
	for _, loss := range losses {
		require.NoError(t, w.WriteLoss(loss))
	}
	require.NoError(t, w.Close())
	return path
}

// collapseSpaces makes a table independent of the widths of its columns.
func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestRecordingInfoListsTopicsAndLosses(t *testing.T) {
	b := newBench(t)
	loss := mcap.Loss{Topic: "room/temperature", Count: 3, Time: time.UnixMilli(1e12)}
	path := writeRoomRecording(t, loss, loss)
	output := collapseSpaces(b.withEnv("TZ=UTC").run("recording info", path))
	assert.Contains(t, output, "Start: 2001-09-09 01:46:40.000 UTC End: 2001-09-09 01:46:40.400 UTC Duration: 0.400 s Messages: 10")
	assert.Contains(t, output, `"room/\x1bhall" - legacy raw 5 10.00 Hz`)
	assert.Contains(t, output, "room/temperature Temperature native cdr 5 10.00 Hz 100 B")
	assert.Contains(t, output, "FIRST AT room/temperature 6 2001-09-09")
	assert.Contains(t, b.run("recording info --quick --json", path),
		`{"topic":"room/temperature","type":"Temperature","wire":"native","encoding":"cdr","messages":5}`)
}

func TestEchoReadsARecording(t *testing.T) {
	b, path := newBench(t), writeRoomRecording(t)
	assert.Equal(t, "Seq: 4\nCelsius: 20.5\n---\nSeq: 5\nCelsius: 20.5\n---\n", b.run("topic echo room/temperature --start 0.3 --from", path))
	assert.Equal(t, `{"topic":"room/temperature","message":{"Seq":1,"Celsius":20.5}}`+"\n"+`{"topic":"room/\u001bhall","message":{"Seq":1,"Celsius":20.5}}`+"\n",
		b.run("topic echo room/ -n 2 --json --from", path))
	assert.Equal(t, "topic: \"room/\\x1bhall\"\nmessage:\n  Seq: 1\n  Celsius: 20.5\n---\n", b.run("topic echo room/ --once --wire legacy --from", path))
	assert.Contains(t, b.fail("topic echo room/temperatur --from", path), `did you mean "room/temperature"?`)
}

func TestEchoTakesASubtree(t *testing.T) {
	b := newBench(t)
	node := b.node("n")
	require.NoError(t, must(wrapper.NewPublisher[Temperature](node, "roof", wrapper.WithDurability())).PubMsg(Temperature{Seq: 9}))
	require.NoError(t, must(wrapper.NewPublisher[Temperature](node, "room/a", wrapper.WithDurability())).PubMsg(Temperature{Seq: 1}))
	echo := b.start("topic echo room/ --json -n 2")
	echo.Expect(`{"topic":"room/a","message":{"Seq":1,"Celsius":0}}`)
	require.NoError(t, must(wrapper.NewPublisher[Temperature](node, "room/b/c", withMsgpack, wrapper.WithDurability())).PubMsg(Temperature{Seq: 2}))
	echo.Expect(`{"topic":"room/b/c","message":{"Seq":2,"Celsius":0.0}}`)
	assert.Empty(t, echo.Finish())
}

func TestCommandsReadATruncatedRecording(t *testing.T) {
	b, path := newBench(t), writeRoomRecording(t)
	require.NoError(t, os.Truncate(path, must(os.Stat(path)).Size()-1))
	for _, test := range []struct {
		line     string
		status   int
		expected string
	}{
		{"recording info", 1, "Messages: 10"}, {"topic echo room/temperature --from", 1, "Seq: 5"},
		{"recording diff " + path, 2, "room/temperature 5 cdr 5 cdr equal"},
	} {
		p := b.start(test.line, path)
		assert.Equal(t, test.status, p.Wait(), test.line)
		assert.Contains(t, collapseSpaces(p.Stdout()), test.expected)
		assert.Regexp(t, `run.mcap: offset \d+: the file is truncated`, p.Stderr())
	}
}

func TestDiffExitsWith2IfItCannotCompare(t *testing.T) {
	b, path := newBench(t), writeRoomRecording(t)
	lossy := writeRoomRecording(t, mcap.Loss{Topic: "room/temperature", Count: 3})
	b.run("recording diff -x room/temperature", path, lossy)
	for expected, args := range map[string][]string{
		"lacks 3 messages": {path, lossy}, "no such file": {path, path + ".absent"}, `no message of "roof"`: {path, path, "roof"},
		"no message to compare": {path, path, "-x", "room/"}, "name two recordings": {path}, "did you mean --ignore": {path, path, "--ignor=x"},
		"no index or wildcard": {path, path, "--ignore", "a[0]"},
	} {
		p := b.start("recording diff", args...)
		assert.Equal(t, 2, p.Wait(), expected)
		assert.Contains(t, p.Stderr(), expected)
	}
}

// The legacy example sends msgpack through the legacy API. The typed one is that program at the end of
// its migration, and sends CDR.
func TestDiffChecksAMigration(t *testing.T) {
	b := newBench(t)
	recordRun := func(publish func()) (path string) {
		path = filepath.Join(t.TempDir(), "run.mcap")
		recorder, echo := b.start("record --all -o", path), b.start("topic echo room/temperature -n 5")
		recorder.ExpectLog("recording")
		echo.ExpectLog("waiting")
		publish()
		echo.Finish()
		interrupt(t, recorder)
		return path
	}
	before := recordRun(func() { b.example("legacy/publisher").Finish() })
	after := recordRun(func() { b.example("typed/publisher").Finish() })
	assert.Regexp(t, `^TOPIC A B RESULT room/temperature 5 (raw|msgpack) 5 cdr equal$`, collapseSpaces(b.run("recording diff", before, after)))

	changed := recordRun(func() {
		node := b.node("thermometer")
		defer node.Close()
		publisher := must(wrapper.NewPublisher[Temperature](node, "room/temperature"))
		require.NoError(t, publisher.WaitForSubscribers(t.Context(), 2))
		for i, celsius := range []float64{20.5, 21, 21.75, 22, 22.5} {
			require.NoError(t, publisher.PubMsg(Temperature{int32(i + 1), celsius}))
		}
	})
	diff := b.start("recording diff", before, changed)
	assert.Equal(t, 1, diff.Wait())
	assert.Contains(t, diff.Stdout(), "1 different\n\nroom/temperature\n  message 3: Celsius: 21.5 != 21.75\n")
	b.run("recording diff --ignore room/:celsius", before, changed)
}
