package ros2

import (
	"context"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// Each of these first addends makes the Fast DDS server behave in some way.
const afterTheNext, never, withMoreBytes = -1, -2, -3

func startFastDDS(t *testing.T, role string) (peer *testenv.Process, domain int) {
	t.Helper()
	return startFastDDSProgram(t, "testdata/fastdds.cpp", role)
}

func startFastDDSProgram(t *testing.T, source, argument string) (peer *testenv.Process, domain int) {
	t.Helper()
	t.Parallel()
	program := testenv.BuildFastDDS(t, source)
	bus := testenv.NewBus(t)
	peer = bus.Exec(program, strconv.Itoa(bus.Domain), argument)
	peer.Expect("ready")
	return peer, bus.Domain
}

func callLater(t *testing.T, client *sumsFrom, a, b int64) <-chan error {
	t.Helper()
	outcome := make(chan error, 1)
	require.NoError(t, client.AsyncRequest(soon(t), addends{A: a, B: b}, func(reply sum, err error) {
		if err == nil {
			assert.Equal(t, a+b, reply.Sum)
		}
		outcome <- err
	}))
	return outcome
}

func TestTopicsWithFastDDS(t *testing.T) {
	_, domain := startFastDDS(t, "repeater")
	n := hostNode(t, "talker", domain)
	again, pub := subscribe[msgs.String](t, n, "again"), publish[msgs.String](t, n, "chatter")
	require.NoError(t, pub.WaitForSubscribers(soon(t), 1))
	// The repeater cannot tell when we have found its writer, so the first messages may be missed.
	eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, pub.PubMsg(msgs.String{}))
		select {
		case <-again:
		default:
			c.Errorf("nothing has come back")
		}
	})
	for _, text := range []string{"a", "ab", "abc", "Grüße", strings.Repeat("large ", 50_000)} {
		require.NoError(t, pub.PubMsg(msgs.String{Data: text}))
		got := testenv.Receive(t, again)
		for got.Data == "" {
			got = testenv.Receive(t, again)
		}
		assert.Equal(t, text, got.Data)
	}
}

func TestCallsToFastDDS(t *testing.T) {
	server, domain := startFastDDS(t, "server")
	n := hostNode(t, "caller", domain)
	expectOwnSums(t, n, "add_two_ints")

	client := newClient(t, n, "add_two_ints", wrapper.WithMaxMessageSize(200_000))
	overtaken := callLater(t, client, afterTheNext, 50)
	expectSum(t, client, 1, 2)
	assert.NoError(t, testenv.Receive(t, overtaken))

	expectSum(t, client, withMoreBytes, 150_000) // in fragments
	_, err := client.Request(soon(t), addends{A: withMoreBytes, B: 250_000})
	assert.ErrorIs(t, err, wrapper.TooLarge)

	unanswered := callLater(t, client, never, 0)
	expectSum(t, client, 3, 4)
	assert.Empty(t, server.Finish(), "every request was framed as it expects")
	assert.ErrorIs(t, testenv.Receive(t, unanswered), wrapper.NotConnected)

	serveSums(t, n, "add_two_ints")
	expectSum(t, client, 5, 6) // with the header again
}

// The first reply to a new participant follows a heartbeat once the server has replied to others.
func TestFirstCallOfEachNewcomerToFastDDS(t *testing.T) {
	_, domain := startFastDDS(t, "server")
	for i := range int64(6) {
		n := hostNode(t, "caller", domain)
		expectSum(t, newClient(t, n, "add_two_ints"), 10, i)
		require.NoError(t, n.Close())
	}
}

func TestServersOfBothKindsAreNotCalled(t *testing.T) {
	server, domain := startFastDDS(t, "server")
	n := hostNode(t, "caller", domain)
	client := newClient(t, n, "add_two_ints")
	expectSum(t, client, 1, 2)

	rival := serveSums(t, n, "add_two_ints")
	_, err := client.Request(soon(t), addends{A: 1, B: 2})
	assert.ErrorIs(t, err, wrapper.Incompatible)
	assert.ErrorContains(t, err, "rmw_fastrtps")
	assert.Zero(t, rival.Stats().Received)

	rival.Stop()
	expectSum(t, client, 3, 4) // though calls and samples are now numbered apart
	assert.Empty(t, server.Finish())
}

// Requests that were queued for the Fast DDS server go out without a header, to both.
func TestRequestsMeantForFastDDSAreNeverRead(t *testing.T) {
	server, domain := startFastDDS(t, "server")
	n := hostNode(t, "caller", domain)
	type bulky struct {
		A, B int64
		Load []byte
	}
	kind := wrapper.WithTypeName("example_interfaces/srv/AddTwoInts")
	client, err := wrapper.NewClient[bulky, sum](n, "add_two_ints", kind)
	require.NoError(t, err)
	require.NoError(t, client.WaitForServer(soon(t)))

	server.Signal(syscall.SIGSTOP)
	for range 2000 { // more than the DDS writer holds
		require.NoError(t, client.AsyncRequest(soon(t), bulky{A: 1, B: 2, Load: make([]byte, 8<<10)}, nil))
	}
	rival, err := wrapper.NewServer(n, "add_two_ints", func(context.Context, bulky) (sum, error) { return sum{}, nil }, kind)
	require.NoError(t, err)
	server.Signal(syscall.SIGCONT)

	eventually(t, func(c *assert.CollectT) {
		stats := rival.Stats()
		assert.Positive(c, stats.Dropped+stats.DecodeErrors+stats.Received)
	})
	assert.Zero(t, rival.Stats().DecodeErrors)
	assert.Zero(t, rival.Stats().Received)
}
