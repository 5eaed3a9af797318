// Package examples_test runs the example programs as a user would, each in its own process.
package examples_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, nil) }

var readings = []string{
	"reading 1: 20.5 °C", "reading 2: 21.0 °C", "reading 3: 21.5 °C", "reading 4: 22.0 °C", "reading 5: 22.5 °C",
}

func TestPublisherAndSubscriber(t *testing.T) {
	for _, layer := range []string{"legacy", "typed"} {
		t.Run(layer, func(t *testing.T) {
			bus := testenv.NewBus(t)
			subscriber := bus.Exec(testenv.BuildGo(t, "./"+layer+"/subscriber"))
			subscriber.Expect("listening")
			publisher := bus.Exec(testenv.BuildGo(t, "./"+layer+"/publisher"))
			assert.Equal(t, []string{"sent 5 readings"}, publisher.Finish())
			assert.Equal(t, readings, subscriber.Finish())
			assert.Empty(t, publisher.Stderr()+subscriber.Stderr())
		})
	}
}

func TestServerAndClient(t *testing.T) {
	for layer, want := range map[string][]string{
		"legacy": {"2 + 3 = 5", "request 7: 42"},
		"typed":  {"17 / 5 = 3, remainder 2", "1 / 0 was refused"},
	} {
		t.Run(layer, func(t *testing.T) {
			bus := testenv.NewBus(t)
			server := bus.Exec(testenv.BuildGo(t, "./"+layer+"/server"))
			server.Expect("serving")
			assert.Equal(t, want, bus.Exec(testenv.BuildGo(t, "./"+layer+"/client")).Finish())
			server.Signal(syscall.SIGINT)
			server.Finish()
		})
	}
}

func TestRobot(t *testing.T) {
	want, err := os.ReadFile("legacy/robot/testdata/output.txt")
	require.NoError(t, err)
	for range 3 {
		robot := testenv.NewBus(t).Exec(testenv.BuildGo(t, "./legacy/robot"))
		robot.Finish()
		assert.Equal(t, string(want), robot.Stdout())
		assert.Empty(t, robot.Stderr())
	}
}

func TestDemo(t *testing.T) {
	demo := testenv.NewBus(t).Exec(testenv.Root(t, "scripts/demo.sh"))
	demo.Timeout *= 10 // it builds five programs and a library
	assert.Regexp(t, `^\+`, demo.SkipTo("ddsbus/wrapper"), "the diff is shown")
	demo.SkipTo("One topic, three stages of a migration")
	expected := []string{"C on ZeroMQ:           sent 5 readings"}
	for _, subscriber := range []string{"C++ on the legacy API: ", "Go on the typed API:   "} {
		for _, reading := range readings {
			expected = append(expected, subscriber+reading)
		}
	}
	expected = append(expected, "ddsbus-zmq:            sub connect ipc://thermometer.sock: 5 forwarded, 0 dropped, 0 malformed")
	assert.Equal(t, expected, demo.Finish())
}

func TestShapes(t *testing.T) {
	bus, shapes := testenv.NewBus(t), testenv.BuildGo(t, "./typed/shapes")
	subscriber := bus.Exec(shapes, "-S", "-t", "Square", "-k", "0", "-x", "1")
	subscriber.Expect("Create topic: Square", "Create reader for topic: Square")
	bus.Exec(shapes, "-P", "-t", "Square", "-c", "RED", "-z", "0", "--num-iterations", "2", "--final-instance-state", "d").Finish()
	assert.Regexp(t, `^Square +RED +\d+ \d+ \[1\]$`, subscriber.Line())
	assert.Regexp(t, `\[2\]$`, subscriber.Line())
	assert.Regexp(t, `^Square +RED +NOT_ALIVE_DISPOSED_INSTANCE_STATE$`, subscriber.Line())
	subscriber.Signal(syscall.SIGINT)
	subscriber.Finish()
}
