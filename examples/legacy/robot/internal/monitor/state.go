package monitor

import "sync"

// A state guards data that one goroutine changes and another waits on.
type state struct {
	mu      sync.Mutex
	changed sync.Cond
}

func (s *state) change(update func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update()
	s.changed.Broadcast()
}

func (s *state) await(ready func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.L = &s.mu
	for !ready() {
		s.changed.Wait()
	}
}
