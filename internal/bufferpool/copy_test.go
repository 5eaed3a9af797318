package bufferpool

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

var copySizes = []int{0, 1, chunkSize, chunkSize + 1, 3*chunkSize - 1, minParallelSize, minParallelSize + 5}

func newRandomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // cannot fail
	return data
}

func TestCopyIsTheBuiltInCopy(t *testing.T) {
	for _, size := range copySizes {
		memory := newRandomBytes(2*size + 16)
		for name, c := range map[string]struct{ to, toSize, from, fromSize int }{
			"disjoint":           {0, size, size, size},
			"short target":       {0, size, size + 3, size + 7},
			"short source":       {size + 3, size + 7, 0, size},
			"in place":           {1, size, 1, size},
			"overlapping before": {0, size, 9, size},
			"overlapping after":  {9, size, 0, size},
		} {
			expected, actual := bytes.Clone(memory), bytes.Clone(memory)
			copy(expected[c.to:][:c.toSize], expected[c.from:][:c.fromSize])
			Copy(actual[c.to:][:c.toSize], actual[c.from:][:c.fromSize])
			assert.True(t, bytes.Equal(expected, actual), "%s, %d bytes", name, size)
		}
	}
}

func TestCloneSharesNoMemory(t *testing.T) {
	assert.Nil(t, Clone(nil))
	for _, size := range copySizes {
		data := newRandomBytes(size)
		clone := Clone(data)
		clear(data)
		assert.True(t, bytes.Equal(newRandomBytes(size), clone), "%d bytes", size)
	}
}
