package parameter_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/parameter"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

func TestClientReadsAndSets(t *testing.T) {
	node := newNode(t, "driver", wrapper.WithRos2Namespace("robot"))
	gain := declare(t, node, "pid.gain", 0.5, parameter.WithSteppedRange(0, 2, 0.5), parameter.WithDescription("Proportional"))
	declare(t, node, "port", 80, parameter.AsReadOnly())
	declare(t, node, "mode", "auto", parameter.WithValidator(func(mode string) error {
		if mode == "panic" {
			panic("test panic")
		}
		return map[string]error{"off": errors.New("it must stay on")}[mode]
	}))
	client, ctx := newClient(t, "robot/driver"), newContext(t)

	names, err := client.List(ctx)
	require.NoError(t, err)
	assert.Equal(t, []string{"mode", "pid.gain", "port", "use_sim_time"}, names)
	values, err := client.GetValues(ctx, "port", "missing", "mode")
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"port": int64(80), "missing": nil, "mode": "auto"}, values)
	port, err := client.Get[int](ctx, "port")
	require.NoError(t, err)
	assert.Equal(t, 80, port)
	_, err = client.Get[int](ctx, "missing")
	assert.ErrorIs(t, err, parameter.ErrNotDeclared)
	descriptors, err := client.Describe(ctx, "pid.gain", "port")
	require.NoError(t, err)
	assert.Equal(t, []parameter.Descriptor{
		{Name: "pid.gain", Type: parameter.Double, Description: "Proportional", Range: &parameter.Range{Minimum: 0.0, Maximum: 2.0, Step: 0.5}},
		{Name: "port", Type: parameter.Integer, IsReadOnly: true},
	}, descriptors)
	_, err = client.Describe(ctx, "port", "missing")
	assert.ErrorIs(t, err, parameter.ErrNotDeclared)

	require.NoError(t, client.Set(ctx, "pid.gain", 1.5))
	for cause, err := range map[string]error{
		"outside the range":      client.Set(ctx, "pid.gain", 2.5),
		"the value's is integer": client.Set(ctx, "pid.gain", 1),
		"not declared":           client.Set(ctx, "missing", 1),
		"it must stay on":        client.Set(ctx, "mode", "off"),
		"test panic":             client.Set(ctx, "mode", "panic"),
		"read-only":              client.SetAtomically(ctx, map[string]any{"pid.gain": 1.0, "port": 81}),
	} {
		assert.ErrorIs(t, err, parameter.ErrRejected)
		assertInvalid(t, err, cause)
	}
	assert.Equal(t, 1.5, gain.Get())

	client.Stop()
	assert.ErrorIs(t, client.Set(ctx, "pid.gain", 1.0), wrapper.NotConnected)
}

func TestClientTimesOutWithoutBuiltins(t *testing.T) {
	newNode(t, "driver", wrapper.WithRos2Builtins(false))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := newClient(t, "/driver").List(ctx)
	assert.ErrorIs(t, err, wrapper.Timeout)
}

func TestDumpConfiguresAnotherNode(t *testing.T) {
	node := newNode(t, "driver")
	declare(t, node, "pid", "010")
	declare(t, node, "pid.gains", []float64{1, 2})
	declare(t, node, "key", []byte{0, 255})
	declare(t, node, "ids", []int64{})
	dump, err := newClient(t, "driver").Dump(newContext(t))
	require.NoError(t, err)
	assert.Equal(t, `/driver:
  ros__parameters:
    ids: []
    key: !!binary AP8=
    pid: '010'
    pid.gains: [1.0, 2.0]
    use_sim_time: false
`, string(dump))

	node = newNode(t, "driver", wrapper.WithRos2Builtins(false), withRosArguments("--params-file", writeFile(t, string(dump))))
	assert.Equal(t, "010", declare(t, node, "pid", "").Get())
	assert.Equal(t, []float64{1, 2}, declare(t, node, "pid.gains", []float64{}).Get())
	assert.Equal(t, []byte{0, 255}, declare(t, node, "key", []byte{}).Get())
	assert.Empty(t, declare(t, node, "ids", []int64{7}).Get())
}

func callService[Resp, Req any](t *testing.T, node *wrapper.Node, service string, request Req) Resp {
	t.Helper()
	client, err := wrapper.NewClient[Req, Resp](node, "~/"+service)
	require.NoError(t, err)
	defer client.Stop()
	reply, err := client.Request(newContext(t), request)
	require.NoError(t, err)
	return reply
}

