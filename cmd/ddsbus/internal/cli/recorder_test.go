package cli_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// startRecord returns once the recorder has subscribed.
func (b bench) startRecord(path, arguments string) *testenv.Process {
	recorder := b.start("record "+arguments+" -o", path)
	recorder.ExpectLog("recording to ")
	return recorder
}

func scanRecording(t *testing.T, path string) (mcap.Summary, error) {
	reader, err := mcap.Open(path)
	require.NoError(t, err)
	defer reader.Close()
	return reader.Scan()
}

func TestRecordFinishesOnASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			b, path := newBench(t), filepath.Join(t.TempDir(), "run.mcap")
			recorder := b.startRecord(path, "room/ room/temperatur --compression zstd")
			b.example("legacy/publisher").Finish()
			b.example("typed/publisher").Finish()
			recorder.Signal(signal)
			require.Zero(t, recorder.Wait())
			assert.Regexp(t, `^recording to .*\nrecorded 10 messages of 1 topic, .* in .*run.mcap
no message of "room/temperatur" was recorded; did you mean "room/temperature"\?\n$`, recorder.Stderr())
			summary, err := scanRecording(t, path)
			require.NoError(t, err)
			counts := map[string]uint64{}
			for _, channel := range summary.Channels {
				counts[channel.MessageEncoding] = channel.MessageCount
			}
			assert.Equal(t, map[string]uint64{"raw": 5, "cdr": 5}, counts)
		})
	}
}

func TestRecordChecksItsArguments(t *testing.T) {
	b, path := newBench(t), filepath.Join(t.TempDir(), "run.mcap")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	for arguments, expected := range map[string]string{
		"":                        "name the topics, or give --all",
		"--all t":                 `leave out "t"`,
		"t --max-file-size 5x":    "it must be a positive size",
		"t --compression gzip":    "none or lz4 or zstd",
		"t":                       "file exists; choose another name, or give --overwrite",
		"t --max-file-size 1.5GB": "file already exists; choose another name",
	} {
		assert.Contains(t, b.fail("record "+arguments+" -o", path), expected)
	}
	assert.Equal(t, "old", string(must(os.ReadFile(path))))
	b.run("record t --overwrite --duration 1ms -o", path)
	_, err := scanRecording(t, path)
	assert.NoError(t, err)
}

func TestRecordSplitsAndShowsProgress(t *testing.T) {
	b, directory := newBench(t), t.TempDir()
	publisher := must(wrapper.NewPublisher[[]byte](b.node("n"), "t", wrapper.WithCodec(adapters.Raw()), wrapper.WithDurability()))
	for range 5 {
		require.NoError(t, publisher.PubMsg(make([]byte, 4000)))
	}
	shown := b.onTerminal("record --all --duration 2 --max-file-size 10kB -o " + directory + "/run.mcap 2>&1")
	assert.Regexp(t, "s  5 messages of 1 topic, .* KB  0 lost\x1b\\[K\r", shown)
	for index, expectedCount := range []uint64{2, 2, 1} {
		summary, err := scanRecording(t, fmt.Sprintf("%s/run_%d.mcap", directory, index))
		require.NoError(t, err)
		assert.Equal(t, expectedCount, summary.MessageCount)
	}
}

func TestRecordTakesAForeignTypeFromFiles(t *testing.T) {
	b, path := newBench(t), filepath.Join(t.TempDir(), "run.mcap")
	b.WithEnv(testenv.CycloneOnLoopback).Exec(testenv.BuildCyclone(t, "testdata/gauge.c", "testdata/gauge.idl")).Expect("latched")
	recorder := b.startRecord(path, "--all -I testdata")
	waitForRecordedMessages(t, path, 1)
	interrupt(t, recorder)
	summary, err := scanRecording(t, path)
	require.NoError(t, err)
	require.Len(t, summary.Channels, 1)
	assert.Equal(t, "plant::Gauge", summary.Channels[0].Schema.Name)
	assert.Contains(t, summary.Channels[0].Schema.Data, "double bar;")
}

// waitForRecordedMessages reads a file that is still being written.
func waitForRecordedMessages(t *testing.T, path string, expectedCount uint64) {
	require.Eventually(t, func() bool {
		summary, _ := scanRecording(t, path)
		return summary.MessageCount == expectedCount
	}, time.Minute, 50*time.Millisecond)
}

