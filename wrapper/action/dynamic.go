package action

import (
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

// NewDynamicClient is NewClient for an action type that was loaded at run time.
func NewDynamicClient(n *wrapper.Node, name string, kind dynamic.Action, opts ...wrapper.Option) (*Client[dynamic.Message, dynamic.Message, dynamic.Message], error) {
	p, err := dynamicProtocol(kind)
	if err != nil {
		return nil, failure("connect to", name, err)
	}
	return newClient[dynamic.Message, dynamic.Message, dynamic.Message](n, name, p, opts)
}

func dynamicProtocol(kind dynamic.Action) (protocol, error) {
	if kind.SendGoal.Request == nil || kind.SendGoal.Response == nil ||
		kind.GetResult.Request == nil || kind.GetResult.Response == nil || kind.FeedbackMessage == nil {
		return protocol{}, fmt.Errorf("%w: the action's types are missing", wrapper.InvalidArgument)
	}
	sendGoalResponse, err1 := standIn[rosmsgs.SendGoalResponse](kind.SendGoal.Response)
	getResultRequest, err2 := standIn[rosmsgs.GetResultRequest](kind.GetResult.Request)
	if err := errors.Join(err1, err2); err != nil {
		return protocol{}, fmt.Errorf("%w: %w", wrapper.InvalidArgument, err)
	}
	sendGoalRequest := envelope[rosmsgs.SendGoalRequest[dynamic.Message]]{
		Type: kind.SendGoal.Request,
		pack: func(from *rosmsgs.SendGoalRequest[dynamic.Message], to *dynamic.Message) error {
			err := to.Set("goal_id.uuid", from.GoalID.UUID[:])
			if from.Goal.Type() != nil {
				err = errors.Join(err, to.Set("goal", from.Goal))
			}
			return err
		},
	}
	getResultResponse := envelope[rosmsgs.GetResultResponse[dynamic.Message]]{
		Type: kind.GetResult.Response,
		unpack: func(from dynamic.Message, to *rosmsgs.GetResultResponse[dynamic.Message]) error {
			return errors.Join(get(from, "status", &to.Status), get(from, "result", &to.Result))
		},
	}
	feedbackMessage := envelope[rosmsgs.FeedbackMessage[dynamic.Message]]{
		Type: kind.FeedbackMessage,
		unpack: func(from dynamic.Message, to *rosmsgs.FeedbackMessage[dynamic.Message]) error {
			var id []byte
			err := errors.Join(get(from, "goal_id.uuid", &id), get(from, "feedback", &to.Feedback))
			copy(to.GoalID.UUID[:], id)
			return err
		},
	}
	return protocol{
		sendGoal:  []wrapper.Option{wrapper.WithEncoding(sendGoalRequest), wrapper.WithReplyEncoding(sendGoalResponse)},
		getResult: []wrapper.Option{wrapper.WithEncoding(getResultRequest), wrapper.WithReplyEncoding(getResultResponse)},
		feedback:  []wrapper.Option{wrapper.WithEncoding(feedbackMessage)},
	}, nil
}

func standIn[T any](kind *dynamic.Type) (*cdr.Codec[T], error) {
	plain, err := cdr.For[T]()
	if err != nil {
		return nil, err
	}
	return plain.As(kind.Info())
}

func get[T any](m dynamic.Message, path string, to *T) (err error) {
	*to, err = dynamic.Get[T](m, path)
	return err
}

// An envelope encodes a T, which holds a dynamic message, by way of the dynamic type of the whole.
// A client needs each in one direction only.
type envelope[T any] struct {
	*dynamic.Type
	pack   func(from *T, to *dynamic.Message) error
	unpack func(from dynamic.Message, to *T) error
}

func (e envelope[T]) Append(dst []byte, msg *T) ([]byte, error) {
	whole := e.New()
	if err := e.pack(msg, &whole); err != nil {
		return dst, err
	}
	return e.Type.Append(dst, &whole)
}

func (e envelope[T]) Decode(sample []byte, msg *T) error {
	var whole dynamic.Message
	if err := e.Type.Decode(sample, &whole); err != nil {
		return err
	}
	return e.unpack(whole, msg)
}

func (envelope[T]) KeyHash(*T) ([16]byte, error) { return [16]byte{}, cdr.ErrNoKey }
