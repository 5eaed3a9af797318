package cli_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/action"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

func TestPubLearnsTheWireAndTypeFromTheSubscriber(t *testing.T) {
	b := newBench(t)
	for _, layer := range []string{"typed", "legacy"} {
		subscriber := b.example(layer + "/subscriber")
		subscriber.Expect("listening")
		b.run("topic pub room/temperature -t 5 -r 1000", "{Seq: 3, Celsius: 21.5}")
		lines := subscriber.Finish()
		require.Len(t, lines, 5)
		assert.Contains(t, lines[4], "3: 21.5")
	}
}

func TestPubOffersWhatSubscribersAskFor(t *testing.T) {
	b := newBench(t)
	got := inbox[Temperature](b.node("n"), "t", wrapper.WithDurability(), wrapper.WithDeadline(time.Minute), wrapper.WithPartition("left"))
	pub := b.start("topic pub t Temperature - --once --partition left")
	pub.Send("\uFEFFSeq: 4\r\nCelsius: 1\r\n---")
	pub.Finish()
	assert.Equal(t, Temperature{4, 1}, testenv.Receive(t, got))
}

func TestPubPublishesEachMessageInOrder(t *testing.T) {
	b := newBench(t)
	node := b.node("n")
	for topic, received := range map[string]<-chan Temperature{
		"native": inbox[Temperature](node, "native"),
		"legacy": inbox[Temperature](node, "legacy", withMsgpack),
	} {
		pub := b.start("topic pub -r 1000 " + topic + " -")
		pub.Send("Seq: 010\n---\nSeq: 2\n---")
		pub.Finish()
		assert.Contains(t, b.fail("topic pub "+topic, "Seq: 9\n---\nSeq:9"), "message 2: ")
		b.run("topic pub -r 1000 -t 2 "+topic, `{"Seq":3}`+"\n"+`{"Seq":4}`)
		for _, expected := range []int32{10, 2, 3, 4, 3, 4} {
			assert.Equal(t, expected, testenv.Receive(t, received).Seq, topic)
		}
	}
}

func TestPubOnceWaitsForASubscriber(t *testing.T) {
	b := newBench(t)
	pub := b.start("topic pub floor lift_msgs/Floor -1 -I testdata", "floor: 2")
	pub.ExpectLog(`waiting for 1 subscriber of "floor"`)
	assert.Equal(t, "floor: 2\n---\n", b.run("topic echo floor --once"))
	pub.Finish()
}

func TestCall(t *testing.T) {
	b := newBench(t)
	waiting := b.start("service call divide --timeout 60", "{Dividend: 17, Divisor: 5}")
	waiting.ExpectLog(`waiting for a server of "divide"`)
	b.example("typed/server").Expect("serving")
	assert.Equal(t, []string{"Quotient: 3", "Remainder: 2"}, waiting.Finish())
	assert.Contains(t, b.fail("service call divide", "{Dividend: 1}"), "division by zero")

	b.example("legacy/server").Expect("serving")
	assert.Equal(t, `{"Sum":3}`+"\n", b.run("service call add --json", "{A: 1, B: 2}"))

	double := func(_ context.Context, n []int) ([]int, error) { return append(n, n...), nil }
	must(wrapper.NewServer(b.node("n"), "double", double, wrapper.WithCodec(adapters.JSON())))
	assert.Equal(t, "- 7\n- 7\n", b.run("service call double [7]"))
}

func TestMistakesAreExplained(t *testing.T) {
	b := newBench(t)
	b.example("typed/server").Expect("serving")
	node := b.node("display")
	inbox[Temperature](node, "temperature")
	inbox[Temperature](node, "split")
	inbox[Temperature](node, "split", wrapper.WithCodec(adapters.Msgpack()))
	for line, want := range map[string]string{
		"tpoic list":                          `did you mean "topic"?`,
		"topc list":                           `did you mean "topic"?`,
		"topic echo t msgpak --timeout 0.1":   `did you mean "msgpack"?`,
		"topic ehco t -n 1":                   `did you mean "echo"?`,
		"topic echo t --jsno":                 "did you mean --json?",
		"topic echo":                          "name the topic",
		"topic echo t -n -1":                  "not negative",
		"topic echo t hex --wire native":      `"hex" is for the legacy wire`,
		"topic info temprature":               `did you mean "temperature"?`,
		"topic pub temprature {}":             `did you mean "temperature"?`,
		"topic pub temperature Temprature {}": `did you mean "Temperature"?`,
		"topic pub temperature {Sek:1}":       `no such field "Sek`,
		"topic pub temperature T {Seq: 1}":    "put the values in quotes",
		"topic pub temperature {} -r 0":       "positive number",
		"topic pub temperature Seq:1":         "put a space after the colon",
		"topic pub split {}":                  "choose one with --wire",
		"node info dispaly":                   `did you mean "display"?`,
		"service call divde --timeout 2":      `there is no server of the service "divde"`,
		"service call divide msgpack {}":      "is on the other",
		"topic list --domain 300":             "from 0 to 232",
		"bridge a A b":                        `"b" has no type`,
		"graph --format png":                  "mermaid or dot",
	} {
		assert.Contains(t, b.fail(line), want, line)
	}
	assert.Contains(t, b.fail("service call divide --timeout 60", "{}\n---\n{}"), "they hold 2 messages")
	unfed := b.Exec("sh", "-c", `"$0" topic pub temperature - </dev/null`, b.program())
	assert.Equal(t, 1, unfed.Wait())
	assert.Contains(t, unfed.Stderr(), "standard input is empty")
}

