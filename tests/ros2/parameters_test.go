package ros2

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/rosparam"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/parameter"
)

func declareParameter[T parameter.Value](t *testing.T, n *wrapper.Node, name string, defaultValue T, opts ...parameter.Option) *parameter.Parameter[T] {
	t.Helper()
	p, err := parameter.Declare(n, name, defaultValue, opts...)
	require.NoError(t, err)
	return p
}

func writeParameterFile(t *testing.T, text string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "params.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func startParameterPeer(t *testing.T, args ...string) *testenv.Process {
	t.Helper()
	return testenv.Start(t, exec.Command(testenv.Tool(t, "python3"), append([]string{"testdata/parameters.py"}, args...)...))
}

func buildDdsbus(t *testing.T) string { return testenv.BuildGo(t, "../../cmd/ddsbus") }

func TestRosParamCommandsUseGoNodes(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, _ string) {
		newNode(t, "plain")
		driver := newNode(t, "driver")
		gain := declareParameter(t, driver, "pid.gain", 1.0, parameter.WithSteppedRange(0, 2, 0.5), parameter.WithDescription("Proportional"))
		declareParameter(t, driver, "names", []string{"a", "010"})
		declareParameter(t, driver, "key", []byte{0, 255})
		runParam := func(verb string, args ...string) *testenv.Process {
			return startRos2(t, append([]string{"param", verb, "--no-daemon", "--timeout", "60", "/driver"}, args...)...)
		}

		expectListed(t, "param list", "/driver: key names pid.gain use_sim_time /plain: use_sim_time")
		assert.Equal(t, []string{"Double value is: 1.0"}, runParam("get", "pid.gain").Finish())
		assert.Equal(t, []string{"Set parameter successful"}, runParam("set", "pid.gain", "1.5").Finish())
		assert.Equal(t, 1.5, gain.Get())
		refused := runParam("set", "pid.gain", "2.5")
		refused.Wait()
		assert.Contains(t, refused.Stdout()+refused.Stderr(), `Setting parameter failed: parameter "pid.gain": 2.5 is outside the range from 0 to 2`)
		assert.Equal(t, "Parameter name: pid.gain Type: double Description: Proportional Constraints: Min value: 0.0 Max value: 2.0 Step: 0.5",
			strings.Join(strings.Fields(strings.Join(runParam("describe", "pid.gain").Finish(), " ")), " "))

		dump := writeParameterFile(t, strings.Join(runParam("dump").Finish(), "\n"))
		restored := privateNode(t, "driver", wrapper.WithRos2Args([]string{"--ros-args", "--params-file", dump}))
		assert.Equal(t, 1.5, declareParameter(t, restored, "pid.gain", 0.0).Get())
		assert.Equal(t, []string{"a", "010"}, declareParameter(t, restored, "names", []string{}).Get())
		assert.Equal(t, []byte{0, 255}, declareParameter(t, restored, "key", []byte{}).Get())

		assert.Equal(t, []string{
			"['pid.gain']", "[1.5, ['a', '010']]", "[3, 9]", "2.0", "False", "[True, False]", "[('pid.gain', 2.0)]",
		}, startParameterPeer(t, "call").Finish())
	})
}

func TestParameterClientsUseRclpyNodes(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, _ string) {
		ddsbus := buildDdsbus(t)
		startParameterPeer(t, "serve").Expect("ready")
		client, err := parameter.NewClient(newNode(t, "tuner"), "/lab/tuned")
		require.NoError(t, err)

		values, err := client.GetValues(soon(t), "count", "unset", "key", "missing")
		require.NoError(t, err)
		assert.Equal(t, map[string]any{"count": int64(2), "unset": nil, "key": []byte{0, 255}, "missing": nil}, values)
		descriptors, err := client.Describe(soon(t), "count")
		require.NoError(t, err)
		assert.Equal(t, []parameter.Descriptor{{
			Name: "count", Type: parameter.Integer, Description: "Even", Range: &parameter.Range{Minimum: int64(0), Maximum: int64(10), Step: uint64(2)},
		}}, descriptors)
		assert.ErrorIs(t, client.Set(soon(t), "count", 3), parameter.ErrRejected)
		assert.ErrorIs(t, client.SetAtomically(soon(t), map[string]any{"count": 4, "port": "x"}), parameter.ErrRejected)
		require.NoError(t, client.SetAtomically(soon(t), map[string]any{"count": 6, "flags": []bool{false, true}}))

		runParam := func(verb string, args ...string) string {
			command := exec.Command(ddsbus, append([]string{"param", verb, "--timeout", "60", "/lab/tuned"}, args...)...)
			return strings.Join(testenv.Start(t, command).Finish(), "\n")
		}
		assert.Contains(t, runParam("list", "-v"), "0 to 10 in steps of 2")
		assert.Empty(t, runParam("set", "pid.gain", "-3"))
		assert.Equal(t, "-3.0", runParam("get", "pid.gain"))
		dump := runParam("dump")
		for line := range strings.Lines(`count: 6
flags: [false, true]
ids: [1, -2]
key: !!binary AP8=
names: ['a, b', 'y']
pid.gain: -3.0
port: '010'
# unset is not set
weights: [1.0e+21, 0.5]`) {
			assert.Contains(t, dump, "    "+line)
		}
	})
}

