package mcap_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	foxglove "github.com/foxglove/mcap/go/mcap"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A storedMessage is what Foxglove's library finds in a file.
type storedMessage struct {
	topic   string
	logTime uint64
	data    string
}

// readWithLibrary checks a file's CRCs, and that its indexes lead to the messages that a scan finds.
func readWithLibrary(t *testing.T, path string) []storedMessage {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	readAll := func(opts ...foxglove.ReadOpt) (messages []storedMessage) {
		reader, err := foxglove.NewReader(bytes.NewReader(content))
		require.NoError(t, err)
		defer reader.Close()
		iterator, err := reader.Messages(opts...)
		require.NoError(t, err)
		require.NoError(t, foxglove.Range(iterator, func(_ *foxglove.Schema, c *foxglove.Channel, m *foxglove.Message) error {
			messages = append(messages, storedMessage{c.Topic, m.LogTime, string(m.Data)})
			return nil
		}))
		return messages
	}
	scanned := readAll(foxglove.UsingIndex(false))
	require.True(t, assert.ObjectsAreEqual(scanned, readAll(foxglove.UsingIndex(true))), "the index and a scan differ")

	lexer, err := foxglove.NewLexer(bytes.NewReader(content), &foxglove.LexerOptions{ValidateChunkCRCs: true})
	require.NoError(t, err)
	defer lexer.Close()
	for err == nil {
		_, _, err = lexer.Next(nil)
	}
	require.ErrorIs(t, err, io.EOF)

	reader, err := foxglove.NewReader(bytes.NewReader(content))
	require.NoError(t, err)
	defer reader.Close()
	info, err := reader.Info()
	require.NoError(t, err)
	require.EqualValues(t, len(scanned), info.Statistics.MessageCount)
	require.Len(t, info.ChunkIndexes, int(info.Statistics.ChunkCount))
	require.Equal(t, crc32.ChecksumIEEE(content[info.Footer.SummaryStart:len(content)-12]), info.Footer.SummaryCRC)
	for _, chunk := range info.ChunkIndexes {
		for id, offset := range chunk.MessageIndexOffsets {
			require.EqualValues(t, foxglove.OpMessageIndex, content[offset])
			require.Equal(t, id, binary.LittleEndian.Uint16(content[offset+9:]))
		}
	}
	for _, index := range info.MetadataIndexes {
		_, err := reader.GetMetadata(index.Offset)
		require.NoError(t, err)
	}
	return scanned
}

// writeRandomMessages writes one each millisecond, on three topics. Half of them can be compressed.
func writeRandomMessages(t *testing.T, w *mcap.Writer, count, maxSize int) (written []storedMessage) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for i := range count {
		data := make([]byte, random.IntN(maxSize))
		if i%2 == 0 {
			_, _ = source.Read(data)
		}
		channel := &mcap.Channel{Topic: fmt.Sprint("topic/", random.IntN(3)), Wire: wrapper.NativeWire, Type: wrapper.MessageType{Name: "T"}}
		receiveTime := time.UnixMilli(1e12 + int64(i))
		require.NoError(t, w.Write(mcap.Message{Channel: channel, ReceiveTime: receiveTime, Data: data}))
		written = append(written, storedMessage{channel.Topic, uint64(receiveTime.UnixNano()), string(data)})
	}
	return written
}

func createWriter(t *testing.T, opts ...mcap.WriterOption) (w *mcap.Writer, path string) {
	path = filepath.Join(t.TempDir(), "run.mcap")
	w, err := mcap.Create(path, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { w.Close() })
	return w, path
}

func getFileSize(t testing.TB, path string) int64 {
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Size()
}

// listSplitFiles returns the files of a recording that is split.
func listSplitFiles(path string) (paths []string) {
	for {
		next := fmt.Sprintf("%s_%d.mcap", path[:len(path)-len(".mcap")], len(paths))
		if _, err := os.Stat(next); errors.Is(err, fs.ErrNotExist) {
			return paths
		}
		paths = append(paths, next)
	}
}

