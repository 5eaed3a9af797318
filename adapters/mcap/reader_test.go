package mcap

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	foxglove "github.com/foxglove/mcap/go/mcap"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A sample is a message in a form that tests compare.
type sample struct {
	topic   string
	logTime uint64
	data    string
}

// newSamples returns messages on three topics, whose log times are getTime(index).
func newSamples(count, size int, getTime func(index int) int) []sample {
	samples := make([]sample, count)
	for i := range samples {
		samples[i] = sample{[]string{"arm/left", "arm/right", "base"}[i%3], uint64(getTime(i)), fmt.Sprintf("%0*d", size, i)}
	}
	return samples
}

func getIndexTime(index int) int { return 1000 + index }

func sortSamples(samples []sample) []sample {
	return slices.SortedStableFunc(slices.Values(samples), func(a, b sample) int { return cmp.Compare(a.logTime, b.logTime) })
}

// encodeSamples writes a file with the library's own writer.
func encodeSamples(t testing.TB, options foxglove.WriterOptions, samples []sample) []byte {
	t.Helper()
	var output bytes.Buffer
	options.IncludeCRC = true
	w, err := foxglove.NewWriter(&output, &options)
	require.NoError(t, err)
	require.NoError(t, w.WriteHeader(&foxglove.Header{}))
	require.NoError(t, w.WriteSchema(&foxglove.Schema{ID: 1, Name: "Sample", Encoding: "jsonschema", Data: []byte("{}")}))
	ids := map[string]uint16{}
	for _, s := range samples {
		if ids[s.topic] == 0 {
			ids[s.topic] = uint16(len(ids) + 1)
			require.NoError(t, w.WriteChannel(&foxglove.Channel{ID: ids[s.topic], SchemaID: 1, Topic: s.topic, MessageEncoding: "json"}))
		}
		if err := w.WriteMessage(&foxglove.Message{ChannelID: ids[s.topic], LogTime: s.logTime, Data: []byte(s.data)}); err != nil {
			t.Fatal(err)
		}
	}
	require.NoError(t, w.Close())
	return output.Bytes()
}

func getChunkedOptions(compression foxglove.CompressionFormat) foxglove.WriterOptions {
	return foxglove.WriterOptions{Chunked: true, ChunkSize: 1000, Compression: compression}
}

var writerVariants = map[string]foxglove.WriterOptions{
	"zstd": getChunkedOptions(foxglove.CompressionZSTD), "lz4": getChunkedOptions(foxglove.CompressionLZ4),
	"uncompressed": getChunkedOptions(foxglove.CompressionNone), "unchunked": {},
	"no summary": {
		Chunked: true, ChunkSize: 1000, SkipMessageIndexing: true, SkipStatistics: true, SkipRepeatedSchemas: true,
		SkipRepeatedChannelInfos: true, SkipChunkIndex: true, SkipSummaryOffsets: true,
	},
}

