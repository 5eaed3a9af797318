package ros2

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResolve(t *testing.T) {
	for _, c := range []struct{ namespace, name, want string }{
		{"", "chatter", "/chatter"},
		{"/", "/imu", "/imu"},
		{"robot", "scan", "/robot/scan"},
		{"/a/b", "c/d", "/a/b/c/d"},
		{"/robot", "/imu", "/imu"},
		{"/", "~", "/cam"},
		{"/robot", "~/image", "/robot/cam/image"},
		{"/robot", "{node}/info", "/robot/cam/info"},
		{"/robot", "{ns}/x", "/robot/x"},
		{"/robot", "{namespace}/x_{node}", "/robot/x_cam"},
		{"/", "_hidden/x2", "/_hidden/x2"},
		{"/", strings.Repeat("a", 246), "/" + strings.Repeat("a", 246)},
	} {
		n, err := NewNode("cam", c.namespace, nil)
		require.NoError(t, err)
		got, err := n.Resolve(c.name, Topic)
		assert.NoError(t, err, c.name)
		assert.Equal(t, c.want, got)
	}
}

func TestInvalidNamesSayWhy(t *testing.T) {
	n, err := NewNode("cam", "", nil)
	require.NoError(t, err)
	for name, why := range map[string]string{
		"": "empty", "/": "end with /", "a/": "end with /", "a//b": "//", "~a": "~", "a/~": "~", "/~": "~",
		"2d": `"2d" cannot start with a digit`, "a/3b": `"3b" cannot start with a digit`,
		"a-b": "'-'", "a b": "' '", "größe": "'ö'", "{other}": "substitutions", "a{": "substitutions",
		strings.Repeat("a", 247): "248 characters, and the limit is 247",
	} {
		_, err := n.Resolve(name, Service)
		assert.ErrorContains(t, err, why, "%q", name)
	}
	for _, c := range [][3]string{
		{"", "/", "node name \"\": it is empty"}, {"my-node", "/", "'-'"}, {"a/b", "/", "'/'"}, {"1st", "/", "digit"},
		{"n", "/a/", "namespace \"/a/\": it cannot end"}, {"n", "//a", "//"}, {"n", "~", "~"},
	} {
		_, err := NewNode(c[0], c[1], nil)
		assert.ErrorContains(t, err, c[2])
	}
}

func TestRemapping(t *testing.T) {
	for _, c := range []struct {
		rules, name string
		kind        Kind
		want        string
	}{
		{"scan:=laser", "/ns/scan", Topic, "/ns/laser"},
		{"/ns/scan:=~/scan", "scan", Topic, "/ns/cam/scan"},
		{"scan:=first scan:=second", "scan", Topic, "/ns/first"},
		{"a:=b b:=c", "a", Topic, "/ns/b"},
		{"scan:=laser", "scan/raw", Topic, "/ns/scan/raw"},
		{"other:a:=b cam:a:=c", "a", Topic, "/ns/c"},
		{"rostopic://a:=t rosservice://a:=s", "a", Topic, "/ns/t"},
		{"rostopic://a:=t cam:rosservice://a:=s", "a", Service, "/ns/s"},
		{"__ns:=/moved a:=b", "a", Topic, "/moved/b"},
		{"cam:__ns:=/old eye:__ns:=/new cam:__node:=eye", "~", Topic, "/new/eye"},
		{"__name:=eye", "~", Topic, "/ns/eye"},
		{"dock:=/base/dock", "dock/_action/status", Topic, "/base/dock/_action/status"},
		{"dock:=a dock/_action/status:=b", "dock/_action/status", Topic, "/ns/b"},
		{"rostopic://dock:=a", "dock/_action/status", Topic, "/ns/dock/_action/status"},
	} {
		n, err := NewNode("cam", "ns", strings.Fields(c.rules))
		require.NoError(t, err, c.rules)
		got, err := n.Resolve(c.name, c.kind)
		assert.NoError(t, err)
		assert.Equal(t, c.want, got, c.rules)
	}
	for rule, why := range map[string]string{
		"a=b": "from:=to", ":=b": "left side: it is empty", "a:=": "right side: it is empty", "a/*:=b": "'*'",
		"__ns:=relative": "start with /", "__node:=a/b": "'/'", "my-node:a:=b": "its node name",
		"__namespace:=/a": "starts with __", "rostopic://__ns:=/a": "starts with __",
	} {
		_, err := NewNode("cam", "", []string{rule})
		assert.ErrorContains(t, err, why, rule)
	}
}

