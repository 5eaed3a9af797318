package bus

import (
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/wakeup"
)

const (
	// minTeardowns is how many sessions are torn down at once while they make progress.
	minTeardowns = 64
	// teardownStall is how long none may finish before that number is quadrupled.
	teardownStall = 100 * time.Millisecond
)

// stopAll stops endpoints together, so that their waits for silent peers overlap.
func stopAll(endpoints []*Endpoint) {
	var connected, stopping []*session
	for _, e := range endpoints {
		s, wasConnected := e.beginStop()
		if s != nil && !cyclone.Delivering() {
			stopping = append(stopping, s)
		}
		if wasConnected {
			connected = append(connected, s)
		}
	}
	go finishSessions(connected)
	for _, s := range stopping {
		<-s.released
	}
}

// finishSessions starts the teardown of each session. A goroutine for each at once would take more
// memory than the sessions do, so it starts more only when the running ones finish or are all waiting.
func finishSessions(sessions []*session) {
	finished := make(chan struct{}, len(sessions))
	running, limit := 0, minTeardowns
	for _, s := range sessions {
		for running >= limit {
			if wakeup.WaitTimeout(finished, teardownStall) {
				running, limit = running-1, max(limit-1, minTeardowns)
			} else {
				limit *= 4
			}
		}
		running++
		go func() {
			s.finish()
			finished <- struct{}{}
		}()
	}
}