func saveFile(t testing.TB, path string, data []byte) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func openPath(t testing.TB, path string, opts ...ReaderOption) *Reader {
	t.Helper()
	r, err := Open(path, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func openData(t testing.TB, data []byte, opts ...ReaderOption) *Reader {
	t.Helper()
	return openPath(t, saveFile(t, filepath.Join(t.TempDir(), "run.mcap"), data), opts...)
}

func readSamples(r *Reader, selection Selection) (samples []sample, errs []error) {
	for m, err := range r.Messages(selection) {
		if err != nil {
			errs = append(errs, err)
		} else {
			samples = append(samples, sample{m.Channel.Topic, encodeTime(m.ReceiveTime), string(m.Data)})
		}
	}
	return samples, errs
}

func requireSamples(t *testing.T, expected []sample, r *Reader, selection Selection) {
	t.Helper()
	actual, errs := readSamples(r, selection)
	require.Empty(t, errs)
	require.True(t, slices.Equal(expected, actual), "expected %d samples, and got %d", len(expected), len(actual))
}

// findRecords returns the offsets of the records outside chunks that have an opcode.
func findRecords(data []byte, opcode foxglove.OpCode) (offsets []int) {
	for rest := data[magicSize:]; ; {
		found, _, after, ok := splitRecord(rest)
		if !ok {
			return offsets
		}
		if found == opcode {
			offsets = append(offsets, len(data)-len(rest))
		}
		rest = after
	}
}

func removeSummary(data []byte) []byte { return data[:findRecords(data, foxglove.OpDataEnd)[0]] }

func getDamageOffset(t *testing.T, err error) int {
	t.Helper()
	damage, ok := errors.AsType[*DamageError](err)
	require.True(t, ok, "%v", err)
	require.ErrorContains(t, err, fmt.Sprintf("offset %d:", damage.Offset))
	return int(damage.Offset)
}

func TestReaderSortsAndSelects(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for order, getTime := range map[string]func(int) int{
		"ascending": getIndexTime, "descending": func(i int) int { return 1300 - i }, "equal": func(int) int { return 1150 },
		"two runs":    func(i int) int { return 1000 + i%150*int(time.Second) },
		"overlapping": func(i int) int { return 1000 + i + random.IntN(50) }, "random": func(int) int { return 1000 + random.IntN(300) },
	} {
		samples := newSamples(300, 10, getTime)
		start, end := sortSamples(samples)[150].logTime, sortSamples(samples)[200].logTime+1
		for variant, options := range writerVariants {
			t.Run(order+"/"+variant, func(t *testing.T) {
				r := openData(t, encodeSamples(t, options, samples))
				// The seek comes first, so that it skips the chunk that defines the channels.
				requireSamples(t, slices.DeleteFunc(sortSamples(samples), func(s sample) bool {
					return s.topic == "base" || s.logTime < start || s.logTime >= end
				}), r, Selection{Topics: []string{"arm/", "bas"}, Start: decodeTime(start), End: decodeTime(end)})
				requireSamples(t, sortSamples(samples), r, Selection{})
			})
		}
	}
}

func TestReaderSkipsChunksByIndex(t *testing.T) {
	samples := newSamples(200, 10, getIndexTime)
	for i := range 100 {
		samples[i].topic = "early"
	}
	data := encodeSamples(t, writerVariants["zstd"], samples)
	chunkOffset := findRecords(data, foxglove.OpChunk)[1]
	clear(data[chunkOffset:][:100])
	r := openData(t, data)
	requireSamples(t, samples[100:], r, Selection{Topics: []string{"arm/", "base"}})
	requireSamples(t, samples[150:], r, Selection{Start: time.Unix(0, 1150)})
	requireSamples(t, samples[:5], r, Selection{End: time.Unix(0, 1005)})
	_, errs := readSamples(r, Selection{})
	require.Len(t, errs, 1)
	assert.Equal(t, chunkOffset, getDamageOffset(t, errs[0]))
}

func TestReaderReadsMessagesThatTheIndexOmits(t *testing.T) {
	samples := newSamples(100, 10, getIndexTime)
	data := encodeSamples(t, writerVariants["zstd"], samples)
	const privateOpcode = 0x80
	data[findRecords(data, foxglove.OpChunkIndex)[1]] = privateOpcode
	clear(data[len(data)-magicSize-4:][:4]) // the summary's CRC
	requireSamples(t, samples, openData(t, data), Selection{})
}

func TestReaderBoundsTheMemoryOfOverlappingChunks(t *testing.T) {
	defer func(budget int) { overlapBudget = budget }(overlapBudget)
	overlapBudget = 256 << 10
	random := rand.New(rand.NewPCG(3, 4))
	samples := newSamples(10_000, 100, func(int) int { return random.IntN(5000) })
	r := openData(t, encodeSamples(t, foxglove.WriterOptions{Chunked: true, ChunkSize: 32 << 10}, samples))
	requireSamples(t, sortSamples(samples), r, Selection{})

	var m *merger
	peakSize := 0
	m = newMerger(r.files, Selection{}, func(Message, error) bool {
		peakSize = max(peakSize, m.residentSize)
		return true
	})
	m.run()
	assert.Less(t, peakSize, overlapBudget*5/4)

	overlapBudget = 1 << 10
	_, errs := readSamples(r, Selection{})
	require.Len(t, errs, 1)
	assert.ErrorIs(t, errs[0], ErrLimit)
}

func getLiveHeapSize() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestReaderMemoryIsIndependentOfChunkCount(t *testing.T) {
	const chunkCount = 20_000
	swapPairs := func(index int) int { return index ^ 1 }
	data := encodeSamples(t, foxglove.WriterOptions{Chunked: true, ChunkSize: 1}, newSamples(chunkCount, 10, swapPairs))
	for _, data := range [][]byte{data, removeSummary(data)} {
		before, count := getLiveHeapSize(), 0
		for _, err := range openData(t, data).Messages(Selection{}) {
			if count++; count == chunkCount {
				require.NoError(t, err)
				assert.Less(t, getLiveHeapSize()-before, 8*chunkCount)
			}
		}
		assert.GreaterOrEqual(t, count, chunkCount)
	}
	runtime.KeepAlive(data)
}

func TestReaderReadsTruncatedFiles(t *testing.T) {
	samples := newSamples(60, 10, getIndexTime)
	path := filepath.Join(t.TempDir(), "run.mcap")
	for variant, options := range writerVariants {
		data, previousCount := encodeSamples(t, options, samples), 0
		for size := magicSize; size < len(data); size += 7 {
			r, err := Open(saveFile(t, path, data[:size]))
			require.NoError(t, err)
			actual, errs := readSamples(r, Selection{})
			require.NoError(t, r.Close())
			require.Len(t, errs, 1, "%s, %d bytes", variant, size)
			require.ErrorIs(t, errs[0], ErrTruncated)
			require.LessOrEqual(t, getDamageOffset(t, errs[0]), size)
			require.GreaterOrEqual(t, len(actual), previousCount)
			require.True(t, slices.Equal(samples[:len(actual)], actual))
			previousCount = len(actual)
		}
		assert.Len(t, samples, previousCount, variant)
	}
}

func TestReaderReadsAPartialChunk(t *testing.T) {
	samples := newSamples(10_000, 100, getIndexTime)
	for _, compression := range []foxglove.CompressionFormat{foxglove.CompressionNone, foxglove.CompressionZSTD} {
		data := encodeSamples(t, foxglove.WriterOptions{Chunked: true, ChunkSize: 8 << 20, Compression: compression}, samples)
		actual, errs := readSamples(openData(t, data[:findRecords(data, foxglove.OpMessageIndex)[0]/2]), Selection{})
		require.Len(t, errs, 1)
		assert.Greater(t, len(actual), len(samples)/4)
		assert.True(t, slices.Equal(samples[:len(actual)], actual))
	}
}

// The offsets of a chunk's fields in its record.
const (
	chunkLengthOffset = 1
	chunkSizeOffset   = recordHeaderSize + 16
)

func TestReaderContinuesAfterDamage(t *testing.T) {
	samples := newSamples(200, 10, getIndexTime)
	for name, test := range map[string]struct {
		corrupt     func(chunk []byte)
		isRecovered bool
	}{
		"data":            {corrupt: func(chunk []byte) { chunk[len(chunk)-20] ^= 0xff }},
		"zeros":           {corrupt: func(chunk []byte) { clear(chunk) }},
		"size":            {corrupt: func(chunk []byte) { chunk[chunkSizeOffset]++ }},
		"huge length":     {func(chunk []byte) { chunk[chunkLengthOffset+6] = 1 }, true},
		"length in range": {func(chunk []byte) { chunk[chunkLengthOffset+1] += 3 }, true},
	} {
		for _, variant := range []string{"zstd", "lz4", "uncompressed"} {
			data := encodeSamples(t, writerVariants[variant], samples)
			offset, dataEnd := findRecords(data, foxglove.OpChunk)[2], len(removeSummary(data))
			chunk := data[offset:][:recordHeaderSize+binary.LittleEndian.Uint64(data[offset+chunkLengthOffset:])]
			start, end := binary.LittleEndian.Uint64(chunk[recordHeaderSize:]), binary.LittleEndian.Uint64(chunk[recordHeaderSize+8:])
			expected := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return !test.isRecovered && s.logTime >= start && s.logTime <= end })
			test.corrupt(chunk)
			for _, data := range [][]byte{data, data[:dataEnd]} {
				actual, errs := readSamples(openData(t, data), Selection{})
				require.Equal(t, expected, actual, "%s, %s", name, variant)
				require.NotEmpty(t, errs, "%s, %s", name, variant)
				assert.Equal(t, offset, getDamageOffset(t, errs[0]), "%s, %s", name, variant)
			}
		}
	}
}

