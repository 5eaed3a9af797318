package action_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/action"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

func TestMain(m *testing.M) { testenv.Main(leakChecker{m}, testenv.Roles{"client": runClient}) }

// A leakChecker fails a run of the tests that leaves goroutines behind.
type leakChecker struct{ *testing.M }

func (m leakChecker) Run() (exitCode int) {
	goleak.VerifyTestMain(m.M, goleak.Cleanup(func(code int) { exitCode = code }))
	return exitCode
}

type (
	goal     = msgs.Fibonacci_Goal
	result   = msgs.Fibonacci_Result
	progress = msgs.Fibonacci_Feedback
	handler  = action.Handler[goal, result, progress]
	server   = action.Server[goal, result, progress]
	client   = action.Client[goal, result, progress]
)

const patience = time.Minute

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func newNode(t testing.TB, opts ...wrapper.NodeOption) *wrapper.Node {
	t.Helper()
	n, err := wrapper.NewNode("test", append(opts, wrapper.WithPrivateBus(t.Name()))...)
	require.NoError(t, err)
	t.Cleanup(func() { n.Close() })
	return n
}

func newClient(t testing.TB) *client {
	t.Helper()
	c, err := action.NewClient(newNode(t), "count", msgs.Fibonacci_Action)
	require.NoError(t, err)
	return c
}

func newServer(t testing.TB, handle handler, opts ...action.ServerOption) *server {
	t.Helper()
	s, err := action.NewServer(newNode(t), "count", msgs.Fibonacci_Action, handle, opts...)
	require.NoError(t, err)
	return s
}

func send(t *testing.T, c *client, order int32) *action.Goal[result] {
	t.Helper()
	g, err := c.Send(soon(t), goal{Order: order}, nil)
	require.NoError(t, err)
	return g
}

func only(n int32) result { return result{Sequence: []int32{n}} }

// count reports each number below the order, and returns the order.
func count(_ context.Context, g goal, feedback func(progress)) (result, error) {
	for i := range g.Order {
		feedback(progress{Sequence: []int32{g.Order, i}})
	}
	return only(g.Order), nil
}

// untilEnded returns the order once its context ends, and sends the cause if it can.
func untilEnded(causes chan<- error) handler {
	return func(ctx context.Context, g goal, _ func(progress)) (result, error) {
		<-ctx.Done()
		select {
		case causes <- context.Cause(ctx):
		default:
		}
		return only(g.Order), ctx.Err()
	}
}

func expectEnd(t *testing.T, g *action.Goal[result], want result, status action.Status, cause error) {
	t.Helper()
	got, err := g.Result(soon(t))
	assert.ErrorIs(t, err, cause)
	assert.Equal(t, want, got)
	assert.Equal(t, status, g.Status())
}

func TestEachGoalGetsAllItsOwnFeedbackAndThenItsResult(t *testing.T) {
	newServer(t, count)
	clients := []*client{newClient(t), newClient(t)}
	var goals sync.WaitGroup
	for order := range int32(60) {
		goals.Go(func() {
			var next int32
			got, err := clients[order%2].Do(soon(t), goal{Order: order}, func(p progress) {
				assert.Equal(t, []int32{order, next}, p.Sequence)
				next++
			})
			assert.NoError(t, err)
			assert.Equal(t, only(order), got)
			assert.Equal(t, order, next)
		})
	}
	goals.Wait()
}

func TestRejection(t *testing.T) {
	newServer(t, untilEnded(nil), action.WithAccept(func(g goal) bool { return g.Order > 0 }), action.WithMaxGoals(1))
	c := newClient(t)
	_, err := c.Send(soon(t), goal{Order: 0}, nil)
	assert.ErrorIs(t, err, action.ErrRejected)

	first := send(t, c, 1)
	_, err = c.Send(soon(t), goal{Order: 2}, nil)
	assert.ErrorIs(t, err, action.ErrRejected, "one is running")
	require.NoError(t, first.Cancel(soon(t)))
	testenv.Receive(t, first.Done())
	send(t, c, 3)
}

func TestFailingHandlersAbort(t *testing.T) {
	newServer(t, func(_ context.Context, g goal, _ func(progress)) (result, error) {
		switch g.Order {
		case 1:
			panic("stuck")
		case 2:
			runtime.Goexit()
		}
		return only(g.Order), errors.New("blocked")
	})
	c := newClient(t)
	expectEnd(t, send(t, c, 1), result{}, action.Aborted, action.ErrAborted)
	expectEnd(t, send(t, c, 2), result{}, action.Aborted, action.ErrAborted)
	expectEnd(t, send(t, c, 3), only(3), action.Aborted, action.ErrAborted)
}

