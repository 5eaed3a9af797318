package ros2

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	testenv.Main(m, testenv.Roles{"stand by": standBy, "list nodes": listNodes, "call": callOnInput})
}

// patience bounds each wait, with room for a loaded machine.
const patience = time.Minute

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 10*time.Millisecond)
}

// logged is all that this process has logged.
var logged logBuffer

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// expectLog waits for a line with all the parts.
func expectLog(t *testing.T, parts ...string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		logged.mu.Lock()
		defer logged.mu.Unlock()
		for line := range strings.Lines(logged.text.String()) {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
				return
			}
		}
		c.Errorf("no line has %q in:\n%s", parts, &logged.text)
	})
}

func newNode(t *testing.T, name string, opts ...wrapper.NodeOption) *wrapper.Node {
	t.Helper()
	n, err := wrapper.NewNode(name, append(opts, wrapper.WithRos2())...)
	require.NoError(t, err)
	t.Cleanup(func() { n.Close() })
	return n
}

// privateNode returns a ROS 2 node that meets only the test's others.
func privateNode(t *testing.T, name string, opts ...wrapper.NodeOption) *wrapper.Node {
	t.Helper()
	return newNode(t, name, append(opts, wrapper.WithPrivateBus(t.Name()))...)
}

func hostNode(t *testing.T, name string, domain int) *wrapper.Node {
	t.Helper()
	return newNode(t, name, wrapper.WithHostOnly(), wrapper.WithDomain(domain))
}

func publish[T any](t *testing.T, n *wrapper.Node, topic string, opts ...wrapper.Option) *wrapper.Publisher[T] {
	t.Helper()
	pub, err := wrapper.NewPublisher[T](n, topic, opts...)
	require.NoError(t, err)
	return pub
}

func subscribe[T any](t *testing.T, n *wrapper.Node, topic string, opts ...wrapper.Option) <-chan T {
	t.Helper()
	got := make(chan T)
	_, err := wrapper.NewSubscriber(n, topic, func(msg T) {
		select {
		case got <- msg:
		case <-t.Context().Done():
		}
	}, opts...)
	require.NoError(t, err)
	return got
}

type (
	sum      = msgs.AddTwoInts_Response
	addends  = msgs.AddTwoInts_Request
	sumsFrom = wrapper.Client[addends, sum]
)

func serveSums(t *testing.T, n *wrapper.Node, service string) *wrapper.Server[addends, sum] {
	t.Helper()
	server, err := wrapper.NewServer(n, service, func(_ context.Context, req addends) (sum, error) {
		return sum{Sum: req.A + req.B}, nil
	})
	require.NoError(t, err)
	return server
}

func newClient(t *testing.T, n *wrapper.Node, service string, opts ...wrapper.Option) *sumsFrom {
	t.Helper()
	client, err := wrapper.NewClient[addends, sum](n, service, opts...)
	require.NoError(t, err)
	return client
}

func expectSum(t *testing.T, client *sumsFrom, a, b int64) {
	t.Helper()
	reply, err := client.Request(soon(t), addends{A: a, B: b})
	if assert.NoError(t, err) {
		assert.Equal(t, a+b, reply.Sum)
	}
}

// expectOwnSums has two clients call at once, with equal call numbers.
func expectOwnSums(t *testing.T, n *wrapper.Node, service string) {
	t.Helper()
	var calls sync.WaitGroup
	for base := range int64(2) {
		client := newClient(t, n, service)
		calls.Go(func() {
			for i := range int64(20) {
				expectSum(t, client, 1000*base, i)
			}
		})
	}
	calls.Wait()
}

// verbatim is the encoding of a DDS type's samples as they are.
type verbatim string

func (verbatim) Append(dst []byte, msg *[]byte) ([]byte, error) { return append(dst, *msg...), nil }
func (verbatim) KeyHash(*[]byte) ([16]byte, error)              { return [16]byte{}, cdr.ErrNoKey }
func (verbatim) SampleKeyHash([]byte) ([16]byte, error)         { return [16]byte{}, cdr.ErrNoKey }
func (v verbatim) Info() cdr.TypeInfo                           { return cdr.TypeInfo{Name: string(v)} }

func (verbatim) Decode(sample []byte, msg *[]byte) error {
	*msg = bytes.Clone(sample)
	return nil
}

// asDDS gives an endpoint of []byte a DDS topic's own name, and its samples.
func asDDS(ddsType string) []wrapper.Option {
	return []wrapper.Option{wrapper.WithRos2Compat(false), wrapper.WithEncoding[[]byte](verbatim(ddsType))}
}

// fibonacci does as the action server of ROS 2's tutorial. With an order of 0 it waits to be canceled.
func fibonacci(ctx context.Context, goal msgs.Fibonacci_Goal, feedback func(msgs.Fibonacci_Feedback)) (msgs.Fibonacci_Result, error) {
	sequence := []int32{0, 1}
	if goal.Order == 0 {
		<-ctx.Done()
	}
	for i := int32(1); i < goal.Order; i++ {
		sequence = append(sequence, sequence[i]+sequence[i-1])
		feedback(msgs.Fibonacci_Feedback{Sequence: sequence})
	}
	return msgs.Fibonacci_Result{Sequence: sequence}, ctx.Err()
}
