package action

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

// A Client sends goals of type G to one action, and gets results of type R and feedback of type F.
// Any number of goals may be under way. It is safe for concurrent use.
type Client[G, R, F any] struct {
	node      *wrapper.Node
	name      string
	endpoints endpoints
	sendGoal  *wrapper.Client[rosmsgs.SendGoalRequest[G], rosmsgs.SendGoalResponse]
	getResult *wrapper.Client[rosmsgs.GetResultRequest, rosmsgs.GetResultResponse[R]]
	cancel    *wrapper.Client[rosmsgs.CancelGoal_Request, rosmsgs.CancelGoal_Response]

	mu    sync.Mutex
	goals map[ID]followed[R, F] // until their results have come
	// completed has the goals with a feedback function that have their results, until late feedback is logged.
	completed collection.Recent[ID, struct{}]
}

type followed[R, F any] struct {
	goal     *Goal[R]
	feedback func(F)
}

// NewClient returns a client of the action with that name. It does not wait for a server: goals do.
// The options apply to each of its topics and services.
func NewClient[G, R, F any](n *wrapper.Node, name string, kind rosmsgs.Action[G, R, F], opts ...wrapper.Option) (*Client[G, R, F], error) {
	p, err := protocolOf(kind)
	if err != nil {
		return nil, failure("connect to", name, err)
	}
	return newClient[G, R, F](n, name, p, opts)
}

func newClient[G, R, F any](n *wrapper.Node, name string, p protocol, opts []wrapper.Option) (*Client[G, R, F], error) {
	if name == "" {
		return nil, failure("connect to", name, errNoName)
	}
	c := &Client[G, R, F]{node: n, name: name, goals: map[ID]followed[R, F]{}}
	// In one group, a result takes its turn behind the feedback that came before it.
	inOrder := []wrapper.Option{wrapper.WithGroup("action client " + newID().String())}
	// The topics come first, so that a server which has our goal knows where feedback goes.
	connect(&c.endpoints, func() (*wrapper.Subscriber[rosmsgs.FeedbackMessage[F]], error) {
		return wrapper.NewSubscriber(n, name+feedbackTopic, c.onFeedback, slices.Concat(inOrder, opts, p.feedback)...)
	})
	connect(&c.endpoints, func() (*wrapper.Subscriber[rosmsgs.GoalStatusArray], error) {
		return wrapper.NewSubscriber(n, name+statusTopic, c.onStatus, append(slices.Clip(opts), wrapper.WithDurability())...)
	})
	c.cancel = connect(&c.endpoints, func() (*wrapper.Client[rosmsgs.CancelGoal_Request, rosmsgs.CancelGoal_Response], error) {
		return wrapper.NewClient[rosmsgs.CancelGoal_Request, rosmsgs.CancelGoal_Response](n, name+cancelGoalService, opts...)
	})
	c.getResult = connect(&c.endpoints, func() (*wrapper.Client[rosmsgs.GetResultRequest, rosmsgs.GetResultResponse[R]], error) {
		return wrapper.NewClient[rosmsgs.GetResultRequest, rosmsgs.GetResultResponse[R]](n, name+getResultService, slices.Concat(inOrder, opts, p.getResult)...)
	})
	c.sendGoal = connect(&c.endpoints, func() (*wrapper.Client[rosmsgs.SendGoalRequest[G], rosmsgs.SendGoalResponse], error) {
		return wrapper.NewClient[rosmsgs.SendGoalRequest[G], rosmsgs.SendGoalResponse](n, name+sendGoalService, slices.Concat(opts, p.sendGoal)...)
	})
	if err := c.endpoints.err; err != nil {
		c.endpoints.stop()
		return nil, failure("connect to", name, err)
	}
	return c, nil
}

// Stop disconnects, as closing the node does. Goals under way carry on at the server, and their
// Result returns wrapper.NotConnected. It may be repeated.
func (c *Client[G, R, F]) Stop() { c.endpoints.stop() }

// WaitForServer returns once the action has a server, ctx ends or the client stops.
func (c *Client[G, R, F]) WaitForServer(ctx context.Context) error {
	for _, wait := range []func(context.Context) error{c.sendGoal.WaitForServer, c.getResult.WaitForServer, c.cancel.WaitForServer} {
		if err := wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Do sends a goal and returns its result, as Send and Goal.Result do. If ctx ends first it asks the
// server to cancel the goal, waits up to five seconds for the answer to that, and returns ctx's error.
func (c *Client[G, R, F]) Do(ctx context.Context, goal G, feedback func(F)) (R, error) {
	var none R
	g, err := c.Send(ctx, goal, feedback)
	if err != nil {
		return none, err
	}
	select {
	case <-g.Done():
		return g.Result(ctx)
	case <-ctx.Done():
		refusal := g.Cancel(context.WithoutCancel(ctx))
		return none, errors.Join(failure("wait for a result of", c.name, contextError(ctx.Err())), refusal)
	}
}

// Send returns once the server has accepted the goal, and ErrRejected if it refuses. It waits for
// a server and its answer until ctx ends, or for five seconds if ctx has no deadline. A ddsbus server
// does not consider a goal after that deadline. A goal that is accepted up to a minute after Send
// has given up is canceled. After Send, ctx has no effect.
//
// feedback may be nil. A client's feedback functions run one at a time, perhaps before Send
// returns, and never once their goal is done. Results wait for them, so they must not wait for one.
// Feedback that arrives after its goal's result is dropped, and logged once for each goal. A ddsbus
// server prevents that, unless the client is silent for two seconds, or for one while the server stops.
func (c *Client[G, R, F]) Send(ctx context.Context, goal G, feedback func(F)) (*Goal[R], error) {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, qos.CallTimeout)
		defer cancel()
	}
	g, err := c.send(ctx, goal, feedback)
	return g, failure("send a goal to", c.name, err)
}