func TestCancel(t *testing.T) {
	causes := make(chan error, 1)
	newServer(t, untilEnded(causes), action.WithAcceptCancel(func(g goal) bool { return g.Order != 0 }))
	c := newClient(t)
	firm, one, two, three := send(t, c, 0), send(t, c, 1), send(t, c, 2), send(t, c, 3)
	assert.ErrorIs(t, firm.Cancel(soon(t)), action.ErrRejected)

	require.NoError(t, one.Cancel(soon(t)))
	assert.ErrorIs(t, testenv.Receive(t, causes), action.ErrCanceled)
	expectEnd(t, one, only(1), action.Canceled, action.ErrCanceled)
	assert.NoError(t, one.Cancel(soon(t)), "it has ended")
	require.Eventually(t, func() bool { return two.Status() == action.Executing }, patience, time.Millisecond)

	ids, err := newClient(t).CancelAll(soon(t))
	require.NoError(t, err)
	assert.Equal(t, []action.ID{two.ID(), three.ID()}, ids)
	expectEnd(t, three, only(3), action.Canceled, action.ErrCanceled)

	brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err = firm.Result(brief)
	assert.ErrorIs(t, err, wrapper.Timeout)
	assert.Equal(t, action.Executing, firm.Status())
}

func TestContextCancelsTheGoal(t *testing.T) {
	for _, when := range []string{"while it runs", "before it is accepted"} {
		t.Run(when, func(t *testing.T) {
			ctx, cancel := context.WithCancel(soon(t))
			causes, returned := make(chan error, 1), make(chan struct{})
			newServer(t, func(ctx context.Context, g goal, feedback func(progress)) (result, error) {
				feedback(progress{})
				return untilEnded(causes)(ctx, g, feedback)
			}, action.WithAccept(func(goal) bool {
				if when == "before it is accepted" {
					cancel()
					<-returned
				}
				return true
			}))
			_, err := newClient(t).Do(ctx, goal{}, func(progress) { cancel() })
			close(returned)
			assert.ErrorIs(t, err, context.Canceled)
			assert.ErrorIs(t, err, wrapper.Canceled)
			assert.ErrorIs(t, testenv.Receive(t, causes), action.ErrCanceled)
		})
	}
}

func TestGoalWithNoServerIsNeverSent(t *testing.T) {
	c := newClient(t)
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := c.Send(brief, goal{Order: 1}, nil)
	assert.ErrorIs(t, err, wrapper.Timeout)

	ids := make(chan action.ID, 2)
	newServer(t, func(ctx context.Context, _ goal, _ func(progress)) (result, error) {
		id, _ := action.GoalID(ctx)
		ids <- id
		return result{}, nil
	})
	assert.Equal(t, send(t, c, 2).ID(), testenv.Receive(t, ids))
}

func TestStop(t *testing.T) {
	causes, release := make(chan error, 1), make(chan struct{})
	s := newServer(t, func(ctx context.Context, g goal, feedback func(progress)) (result, error) {
		if g.Order == 0 {
			<-release
			return result{}, nil
		}
		return untilEnded(causes)(ctx, g, feedback)
	})
	c := newClient(t)
	deaf, obedient := send(t, c, 0), send(t, c, 1)
	s.Stop()
	assert.ErrorIs(t, testenv.Receive(t, causes), wrapper.NotConnected)
	expectEnd(t, obedient, only(1), action.Aborted, action.ErrAborted)
	expectEnd(t, deaf, result{}, action.Aborted, action.ErrAborted)
	select {
	case <-s.Done():
		t.Error("Done is closed while a handler runs")
	default:
	}
	close(release)
	testenv.Receive(t, s.Done())
	s.Stop()
}

func TestResultDoesNotWaitForThoseWhoHaveGone(t *testing.T) {
	n, release := newNode(t), make(chan struct{})
	s, err := action.NewServer(n, "count", msgs.Fibonacci_Action, func(context.Context, goal, func(progress)) (result, error) {
		<-release
		return result{}, nil
	})
	require.NoError(t, err)
	leaving := newClient(t)
	first, second := send(t, leaving, 1), send(t, newClient(t), 2)

	leaving.Stop()
	_, err = first.Result(soon(t))
	assert.ErrorIs(t, err, wrapper.NotConnected)

	require.NoError(t, n.Close())
	_, err = second.Result(soon(t))
	assert.ErrorIs(t, err, wrapper.NotConnected)
	close(release)
	testenv.Receive(t, s.Done())
}

