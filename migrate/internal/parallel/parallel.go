// Package parallel spreads independent work over the processors.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// ForEach calls visit for each item, on up to GOMAXPROCS goroutines, and waits for all calls.
func ForEach[T any](items []T, visit func(T)) {
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(len(items), runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for count := int(taken.Add(1)); count <= len(items); count = int(taken.Add(1)) {
				visit(items[count-1])
			}
		})
	}
	workers.Wait()
}

// Map returns the result of convert for each item, in the order of items. It runs as ForEach does.
func Map[T, R any](items []T, convert func(T) R) []R {
	results, indices := make([]R, len(items)), make([]int, len(items))
	for i := range indices {
		indices[i] = i
	}
	ForEach(indices, func(i int) { results[i] = convert(items[i]) })
	return results
}
