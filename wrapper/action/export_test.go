package action

import "time"

// WithUnaskedTimeout replaces the ten seconds that a burst of goals exceeds on a loaded machine.
func WithUnaskedTimeout(d time.Duration) ServerOption {
	return func(s *serverSettings) { s.keepUnasked = d }
}