// A rawClient speaks the protocol step by step, as other clients may.
type rawClient struct {
	t       *testing.T
	goals   *wrapper.Client[rosmsgs.SendGoalRequest[goal], rosmsgs.SendGoalResponse]
	results *wrapper.Client[resultRequest, resultReply]
}

func newRawClient(t *testing.T, n *wrapper.Node) rawClient {
	codecs, err := msgs.Fibonacci_Action.Codecs()
	require.NoError(t, err)
	c := rawClient{t: t}
	c.goals, err = wrapper.NewClient[rosmsgs.SendGoalRequest[goal], rosmsgs.SendGoalResponse](n, "count/_action/send_goal",
		wrapper.WithEncoding(codecs.SendGoalRequest), wrapper.WithReplyEncoding(codecs.SendGoalResponse))
	require.NoError(t, err)
	c.results, err = wrapper.NewClient[resultRequest, resultReply](n, "count/_action/get_result",
		wrapper.WithEncoding(codecs.GetResultRequest), wrapper.WithReplyEncoding(codecs.GetResultResponse))
	require.NoError(t, err)
	return c
}

func uuid(id int) rosmsgs.UUID { return rosmsgs.UUID{UUID: [16]byte{byte(id), byte(id >> 8)}} }

func (c rawClient) start(id int) (info rosmsgs.GoalInfo, accepted bool) {
	reply, err := c.goals.Request(soon(c.t), rosmsgs.SendGoalRequest[goal]{GoalID: uuid(id)})
	require.NoError(c.t, err)
	return rosmsgs.GoalInfo{GoalID: uuid(id), Stamp: reply.Stamp}, reply.Accepted
}

func (c rawClient) outcome(id int) action.Status {
	reply, err := c.results.Request(soon(c.t), rosmsgs.GetResultRequest{GoalID: uuid(id)})
	assert.NoError(c.t, err)
	return action.Status(reply.Status)
}

func TestBurstOfGoalsLosesNoResult(t *testing.T) {
	newServer(t, count, action.WithMaxGoals(2000), action.WithUnaskedTimeout(time.Hour))
	c := newRawClient(t, newNode(t))
	for id := 1; id <= 1100; id++ {
		c.start(id)
	}
	assert.Equal(t, action.Succeeded, c.outcome(1))
}

func TestAskingDoesNotProlongAResult(t *testing.T) {
	newServer(t, count, action.WithResultTimeout(500*time.Millisecond))
	c := newRawClient(t, newNode(t))
	c.start(1)
	require.Eventually(t, func() bool { return c.outcome(1) == action.Unknown }, patience/4, time.Millisecond)
}

func TestStopWaitsForANewGoalsResultToBeAskedFor(t *testing.T) {
	causes := make(chan error, 1)
	s := newServer(t, untilEnded(causes))
	c := newRawClient(t, newNode(t))
	c.start(1)
	go s.Stop()
	require.ErrorIs(t, testenv.Receive(t, causes), wrapper.NotConnected)
	time.Sleep(100 * time.Millisecond) // a slow client
	assert.Equal(t, action.Aborted, c.outcome(1))
	testenv.Receive(t, s.Done())
}

type (
	resultRequest = rosmsgs.GetResultRequest
	resultReply   = rosmsgs.GetResultResponse[result]
)

// serveRaw offers an action's services as another server might. It accepts each goal once onGoal returns.
func serveRaw(t *testing.T, onGoal func(results wrapper.Endpoint), onGetResult wrapper.Handler[resultRequest, resultReply]) {
	n := newNode(t)
	codecs, err := msgs.Fibonacci_Action.Codecs()
	require.NoError(t, err)
	_, err = wrapper.NewServer[rosmsgs.CancelGoal_Request, rosmsgs.CancelGoal_Response](n, "count/_action/cancel_goal", nil)
	require.NoError(t, err)
	results, err := wrapper.NewServer(n, "count/_action/get_result", onGetResult,
		wrapper.WithEncoding(codecs.GetResultRequest), wrapper.WithReplyEncoding(codecs.GetResultResponse))
	require.NoError(t, err)
	_, err = wrapper.NewServer(n, "count/_action/send_goal", func(context.Context, rosmsgs.SendGoalRequest[goal]) (rosmsgs.SendGoalResponse, error) {
		onGoal(results)
		return rosmsgs.SendGoalResponse{Accepted: true}, nil
	}, wrapper.WithEncoding(codecs.SendGoalRequest), wrapper.WithReplyEncoding(codecs.SendGoalResponse))
	require.NoError(t, err)
}