// rcl is the reference for the types of scalars, for nesting, and for wildcards. It must also read our own values.
func TestOverridesEqualThoseOfRcl(t *testing.T) {
	testenv.Tool(t, "ros2")
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	t.Setenv("ROS_LOG_DIR", t.TempDir())
	file := `
/**: {ros__parameters: {any_node: 1, replaced: 1}}
/*: {ros__parameters: {root_node: 1}}
cam: {ros__parameters: {root_cam: 1}}
/robot/*: {ros__parameters: {child_of_robot: 1}}
/**/cam: {ros__parameters: {any_cam: 1}}
robot:
  cam:
    ros__parameters:
      replaced: 2
      words: {a: y, b: Off, c: tRUE, d: 'true', e: !!str 5, f: null, g: "", h: 2027-01-10}
      numbers:
        integers: {a: +7, b: 010, c: 0x1F}
        doubles: {a: 08, b: 1e3, c: 5., d: 0x1.8, e: 9223372036854775808}
        strings: {a: 1_000, b: 0b1, c: 0o7, d: 1e999, e: 1.2.3}
      arrays: {a: [on, n], b: [1, 2], c: [1.5], d: [a, '1']}
`
	for name, value := range map[string]any{"a": 1e21, "b": 2.0, "c": "010", "d": []string{"a, b", "y", "nan(1)", "it's", "\t"}, "e": []float64{1, 1e-7}} {
		file += "      formatted." + name + ": " + parameter.FormatValue(value) + "\n"
	}
	arguments := []string{"--ros-args", "--params-file", writeParameterFile(t, file), "-p", "rule.a:=[1, 2]", "-p", "rule.b:='5'", "-p", "other:rule.c:=1"}
	var expected map[string]struct {
		Type  uint8
		Value json.RawMessage
	}
	require.NoError(t, json.Unmarshal([]byte(startParameterPeer(t, append([]string{"print_overrides"}, arguments...)...).Line()), &expected))
	delete(expected, "use_sim_time")
	delete(expected, "start_type_description_service")

	parsed, err := ros2.ParseArguments(arguments)
	require.NoError(t, err)
	overrides, _, err := rosparam.LoadOverrides(parsed.Parameters)
	require.NoError(t, err)
	store, err := rosparam.NewStore("/robot/cam", overrides)
	require.NoError(t, err)
	names, _ := store.ListUnusedOverrides()
	assert.ElementsMatch(t, slices.Collect(maps.Keys(expected)), names)
	for name, reference := range expected {
		declaration := rosparam.Declaration{}
		declaration.Name, declaration.Type = name, reference.Type
		require.NoError(t, store.Declare(declaration))
		actual, err := json.Marshal(store.Get(name))
		require.NoError(t, err)
		assert.JSONEq(t, string(reference.Value), string(actual), name)
	}
}

func TestParameterExampleAndCommands(t *testing.T) {
	t.Parallel()
	bus := testenv.NewBus(t)
	bus = bus.WithEnv("ROS_LOCALHOST_ONLY=1", "ROS_DOMAIN_ID="+strconv.Itoa(bus.Domain))
	example, ddsbus := testenv.BuildGo(t, "../../examples/typed/ros2/parameters"), buildDdsbus(t)
	startParam := func(line string) *testenv.Process {
		verb, args, _ := strings.Cut(line, " ")
		return bus.Exec(ddsbus, append([]string{"param", verb, "--timeout", "60"}, strings.Fields(args)...)...)
	}
	driver := bus.Exec(example, "--ros-args", "-p", "max_speed:=1.5")
	driver.Expect("driving on /dev/ttyUSB0 in manual mode, at up to 1.5 m/s")

	assert.Equal(t, []string{"/driver:", "  max_speed", "  mode", "  serial.port", "  use_sim_time"}, startParam("list").Finish())
	assert.Contains(t, startParam("list driver --json").Finish()[0],
		`{"node":"/driver","name":"max_speed","type":"double","value":1.5,"constraints":"0 to 2","description":"In m/s"}`)
	assert.Empty(t, startParam("set /driver max_speed 1 --ros2").Finish())
	driver.Expect("max_speed is now 1")
	assert.Equal(t, []string{"1.0"}, startParam("get /driver max_speed").Finish())
	for line, cause := range map[string]string{
		"set /driver max_speed -1":      "-1 is outside the range from 0 to 2",
		"set /driver max_speed fast":    `the type of "fast" is string, not double`,
		"set /driver max_sped 1":        `did you mean "max_speed"?`,
		"get /driver mod":               `did you mean "mode"?`,
		"set /driver mode":              "name the value",
		"get /drivr mode --timeout 0.5": `there is no node with parameter services called "/drivr"`,
	} {
		failed := startParam(line)
		assert.Equal(t, 1, failed.Wait(), line)
		assert.Contains(t, failed.Stderr(), cause)
	}

	twin := bus.Exec(example, "--ros-args", "--params-file", writeParameterFile(t, strings.Join(startParam("dump /driver").Finish(), "\n")))
	twin.Expect("driving on /dev/ttyUSB0 in manual mode, at up to 1 m/s")
	findings := strings.Join(bus.Exec(ddsbus, "doctor", "--ros2").Finish(), "\n")
	assert.Equal(t, 1, strings.Count(findings, "duplicate"), findings)
	for _, p := range []*testenv.Process{driver, twin} {
		p.Signal(syscall.SIGINT)
		p.Finish()
		assert.Empty(t, p.Stderr())
	}
}
