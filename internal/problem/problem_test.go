package problem

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLimiterHasStateForEveryKind(t *testing.T) {
	assert.LessOrEqual(t, len(descriptions), maxKindCount)
}