func TestServerThatGoesAsItAcceptsEndsTheGoal(t *testing.T) {
	t.Parallel()
	serveRaw(t, wrapper.Endpoint.Stop, nil)
	_, err := send(t, newClient(t), 1).Result(soon(t))
	assert.ErrorIs(t, err, wrapper.NotConnected)
}

func TestLostRequestForAResultIsRepeated(t *testing.T) {
	t.Parallel()
	status, err := wrapper.NewPublisher[rosmsgs.GoalStatusArray](newNode(t), "count/_action/status", wrapper.WithDurability())
	require.NoError(t, err)
	lost := false
	serveRaw(t, func(wrapper.Endpoint) {}, func(_ context.Context, req resultRequest) (resultReply, error) {
		if lost {
			return resultReply{Status: int8(action.Succeeded), Result: only(7)}, nil
		}
		lost = true
		ended := rosmsgs.GoalStatus{GoalInfo: rosmsgs.GoalInfo{GoalID: req.GoalID}, Status: int8(action.Succeeded)}
		assert.NoError(t, status.PubMsg(rosmsgs.GoalStatusArray{StatusList: []rosmsgs.GoalStatus{ended}}))
		return resultReply{}, wrapper.ErrNoReply
	})
	expectEnd(t, send(t, newClient(t), 1), only(7), action.Succeeded, nil)
}

func TestNoFailureOfAHandlerIsSilent(t *testing.T) {
	log := testenv.CaptureLog(t)
	newServer(t, func(ctx context.Context, g goal, _ func(progress)) (result, error) {
		if g.Order == 0 {
			return result{}, fmt.Errorf("the arm: %w", context.Canceled)
		}
		<-ctx.Done()
		panic("while braking")
	})
	c := newClient(t)
	expectEnd(t, send(t, c, 0), result{}, action.Aborted, action.ErrAborted)
	g := send(t, c, 1)
	require.NoError(t, g.Cancel(soon(t)))
	expectEnd(t, g, result{}, action.Aborted, action.ErrAborted)
	require.False(t, t.Failed())
	log.Expect("the arm")
	log.Expect("while braking")
}

// TestProtocol asks what Client never does, as other clients may.
func TestProtocol(t *testing.T) {
	newServer(t, untilEnded(nil), action.WithResultTimeout(300*time.Millisecond))
	n := newNode(t)
	c := newRawClient(t, n)
	cancels, err := wrapper.NewClient[rosmsgs.CancelGoal_Request, rosmsgs.CancelGoal_Response](n, "count/_action/cancel_goal")
	require.NoError(t, err)
	cancel := func(by rosmsgs.GoalInfo) rosmsgs.CancelGoal_Response {
		reply, err := cancels.Request(soon(t), rosmsgs.CancelGoal_Request{GoalInfo: by})
		require.NoError(t, err)
		return reply
	}

	first, _ := c.start(1)
	second, _ := c.start(2)
	c.start(3)
	fourth, _ := c.start(4)
	_, accepted := c.start(1)
	assert.False(t, accepted, "the id is in use")
	assert.Equal(t, rosmsgs.CancelGoal_Response_ERROR_UNKNOWN_GOAL_ID, cancel(rosmsgs.GoalInfo{GoalID: uuid(9)}).ReturnCode)
	assert.Equal(t, []rosmsgs.GoalInfo{first, second, fourth}, cancel(rosmsgs.GoalInfo{GoalID: fourth.GoalID, Stamp: second.Stamp}).GoalsCanceling)

	// A subscriber that comes late gets the list as it is, from which the three goals expire.
	lists := make(chan rosmsgs.GoalStatusArray, 10)
	_, err = wrapper.NewSubscriber(n, "count/_action/status", func(m rosmsgs.GoalStatusArray) { lists <- m }, wrapper.WithQos(wrapper.Ros2LatchedQoS()))
	require.NoError(t, err)
	for len(testenv.Receive(t, lists).StatusList) != 1 {
		continue
	}
	assert.Equal(t, action.Unknown, c.outcome(1))
}

