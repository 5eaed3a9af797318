package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

// A Handler pursues one goal, in a goroutine of its own. Its context ends when a client cancels the
// goal, with ErrCanceled as the cause, or when the server stops.
//
// If it returns no error the goal has succeeded. Otherwise the goal is canceled if a client asked
// for that, and else aborted and logged. The client gets the result either way. A panic always aborts.
//
// feedback publishes the goal's progress, from any goroutine. Feedback that cannot be sent is logged.
// The result follows once the feedback's subscribers have acknowledged it. One that is stuck delays
// results by two seconds, which is logged, and not again until it has caught up.
type Handler[G, R, F any] func(ctx context.Context, goal G, feedback func(F)) (R, error)

type goalKey struct{}

// GoalID returns the ID of the goal that a Handler's context belongs to.
func GoalID(ctx context.Context) (ID, bool) {
	id, ok := ctx.Value(goalKey{}).(ID)
	return id, ok
}

const (
	// stopWait is how long Stop waits for handlers to return their results, and clients to ask for them.
	stopWait = time.Second
	// feedbackTimeout bounds how long a result waits for the goal's feedback to be acknowledged, since
	// clients drop feedback that arrives after the result. An endpoint's Stop gives a silent peer as long.
	feedbackTimeout = sendqueue.StopSilenceTimeout
)

// A Server pursues the goals that clients send to one action.
type Server[G, R, F any] struct {
	node                 *wrapper.Node
	name                 string
	handle               Handler[G, R, F]
	accept, acceptCancel func(G) bool
	endpoints            endpoints
	feedback             *wrapper.Publisher[rosmsgs.FeedbackMessage[F]]
	getResult            wrapper.Endpoint
	goals                goalTable[G, R]
	running              sync.WaitGroup
	stopOnce             sync.Once
	done                 chan struct{}
}

// NewServer returns a server that is connected to the action with that name. It waits for discovery, as
// [wrapper.NewPublisher] does.
func NewServer[G, R, F any](n *wrapper.Node, name string, kind rosmsgs.Action[G, R, F], handle Handler[G, R, F], opts ...ServerOption) (*Server[G, R, F], error) {
	return NewServerContext(context.Background(), n, name, kind, handle, opts...)
}

// NewServerContext makes a server as [NewServer] does, but returns wrapper.Timeout or wrapper.Canceled
// if ctx ends first, and then leaves nothing connected. Once it has returned, ctx has no effect on the
// server or its goals.
func NewServerContext[G, R, F any](ctx context.Context, n *wrapper.Node, name string, kind rosmsgs.Action[G, R, F], handle Handler[G, R, F], opts ...ServerOption) (*Server[G, R, F], error) {
	s := &Server[G, R, F]{node: n, name: name, handle: handle, done: make(chan struct{})}
	settings, badSettings := newServerSettings(opts)
	p, badKind := protocolOf(kind)
	var badAccept, badAcceptCancel, badHandler error
	s.accept, badAccept = predicate[G]("WithAccept", settings.accept)
	s.acceptCancel, badAcceptCancel = predicate[G]("WithAcceptCancel", settings.acceptCancel)
	if handle == nil {
		badHandler = fmt.Errorf("%w: the handler is nil", wrapper.InvalidArgument)
	}
	err := errors.Join(badSettings, badKind, badAccept, badAcceptCancel, badHandler)
	if err == nil {
		s.goals = goalTable[G, R]{byID: map[ID]*job[G, R]{}, limits: settings.limits}
		err = s.connect(ctx, n, p, settings.endpoint)
	}
	if err != nil {
		return nil, failure("serve", name, err)
	}
	return s, nil
}

// connect opens the service for goals last, so that whoever finds that has found the rest.
func (s *Server[G, R, F]) connect(ctx context.Context, n *wrapper.Node, p protocol, opts []wrapper.Option) error {
	if s.name == "" {
		return errNoName
	}
	s.feedback = connect(&s.endpoints, func() (*wrapper.Publisher[rosmsgs.FeedbackMessage[F]], error) {
		return wrapper.NewPublisherContext[rosmsgs.FeedbackMessage[F]](ctx, n, s.name+feedbackTopic, slices.Concat(opts, p.feedback)...)
	})
	s.goals.status = connect(&s.endpoints, func() (*wrapper.Publisher[rosmsgs.GoalStatusArray], error) {
		latest := []wrapper.Option{wrapper.WithDepth(1), wrapper.WithDurability()}
		return wrapper.NewPublisherContext[rosmsgs.GoalStatusArray](ctx, n, s.name+statusTopic, slices.Concat(opts, latest)...)
	})
	connect(&s.endpoints, func() (*wrapper.Server[rosmsgs.CancelGoal_Request, rosmsgs.CancelGoal_Response], error) {
		return wrapper.NewServer(n, s.name+cancelGoalService, s.onCancel, opts...)
	})
	s.getResult = connect(&s.endpoints, func() (*wrapper.Server[rosmsgs.GetResultRequest, rosmsgs.GetResultResponse[R]], error) {
		return wrapper.NewServer(n, s.name+getResultService, s.goals.onGetResult, slices.Concat(opts, p.getResult)...)
	})
	sendGoal := connect(&s.endpoints, func() (*wrapper.Server[rosmsgs.SendGoalRequest[G], rosmsgs.SendGoalResponse], error) {
		return wrapper.NewServer(n, s.name+sendGoalService, s.onGoal, slices.Concat(opts, p.sendGoal)...)
	})
	if s.endpoints.err != nil {
		s.endpoints.stop()
		return s.endpoints.err
	}
	go func() {
		<-sendGoal.Done() // as when the node is closed
		s.Stop()
	}()
	return nil
}