func TestArguments(t *testing.T) {
	args, err := ParseArguments(strings.Fields("prog -r x old:=form --ros-args -r a:=b -p rate:=2 -e /arm -- -v n:=5 --ros-args --remap c:=d --params-file a.yaml --param cam:x.y:=a:=b --log-level cam:=debug --other"))
	require.NoError(t, err)
	assert.Equal(t, Arguments{
		Own:        strings.Fields("prog -r x -v n:=5"),
		Remaps:     strings.Fields("old:=form a:=b c:=d"),
		Enclave:    "/arm",
		Parameters: []ParameterArgument{{Name: "rate", Value: "2"}, {File: "a.yaml"}, {Node: "cam", Name: "x.y", Value: "a:=b"}},
		Log:        LogSettings{Levels: []LogLevel{{"cam", Debug}}},
		Others:     []string{"--other"},
	}, args)
	for line, why := range map[string]string{
		"-r": "-r needs a value", "--enclave -- x": "--enclave needs a value", "-e arm": "start with /",
		"-p rate=5": "[node:]name:=value", "-p cam::=5": "[node:]name:=value", "-p /cam:rate:=5": "its node name",
	} {
		_, err = ParseArguments(strings.Fields("--ros-args " + line))
		assert.ErrorContains(t, err, why)
	}
}

func TestDDSTypes(t *testing.T) {
	for name, want := range map[string]string{
		"std_msgs/msg/String": "std_msgs::msg::dds_::String_", "std_msgs/String": "std_msgs::msg::dds_::String_",
		"std_srvs/srv/Empty_Request": "std_srvs::srv::dds_::Empty_Request_", "lab::Reading": "lab::Reading", "Reading": "Reading",
	} {
		assert.Equal(t, want, DDSType(name))
	}
	for _, name := range []string{"std_srvs/srv/Empty", "std_srvs/Empty", "std_srvs/srv/Empty_Request"} {
		request, reply, ok := DDSServiceTypes(name)
		assert.Equal(t, []any{"std_srvs::srv::dds_::Empty_Request_", "std_srvs::srv::dds_::Empty_Response_", true}, []any{request, reply, ok})
	}
	_, _, ok := DDSServiceTypes("std_srvs::srv::dds_::Empty_Request_")
	assert.False(t, ok)
}

func TestDDSNames(t *testing.T) {
	for topic, c := range map[string]Channel{"rt/a/bReply": Messages, "rq/a/bReplyRequest": Requests, "rr/a/bReplyReply": Replies} {
		assert.Equal(t, topic, c.DDSTopic("/a/bReply"))
		name, channel, ok := NameOf(topic)
		assert.Equal(t, []any{"/a/bReply", c, true}, []any{name, channel, ok})
	}
	for _, topic := range []string{"", "rt", "rt/", "rtk/fix", "rq/a", "rr/aRequest", "rq/Request", RosterTopic} {
		_, _, ok := NameOf(topic)
		assert.False(t, ok, topic)
	}
	assert.Equal(t, "std_msgs/msg/String", TypeOf("std_msgs::msg::dds_::String_"))
	assert.Equal(t, "lab::Reading_", TypeOf("lab::Reading_"))
	assert.Equal(t, "std_srvs/srv/Empty", ServiceTypeOf("std_srvs::srv::dds_::Empty_Request_"))
	assert.Equal(t, "std_srvs/srv/Empty", ServiceTypeOf("std_srvs::srv::dds_::Empty_Response_"))
}

// Whatever resolves fits DDS, and resolves to itself. Any program's name gives a valid node.
func FuzzResolve(f *testing.F) {
	f.Add("lidar-2.bin", "~/a", "~/a:={node}/b")
	f.Add("2", "{ns}", "n:rostopic://x:=y")
	f.Fuzz(func(t *testing.T, program, name, rule string) {
		plain, err := NewNode(NodeNameFor(program), "ns", nil)
		require.NoError(t, err)
		n, err := NewNode(plain.Name, "ns", []string{rule})
		if err != nil {
			n = plain
		}
		if full, err := n.Resolve(name, Topic); err == nil {
			require.Regexp(t, `^(/[A-Za-z_]\w*)+$`, full)
			again, err := plain.Resolve(full, Topic)
			require.NoError(t, err)
			require.Equal(t, full, again)
		}
	})
}
