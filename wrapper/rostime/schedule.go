package rostime

import (
	"container/heap"
	"time"
)

// An entry is the state of a Timer or a Ticker.
type entry struct {
	channel  chan time.Time // has room for one value
	deadline time.Time      // a steady time
	period   time.Duration  // zero for a Timer
	index    int            // in the schedule, if it is there
}

func newEntry() *entry { return &entry{channel: make(chan time.Time, 1)} }

func (e *entry) discardValue() (hadValue bool) {
	select {
	case <-e.channel:
		return true
	default:
		return false
	}
}

// A schedule is a heap of entries, with the earliest deadline first.
type schedule []*entry

func (s schedule) Len() int           { return len(s) }
func (s schedule) Less(i, j int) bool { return s[i].deadline.Before(s[j].deadline) }

func (s schedule) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (s *schedule) Push(value any) {
	e := value.(*entry)
	e.index, *s = len(*s), append(*s, e)
}

func (s *schedule) Pop() any {
	lastIndex := len(*s) - 1
	e := (*s)[lastIndex]
	(*s)[lastIndex], *s = nil, (*s)[:lastIndex]
	return e
}

// cancel removes e and its unreceived value, and reports whether there was either.
func (s *schedule) cancel(e *entry) (wasPending bool) {
	if wasPending = e.index < len(*s) && (*s)[e.index] == e; wasPending {
		heap.Remove(s, e.index)
	}
	return e.discardValue() || wasPending
}

// fireDue sends value to each entry that is due at steadyTime. A ticker skips its missed ticks, and keeps its phase.
func (s *schedule) fireDue(steadyTime, value time.Time) {
	for len(*s) > 0 && !(*s)[0].deadline.After(steadyTime) {
		e := (*s)[0]
		e.discardValue()
		e.channel <- value
		if e.period == 0 {
			heap.Pop(s)
		} else {
			e.deadline = steadyTime.Add(e.period - steadyTime.Sub(e.deadline)%e.period)
			heap.Fix(s, 0)
		}
	}
}