func TestWriterCompresses(t *testing.T) {
	sizes := map[mcap.Compression]int64{}
	for _, compression := range []mcap.Compression{mcap.NoCompression, mcap.LZ4, mcap.Zstd} {
		w, path := createWriter(t, mcap.WithCompression(compression))
		expected := writeRandomMessages(t, w, 300, 20_000)
		require.NoError(t, w.WriteLoss(mcap.Loss{Topic: "topic/0", Count: 1}))
		expected = append(expected, writeRandomMessages(t, w, 2, 3<<20)...)
		require.NoError(t, w.Close())
		require.NoError(t, w.Close())
		assert.True(t, assert.ObjectsAreEqual(expected, readWithLibrary(t, path)), compression)
		sizes[compression] = getFileSize(t, path)
	}
	assert.Less(t, sizes[mcap.LZ4], sizes[mcap.NoCompression]*9/10)
	assert.Less(t, sizes[mcap.Zstd], sizes[mcap.NoCompression]*9/10)
}

func TestWriterWritesAnEmptyRecording(t *testing.T) {
	w, path := createWriter(t)
	require.NoError(t, w.Close())
	assert.Empty(t, readWithLibrary(t, path))
	assert.ErrorIs(t, w.Write(mcap.Message{Channel: &mcap.Channel{}}), fs.ErrClosed)
}

func TestWriterSplitsBySize(t *testing.T) {
	const maxFileSize = 50_000
	for _, compression := range []mcap.Compression{mcap.NoCompression, mcap.Zstd} {
		w, path := createWriter(t, mcap.WithMaxFileSize(maxFileSize), mcap.WithCompression(compression))
		expected := writeRandomMessages(t, w, 1000, 1000)
		require.NoError(t, w.Close())
		var actual []storedMessage
		paths := listSplitFiles(path)
		for i, part := range paths {
			assert.LessOrEqual(t, getFileSize(t, part), int64(maxFileSize))
			assert.True(t, i == len(paths)-1 || getFileSize(t, part) > maxFileSize*9/10, "%s is far from full", part)
			actual = append(actual, readWithLibrary(t, part)...)
		}
		assert.True(t, assert.ObjectsAreEqual(expected, actual))
	}
}

func TestWriterGivesAnOversizedMessageAFile(t *testing.T) {
	w, path := createWriter(t, mcap.WithMaxFileSize(1))
	writeRandomMessages(t, w, 3, 100)
	require.NoError(t, w.Close())
	assert.Len(t, listSplitFiles(path), 3)
}

func TestWriterSplitsByTime(t *testing.T) {
	w, path := createWriter(t, mcap.WithMaxFileDuration(100*time.Millisecond))
	expected := writeRandomMessages(t, w, 250, 10)
	require.NoError(t, w.Close())
	paths := listSplitFiles(path)
	require.Len(t, paths, 3)
	for i, part := range paths {
		assert.Equal(t, expected[100*i:min(100*i+100, 250)], readWithLibrary(t, part))
	}
}

func TestWriterOverwritesOnlyIfAsked(t *testing.T) {
	split := mcap.WithMaxFileDuration(time.Hour)
	for name, opts := range map[string][]mcap.WriterOption{"run.mcap": nil, "run_0.mcap": {split}, "run_1.mcap": {split}} {
		directory := t.TempDir()
		path, existing := filepath.Join(directory, "run.mcap"), filepath.Join(directory, name)
		require.NoError(t, os.WriteFile(existing, []byte("old"), 0o600))
		_, err := mcap.Create(path, opts...)
		require.ErrorIs(t, err, fs.ErrExist)
		assert.ErrorContains(t, err, name)
		assert.EqualValues(t, 3, getFileSize(t, existing))

		w, err := mcap.Create(path, append(opts, mcap.WithOverwrite())...)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		entries, err := os.ReadDir(directory)
		require.NoError(t, err)
		require.Len(t, entries, 1)
		assert.Empty(t, readWithLibrary(t, filepath.Join(directory, entries[0].Name())))
	}
}

func TestWriterKeepsASplitFileThatAppearsLater(t *testing.T) {
	w, path := createWriter(t, mcap.WithMaxFileDuration(10*time.Millisecond))
	existing := filepath.Join(filepath.Dir(path), "run_1.mcap")
	require.NoError(t, os.WriteFile(existing, []byte("old"), 0o600))
	expected := writeRandomMessages(t, w, 15, 10)
	require.ErrorIs(t, w.Close(), fs.ErrExist)
	assert.EqualValues(t, 3, getFileSize(t, existing))
	assert.Equal(t, expected[:10], readWithLibrary(t, listSplitFiles(path)[0]))
}

