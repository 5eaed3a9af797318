package gentest

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Vector is a value with the samples that ROS 2 recorded for it.
type Vector struct {
	Type    string // such as "std_msgs/msg/String"
	Value   json.RawMessage
	Cyclone []byte // exactly what an encoder must write
	FastCDR []byte // with garbage in its padding
}

// Vectors reads the recorded vectors from their folder.
func Vectors(tb testing.TB, dir string) []Vector {
	type record struct {
		Type, CDR string
		Value     json.RawMessage
	}
	clean := Records[record](tb, filepath.Join(dir, "cdr-vectors.jsonl"))
	dirty := Records[record](tb, filepath.Join(dir, "cdr-vectors-fastrtps-dirty-padding.jsonl"))
	require.Len(tb, dirty, len(clean))
	vectors := make([]Vector, len(clean))
	for i, r := range clean {
		vectors[i] = Vector{Type: r.Type, Value: r.Value, Cyclone: Hex(tb, r.CDR), FastCDR: Hex(tb, dirty[i].CDR)}
	}
	return vectors
}

// Records reads a file with one JSON value a line.
func Records[T any](tb testing.TB, path string) []T {
	file, err := os.Open(path)
	require.NoError(tb, err)
	defer file.Close()
	var records []T
	for decoder := json.NewDecoder(file); decoder.More(); {
		var record T
		require.NoError(tb, decoder.Decode(&record))
		records = append(records, record)
	}
	require.NotEmpty(tb, records)
	return records
}

// Hex returns the bytes that text spells. Spaces do not count.
func Hex(tb testing.TB, text string) []byte {
	tb.Helper()
	b, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	require.NoError(tb, err)
	return b
}
