package ros2

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/keystore/authority"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

const testInterfaces = "testdata/interfaces"

// A dynamicTopic makes endpoints and messages of one type.
type dynamicTopic struct {
	t    *testing.T
	kind *dynamic.Type
}

func loadTopicType(t *testing.T, name string) dynamicTopic {
	t.Helper()
	kind, err := dynamic.FindType(name, testInterfaces)
	require.NoError(t, err)
	return dynamicTopic{t, kind}
}

func (d dynamicTopic) parse(text string) dynamic.Message {
	d.t.Helper()
	m, err := d.kind.FromJSON([]byte(text))
	require.NoError(d.t, err)
	return m
}

func (d dynamicTopic) publish(n *wrapper.Node, topic string, opts ...wrapper.Option) *wrapper.Publisher[dynamic.Message] {
	return publish[dynamic.Message](d.t, n, topic, append(opts, wrapper.WithEncoding[dynamic.Message](d.kind))...)
}

func (d dynamicTopic) subscribe(n *wrapper.Node, topic string, opts ...wrapper.Option) <-chan dynamic.Message {
	return subscribe[dynamic.Message](d.t, n, topic, append(opts, wrapper.WithEncoding[dynamic.Message](d.kind))...)
}

func (d dynamicTopic) expect(from <-chan dynamic.Message, expected ...string) {
	d.t.Helper()
	for _, text := range expected {
		assert.JSONEq(d.t, text, string(testenv.Receive(d.t, from).AppendJSON(nil)))
	}
}

func startFormsPeer(t *testing.T, program string, domain int, distribution string, env ...string) *testenv.Process {
	t.Helper()
	cmd := exec.Command(program, strconv.Itoa(domain), distribution)
	cmd.Env = append(append(os.Environ(), testenv.CycloneOnLoopback), env...)
	peer := testenv.Start(t, cmd)
	peer.Expect("ready")
	return peer
}

func TestFormsOfLaterDistributions(t *testing.T) {
	t.Setenv("ROS_DISTRO", "")
	program := testenv.BuildCyclone(t, "testdata/forms.c", "testdata/forms.idl")
	const text, units = `{"text": "aé😀", "number": -5}`, "61 e9 d83d de00, -5"

	for _, distribution := range []string{"jazzy", "lyrical"} {
		t.Run("wstring with "+distribution, func(t *testing.T) {
			domain, topic := testenv.Domain(t), loadTopicType(t, "forms/msg/Text")
			peer, n := startFormsPeer(t, program, domain, distribution), hostNode(t, "go", domain)
			again, own, pub := topic.subscribe(n, "text_again", wrapper.WithDurability()), topic.subscribe(n, "text"), topic.publish(n, "text")
			require.NoError(t, pub.WaitForSubscribers(soon(t), 2))
			require.NoError(t, pub.PubMsg(topic.parse(text)))
			peer.Expect("text " + units)
			topic.expect(again, text)
			topic.expect(own, text)
		})
	}

	t.Run("wstring in calls", func(t *testing.T) {
		domain, topic := testenv.Domain(t), loadTopicType(t, "forms/msg/Text")
		peer, n := startFormsPeer(t, program, domain, "lyrical"), hostNode(t, "go", domain)
		service, err := dynamic.FindService("forms/srv/Echo", testInterfaces)
		require.NoError(t, err)
		client, err := dynamic.NewClient(n, "echo", service)
		require.NoError(t, err)
		reply, err := client.Request(soon(t), dynamicTopic{t, service.Request}.parse(text))
		require.NoError(t, err)
		assert.JSONEq(t, text, string(reply.AppendJSON(nil)))
		peer.Expect("request " + units)

		_, err = dynamic.NewServer(n, "go_echo", service, func(_ context.Context, request dynamic.Message) (dynamic.Message, error) {
			return service.Response.FromJSON(request.AppendJSON(nil))
		})
		require.NoError(t, err)
		pub := topic.publish(n, "text")
		require.NoError(t, pub.WaitForSubscribers(soon(t), 1))
		require.NoError(t, pub.PubMsg(topic.parse(text)))
		peer.Expect("text "+units, "reply "+units)
	})

	t.Run("wstring in a recorded sample of the other form", func(t *testing.T) {
		domain, topic := testenv.Domain(t), loadTopicType(t, "forms/msg/Text")
		peer, info := startFormsPeer(t, program, domain, "jazzy"), topic.kind.Info()
		encoding, err := dynamic.NewRawEncoding(wrapper.MessageType{Name: info.Name, Schema: info.Schema}, wrapper.XCDR1)
		require.NoError(t, err)
		pub := publish[[]byte](t, hostNode(t, "go", domain), "text", wrapper.WithEncoding[[]byte](encoding))
		require.NoError(t, pub.WaitForSubscribers(soon(t), 1))
		// The text is "abc", in 6 bytes.
		require.NoError(t, pub.PubMsg([]byte{0, 1, 0, 0, 6, 0, 0, 0, 'a', 0, 'b', 0, 'c', 0, 0, 0, 0, 0, 0, 0, 7, 0, 0, 0, 0, 0, 0, 0}))
		peer.Expect("text 61 62 63, 7")
	})

	t.Run("wstring with both", func(t *testing.T) {
		domain, topic := testenv.Domain(t), loadTopicType(t, "forms/msg/Text")
		older, newer := startFormsPeer(t, program, domain, "jazzy"), startFormsPeer(t, program, domain, "lyrical")
		pub := topic.publish(hostNode(t, "go", domain), "text")
		require.NoError(t, pub.WaitForSubscribers(soon(t), 2))
		assert.ErrorIs(t, pub.PubMsg(topic.parse(text)), wrapper.Incompatible)
		require.NoError(t, pub.PubMsg(topic.parse(`{"number": 1}`)), "an empty wstring is the same in both forms")
		older.Expect("text, 1")
		newer.Expect("text, 1")
	})

	t.Run("wstring in a history of the other form", func(t *testing.T) {
		domain, topic := testenv.Domain(t), loadTopicType(t, "forms/msg/Text")
		require.NoError(t, topic.publish(hostNode(t, "go", domain), "text", wrapper.WithDurability()).PubMsg(topic.parse(text)))
		startFormsPeer(t, program, domain, "lyrical", "DURABLE=1")
		expectLog(t, "misreads the history")
	})

	t.Run("keys", func(t *testing.T) {
		domain, topic := testenv.Domain(t), loadTopicType(t, "forms/msg/Keyed")
		n, latched := hostNode(t, "go", domain), wrapper.WithQos(wrapper.Ros2LatchedQoS())
		own, pub := topic.subscribe(n, "keyed"), topic.publish(n, "keyed", latched)
		const first, second, third = `{"id": 1, "value": 10}`, `{"id": 2, "value": 20}`, `{"id": 3, "value": 30}`
		require.NoError(t, pub.PubMsg(topic.parse(first)))
		require.NoError(t, pub.PubMsg(topic.parse(second)))

		// A history of depth 1 has a message for each key, and one in all for a peer that ignores keys.
		older := startFormsPeer(t, program, domain, "jazzy", "DURABLE=1")
		older.Expect("keyed 2 20")
		again := topic.subscribe(n, "keyed_again", wrapper.WithDurability())
		topic.expect(again, second)
		newer := startFormsPeer(t, program, domain, "lyrical", "DURABLE=1")
		assert.ElementsMatch(t, []string{"keyed 1 10", "keyed 2 20"}, []string{newer.Line(), newer.Line()})
		assert.ElementsMatch(t, []string{topic.parse(first).String(), topic.parse(second).String()},
			[]string{testenv.Receive(t, again).String(), testenv.Receive(t, again).String()})

		require.NoError(t, pub.WaitForSubscribers(soon(t), 3))
		require.NoError(t, pub.PubMsg(topic.parse(third)))
		older.Expect("keyed 3 30")
		newer.Expect("keyed 3 30")
		topic.expect(own, first, second, third) // each once, although both ends have a keyless twin
	})
}

