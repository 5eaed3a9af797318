package action

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

// A goal stays in the table after its handler has returned, until its feedback is acknowledged.
func TestGoalWhoseHandlerHasReturnedCannotBeCanceled(t *testing.T) {
	j := &job[int, int]{status: Executing}
	j.info.GoalID.UUID = newID()
	table := goalTable[int, int]{running: []*job[int, int]{j}, byID: map[ID]*job[int, int]{j.info.GoalID.UUID: j}}
	jobs, _ := table.selected(j.info)
	assert.Len(t, jobs, 1)

	j.outcome.Store(&outcome[int]{err: errors.New("failed")})
	jobs, code := table.selected(j.info)
	assert.Empty(t, jobs)
	assert.Equal(t, rosmsgs.CancelGoal_Response_ERROR_GOAL_TERMINATED, code)
}
