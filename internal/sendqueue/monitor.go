package sendqueue

import (
	"context"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A monitor is the lock of one or more streams, and the condition on which senders wait for them.
type monitor struct {
	sync.Mutex
	changed     sync.Cond
	waiterCount int
	alarm       *time.Timer
	alarmAt     monotime.Time // zero unless the alarm is set
	pacer
}

func newMonitor() *monitor {
	m := &monitor{}
	m.changed.L = m
	return m
}

// notify wakes the waiters. The caller holds the monitor.
func (m *monitor) notify() {
	if m.waiterCount > 0 {
		m.changed.Broadcast()
	}
}

// interrupt is notify for a caller that does not hold the monitor.
func (m *monitor) interrupt() {
	m.Lock()
	defer m.Unlock()
	m.alarmAt = 0
	m.notify()
}

// wait releases the monitor until something changes or, unless it is zero, the deadline passes.
func (m *monitor) wait(deadline monotime.Time) {
	if deadline != 0 {
		m.setAlarm(deadline)
	}
	m.waiterCount++
	m.changed.Wait()
	m.waiterCount--
}

// setAlarm has the waiters woken no later than deadline. The caller holds the monitor.
func (m *monitor) setAlarm(deadline monotime.Time) {
	if m.alarmAt == 0 || deadline < m.alarmAt {
		m.alarmAt = deadline
		monotime.ResetTimer(&m.alarm, deadline-monotime.Now(), m.interrupt)
	}
}

// waitUntil takes the monitor, and returns once isDone does, ctx ends or the sender stops.
func (m *monitor) waitUntil(ctx context.Context, sender *Sender, isDone func() bool) error {
	defer context.AfterFunc(ctx, m.interrupt)()
	m.Lock()
	defer m.Unlock()
	for ; !sender.IsStopped.Load(); m.wait(0) {
		if isDone() {
			return nil
		}
		if err := status.CheckContext(ctx); err != nil {
			return err
		}
	}
	return status.NotConnected
}
