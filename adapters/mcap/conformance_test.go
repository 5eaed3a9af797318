package mcap

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A conformanceRecord is a record as the JSON file beside each conformance file describes it.
type conformanceRecord struct {
	Type   string   `json:"type"`
	Fields [][2]any `json:"fields"`
}

// getField returns a field as text. Numbers are decimal strings, and bytes are lists of them.
func (r conformanceRecord) getField(t *testing.T, name string) string {
	t.Helper()
	for _, field := range r.Fields {
		if field[0] != name {
			continue
		}
		numbers, isBytes := field[1].([]any)
		if !isBytes {
			return field[1].(string)
		}
		var data []byte
		for _, number := range numbers {
			data = append(data, byte(parseDecimal(t, number.(string))))
		}
		return string(data)
	}
	return ""
}

func parseDecimal(t *testing.T, text string) uint64 {
	t.Helper()
	number, err := strconv.ParseUint(text, 10, 64)
	require.NoError(t, err)
	return number
}

// TestConformance reads tests/conformance/data of https://github.com/foxglove/mcap.
func TestConformance(t *testing.T) {
	directory := os.Getenv("DDSBUS_MCAP_CONFORMANCE")
	if directory == "" {
		t.Skip("set DDSBUS_MCAP_CONFORMANCE to the directory of MCAP's conformance files")
	}
	paths, err := filepath.Glob(filepath.Join(directory, "*", "*.mcap"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			r := openPath(t, path)
			if filepath.Base(filepath.Dir(path)) != "Malformed" {
				checkConformance(t, r, strings.TrimSuffix(path, ".mcap")+".json")
				return
			}
			_, errs := readSamples(r, Selection{})
			assert.Positive(t, getDamageOffset(t, errors.Join(errs...)))
		})
	}
}

func checkConformance(t *testing.T, r *Reader, jsonPath string) {
	text, err := os.ReadFile(jsonPath)
	require.NoError(t, err)
	var document struct {
		Records []conformanceRecord `json:"records"`
	}
	require.NoError(t, json.Unmarshal(text, &document))

	schemas, channels := map[string]Schema{}, map[string]conformanceRecord{}
	var expected, actual []sample
	describe := func(encoding string, schema Schema, publishTime uint64, data string) string {
		return strings.Join([]string{encoding, schema.Name, schema.Encoding, schema.Data, strconv.FormatUint(publishTime, 10), data}, "|")
	}
	for _, record := range document.Records {
		switch id := record.getField(t, "id"); record.Type {
		case "Schema":
			schemas[id] = Schema{record.getField(t, "name"), record.getField(t, "encoding"), record.getField(t, "data")}
		case "Channel":
			channels[id] = record
		case "Message":
			channel := channels[record.getField(t, "channel_id")]
			expected = append(expected, sample{channel.getField(t, "topic"), parseDecimal(t, record.getField(t, "log_time")), describe(
				channel.getField(t, "message_encoding"), schemas[channel.getField(t, "schema_id")],
				parseDecimal(t, record.getField(t, "publish_time")), record.getField(t, "data"),
			)})
		}
	}
	for m, err := range r.Messages(Selection{}) {
		require.NoError(t, err)
		actual = append(actual, sample{
			m.Channel.Topic, encodeTime(m.ReceiveTime), describe(m.Channel.MessageEncoding, m.Channel.Schema, encodeTime(m.SourceTime), string(m.Data)),
		})
	}
	assert.Equal(t, sortSamples(expected), actual)
	summary, err := r.Summary()
	require.NoError(t, err)
	assert.EqualValues(t, len(expected), summary.MessageCount)
	assert.Len(t, summary.Channels, len(channels))
}
