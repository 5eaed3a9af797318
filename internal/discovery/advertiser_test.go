package discovery

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzAdvertSample(f *testing.F) {
	f.Add(append([]byte{0, 1, 0, 0, 1, 0, 0, 0, 16, 0, 0, 0}, `{"topic":"YQ=="}`...))
	f.Fuzz(func(t *testing.T, sample []byte) {
		if slot, a, err := parseAdvertSample(nil, sample); err == nil && a != nil {
			require.NotZero(t, slot)
			require.Less(t, len(a.Topic), len(sample))
		}
	})
}