// A subscriber's keyless twin never matches the keyed writer, so that must not wait for its security keys.
func TestKeyedPublisherConnectsPromptlyUnderDDSSecurity(t *testing.T) {
	if !cyclone.HasSecurity {
		t.Skip("Cyclone DDS was built without security")
	}
	directory, topic := t.TempDir(), loadTopicType(t, "forms/msg/Keyed")
	store, err := authority.Open(directory)
	require.NoError(t, err)
	_, err = store.AddEnclave("/a")
	require.NoError(t, err)
	n := newNode(t, "go", wrapper.WithHostOnly(), wrapper.WithDomain(testenv.Domain(t)), wrapper.WithKeystore(directory), wrapper.WithEnclave("/a"))
	received := topic.subscribe(n, "keyed")
	shortestDuration := time.Hour // of several, as one may be slow on a loaded host
	for range 4 {
		start := time.Now()
		pub := topic.publish(n, "keyed")
		shortestDuration = min(shortestDuration, time.Since(start))
		const message = `{"id": 1, "value": 10}`
		require.NoError(t, pub.PubMsg(topic.parse(message)))
		topic.expect(received, message)
	}
	assert.Less(t, shortestDuration, discovery.PeerTimeout)
}

func TestServiceEndpointsAdvertiseServiceHash(t *testing.T) {
	n := privateNode(t, "adder")
	serveSums(t, n, "add")
	newClient(t, n, "add")
	eventually(t, func(c *assert.CollectT) {
		graph, err := n.Graph(soon(t))
		require.NoError(c, err)
		count := 0
		for _, e := range graph.Endpoints {
			if e.Topic == "/add" {
				assert.Contains(c, e.UserData, "sertypehash="+msgs.AddTwoInts_Service.Hash+";")
				count++
			}
		}
		assert.Equal(c, 2, count)
	})
}

// The installed distribution may or may not honor keys, and has either form of wstring.
func TestKeysAndWStringsWithRos(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, _ string) {
		n := newNode(t, "go")
		startTypedNode(t)
		for name, example := range map[string][2]string{
			"number": {"std_msgs/msg/Int32", `{"data": 7}`},
			"wide":   {"example_interfaces/msg/WString", `{"data": "aé😀"}`},
		} {
			topic, latched := loadTopicType(t, example[0]), wrapper.WithQos(wrapper.Ros2LatchedQoS())
			pub := topic.publish(n, name, latched)
			require.NoError(t, pub.WaitForSubscribers(soon(t), 1))
			require.NoError(t, pub.PubMsg(topic.parse(example[1])))
			topic.expect(topic.subscribe(n, name+"/again", latched), example[1])
		}
	})
}
