package version

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestString(t *testing.T) {
	assert.Regexp(t, `^(devel|v\S+) \(go.+ \w+/\w+\)$`, String())

	release = "v1.2.3"
	t.Cleanup(func() { release = "" })
	assert.Regexp(t, `^v1\.2\.3 \(`, String())
}
