package rostime

import "time"

// A timeline is the state of a clock. It has no lock or goroutine, and takes the system time as a parameter.
//
// Beside the clock's reading it has a steady time, which only advances, by the time that passes on the clock.
// Deadlines are steady times, so no jump has to adjust them. They are not Durations, because a few jumps
// between the epoch and the present would overflow one.
type timeline struct {
	isSimulated   bool
	hasStarted    bool // it has a reading
	simulatedTime time.Time

	steadyTime time.Time // as of switchedAt, unless isSimulated
	switchedAt time.Time // the system time of the last switch
}

func newTimeline(systemTime time.Time) timeline {
	return timeline{hasStarted: true, switchedAt: systemTime}
}

func (l *timeline) getTime(systemTime time.Time) time.Time {
	if l.isSimulated {
		return l.simulatedTime
	}
	return systemTime
}

func (l *timeline) getSteadyTime(systemTime time.Time) time.Time {
	if l.isSimulated {
		return l.steadyTime
	}
	return l.steadyTime.Add(systemTime.Sub(l.switchedAt))
}

func (l *timeline) setSimulated(isSimulated bool, systemTime time.Time) (hasJumped bool) {
	if isSimulated == l.isSimulated {
		return false
	}
	*l = timeline{
		isSimulated: isSimulated, hasStarted: !isSimulated, simulatedTime: time.Unix(0, 0),
		steadyTime: l.getSteadyTime(systemTime), switchedAt: systemTime,
	}
	return true
}

// setSimulatedTime does nothing unless isSimulated.
func (l *timeline) setSimulatedTime(t time.Time) (hasJumped bool) {
	if !l.isSimulated {
		return false
	}
	if l.hasStarted {
		l.steadyTime, hasJumped = l.steadyTime.Add(max(t.Sub(l.simulatedTime), 0)), t.Before(l.simulatedTime)
	}
	l.simulatedTime, l.hasStarted = t, true
	return hasJumped
}
