package rosparam

import (
	"maps"
	"slices"
)

// Watch calls onChange with a declaration of the current parameters, and then with each change until cancel is
// called. A call that is already queued may follow cancel.
//
// All of a store's watchers run one at a time, in the order of the changes, with no lock held. They run within the
// Watch, Set or Declare that causes them, unless a watcher is running: then its goroutine runs them next.
func (s *Store) Watch(onChange func(Change)) (cancel func()) {
	defer s.notify()
	s.mu.Lock()
	defer s.mu.Unlock()
	current := Change{IsDeclaration: true}
	for _, name := range slices.Sorted(maps.Keys(s.entries)) {
		current.Parameters = append(current.Parameters, Parameter{name, s.entries[name].value})
	}
	s.notifications = append(s.notifications, func() { onChange(current) })
	s.watchers = append(s.watchers, &onChange)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.watchers = slices.DeleteFunc(s.watchers, func(watcher *func(Change)) bool { return watcher == &onChange })
	}
}

// WatchUpdates calls onValue with a copy of each value that one parameter is set to. It runs as Watch describes.
func (s *Store) WatchUpdates(name string, onValue func(value any)) (cancel func()) {
	return s.Watch(func(c Change) {
		if value := c.findValue(name); value != nil && !c.IsDeclaration {
			onValue(cloneValue(value))
		}
	})
}

// findValue returns the last value that c gives a parameter, or nil.
func (c Change) findValue(name string) any {
	for _, p := range slices.Backward(c.Parameters) {
		if p.Name == name {
			return p.Value
		}
	}
	return nil
}

// WatchSimTime calls onValue with the current value of UseSimTime, and then with each that is set. It runs as Watch
// describes.
func (s *Store) WatchSimTime(onValue func(usesSimTime bool)) (cancel func()) {
	return s.Watch(func(c Change) {
		if value := c.findValue(UseSimTime); value != nil {
			onValue(value == true)
		}
	})
}

// enqueueChange requires s.mu.
func (s *Store) enqueueChange(c Change) {
	for _, watcher := range s.watchers {
		s.notifications = append(s.notifications, func() { (*watcher)(c) })
	}
}

// notify runs the queued notifications, unless another call is doing so.
func (s *Store) notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isNotifying {
		return
	}
	s.isNotifying = true
	defer func() { s.isNotifying = false }() // also if a watcher panics
	for len(s.notifications) > 0 {
		next := s.notifications[0]
		s.notifications[0], s.notifications = nil, s.notifications[1:]
		s.runUnlocked(next)
	}
}

func (s *Store) runUnlocked(f func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	f()
}
