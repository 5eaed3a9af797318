package ros2

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/rostype"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/action"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/typedescription"
)

type (
	descriptionRequest = typedescription.GetTypeDescription_Request
	descriptionReply   = typedescription.GetTypeDescription_Response
)

func TestNodeDescribesTheTypesOfItsEndpoints(t *testing.T) {
	n := privateNode(t, "described")
	serveSums(t, n, "add")
	_, err := action.NewServer(n, "fibonacci", msgs.Fibonacci_Action, fibonacci)
	require.NoError(t, err)
	topic := loadTopicType(t, "forms/msg/Text")
	pub := topic.publish(n, "text")
	client, err := wrapper.NewClient[descriptionRequest, descriptionReply](privateNode(t, "caller"), "/described/get_type_description")
	require.NoError(t, err)
	describe := func(hash string) descriptionReply {
		reply, err := client.Request(soon(t), descriptionRequest{TypeHash: hash})
		require.NoError(t, err)
		return reply
	}
	for name, hash := range map[string]string{
		"forms/msg/Text": topic.kind.Info().Hash,
		"example_interfaces/srv/AddTwoInts_Request": new(addends).CDRType().Hash,
		msgs.AddTwoInts_Service.Name:                msgs.AddTwoInts_Service.Hash,
		msgs.Fibonacci_SendGoal_Service.Name:        msgs.Fibonacci_SendGoal_Service.Hash,
		msgs.Fibonacci_Action.Name:                  msgs.Fibonacci_Action.Hash,
	} {
		reply := describe(hash)
		assert.True(t, reply.Successful, name)
		assert.Equal(t, name, reply.TypeDescription.TypeDescription.TypeName)
	}
	pub.Stop()
	for _, hash := range []string{topic.kind.Info().Hash, ""} {
		assert.Contains(t, describe(hash).FailureReason, "no endpoint of this node")
	}
}

// hashOnly is an encoding that advertises what a ROS 2 endpoint does, which is no schema.
type hashOnly struct{ *dynamic.Type }

func (h hashOnly) Info() cdr.TypeInfo {
	return cdr.TypeInfo{Name: h.Type.Info().Name, Hash: h.Type.Info().Hash}
}

// serveDescriptions answers as rcl does, for the hashes of the named types alone. It returns those.
func serveDescriptions(t *testing.T, n *wrapper.Node, change func(*descriptionReply), names ...string) (hashes []string) {
	t.Helper()
	byHash := map[string]schema.Declaration{}
	for _, name := range names {
		d, err := load.Named(name, ros.Msg, load.Options{Include: []string{testInterfaces}})
		require.NoError(t, err)
		byHash[ros.Hash(d)], hashes = d, append(hashes, ros.Hash(d))
	}
	_, err := wrapper.NewServer(n, "~/get_type_description", func(_ context.Context, request descriptionRequest) (descriptionReply, error) {
		reply := descriptionReply{FailureReason: "unknown\x1b[2J"}
		if d := byHash[request.TypeHash]; d != nil {
			reply = descriptionReply{Successful: true, TypeDescription: rostype.Describe(d)}
			change(&reply)
		}
		return reply, nil
	})
	require.NoError(t, err)
	return hashes
}

func TestFetchTopicType(t *testing.T) {
	for expectedError, change := range map[string]func(*descriptionReply){
		"":              func(*descriptionReply) {},
		"was requested": func(r *descriptionReply) { r.TypeDescription.TypeDescription.Fields[1].Name = "other" },
		"limit":         func(r *descriptionReply) { r.FailureReason = strings.Repeat("x", 2<<20) },
	} {
		t.Run(expectedError, func(t *testing.T) {
			remote, topic := privateNode(t, "remote", wrapper.WithRos2Builtins(false)), loadTopicType(t, "forms/msg/Text")
			serveDescriptions(t, remote, change, "forms/msg/Text")
			publish[dynamic.Message](t, remote, "text", wrapper.WithEncoding[dynamic.Message](hashOnly{topic.kind}))
			n := privateNode(t, "fetcher")
			_, err := dynamic.FetchType(soon(t), n, "other")
			assert.ErrorIs(t, err, dynamic.ErrNotFound)

			fetched, err := dynamic.FetchType(soon(t), n, "text")
			if expectedError != "" {
				assert.ErrorIs(t, err, dynamic.ErrNotFound)
				assert.ErrorContains(t, err, expectedError)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, topic.kind.Info(), fetched.Info())
		})
	}
}

