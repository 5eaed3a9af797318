package collection

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/internal/testenv/property"
)

func TestQueueActsAsASlice(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var q Queue[int]
		var model []int
		next := 0
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				for range rapid.IntRange(1, 20).Draw(t, "count") {
					next++
					*q.Push(), model = next, append(model, next)
				}
			},
			"pop": func(t *rapid.T) {
				if len(model) == 0 {
					t.Skip()
				}
				q.Pop()
				model = model[1:]
			},
			"sweep": func(t *rapid.T) {
				visit := min(rapid.IntRange(0, 30).Draw(t, "visit"), len(model))
				divisor := rapid.IntRange(1, 3).Draw(t, "divisor")
				left := visit
				kept := q.Sweep(func() bool { left--; return left >= 0 }, func(n *int) bool { return *n%divisor == 0 })
				survivors := slices.DeleteFunc(slices.Clone(model[:visit]), func(n int) bool { return n%divisor == 0 })
				require.Len(t, survivors, kept)
				model = append(survivors, model[visit:]...)
			},
			"": func(t *rapid.T) {
				require.Equal(t, len(model), q.Len())
				for i, want := range model {
					require.Equal(t, want, *q.At(i))
				}
			},
		})
	})
}