func TestListFollowsPrefixesAndDepth(t *testing.T) {
	node := newNode(t, "driver")
	for _, name := range []string{"a", "a.b", "a.b.c", "ab.c"} {
		declare(t, node, name, 0)
	}
	list := func(depth uint64, prefixes ...string) rcl.ListParametersResult {
		return callService[rcl.ListParameters_Response](t, node, "list_parameters", rcl.ListParameters_Request{Prefixes: prefixes, Depth: depth}).Result
	}
	assert.Equal(t, rcl.ListParametersResult{Names: []string{"a", "a.b", "a.b.c"}, Prefixes: []string{"a", "a.b"}}, list(0, "a"))
	assert.Equal(t, []string{"a", "use_sim_time"}, list(1).Names)
	assert.Equal(t, []string{"a", "a.b", "ab.c", "use_sim_time"}, list(2).Names)
	assert.Equal(t, []string{"a", "a.b", "ab.c"}, list(1, "a", "ab").Names)
	assert.Empty(t, list(0, "b").Names)
}

func TestServicesAnswerBadRequests(t *testing.T) {
	node := newNode(t, "driver")
	count := declare(t, node, "count", 0)
	declare(t, node, "large", bytes.Repeat([]byte{1}, 1<<20))
	results := callService[rcl.SetParameters_Response](t, node, "set_parameters", rcl.SetParameters_Request{Parameters: []rcl.Parameter{
		{Name: "count", Value: rcl.ParameterValue{Type: 200}}, {Name: "count"}, {Name: "count", Value: rcl.ParameterValue{Type: 2, IntegerValue: 7}},
	}}).Results
	require.Len(t, results, 3)
	assert.Contains(t, results[0].Reason, "unknown type 200")
	assert.Contains(t, results[1].Reason, "the value's is not set")
	assert.True(t, results[2].Successful)
	assert.Equal(t, 7, count.Get())

	getTypes := func(names ...string) []uint8 {
		return callService[rcl.GetParameterTypes_Response](t, node, "get_parameter_types", rcl.GetParameterTypes_Request{Names: names}).Types
	}
	assert.Equal(t, []uint8{2, 5}, getTypes("count", "large"))
	assert.Empty(t, getTypes("count", "missing"))
	hugeRequest := rcl.GetParameters_Request{Names: slices.Repeat([]string{"large"}, 10_000)}
	assert.Empty(t, callService[rcl.GetParameters_Response](t, node, "get_parameters", hugeRequest).Values)
}

func TestEventsReportDeclarationsAndChanges(t *testing.T) {
	events := make(chan rcl.ParameterEvent, 10)
	_, err := wrapper.NewSubscriber(newNode(t, "monitor", wrapper.WithRos2Builtins(false)), "/parameter_events", func(e rcl.ParameterEvent) { events <- e })
	require.NoError(t, err)
	node := newNode(t, "driver", wrapper.WithRos2Namespace("robot"))
	count := declare(t, node, "count", 1, parameter.WithRange(0, 5))
	require.Error(t, count.Set(6))
	require.NoError(t, parameter.SetAtomically(node, map[string]any{"count": 2, "use_sim_time": false}))

	assert.Equal(t, "use_sim_time", testenv.Receive(t, events).NewParameters[0].Name)
	declared := testenv.Receive(t, events)
	assert.Equal(t, "/robot/driver", declared.Node)
	assert.WithinDuration(t, time.Now(), declared.Stamp.AsTime(), time.Hour)
	assert.EqualValues(t, 1, declared.NewParameters[0].Value.IntegerValue)
	changed := testenv.Receive(t, events)
	assert.Empty(t, changed.NewParameters)
	require.Len(t, changed.ChangedParameters, 2)
	assert.EqualValues(t, 2, changed.ChangedParameters[0].Value.IntegerValue)
}

func printEvents([]string) error {
	node, err := wrapper.NewNode("monitor", wrapper.WithRos2(), wrapper.WithRos2Builtins(false))
	if err != nil {
		return err
	}
	defer node.Close()
	if _, err := wrapper.NewSubscriber(node, "/parameter_events", func(e rcl.ParameterEvent) { fmt.Println(e.Node) }); err != nil {
		return err
	}
	fmt.Println("ready")
	testenv.AwaitLine()
	return nil
}

func TestCloseDoesNotFlushEventsToAFrozenSubscriber(t *testing.T) {
	bus := testenv.NewBus(t)
	monitor := bus.WithEnv("ROS_LOCALHOST_ONLY=1", fmt.Sprint("ROS_DOMAIN_ID=", bus.Domain)).Start("print events")
	monitor.Expect("ready")
	log, logger := testenv.NewLog(t)
	node, err := wrapper.NewNode("driver", wrapper.WithRos2(), wrapper.WithHostOnly(), wrapper.WithDomain(bus.Domain), wrapper.WithLogger(logger))
	require.NoError(t, err)
	defer node.Close()
	count := declare(t, node, "count", 0)
	require.Eventually(t, func() bool {
		return count.Set(1) == nil && strings.Contains(monitor.Stdout(), "/driver")
	}, time.Minute, 10*time.Millisecond)

	monitor.Signal(syscall.SIGSTOP)
	defer monitor.Signal(syscall.SIGCONT)
	require.NoError(t, count.Set(2))
	require.NoError(t, node.Shutdown(newContext(t)))
	assert.Empty(t, log.String(), "a flush would wait for seconds, and then log that it gave up")
}