func TestReaderRecoversChannelsFromACorruptChunk(t *testing.T) {
	samples := newSamples(100, 10, getIndexTime)
	data := removeSummary(encodeSamples(t, writerVariants["uncompressed"], samples))
	data[findRecords(data, foxglove.OpMessageIndex)[0]-1]++
	actual, errs := readSamples(openData(t, data), Selection{})
	assert.Len(t, errs, 2)
	assert.Equal(t, samples[len(samples)-len(actual):], actual)
	assert.Greater(t, len(actual), 70)
}

// Only the data section's CRC covers messages outside chunks.
func TestReaderReportsDamageOutsideChunks(t *testing.T) {
	samples := newSamples(20, 10, getIndexTime)
	data := encodeSamples(t, writerVariants["unchunked"], samples)
	offset := findRecords(data, foxglove.OpMessage)[10]
	data[offset-1]++
	_, errs := readSamples(openData(t, data), Selection{})
	assert.ErrorContains(t, errors.Join(errs...), "the data section")

	data[offset-1]--
	data[offset] = 0
	actual, errs := readSamples(openData(t, data), Selection{})
	assert.Equal(t, slices.Delete(samples, 10, 11), actual)
	require.Len(t, errs, 1)
	assert.Equal(t, offset, getDamageOffset(t, errs[0]))
}

