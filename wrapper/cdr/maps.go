package cdr

import (
	"cmp"
	"slices"
)

// SortedKeys returns the keys of m in the order that they are written, so that equal maps have
// equal samples.
func SortedKeys[K cmp.Ordered, V any](m map[K]V) []K {
	const onStack = 32 // this function is inlined, so a small map allocates nothing
	return appendSortedKeys(make([]K, 0, onStack), m)
}

func appendSortedKeys[K cmp.Ordered, V any](keys []K, m map[K]V) []K {
	keys = slices.Grow(keys, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

// BoolKeys is [SortedKeys] for booleans.
func BoolKeys[V any](m map[bool]V) []bool {
	return slices.DeleteFunc([]bool{false, true}, func(key bool) bool {
		_, ok := m[key]
		return !ok
	})
}
