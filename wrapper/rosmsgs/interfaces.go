package rosmsgs

import (
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A Service describes a ROS 2 service type. Servers and clients need only Request and Response,
// which know their own DDS names and hashes.
type Service[Request, Response any] struct {
	Name string // such as "example_interfaces/srv/AddTwoInts"
	Hash string // "RIHS01_..."
}

// An Action describes a ROS 2 action type. "ddsbus gen" declares one for each action, such as
// Fibonacci_Action.
type Action[Goal, Result, Feedback any] struct {
	Name string // such as "example_interfaces/action/Fibonacci"
	Hash string // "RIHS01_..."

	// The types that ROS 2 derives from the action.
	SendGoalRequest, SendGoalResponse   *cdr.Type
	GetResultRequest, GetResultResponse *cdr.Type
	FeedbackMessage                     *cdr.Type
}

// SendGoalRequest asks a server to pursue a goal.
type SendGoalRequest[Goal any] struct {
	GoalID UUID
	Goal   Goal
}

// SendGoalResponse says whether, and when, a server accepted a goal.
type SendGoalResponse struct {
	Accepted bool
	Stamp    Time
}

// GetResultRequest asks for a goal's result. The server replies once the goal has ended.
type GetResultRequest struct {
	GoalID UUID
}

// GetResultResponse says how a goal ended.
type GetResultResponse[Result any] struct {
	Status int8 // a status of [GoalStatus]
	Result Result
}

// FeedbackMessage reports a goal's progress.
type FeedbackMessage[Feedback any] struct {
	GoalID   UUID
	Feedback Feedback
}

// ActionCodecs let code that serves every action send and receive the types derived from one. Each
// codec has the derived type's DDS name, hash and schema.
type ActionCodecs[Goal, Result, Feedback any] struct {
	SendGoalRequest   *cdr.Codec[SendGoalRequest[Goal]]
	SendGoalResponse  *cdr.Codec[SendGoalResponse]
	GetResultRequest  *cdr.Codec[GetResultRequest]
	GetResultResponse *cdr.Codec[GetResultResponse[Result]]
	FeedbackMessage   *cdr.Codec[FeedbackMessage[Feedback]]
}

// Codecs returns the codecs of the derived types. It fails only for an Action that "ddsbus gen" did
// not declare.
func (a Action[Goal, Result, Feedback]) Codecs() (ActionCodecs[Goal, Result, Feedback], error) {
	var c ActionCodecs[Goal, Result, Feedback]
	for _, err := range []error{
		standIn(&c.SendGoalRequest, a.SendGoalRequest),
		standIn(&c.SendGoalResponse, a.SendGoalResponse),
		standIn(&c.GetResultRequest, a.GetResultRequest),
		standIn(&c.GetResultResponse, a.GetResultResponse),
		standIn(&c.FeedbackMessage, a.FeedbackMessage),
	} {
		if err != nil {
			return c, fmt.Errorf("action %q: %w", a.Name, err)
		}
	}
	return c, nil
}

func standIn[T any](codec **cdr.Codec[T], derived *cdr.Type) error {
	if derived == nil {
		return errors.New("its derived types are not described; use the Action that ddsbus gen declares")
	}
	plain, err := cdr.For[T]()
	if err == nil {
		*codec, err = plain.As(derived.TypeInfo)
	}
	return err
}