// A quiet topic never fills a chunk, so only the timer puts it in the file.
func TestKilledRecordLeavesItsMessages(t *testing.T) {
	b, path := newBench(t), filepath.Join(t.TempDir(), "run.mcap")
	recorder := b.startRecord(path, "--all --compression lz4")
	publisher := must(wrapper.NewPublisher[Temperature](b.node("n"), "t"))
	for seq := range int32(3) {
		require.NoError(t, publisher.PubMsg(Temperature{Seq: seq}))
		waitForRecordedMessages(t, path, uint64(seq)+1)
	}
	recorder.Kill()
	summary, err := scanRecording(t, path)
	assert.ErrorIs(t, err, mcap.ErrTruncated)
	assert.EqualValues(t, 3, summary.MessageCount)
	assert.Len(t, must(os.ReadDir(filepath.Dir(path))), 1)
}

// readSeqRange returns the first field of the first and the last message. Both are 0 if there is none yet.
func readSeqRange(path string) (first, last uint32) {
	reader := must(mcap.Open(path))
	defer reader.Close()
	for message, err := range reader.Messages(mcap.Selection{}) {
		if err == nil {
			last = binary.LittleEndian.Uint32(message.Data[4:])
			first = cmp.Or(first, last)
		}
	}
	return first, last
}

func TestStalledRecordCountsBestEffortLosses(t *testing.T) {
	type scan struct {
		Seq    uint32
		Ranges []byte
	}
	const burstCount, size = 4000, 16 << 10 // far more than a socket holds
	b, path := newBench(t), filepath.Join(t.TempDir(), "run.mcap")
	recorder := b.startRecord(path, "t --compression lz4")
	publisher, seq := must(wrapper.NewPublisher[scan](b.node("n"), "t", wrapper.WithReliability(false))), uint32(0)
	publish := func(size int) {
		seq++
		assert.NoError(t, publisher.PubMsg(scan{seq, make([]byte, size)}))
	}
	publishUntilRecorded := func() {
		previousSeq := seq
		require.Eventually(t, func() bool {
			publish(0)
			_, last := readSeqRange(path)
			return last > previousSeq
		}, time.Minute, 100*time.Millisecond)
	}
	publishUntilRecorded()
	recorder.Signal(syscall.SIGSTOP)
	for range burstCount {
		publish(size)
	}
	require.NoError(t, publisher.Flush(t.Context()))
	recorder.Signal(syscall.SIGCONT)
	publishUntilRecorded()
	recorder.Signal(syscall.SIGINT)
	require.Zero(t, recorder.Wait())

	summary, lostCount := must(scanRecording(t, path)), uint64(0)
	for _, loss := range summary.Losses {
		lostCount += loss.Count
	}
	assert.Positive(t, lostCount)
	first, last := readSeqRange(path)
	assert.Equal(t, uint64(last-first+1), summary.MessageCount+lostCount)
	assert.Contains(t, recorder.Stderr(), `messages of "t"`)
}

func TestRecordEndsItsFileOnAFullDisk(t *testing.T) {
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	b, directory := newBench(t), t.TempDir()
	require.NoError(t, syscall.Mount("tmpfs", directory, "tmpfs", 0, "size=4m"))
	defer func() { assert.NoError(t, syscall.Unmount(directory, syscall.MNT_DETACH)) }()
	path := filepath.Join(directory, "run.mcap")
	recorder := b.startRecord(path, "t")
	publisher := must(wrapper.NewPublisher[[]byte](b.node("n"), "t", wrapper.WithCodec(adapters.Raw())))
	for range 7 {
		require.NoError(t, publisher.PubMsg(make([]byte, 600_000)))
	}
	require.Equal(t, 1, recorder.Wait())
	assert.Contains(t, recorder.Stderr(), `lost 1 message of "t"`)
	assert.Contains(t, recorder.Stderr(), "the recording ended early: write "+path+": no space left on device")
	summary, err := scanRecording(t, path)
	require.NoError(t, err)
	assert.EqualValues(t, 6, summary.MessageCount)
	require.Len(t, summary.Losses, 1)
	assert.EqualValues(t, 1, summary.Losses[0].Count)
}