// Stop refuses new goals and ends the contexts of running ones. It waits up to a second for their
// results, aborts the rest, and disconnects. It may be repeated, and called from a Handler.
// Closing the node stops the server too, but then clients may get wrapper.NotConnected instead.
func (s *Server[G, R, F]) Stop() {
	s.stopOnce.Do(func() {
		s.goals.close()
		idle := make(chan struct{})
		go func() {
			s.running.Wait()
			close(idle)
		}()
		select {
		case <-idle:
		case <-time.After(stopWait):
		}
		s.goals.awaitAsking(s.getResult.Done())
		s.goals.endAll()
		s.endpoints.stop()
		go func() {
			<-idle
			close(s.done)
		}()
	})
}

// Done is closed once the server has stopped and its last Handler has returned.
func (s *Server[G, R, F]) Done() <-chan struct{} { return s.done }

func (s *Server[G, R, F]) onGoal(ctx context.Context, req rosmsgs.SendGoalRequest[G]) (rosmsgs.SendGoalResponse, error) {
	id := ID(req.GoalID.UUID)
	// Only this callback adds goals, so there is still room after accept.
	if !s.goals.hasRoomFor(id) || !s.accept(req.Goal) {
		return rosmsgs.SendGoalResponse{}, nil
	}
	goalCtx, cancel := context.WithCancelCause(context.WithValue(context.Background(), goalKey{}, id))
	j := newJob[G, R](req, s.node.Clock().Stamp(), cancel) // a client cancels by time on the same clock
	if !s.goals.add(j, &s.running) {
		cancel(nil)
		return rosmsgs.SendGoalResponse{}, nil
	}
	// The answer goes out before any feedback. It fails only if the server has stopped.
	_ = wrapper.DeferReply[rosmsgs.SendGoalResponse](ctx).Reply(rosmsgs.SendGoalResponse{Accepted: true, Stamp: j.info.Stamp})
	go s.run(goalCtx, j)
	return rosmsgs.SendGoalResponse{}, wrapper.ErrNoReply
}

func (s *Server[G, R, F]) run(ctx context.Context, j *job[G, R]) {
	var (
		result         R
		err            = errCrashed // as it stays after runtime.Goexit
		reported, lost atomic.Bool
	)
	log := s.node.Logger().With("action", s.name, "goal", ID(j.info.GoalID.UUID).String())
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: panic: %v\n%s", errCrashed, value, debug.Stack())
		}
		obeyed := ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, errStopped))
		j.outcome.Store(&outcome[R]{result, err})
		if reported.Load() && errors.Is(s.flushFeedback(), wrapper.Timeout) {
			log.Warn("ddsbus: a subscriber has not acknowledged a goal's feedback, so results no longer wait for it",
				"timeout", feedbackTimeout, "fix", "resume or stop the client that is stuck")
		}
		if s.goals.end(j, result, err) == Aborted && !obeyed {
			log.Warn("ddsbus: a goal was aborted", "cause", cmp.Or(err, errStopped))
		}
		s.running.Done()
	}()
	result, err = s.handle(ctx, j.goal, func(progress F) {
		reported.Store(true)
		err := s.feedback.PubMsg(rosmsgs.FeedbackMessage[F]{GoalID: j.info.GoalID, Feedback: progress})
		if err != nil && !errors.Is(err, wrapper.NotConnected) && !lost.Swap(true) {
			log.Warn("ddsbus: a goal's feedback cannot be sent", "cause", err)
		}
	})
}

func (s *Server[G, R, F]) flushFeedback() error {
	ctx, cancel := context.WithTimeout(context.Background(), feedbackTimeout)
	defer cancel()
	return s.feedback.Flush(sendqueue.SkipOverdueReaders(ctx))
}

func (s *Server[G, R, F]) onCancel(_ context.Context, req rosmsgs.CancelGoal_Request) (rosmsgs.CancelGoal_Response, error) {
	jobs, code := s.goals.selected(req.GoalInfo)
	if len(jobs) == 0 {
		return rosmsgs.CancelGoal_Response{ReturnCode: code}, nil
	}
	if jobs = slices.DeleteFunc(jobs, func(j *job[G, R]) bool { return !s.acceptCancel(j.goal) }); len(jobs) == 0 {
		return rosmsgs.CancelGoal_Response{ReturnCode: rosmsgs.CancelGoal_Response_ERROR_REJECTED}, nil
	}
	reply := rosmsgs.CancelGoal_Response{GoalsCanceling: s.goals.cancel(jobs)}
	if len(reply.GoalsCanceling) == 0 {
		reply.ReturnCode = rosmsgs.CancelGoal_Response_ERROR_GOAL_TERMINATED
	}
	return reply, nil
}
