package collection

import (
	"container/list"
	"iter"
)

// RecentLimit is how many entries Put keeps.
const RecentLimit = 1024

// A Recent is a map of bounded size, which forgets its oldest entries. The zero value is empty.
type Recent[K comparable, V any] struct {
	byKey map[K]*list.Element
	byAge list.List // of recentEntry[K, V], the oldest first
}

type recentEntry[K comparable, V any] struct {
	key   K
	value V
}

// Put stores value as the newest entry.
func (r *Recent[K, V]) Put(key K, value V) { r.PutWithin(RecentLimit, key, value) }

// PutWithin is Put with another limit.
func (r *Recent[K, V]) PutWithin(limit int, key K, value V) {
	r.Take(key)
	if len(r.byKey) == limit {
		r.Take(r.byAge.Front().Value.(recentEntry[K, V]).key)
	}
	if r.byKey == nil {
		r.byKey = map[K]*list.Element{}
	}
	r.byKey[key] = r.byAge.PushBack(recentEntry[K, V]{key, value})
}

// Contains reports whether key has a value.
func (r *Recent[K, V]) Contains(key K) bool { return r.byKey[key] != nil }

// Get returns the value for key.
func (r *Recent[K, V]) Get(key K) (value V, ok bool) {
	if element := r.byKey[key]; element != nil {
		return element.Value.(recentEntry[K, V]).value, true
	}
	return value, false
}

// Take returns and forgets the value for key.
func (r *Recent[K, V]) Take(key K) (value V, ok bool) {
	if value, ok = r.Get(key); ok {
		r.byAge.Remove(r.byKey[key])
		delete(r.byKey, key)
	}
	return value, ok
}

// All yields the entries, the oldest first. The loop may take the one that it was given.
func (r *Recent[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for element := r.byAge.Front(); element != nil; {
			entry := element.Value.(recentEntry[K, V])
			if element = element.Next(); !yield(entry.key, entry.value) {
				return
			}
		}
	}
}
