package collection

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// A PrefixIndex stores values under names, and finds them by the prefixes of names. The zero value is empty.
type PrefixIndex[V comparable] struct {
	byName  map[string][]V
	lengths map[int]int // how many names have each length
}

// Add stores value under name.
func (x *PrefixIndex[V]) Add(name string, value V) {
	if x.byName == nil {
		x.byName, x.lengths = map[string][]V{}, map[int]int{}
	}
	if len(x.byName[name]) == 0 {
		x.lengths[len(name)]++
	}
	x.byName[name] = append(x.byName[name], value)
}

// Remove undoes Add.
func (x *PrefixIndex[V]) Remove(name string, value V) {
	i := slices.Index(x.byName[name], value)
	if i < 0 {
		return
	}
	if x.byName[name] = slices.Delete(x.byName[name], i, i+1); len(x.byName[name]) > 0 {
		return
	}
	delete(x.byName, name)
	if x.lengths[len(name)]--; x.lengths[len(name)] == 0 {
		delete(x.lengths, len(name))
	}
}

// Related yields the values stored under name or a prefix of it. With longer it also yields those
// under names that start with name, which scans every name.
func (x *PrefixIndex[V]) Related(name string, longer bool) iter.Seq[V] {
	return func(yield func(V) bool) {
		each := func(values []V) bool {
			return !slices.ContainsFunc(values, func(v V) bool { return !yield(v) })
		}
		for length := range x.lengths {
			if length <= len(name) && !each(x.byName[name[:length]]) {
				return
			}
		}
		if !longer {
			return
		}
		for other, values := range x.byName {
			if len(other) > len(name) && strings.HasPrefix(other, name) && !each(values) {
				return
			}
		}
	}
}

// Get returns the values under exactly that name, valid until the index next changes.
func (x *PrefixIndex[V]) Get(name string) []V { return x.byName[name] }

// All yields each name with its values.
func (x *PrefixIndex[V]) All() iter.Seq2[string, []V] { return maps.All(x.byName) }

// IsEmpty reports whether there is no value.
func (x *PrefixIndex[V]) IsEmpty() bool { return len(x.byName) == 0 }

// HasSameNames reports whether other has as many values under each name.
func (x *PrefixIndex[V]) HasSameNames(other *PrefixIndex[V]) bool {
	return maps.EqualFunc(x.byName, other.byName, func(a, b []V) bool { return len(a) == len(b) })
}