func TestDynamicClient(t *testing.T) {
	n := newNode(t, wrapper.WithRos2())
	_, err := action.NewServer(n, "~/count", msgs.Fibonacci_Action, count)
	require.NoError(t, err)
	kind, err := dynamic.FindAction("example_interfaces/action/Fibonacci", "../../examples/typed/ros2/interfaces")
	require.NoError(t, err)
	c, err := action.NewDynamicClient(n, "/test/count", kind)
	require.NoError(t, err)
	two, err := kind.Goal.FromYAML([]byte("{order: 2}"))
	require.NoError(t, err)

	var heard []string
	got, err := c.Do(soon(t), two, func(m dynamic.Message) { heard = append(heard, m.String()) })
	require.NoError(t, err)
	assert.JSONEq(t, `{"sequence":[2]}`, got.String())
	require.Len(t, heard, 2)
	assert.JSONEq(t, `{"sequence":[2,1]}`, heard[1])

	_, err = c.Send(soon(t), kind.Result.New(), nil)
	assert.ErrorIs(t, err, wrapper.EncodeError)
}

func TestBadArguments(t *testing.T) {
	n := newNode(t)
	serve := func(name string, handle handler, opts ...action.ServerOption) error {
		_, err := action.NewServer(n, name, msgs.Fibonacci_Action, handle, opts...)
		return err
	}
	_, noKind := action.NewClient(n, "count", rosmsgs.Action[goal, result, progress]{})
	_, noTypes := action.NewDynamicClient(n, "count", dynamic.Action{})
	_, noName := action.NewClient(n, "", msgs.Fibonacci_Action)
	_, noNode := action.NewClient(nil, "count", msgs.Fibonacci_Action)
	for why, err := range map[string]error{
		"ddsbus gen":           noKind,
		"types are missing":    noTypes,
		"node is nil":          noNode,
		"'-'":                  serve("a-b", count),
		"name is empty":        serve("", count),
		"is empty":             noName,
		"handler is nil":       serve("count", nil),
		"above zero":           serve("count", count, action.WithMaxGoals(0)),
		"WithAccept was given": serve("count", count, action.WithAccept(func(int) bool { return true })),
		"does not apply":       serve("count", count, action.WithEndpointOptions(wrapper.WithKeepAll())),
	} {
		assert.ErrorIs(t, err, wrapper.InvalidArgument)
		assert.ErrorContains(t, err, why)
	}
	graph, err := n.Graph(soon(t))
	require.NoError(t, err)
	assert.Empty(t, graph.Endpoints, "nothing is left half connected")
}

func TestGoalThatExpiresInTheQueueIsNeverConsidered(t *testing.T) {
	considered, released := make(chan int32, 3), make(chan struct{})
	newServer(t, count, action.WithAccept(func(g goal) bool {
		considered <- g.Order
		<-released
		return true
	}))
	c := newClient(t)
	var first sync.WaitGroup
	first.Go(func() {
		_, err := c.Send(soon(t), goal{Order: 1}, nil)
		assert.NoError(t, err)
	})
	require.EqualValues(t, 1, testenv.Receive(t, considered))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := c.Send(ctx, goal{Order: 2}, nil)
	close(released)
	require.ErrorIs(t, err, wrapper.Timeout)
	first.Wait()
	send(t, c, 3)
	assert.EqualValues(t, 3, testenv.Receive(t, considered))
}

func TestNewServerContextBoundsOnlyTheCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := action.NewServerContext(ctx, newNode(t), "count", msgs.Fibonacci_Action, func(ctx context.Context, g goal, _ func(progress)) (result, error) {
		return only(g.Order), ctx.Err()
	})
	cancel()
	require.NoError(t, err)
	expectEnd(t, send(t, newClient(t), 1), only(1), action.Succeeded, nil)

	_, err = action.NewServerContext(ctx, newNode(t), "other", msgs.Fibonacci_Action, count)
	assert.ErrorIs(t, err, wrapper.Canceled)
}

func TestServerLogsToItsNode(t *testing.T) {
	log, logger := testenv.NewLog(t)
	_, err := action.NewServer(newNode(t, wrapper.WithLogger(logger)), "count", msgs.Fibonacci_Action,
		func(context.Context, goal, func(progress)) (result, error) { return result{}, errors.New("blocked") })
	require.NoError(t, err)
	send(t, newClient(t), 1)
	log.Expect("a goal was aborted")
}
