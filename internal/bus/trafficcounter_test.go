package bus

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTrafficCounterCarriesBeforeItOverflows(t *testing.T) {
	var count trafficCounter
	const large, many = 1 << 30, 5 << 20
	for range 5000 {
		count.add(large)
	}
	for range many {
		count.add(1)
	}
	messages, bytes := count.read()
	require.Equal(t, uint64(5000+many), messages)
	require.Equal(t, uint64(5000*large+many), bytes)
}
