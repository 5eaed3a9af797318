package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

const (
	// maxEnded bounds the results that are kept, but for those of goals newer than keepUnasked that
	// nobody has asked for yet. In a burst, clients may be that far behind.
	maxEnded = 1000
	// listedEnded bounds the ended goals in a status message, which is sent whole at every change.
	listedEnded = 100
	// maxWaiters bounds the requests that wait for one goal's result.
	maxWaiters = 100
)

// A job is a goal as its server knows it. The table's lock guards what changes.
type job[G, R any] struct {
	info     rosmsgs.GoalInfo
	goal     G
	cancel   context.CancelCauseFunc
	accepted time.Time
	asked    chan struct{} // closed once a client has asked for the result
	// outcome is set when the handler returns. The goal ends later, once its feedback is acknowledged.
	outcome atomic.Pointer[outcome[R]]

	status  Status
	result  R
	waiters []*wrapper.Responder[rosmsgs.GetResultResponse[R]]
	expiry  *time.Timer // set once it has ended
	expires time.Time
}

// An outcome is what a handler returned.
type outcome[R any] struct {
	result R
	err    error
}

func newJob[G, R any](req rosmsgs.SendGoalRequest[G], stamp rosmsgs.Time, cancel context.CancelCauseFunc) *job[G, R] {
	return &job[G, R]{
		info: rosmsgs.GoalInfo{GoalID: req.GoalID, Stamp: stamp},
		goal: req.Goal, cancel: cancel, accepted: time.Now(), asked: make(chan struct{}),
	}
}

func (j *job[G, R]) wasAsked() bool {
	select {
	case <-j.asked:
		return true
	default:
		return false
	}
}

// A goalTable holds a server's goals, and publishes their status whenever one changes.
type goalTable[G, R any] struct {
	limits
	status *wrapper.Publisher[rosmsgs.GoalStatusArray]

	mu             sync.Mutex
	byID           map[ID]*job[G, R]
	running, ended []*job[G, R] // oldest first
	closed         bool
}

func (t *goalTable[G, R]) hasRoomFor(id ID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.closed && t.byID[id] == nil && len(t.running) < t.maxGoals
}

// add also counts j in handlers. It does neither once the table is closed.
func (t *goalTable[G, R]) add(j *job[G, R], handlers *sync.WaitGroup) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return false
	}
	handlers.Add(1)
	j.status = Executing
	t.byID[j.info.GoalID.UUID], t.running = j, append(t.running, j)
	t.publish()
	return true
}

// publish runs under the lock, so that the last message is the latest.
func (t *goalTable[G, R]) publish() {
	var m rosmsgs.GoalStatusArray
	for _, j := range slices.Concat(t.ended[max(len(t.ended)-listedEnded, 0):], t.running) {
		m.StatusList = append(m.StatusList, rosmsgs.GoalStatus{GoalInfo: j.info, Status: int8(j.status)})
	}
	_ = t.status.PubMsg(m) // it fails only once the server has stopped
}

// end records what a handler returned, unless the goal has ended already. It returns the status.
func (t *goalTable[G, R]) end(j *job[G, R], result R, err error) Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case j.status.Ended():
		return j.status
	case err == nil:
		j.status = Succeeded
	case j.status == Canceling && !errors.Is(err, errCrashed):
		j.status = Canceled
	default:
		j.status = Aborted
	}
	j.cancel(nil)
	j.result = result
	j.expires, j.expiry = time.Now().Add(t.keepResults), time.AfterFunc(t.keepResults, func() { t.expire(j) })
	t.running, t.ended = without(t.running, j), append(t.ended, j)
	for len(t.ended) > maxEnded && (t.ended[0].wasAsked() || time.Since(t.ended[0].accepted) > t.keepUnasked) {
		t.forget(t.ended[0])
	}
	t.publish()
	for _, waiter := range j.waiters {
		_ = waiter.Reply(t.deliver(j)) // the client is told if the result cannot be sent
	}
	j.waiters = nil
	return j.status
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