func TestFetchServiceNeedsHashOfWholeService(t *testing.T) {
	remote, n := privateNode(t, "remote", wrapper.WithRos2Builtins(false)), privateNode(t, "fetcher")
	hashes := serveDescriptions(t, remote, func(*descriptionReply) {}, "forms/srv/Echo", "forms/srv/Echo_Event")
	service, err := dynamic.FindService("forms/srv/Echo", testInterfaces)
	require.NoError(t, err)
	_, err = wrapper.NewServer[dynamic.Message, dynamic.Message](remote, "echo", nil,
		wrapper.WithEncoding[dynamic.Message](hashOnly{service.Request}), wrapper.WithReplyEncoding[dynamic.Message](hashOnly{service.Response}))
	require.NoError(t, err)
	expectService := func(typeHashes ...string) {
		t.Helper()
		fetched, err := dynamic.FetchService(soon(t), n, "echo", typeHashes...)
		require.NoError(t, err)
		assert.Equal(t, service.Request.Info(), fetched.Request.Info())
		assert.Equal(t, service.Response.Info(), fetched.Response.Info())
	}

	_, err = dynamic.FetchService(soon(t), n, "echo")
	assert.ErrorContains(t, err, "give that hash, or the definition")
	_, err = dynamic.FetchService(soon(t), n, "echo", "RIHS01_0")
	assert.ErrorIs(t, err, wrapper.InvalidArgument)
	_, err = dynamic.FetchService(soon(t), n, "echo", msgs.AddTwoInts_Service.Hash)
	assert.ErrorContains(t, err, `was refused: "unknown\x1b[2J"`)
	expectService(hashes[0])

	event := loadTopicType(t, "forms/srv/Echo_Event").kind
	publish[dynamic.Message](t, remote, "echo/_service_event", wrapper.WithEncoding[dynamic.Message](hashOnly{event}))
	expectService()
}

// startWithoutDefinitions runs the command line where it finds no definitions on disk.
func startWithoutDefinitions(t *testing.T, args ...string) *testenv.Process {
	t.Helper()
	cmd := exec.Command(testenv.BuildGo(t, "../../cmd/ddsbus"), args...)
	cmd.Env, cmd.Dir = append(os.Environ(), "AMENT_PREFIX_PATH="), t.TempDir()
	return testenv.Start(t, cmd)
}

func readGenerated(t *testing.T, directory, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(directory, name))
	require.NoError(t, err)
	return string(text)
}

func TestGenerateFromRunningGoProgram(t *testing.T) {
	type (
		Point    struct{ X, Y float64 }
		Question struct{ From Point }
		Answer   struct{ Path []Point }
	)
	domain := testenv.Domain(t)
	n, err := wrapper.NewNode("planner", wrapper.WithHostOnly(), wrapper.WithDomain(domain))
	require.NoError(t, err)
	defer n.Close()
	_, err = wrapper.NewServer[Question, Answer](n, "plan", nil)
	require.NoError(t, err)
	_, err = action.NewServer(n, "fibonacci", msgs.Fibonacci_Action, fibonacci)
	require.NoError(t, err)
	generate := func(args ...string) string {
		output := t.TempDir()
		startWithoutDefinitions(t, append(args, "--flat", "-o", output, "--domain", strconv.Itoa(domain))...).Finish()
		return output
	}
	text := readGenerated(t, generate("gen", "--from-service", "plan"), "question_idl.go")
	assert.Contains(t, text, "type Answer struct")
	assert.Equal(t, 1, strings.Count(text, "type Point"))
	assert.Contains(t, readGenerated(t, generate("gen", "--from-action", "fibonacci"), "fibonacci_action.go"), msgs.Fibonacci_Action.Hash)
}

