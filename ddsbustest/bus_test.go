package ddsbustest_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/ddsbustest"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestMain(m *testing.M) { testenv.Main(m, nil) }

type number struct{ Value int32 }

// serve answers every call to one service, whose name all tests share, with the same number.
func serve(t *testing.T, node *wrapper.Node, value int32) {
	t.Helper()
	_, err := wrapper.NewServer(node, "who", func(context.Context, number) (number, error) { return number{value}, nil })
	require.NoError(t, err)
}

func assertAlone(t *testing.T, node *wrapper.Node, value int32) {
	t.Helper()
	client, err := wrapper.NewClient[number, number](node, "who")
	require.NoError(t, err)
	got, err := client.Request(t.Context(), number{})
	require.NoError(t, err)
	assert.Equal(t, value, got.Value)
	graph, err := node.Graph(t.Context())
	require.NoError(t, err)
	assert.Len(t, graph.Participants, 1)
	assert.Len(t, graph.Endpoints, 2)
}

func TestThereAreMoreBusesThanDomains(t *testing.T) {
	var nodes []*wrapper.Node
	for i := range int32(250) {
		bus := ddsbustest.New(t)
		serve(t, bus.Node("server"), i)
		nodes = append(nodes, bus.Node("client"))
	}
	for i, node := range nodes {
		assertAlone(t, node, int32(i))
	}
}

func TestParallelTestsNeverMeet(t *testing.T) {
	for i := range int32(8) {
		t.Run(strconv.Itoa(int(i)), func(t *testing.T) {
			t.Parallel()
			node := ddsbustest.NewNode(t)
			serve(t, node, i)
			assertAlone(t, node, i)
		})
	}
}

func TestARealBusIsNotMet(t *testing.T) {
	robot, err := wrapper.NewNode("robot")
	require.NoError(t, err)
	defer robot.Close()
	serve(t, robot, 1)

	t.Setenv("DDSBUS_PEERS", "127.0.0.1")
	t.Setenv("CYCLONEDDS_URI", "<Nonsense/>")
	node := ddsbustest.NewNode(t)
	serve(t, node, 2)
	assertAlone(t, node, 2)

	t.Setenv("DDSBUS_PEERS", "")
	t.Setenv("CYCLONEDDS_URI", "")
	assertAlone(t, robot, 1)
}

func TestUseDefault(t *testing.T) {
	t.Run("the legacy API is on the bus", func(t *testing.T) {
		node := ddsbustest.UseDefault(t).Node("listener")
		got := make(chan string, 1)
		_, err := wrapper.NewSubscriber(node, "news", func(s string) { got <- s }, wrapper.WithCodec(adapters.Raw()))
		require.NoError(t, err)
		pub := datacenter.MBApiFactory.CreatePubApi("reporter")
		require.True(t, pub.Connect("news"))
		require.True(t, pub.PubMsg("news", "hello"))
		assert.Equal(t, "hello", <-got)
	})
	assert.Nil(t, datacenter.MBApiFactory.Get("reporter"))
	assert.Empty(t, wrapper.AllStats())

	t.Run("a parallel test is refused", func(t *testing.T) {
		t.Parallel()
		assert.Panics(t, func() { ddsbustest.UseDefault(t) })
	})
}
