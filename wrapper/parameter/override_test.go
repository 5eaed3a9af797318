package parameter_test

import (
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/parameter"
)

const patternFile = `
/**: {ros__parameters: {any_node: true}}
/*: {ros__parameters: {root_node: true}}
/robot/*: {ros__parameters: {child_of_robot: true}}
/robot/**: {ros__parameters: {below_robot: true}}
/**/cam: {ros__parameters: {any_cam: true}}
/*/*/cam: {ros__parameters: {third_level_cam: true}}
cam: {ros__parameters: {root_cam: true}}
robot:
  /arm/:
    cam: {ros__parameters: {nested: true}}
`

func TestFileSectionsMatchFullNames(t *testing.T) {
	path := writeFile(t, patternFile)
	for namespace, expected := range map[string]string{
		"/":          "any_node root_node any_cam root_cam",
		"/robot":     "any_node child_of_robot below_robot any_cam",
		"/robot/arm": "any_node below_robot any_cam third_level_cam nested",
		"/robots":    "any_node any_cam",
	} {
		node := newNode(t, "renamed", wrapper.WithRos2Builtins(false), withRosArguments("--params-file", path, "-r", "__node:=cam", "-r", "__ns:="+namespace))
		var overridden []string
		for name := range strings.FieldsSeq("any_node root_node child_of_robot below_robot any_cam third_level_cam root_cam nested") {
			if declare(t, node, name, false).Get() {
				overridden = append(overridden, name)
			}
		}
		assert.Equal(t, strings.Fields(expected), overridden, namespace)
	}
}

func TestLaterOverrideApplies(t *testing.T) {
	path := writeFile(t, "/ns/cam: {ros__parameters: {a: 2, b: 2, c: 2, pid: {gain: {p: 2}, gain.i: 2}}}\n---\n/**: {ros__parameters: {c: 3}}")
	node := newNode(t, "cam", wrapper.WithRos2Namespace("ns"), withRosArguments(
		"-p", "a:=1", "--params-file", path, "-p", "b:=3", "-p", "cam:d:=3", "-p", "other:d:=4", "--param", "pid.gain.i:=3"))
	for name, expected := range map[string]int{"a": 2, "b": 3, "c": 3, "d": 3, "pid.gain.p": 2, "pid.gain.i": 3} {
		assert.Equal(t, expected, declare(t, node, name, 0, parameter.AsRequired(), parameter.AsReadOnly()).Get(), name)
	}
}

func TestOverridesAreConvertedAndChecked(t *testing.T) {
	path := writeFile(t, "/**:\n  ros__parameters:\n    rate: 5\n    none: []\n    key: [1, 255]\n    speed: 9.5\n    wide: [256]")
	node := newNode(t, "cam", withRosArguments("--params-file", path, "-p", "label:=12"))
	assert.Equal(t, 5.0, declare(t, node, "rate", 1.0).Get())
	assert.Empty(t, declare(t, node, "none", []bool{true}).Get())
	assert.Equal(t, []byte{1, 255}, declare(t, node, "key", []byte{}).Get())
	_, err := parameter.Declare(node, "speed", 1.0, parameter.WithRange(0, 2))
	assertInvalid(t, err, "params.yaml:6: 9.5 is outside the range")
	_, err = parameter.Declare(node, "wide", []byte{})
	assertInvalid(t, err, "its type is byte array, and the value's is integer array")
	_, err = parameter.Declare(node, "label", "")
	assertInvalid(t, err, "override -p label:=12: its type is string, and the value's is integer; put a string in YAML quotes")
}

func TestFileEncodingsGiveTheSameValues(t *testing.T) {
	const text = "cam:\n  ros__parameters:\n    label: Grüße  # a comment\n"
	inUTF16 := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(text)) {
		inUTF16 += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for _, variant := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", " \r\n"), inUTF16} {
		node := newNode(t, "cam", wrapper.WithRos2Builtins(false), withRosArguments("--params-file", writeFile(t, variant)))
		assert.Equal(t, "Grüße", declare(t, node, "label", "").Get())
	}
}

func TestBadOverridesFailNewNode(t *testing.T) {
	withFile := func(text string) wrapper.NodeOption { return withRosArguments("--params-file", writeFile(t, text)) }
	withValue := func(text string) wrapper.NodeOption { return withFile("cam:\n  ros__parameters:\n    x: " + text) }
	for cause, option := range map[string]wrapper.NodeOption{
		"no such file":                                withRosArguments("--params-file", t.TempDir()+"/missing.yaml"),
		"is a directory":                              withRosArguments("--params-file", t.TempDir()),
		"larger than the limit of 16 MiB":             withFile(strings.Repeat("#", 16<<20+1)),
		"names total more than":                       withFile("cam: {ros__parameters: " + strings.Repeat("{"+strings.Repeat("k", 500)+": ", 1000) + "1" + strings.Repeat("}", 1001)),
		"params.yaml:2: expected a mapping":           withFile("cam:\n  rate: 5"),
		`not "x:\u00a01"`:                             withFile("cam:\n  ros__parameters:\n    x:\u00a01"),
		"must be below a node name":                   withFile("ros__parameters: {rate: 5}"),
		`part "my-cam" of node name`:                  withFile("my-cam: {ros__parameters: {rate: 5}}"),
		"line 2":                                      withFile("cam:\n\tros__parameters: {}"),
		`params.yaml:3: parameter "x": there is no`:   withValue(""),
		"element 1: its type is string, not integer":  withValue("[1, a]"),
		"is bool, not string; put a string in quotes": withValue("[x, y, z]"),
		"element 0: a value must be a scalar":         withValue("[[1]]"),
		"does not support YAML aliases":               withValue("&a 1\n    y: *a"),
		`"-p x:=": there is no value`:                 withRosArguments("-p", "x:="),
		"put a string in quotes":                      withRosArguments("-p", "x:=a: b"),
		"-p use_sim_time:=1: its type is bool, and t": withRosArguments("-p", "use_sim_time:=1"),
	} {
		_, err := wrapper.NewNode("cam", wrapper.WithRos2(), wrapper.WithPrivateBus(t.Name()), option)
		assertInvalid(t, err, cause)
	}
}

func TestUnusedOverridesAreLogged(t *testing.T) {
	log, logger := testenv.NewLog(t)
	path := writeFile(t, "/elsewhere/cam: {ros__parameters: {rate: 5}}")
	node := newNode(t, "cam", wrapper.WithLogger(logger), withRosArguments("-p", "rate:=1", "-p", "raet:=2", "--params-file", path, "-p", "came:rate:=3"))
	declare(t, node, "rate", 0)
	require.NoError(t, node.Close())
	assert.Contains(t, log.String(), "has not declared them\" node=/cam parameters=[raet]")
	assert.Contains(t, log.String(), "arguments=\"[--params-file "+path+" -p came:rate:=3]")
}