func startTypedNode(t *testing.T) *testenv.Process {
	t.Helper()
	if os.Getenv("ROS_DISTRO") == "humble" {
		t.Skip("Humble has no type descriptions")
	}
	peer := testenv.Start(t, exec.Command(testenv.Tool(t, "python3"), "testdata/typed_node.py"))
	peer.Expect("ready")
	return peer
}

func TestRclpyGetsOurTypeDescriptions(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, _ string) {
		peer, n := startTypedNode(t), newNode(t, "go")
		serveSums(t, n, "go_add")
		_, err := action.NewServer(n, "go_fibonacci", msgs.Fibonacci_Action, fibonacci)
		require.NoError(t, err)
		hashes := map[string]string{
			"action_msgs/msg/GoalStatusArray":               new(rosmsgs.GoalStatusArray).CDRType().Hash,
			msgs.AddTwoInts_Service.Name:                    msgs.AddTwoInts_Service.Hash,
			msgs.Fibonacci_GetResult_Service.Name:           msgs.Fibonacci_GetResult_Service.Hash,
			msgs.Fibonacci_Action.Name:                      msgs.Fibonacci_Action.Hash,
			typedescription.GetTypeDescription_Service.Name: typedescription.GetTypeDescription_Service.Hash,
			"refusals": new(msgs.String).CDRType().Hash,
		}
		for i, name := range []string{"rcl_interfaces/msg/ParameterDescriptor", "example_interfaces/msg/WString"} {
			topic := loadTopicType(t, name)
			topic.publish(n, "go_topic"+strconv.Itoa(i))
			hashes[name] = topic.kind.Info().Hash
		}
		for name, hash := range hashes {
			peer.Send("/go", hash)
			peer.Expect("equal " + name)
		}
	})
}

func TestCommandsWithoutDefinitions(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, _ string) {
		peer := startTypedNode(t)
		run := func(t *testing.T, args ...string) string {
			return strings.Join(startWithoutDefinitions(t, append(args, "--ros2")...).Finish(), "\n")
		}
		t.Run("topic echo", func(t *testing.T) {
			assert.Contains(t, run(t, "topic", "echo", "/descriptor", "--once", "--json"), `"name":"speed"`)
		})
		t.Run("topic echo of ros2 topic pub", func(t *testing.T) {
			startRos2(t, "topic", "pub", "--rate", "5", "/chatter", "std_msgs/msg/String", "{data: hello}")
			assert.Contains(t, run(t, "topic", "echo", "/chatter", "--once"), "data: hello")
		})
		t.Run("topic pub", func(t *testing.T) {
			startWithoutDefinitions(t, "topic", "pub", "--ros2", "/log", "{level: 20, msg: hello}", "--once", "--keep-alive", "60")
			peer.Expect("log 20 hello")
		})
		t.Run("service call", func(t *testing.T) {
			assert.Contains(t, run(t, "service", "call", "/add", "{a: 2, b: 3}", "--timeout", "60"), "sum: 5")
		})
		t.Run("action send", func(t *testing.T) {
			assert.Contains(t, run(t, "action", "send", "/fibonacci", "{order: 3}", "--json", "--timeout", "60"), `"sequence":[0,1,2]`)
		})
		t.Run("gen", func(t *testing.T) {
			output := t.TempDir()
			run(t, "gen", "--flat", "-o", output, "--from-topic", "/log", "--from-service", "/add", "--from-action", "/fibonacci")
			assert.Contains(t, readGenerated(t, output, "log_msg.go"), "Log_WARN", "constants come from the sources")
			assert.Contains(t, readGenerated(t, output, "add_two_ints_srv.go"), msgs.AddTwoInts_Service.Hash)
			assert.Contains(t, readGenerated(t, output, "fibonacci_action.go"), msgs.Fibonacci_Action.Hash)
		})
	})
}
