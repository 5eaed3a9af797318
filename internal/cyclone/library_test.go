package cyclone

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFindVersion(t *testing.T) {
	assert.Equal(t, "11.1.1", findVersion([]byte("GLIBC_2.3.4\x00239.255.0.1\x001.3\x00%s.so\x0011.1.1\x00")))
	assert.Equal(t, "0.10.2", findVersion([]byte("0.10.2")))
	assert.Empty(t, findVersion([]byte("no version.\x00")))
}

func FuzzFindVersion(f *testing.F) {
	f.Add([]byte("a.b\x000.10.2\x00"))
	f.Fuzz(func(t *testing.T, constants []byte) {
		assert.True(t, bytes.Contains(constants, []byte(findVersion(constants))))
	})
}

func TestOnlyPatchVersionsMayDiffer(t *testing.T) {
	assert.True(t, isSameMinorVersion("0.10.2", "0.10.5"))
	assert.False(t, isSameMinorVersion("11.0.1", "11.1.1"))
}
