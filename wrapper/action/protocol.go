package action

import (
	"fmt"
	"slices"

	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

// These follow an action's name, in those of its services and topics.
const (
	sendGoalService   = ros2.ActionInfix + "send_goal"
	getResultService  = ros2.ActionInfix + "get_result"
	cancelGoalService = ros2.ActionInfix + "cancel_goal"
	feedbackTopic     = ros2.ActionInfix + "feedback"
	statusTopic       = ros2.ActionInfix + "status"
)

// A protocol holds the options that give each endpoint of one action its types.
type protocol struct{ sendGoal, getResult, feedback []wrapper.Option }

func protocolOf[G, R, F any](kind rosmsgs.Action[G, R, F]) (protocol, error) {
	c, err := kind.Codecs()
	if err != nil {
		return protocol{}, fmt.Errorf("%w: %w", wrapper.InvalidArgument, err)
	}
	return protocol{
		sendGoal:  []wrapper.Option{wrapper.WithEncoding(c.SendGoalRequest), wrapper.WithReplyEncoding(c.SendGoalResponse)},
		getResult: []wrapper.Option{wrapper.WithEncoding(c.GetResultRequest), wrapper.WithReplyEncoding(c.GetResultResponse)},
		feedback:  []wrapper.Option{wrapper.WithEncoding(c.FeedbackMessage)},
	}, nil
}

// endpoints are those of one server or client, in the order they were connected in.
type endpoints struct {
	all []wrapper.Endpoint
	err error
}

// connect adds the endpoint that open returns, unless an earlier one failed.
func connect[E wrapper.Endpoint](to *endpoints, open func() (E, error)) (e E) {
	if to.err == nil {
		if e, to.err = open(); to.err == nil {
			to.all = append(to.all, e)
		}
	}
	return e
}

func (e *endpoints) stop() {
	for _, endpoint := range slices.Backward(e.all) {
		endpoint.Stop()
	}
}