// lateAnswer is how long the answer to a goal is awaited after its sender has given up.
const lateAnswer = time.Minute

func (c *Client[G, R, F]) send(ctx context.Context, goal G, feedback func(F)) (*Goal[R], error) {
	if err := c.WaitForServer(ctx); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, contextError(ctx.Err())
	}
	g := &Goal[R]{action: c.name, id: newID(), cancel: c.cancel, ended: make(chan struct{}), done: make(chan struct{})}
	c.mu.Lock()
	c.goals[g.id] = followed[R, F]{g, feedback}
	c.mu.Unlock()

	deadline, _ := ctx.Deadline()
	asking, stopAsking := context.WithDeadline(context.Background(), deadline.Add(lateAnswer))
	answer := make(chan error)
	request := rosmsgs.SendGoalRequest[G]{GoalID: g.id.uuid(), Goal: goal}
	err := c.sendGoal.AsyncRequest(bus.WithStartDeadline(asking, deadline), request, func(reply rosmsgs.SendGoalResponse, err error) {
		stopAsking()
		if err == nil && !reply.Accepted {
			err = ErrRejected
		}
		select {
		case answer <- err:
		case <-ctx.Done():
			if err == nil { // nobody is left to tell if this fails
				_ = c.cancel.AsyncRequest(context.Background(), cancellationOf(g.id), nil)
			}
		}
	})
	if err != nil {
		stopAsking()
	} else {
		select {
		case err = <-answer:
		case <-ctx.Done():
			err = contextError(ctx.Err())
		}
	}
	if err != nil {
		c.forget(g.id, false)
		return nil, err
	}
	g.advance(Accepted)
	c.awaitResult(g)
	return g, nil
}

const (
	// goneWait is how long the server of an accepted goal may be missing before the goal is given up.
	goneWait = time.Second
	// resultWait is how long after the news of a goal's end its result is asked for once more.
	resultWait = 2 * time.Second
)

// awaitResult asks at once, as the server keeps results only for a while.
func (c *Client[G, R, F]) awaitResult(g *Goal[R]) {
	waiting, stop := context.WithTimeout(context.Background(), time.Duration(math.MaxInt64))
	var once sync.Once
	end := func(reply rosmsgs.GetResultResponse[R], err error) {
		once.Do(func() {
			if err != nil && waiting.Err() != nil {
				err = errStopped
			}
			stop()
			c.forget(g.id, err == nil)
			g.end(reply, err)
		})
	}
	ask := func() {
		if err := c.getResult.AsyncRequest(waiting, rosmsgs.GetResultRequest{GoalID: g.id.uuid()}, end); err != nil {
			end(rosmsgs.GetResultResponse[R]{}, err)
		}
	}
	ask()
	go func() {
		// A call that has been sent ends when its server goes. One that came too late would wait for another.
		soon, cancel := context.WithTimeout(waiting, goneWait)
		defer cancel()
		if errors.Is(c.getResult.WaitForServer(soon), wrapper.Timeout) {
			stop()
			return
		}
		select {
		case <-g.ended:
		case <-g.done:
		}
		select {
		case <-time.After(resultWait):
			ask() // a busy ROS 2 server keeps only its last ten requests
		case <-g.done:
		}
	}()
}

// CancelAll asks the server to cancel every goal that it has, whoever sent it. It returns those
// that the server is now canceling.
func (c *Client[G, R, F]) CancelAll(ctx context.Context) ([]ID, error) {
	reply, err := c.cancel.Request(ctx, rosmsgs.CancelGoal_Request{})
	var ids []ID
	for _, info := range reply.GoalsCanceling {
		ids = append(ids, info.GoalID.UUID)
	}
	return ids, failure("cancel the goals of", c.name, err)
}

func (c *Client[G, R, F]) forget(id ID, hasResult bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if hasResult && c.goals[id].feedback != nil {
		c.completed.Put(id, struct{}{})
	}
	delete(c.goals, id)
}

func (c *Client[G, R, F]) onFeedback(m rosmsgs.FeedbackMessage[F]) {
	c.mu.Lock()
	feedback := c.goals[m.GoalID.UUID].feedback
	_, isLate := c.completed.Take(m.GoalID.UUID)
	c.mu.Unlock()
	if feedback != nil {
		feedback(m.Feedback)
	} else if isLate {
		c.node.Logger().Warn("ddsbus: feedback arrived after its goal's result, and is dropped",
			"action", c.name, "goal", ID(m.GoalID.UUID).String(), "fix", "put what the client must get in the result")
	}
}

func (c *Client[G, R, F]) onStatus(m rosmsgs.GoalStatusArray) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range m.StatusList {
		if f, ours := c.goals[s.GoalInfo.GoalID.UUID]; ours {
			f.goal.advance(Status(s.Status))
		}
	}
}