// serveFibonacci aborts a goal of order -1, and never finishes one of order 99.
func serveFibonacci(n *wrapper.Node) {
	pursue := func(ctx context.Context, goal msgs.Fibonacci_Goal, feedback func(msgs.Fibonacci_Feedback)) (msgs.Fibonacci_Result, error) {
		result := msgs.Fibonacci_Result{Sequence: []int32{0}}
		switch goal.Order {
		case -1:
			return result, errors.New("negative order")
		case 99:
			feedback(msgs.Fibonacci_Feedback{Sequence: []int32{1}})
			<-ctx.Done()
		}
		return result, ctx.Err()
	}
	must(action.NewServer(n, "fibonacci", msgs.Fibonacci_Action, pursue))
}

func TestAction(t *testing.T) {
	b := newBench(t)
	serveFibonacci(b.node("n"))
	assert.Equal(t, "fibonacci [example_interfaces/action/Fibonacci]\n", b.run("action list -t"))
	assert.Empty(t, b.run("service list"))
	assert.Contains(t, b.run("service list --all"), "fibonacci/_action/send_goal\n")
	assert.Equal(t, "result:\n  sequence:\n  - 0\nstatus: succeeded\n", b.run("action send_goal fibonacci example_interfaces/Fibonacci", "order: 1"))
	assert.Contains(t, b.fail("action send fibonacci", "order: -1"), "aborted")

	send := b.start("action send fibonacci -f --json", "order: 99")
	send.Expect(`{"feedback":{"sequence":[1]}}`)
	send.ExpectLog("accepted")
	send.Signal(syscall.SIGINT)
	send.Expect(`{"result":{"sequence":[0]},"status":"canceled"}`)
	assert.Equal(t, 1, send.Wait())
}

func TestBridgeRelaysBothWaysAndEchoHearsEachMessageOnce(t *testing.T) {
	b := newBench(t)
	subscriber := b.example("typed/subscriber")
	subscriber.Expect("listening")
	bridge := b.start("bridge room/temperature")
	bridge.ExpectLog(`bridging "room/temperature" as Temperature`)
	old := inbox[Temperature](b.node("old"), "room/temperature", wrapper.WithCodec(adapters.Msgpack()))
	assert.Empty(t, b.findings(0, "wire mismatch"))
	assert.Equal(t, "room/temperature\n", b.run("topic list"))

	echo := b.start("topic echo room/temperature --json")
	b.awaitObserver()
	b.example("legacy/publisher").Finish()
	assert.Len(t, subscriber.Finish(), 5)
	b.example("typed/publisher").Finish()
	for i := range int32(10) {
		assert.Equal(t, i%5+1, testenv.Receive(t, old).Seq)
		assert.Equal(t, i%5+1, decode[Temperature](t, echo.Line()).Seq)
	}
	interrupt(t, bridge)
	assert.Contains(t, bridge.Stderr(), "5 to the native wire, 5 to the legacy wire, 0 failed")
	interrupt(t, echo)
	assert.Empty(t, echo.Finish())
}

func (b bench) awaitObserver() {
	require.NoError(b.t, b.node("watcher").WatchGraph(b.t.Context(), func(g wrapper.Graph) bool {
		return !slices.ContainsFunc(g.Endpoints, func(e wrapper.EndpointInfo) bool { return e.Observer })
	}))
}

func TestBridgeRelaysAService(t *testing.T) {
	b := newBench(t)
	b.example("typed/server").Expect("serving")
	b.start("bridge --service divide Division,Result").ExpectLog("bridging")
	assert.Equal(t, "Quotient: 3\nRemainder: 1\n", b.run("service call divide --wire legacy --timeout 60", "{Dividend: 7, Divisor: 2}"))
}

func TestROS2Mode(t *testing.T) {
	b := newBench(t).withEnv("ROS_LOCALHOST_ONLY=1")
	b = b.withEnv(fmt.Sprint("ROS_DOMAIN_ID=", b.Domain))
	node := b.node("lift", wrapper.WithRos2(), wrapper.WithHostOnly())
	serveFibonacci(node)
	floor := must(dynamic.FindType("lift_msgs/Floor", "testdata"))
	require.NoError(t, must(dynamic.NewPublisher(node, "floor", floor, wrapper.WithDurability())).PubMsg(floor.New()))
	summon := must(dynamic.FindService("lift_msgs/Summon", "testdata"))
	must(dynamic.NewServer(node, "summon", summon, func(context.Context, dynamic.Message) (dynamic.Message, error) {
		return summon.Response.FromYAML([]byte("coming: true"))
	}))

	assert.Equal(t, "/floor [lift_msgs/msg/Floor]\n/parameter_events [rcl_interfaces/msg/ParameterEvent]\n", b.run("--ros2 topic list -t"))
	assert.Regexp(t, `^(/lift/\w+ \[\w+_interfaces/srv/\w+\]\n)+/summon \[lift_msgs/srv/Summon\]\n$`, b.run("service --ros2 list -t"))
	assert.Equal(t, "/lift\n", b.run("node list --ros2"))
	assert.Equal(t, "floor: 0\n---\n", b.run("topic echo --ros2 floor --once"))
	assert.Equal(t, "coming: true\n", b.run("service call --ros2 /summon lift_msgs/srv/Summon {}"))
	assert.Contains(t, b.run("action send --ros2 /fibonacci"), "status: succeeded")
	assert.Contains(t, b.run("doctor --ros2"), "(set by ROS_DOMAIN_ID)")
}