func (t *goalTable[G, R]) deliver(j *job[G, R]) rosmsgs.GetResultResponse[R] {
	if time.Until(j.expires) > t.keepDelivered {
		j.expires = time.Now().Add(t.keepDelivered)
		j.expiry.Reset(t.keepDelivered)
	}
	return rosmsgs.GetResultResponse[R]{Status: int8(j.status), Result: j.result}
}

func (t *goalTable[G, R]) expire(j *job[G, R]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[j.info.GoalID.UUID] != j {
		return
	}
	listed := slices.Index(t.ended, j) >= len(t.ended)-listedEnded
	t.forget(j)
	if listed {
		t.publish()
	}
}

func (t *goalTable[G, R]) forget(j *job[G, R]) {
	j.expiry.Stop()
	delete(t.byID, j.info.GoalID.UUID)
	t.ended = without(t.ended, j)
}

func (t *goalTable[G, R]) onGetResult(ctx context.Context, req rosmsgs.GetResultRequest) (none rosmsgs.GetResultResponse[R], err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	j := t.byID[req.GoalID.UUID]
	if j == nil {
		return none, nil // its status is Unknown
	}
	if !j.wasAsked() {
		close(j.asked)
	}
	switch {
	case j.status.Ended():
		return t.deliver(j), nil
	case len(j.waiters) >= maxWaiters:
		return none, fmt.Errorf("%w: %d requests wait for this result already", wrapper.Overloaded, maxWaiters)
	default:
		j.waiters = append(j.waiters, wrapper.DeferReply[rosmsgs.GetResultResponse[R]](ctx))
		return none, wrapper.ErrNoReply
	}
}

// selected returns the running goals that a request to cancel is for, and the code to answer with
// if there are none. A request names one goal, those accepted by a time, both, or with neither, all.
func (t *goalTable[G, R]) selected(by rosmsgs.GoalInfo) (jobs []*job[G, R], code int8) {
	t.mu.Lock()
	defer t.mu.Unlock()
	named, timed := by.GoalID != rosmsgs.UUID{}, by.Stamp != rosmsgs.Time{}
	for _, j := range t.running {
		isSelected := !named && !timed || j.info.GoalID == by.GoalID || timed && !j.info.Stamp.AsTime().After(by.Stamp.AsTime())
		if isSelected && j.outcome.Load() == nil {
			jobs = append(jobs, j)
		}
	}
	switch {
	case !named || timed:
		return jobs, rosmsgs.CancelGoal_Response_ERROR_NONE
	case t.byID[by.GoalID.UUID] == nil:
		return jobs, rosmsgs.CancelGoal_Response_ERROR_UNKNOWN_GOAL_ID
	}
	return jobs, rosmsgs.CancelGoal_Response_ERROR_GOAL_TERMINATED
}

// cancel tells the handlers of those jobs that still run to stop, and returns their goals.
func (t *goalTable[G, R]) cancel(jobs []*job[G, R]) (canceling []rosmsgs.GoalInfo) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range jobs {
		if !j.status.Ended() && j.outcome.Load() == nil {
			j.status, canceling = Canceling, append(canceling, j.info)
			j.cancel(ErrCanceled)
		}
	}
	t.publish()
	return canceling
}

// close refuses further goals, and tells every handler to stop.
func (t *goalTable[G, R]) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for _, j := range t.running {
		j.cancel(errStopped)
	}
}

// awaitAsking gives the clients of a closed table's newest goals time to ask for their results,
// unless they no longer can.
func (t *goalTable[G, R]) awaitAsking(disconnected <-chan struct{}) {
	t.mu.Lock()
	jobs := slices.Concat(t.ended, t.running)
	t.mu.Unlock()
	for _, j := range jobs {
		select {
		case <-j.asked:
		case <-disconnected:
		case <-time.After(stopWait - time.Since(j.accepted)):
		}
	}
}

// endAll ends the goals of a closed table, and stops its timers. It aborts those whose handlers have
// not returned.
func (t *goalTable[G, R]) endAll() {
	t.mu.Lock()
	running := slices.Clone(t.running)
	t.mu.Unlock()
	for _, j := range running {
		o := cmp.Or(j.outcome.Load(), &outcome[R]{err: errStopped})
		t.end(j, o.result, o.err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.ended {
		j.expiry.Stop()
	}
}
