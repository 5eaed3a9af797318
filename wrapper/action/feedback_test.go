package action_test

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/action"
)

// runClient prints a line for the feedback of one goal, and stays subscribed until its input ends.
func runClient([]string) error {
	node, err := wrapper.NewNode("client")
	if err != nil {
		return err
	}
	defer node.Close()
	c, err := action.NewClient(node, "count", msgs.Fibonacci_Action)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if _, err = c.Do(ctx, goal{Order: 1}, func(progress) { fmt.Println("feedback") }); err == nil {
		fmt.Println("result")
		testenv.AwaitLine()
	}
	return err
}

// serveWithFrozenClient returns a server and a running client, beside a client whose process is frozen.
// Its lease outlasts the test.
func serveWithFrozenClient(t *testing.T) (*server, *client, *testenv.Log) {
	t.Parallel()
	bus := testenv.NewBus(t)
	log, logger := testenv.NewLog(t)
	node, err := wrapper.NewNode("test", wrapper.WithDomain(bus.Domain), wrapper.WithLogger(logger))
	require.NoError(t, err)
	t.Cleanup(func() { node.Close() })
	s, err := action.NewServer(node, "count", msgs.Fibonacci_Action, count)
	require.NoError(t, err)
	c, err := action.NewClient(node, "count", msgs.Fibonacci_Action)
	require.NoError(t, err)
	frozen := bus.WithEnv("CYCLONEDDS_URI=<Discovery><LeaseDuration>600s</LeaseDuration></Discovery>").Start("client")
	frozen.Expect("feedback")
	frozen.Expect("result")
	frozen.Signal(syscall.SIGSTOP)
	return s, c, log
}

func TestFrozenClientDelaysOneResultAndOthersLoseNoFeedback(t *testing.T) {
	_, c, log := serveWithFrozenClient(t)
	const order = 50
	logOffset := len(log.String())
	for range 5 {
		feedbackCount := 0
		_, err := c.Do(soon(t), goal{Order: order}, func(progress) { feedbackCount++ })
		require.NoError(t, err)
		require.Equal(t, order, feedbackCount)
	}
	assert.Equal(t, 1, strings.Count(log.String()[logOffset:], "has not acknowledged a goal's feedback"), log.String())
}

func TestStopKeepsAResultThatWaitsForAFrozenClient(t *testing.T) {
	s, c, _ := serveWithFrozenClient(t)
	received := make(chan progress, 1)
	g, err := c.Send(soon(t), goal{Order: 1}, func(p progress) { received <- p })
	require.NoError(t, err)
	testenv.Receive(t, received)
	s.Stop()
	expectEnd(t, g, only(1), action.Succeeded, nil)
}

func TestFeedbackAfterTheResultIsLogged(t *testing.T) {
	feedbackFunctions := make(chan func(progress), 1)
	newServer(t, func(_ context.Context, _ goal, feedback func(progress)) (result, error) {
		feedbackFunctions <- feedback
		return result{}, nil
	})
	log, logger := testenv.NewLog(t)
	c, err := action.NewClient(newNode(t, wrapper.WithLogger(logger)), "count", msgs.Fibonacci_Action)
	require.NoError(t, err)
	_, err = c.Do(soon(t), goal{}, func(progress) { t.Error("feedback was delivered after the result") })
	require.NoError(t, err)
	testenv.Receive(t, feedbackFunctions)(progress{})
	log.Expect("feedback arrived after its goal's result")
}