func TestWriterRefusesBadArguments(t *testing.T) {
	for _, opt := range []mcap.WriterOption{mcap.WithCompression("gzip"), mcap.WithMaxFileSize(-1), mcap.WithMaxFileDuration(-1)} {
		_, err := mcap.Create(filepath.Join(t.TempDir(), "run.mcap"), opt)
		assert.ErrorIs(t, err, wrapper.InvalidArgument)
	}
	w, _ := createWriter(t)
	assert.ErrorIs(t, w.Write(mcap.Message{}), wrapper.InvalidArgument)
}

func TestWriterMemoryIsIndependentOfChunkCount(t *testing.T) {
	w, path := createWriter(t)
	channel := &mcap.Channel{Topic: "t", Wire: wrapper.LegacyWire}
	measureHeapAfter := func(chunkCount int) int64 {
		for range chunkCount {
			require.NoError(t, w.Write(mcap.Message{Channel: channel}))
			require.NoError(t, w.WriteLoss(mcap.Loss{Count: 1}))
		}
		runtime.GC()
		runtime.GC() // the first leaves pools
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := measureHeapAfter(2000)
	assert.Less(t, measureHeapAfter(10_000)-before, int64(200_000), "the indexes alone have 1.2 MB")
	require.NoError(t, w.Close())
	assert.Len(t, readWithLibrary(t, path), 12_000)
}

func TestSplitRecordingIsReadByTheNameItWasGiven(t *testing.T) {
	for _, name := range []string{"run.mcap", "run", "run.v2"} {
		directory := t.TempDir()
		path, unrelated := filepath.Join(directory, name), filepath.Join(directory, "run_20260504.mcap")
		require.NoError(t, os.WriteFile(unrelated, []byte("old"), 0o600))
		w, err := mcap.Create(path, mcap.WithMaxFileSize(1), mcap.WithOverwrite())
		require.NoError(t, err)
		writeRandomMessages(t, w, 3, 10)
		require.NoError(t, w.Close())
		assert.Len(t, readMessages(t, path), 3, name)
		assert.FileExists(t, unrelated)
	}
}

func TestWriterDeletesNothingThatMayBeUnrelated(t *testing.T) {
	for name, create := range map[string]func(path string) error{
		"run_7.mcap": func(path string) error { return os.WriteFile(path, nil, 0o600) },
		"run.mcap":   func(path string) error { return os.Mkdir(path, 0o700) },
	} {
		directory := t.TempDir()
		first := filepath.Join(directory, "run_0.mcap")
		require.NoError(t, os.WriteFile(first, []byte("old"), 0o600))
		require.NoError(t, create(filepath.Join(directory, name)))
		_, err := mcap.Create(filepath.Join(directory, "run.mcap"), mcap.WithMaxFileSize(1), mcap.WithOverwrite())
		assert.ErrorIs(t, err, fs.ErrExist)
		assert.ErrorContains(t, err, name)
		assert.EqualValues(t, 3, getFileSize(t, first))
	}
}

// BenchmarkWriter writes camera frames that are a gradient with two bits of noise.
func BenchmarkWriter(b *testing.B) {
	frame := make([]byte, 1920*1080*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(frame)
	for i := range frame {
		frame[i] = frame[i]%4 + byte(i/3%1920/8)
	}
	for _, compression := range []mcap.Compression{mcap.NoCompression, mcap.LZ4, mcap.Zstd} {
		b.Run(string(compression), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "run.mcap")
			w, err := mcap.Create(path, mcap.WithCompression(compression))
			require.NoError(b, err)
			b.SetBytes(int64(len(frame)))
			for b.Loop() {
				require.NoError(b, w.Write(mcap.Message{Channel: &mcap.Channel{Topic: "camera"}, Data: frame}))
			}
			require.NoError(b, w.Close())
			b.ReportMetric(100*float64(getFileSize(b, path))/float64(b.N*len(frame)), "%-of-size")
		})
	}
}
