// Package collection has the core's generic containers. None is safe for concurrent use.
package collection

// A Queue is a queue in a ring that grows as needed. The zero value is empty.
type Queue[T any] struct {
	ring       []T // its length is a power of two
	head, size int
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return q.size }

// At returns the i-th oldest item, valid until the queue next changes.
func (q *Queue[T]) At(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// Push adds a zero item, for the caller to fill.
func (q *Queue[T]) Push() *T {
	if q.size == len(q.ring) {
		ring := make([]T, max(2*q.size, 4))
		n := copy(ring, q.ring[q.head:])
		copy(ring[n:], q.ring[:q.head])
		q.ring, q.head = ring, 0
	}
	q.size++
	return q.At(q.size - 1)
}

// Pop removes the oldest item.
func (q *Queue[T]) Pop() {
	var zero T
	q.ring[q.head] = zero
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.size--
}

// PopNewest undoes a push.
func (q *Queue[T]) PopNewest() {
	var zero T
	q.size--
	*q.At(q.size) = zero
}

// Sweep visits items from the oldest while more returns true, and removes those that drop picks.
// It takes time in proportion to the items it visits, and returns how many of them it kept.
func (q *Queue[T]) Sweep(more func() bool, drop func(*T) bool) (kept int) {
	visited := 0
	for ; visited < q.size && more(); visited++ {
		if !drop(q.At(visited)) {
			*q.At(kept) = *q.At(visited)
			kept++
		}
	}
	dropped := visited - kept
	for i := kept - 1; i >= 0 && dropped > 0; i-- {
		*q.At(i + dropped) = *q.At(i)
	}
	for range dropped {
		q.Pop()
	}
	return kept
}

// LargeQueueSize is the size from which an empty ring is worth giving back.
const LargeQueueSize = 256

// IsLarge reports whether the ring is worth freeing once it is empty.
func (q *Queue[T]) IsLarge() bool { return len(q.ring) > LargeQueueSize }

// Shrink gives back the ring of an empty queue.
func (q *Queue[T]) Shrink() {
	if q.size == 0 && q.IsLarge() {
		*q = Queue[T]{}
	}
}