func TestReaderScansAFileWithACorruptSummary(t *testing.T) {
	samples := newSamples(100, 10, getIndexTime)
	data := encodeSamples(t, writerVariants["zstd"], samples)
	data[findRecords(data, foxglove.OpChunkIndex)[0]+recordHeaderSize]++
	actual, errs := readSamples(openData(t, data), Selection{})
	assert.Equal(t, samples, actual)
	assert.ErrorContains(t, errors.Join(errs...), "the summary section")
}

func TestReaderRefusesOversizedChunksWithoutAllocating(t *testing.T) {
	const bombSize = 32 << 20
	for _, compression := range []foxglove.CompressionFormat{foxglove.CompressionZSTD, foxglove.CompressionLZ4} {
		samples := newSamples(2, 10, getIndexTime)
		samples[0].data = string(make([]byte, bombSize))
		data := encodeSamples(t, getChunkedOptions(compression), samples)
		offset := findRecords(data, foxglove.OpChunk)[0]
		_, errs := readSamples(openData(t, data, WithMaxChunkSize(1<<20)), Selection{})
		assert.ErrorIs(t, errors.Join(errs...), ErrLimit)

		for claimedSize, expected := range map[uint64]string{
			1 << 62: "limit exceeded", DefaultMaxChunkSize + 1: "the limit is 269484032", 1000: "decompresses to more than the 1000 bytes",
		} {
			binary.LittleEndian.PutUint64(data[offset+chunkSizeOffset:], claimedSize)
			r := openData(t, data)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			actual, errs := readSamples(r, Selection{})
			runtime.ReadMemStats(&after)
			require.Len(t, errs, 1)
			assert.ErrorContains(t, errs[0], expected)
			assert.Equal(t, offset, getDamageOffset(t, errs[0]))
			assert.Equal(t, samples[1:], actual)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(bombSize/2)) // lz4 has blocks of 4 MiB
		}
	}
}

func TestReaderJoinsSplitFiles(t *testing.T) {
	directory, samples := t.TempDir(), newSamples(120, 10, func(i int) int { return i / 7 })
	for i := range 12 {
		saveFile(t, filepath.Join(directory, fmt.Sprintf("run_%d.mcap", i)), encodeSamples(t, writerVariants["uncompressed"], samples[10*i:][:10]))
	}
	path := filepath.Join(directory, "run.mcap")
	requireSamples(t, samples, openPath(t, path), Selection{})
	requireSamples(t, samples, openPath(t, directory), Selection{})
	requireSamples(t, samples[10:20], openPath(t, filepath.Join(directory, "run_1.mcap")), Selection{})
	summary, err := openPath(t, path).Summary()
	require.NoError(t, err)
	assert.Len(t, summary.Channels, 3)
	assert.EqualValues(t, 40, summary.Channels[0].MessageCount)

	require.NoError(t, os.Remove(filepath.Join(directory, "run_1.mcap")))
	saveFile(t, filepath.Join(directory, "run_12.mcap"), nil)
	actual, errs := readSamples(openPath(t, path), Selection{})
	assert.Equal(t, slices.Delete(samples, 10, 20), actual)
	require.Len(t, errs, 2)
	assert.ErrorContains(t, errs[0], "no file with the number 1")
	assert.ErrorIs(t, errs[1], ErrTruncated)
}

func TestOpenReadsBagMetadata(t *testing.T) {
	directory, samples := t.TempDir(), newSamples(20, 10, getIndexTime)
	saveFile(t, filepath.Join(directory, "b.mcap"), encodeSamples(t, writerVariants["lz4"], samples[:10]))
	saveFile(t, filepath.Join(directory, "a.mcap"), encodeSamples(t, writerVariants["lz4"], samples[10:]))
	_, err := Open(directory)
	assert.ErrorContains(t, err, "has 2 recordings")

	saveMetadata := func(setting string) {
		saveFile(t, filepath.Join(directory, "metadata.yaml"),
			[]byte("\uFEFFrosbag2_bagfile_information:\r\n  relative_file_paths: [bag/b.mcap, a.mcap]\r\n  "+setting))
	}
	saveMetadata("storage_identifier: mcap")
	requireSamples(t, samples, openPath(t, directory), Selection{})
	for setting, expected := range map[string]string{
		"storage_identifier: sqlite3": "sqlite3 format", "storage_identifier: other": `the storage "other"`,
		"compression_mode: MESSAGE": "each of its messages", "compression_mode: FILE": "each of its files",
	} {
		saveMetadata(setting)
		_, err := Open(directory)
		assert.ErrorIs(t, err, ErrFormat)
		assert.ErrorContains(t, err, expected)
	}
}

func TestOpenNamesOtherFormats(t *testing.T) {
	directory := t.TempDir()
	for content, expected := range map[string]string{
		"SQLite format 3\x00": "sqlite3 format", "#ROSBAG V2.0\n": "ROS 1 bag", "\x28\xb5\x2f\xfd": "compressed with zstd",
		"": "offset 0: the file is truncated", "\x1b[2Jhello": `not an MCAP file, since offset 0 has "\x1b[2Jhell"`,
	} {
		_, err := Open(saveFile(t, filepath.Join(directory, "bag_0.db3"), []byte(content)))
		assert.ErrorContains(t, err, expected)
	}
	_, err := Open(directory)
	assert.ErrorContains(t, err, "sqlite3 format")
	_, err = Open(filepath.Join(directory, "absent.mcap"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestSummaryAgreesWithScan(t *testing.T) {
	for variant, options := range writerVariants {
		r := openData(t, encodeSamples(t, options, newSamples(100, 10, getIndexTime)))
		scanned, err := r.Scan()
		require.NoError(t, err)
		require.Len(t, scanned.Channels, 3)
		left := scanned.Channels[0]
		assert.Equal(t, ChannelSummary{left.Channel, 34, 340, time.Unix(0, 1000), time.Unix(0, 1099)}, left)
		assert.Equal(t, "arm/left", left.Topic)
		assert.EqualValues(t, 100, scanned.MessageCount)

		for i, c := range scanned.Channels {
			scanned.Channels[i] = ChannelSummary{Channel: c.Channel, MessageCount: c.MessageCount}
		}
		summary, err := r.Summary()
		require.NoError(t, err)
		assert.Equal(t, scanned, summary, variant)
	}
}

func FuzzReader(f *testing.F) {
	for _, options := range writerVariants {
		options.ChunkSize = 200
		data := encodeSamples(f, options, newSamples(12, 4, func(i int) int { return i * 7 % 12 }))
		f.Add(removeSummary(data))
		withoutCRC := bytes.Clone(data)
		clear(withoutCRC[len(data)-magicSize-4:][:4])
		for _, offset := range findRecords(data, foxglove.OpChunk) {
			clear(withoutCRC[offset+chunkSizeOffset+8:][:4])
		}
		f.Add(withoutCRC)
	}
	path := filepath.Join(f.TempDir(), "run.mcap")
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := Open(saveFile(t, path, data), WithMaxChunkSize(1<<20))
		if err != nil {
			return
		}
		defer r.Close()
		samples, errs := readSamples(r, Selection{})
		for _, err := range errs {
			require.LessOrEqual(t, getDamageOffset(t, err), len(data))
		}
		if len(errs) == 0 {
			require.Equal(t, sortSamples(samples), samples)
		}
		summary, _ := r.Scan()
		require.EqualValues(t, len(samples), summary.MessageCount)
		_, _ = r.Summary()
		readSamples(r, Selection{Topics: []string{"base"}, Start: time.Unix(0, 5)})
	})
}
