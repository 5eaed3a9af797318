package metrics

import (
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/ddsbustest"
	"github.com/ddsbus/ddsbus/wrapper"
)

type reading struct{ Value int32 }

func assertSent(t *testing.T, c *Collector, lines ...string) {
	t.Helper()
	const name = "ddsbus_sent_messages_total"
	want := "# HELP " + name + " Messages, requests or replies accepted for sending.\n# TYPE " + name + " counter\n"
	for _, line := range lines {
		want += name + line + "\n"
	}
	assert.NoError(t, testutil.CollectAndCompare(c, strings.NewReader(want), name))
}

func TestBothLayersAreCollected(t *testing.T) {
	node := ddsbustest.UseDefault(t).Node("robot")
	typed, err := wrapper.NewPublisher[reading](node, "battery")
	require.NoError(t, err)
	require.NoError(t, typed.PubMsg(reading{1}))

	legacy := datacenter.MBApiFactory.CreatePubApi("evil\"\n\xff")
	legacy.SetNodeName("old")
	require.True(t, legacy.Connect("label"))
	require.True(t, legacy.PubMsg("a", "1"))
	require.True(t, legacy.PubMsg("b", "2"))

	c := NewCollector()
	assertSent(t, c,
		`{copy="0",layer="typed",name="battery",node="robot",role="publisher",topic="battery",wire="native"} 1`,
		`{copy="0",layer="legacy",name="\"evil\\\"\\n\\xff\"",node="old",role="publisher",topic="label",wire="legacy"} 2`)
	problems, err := testutil.CollectAndLint(c)
	require.NoError(t, err)
	assert.Empty(t, problems)

	typed.Stop()
	legacy.Stop()
	assert.Zero(t, testutil.CollectAndCount(c))
}

func TestTwinsKeepTheirOwnSeries(t *testing.T) {
	node, c := ddsbustest.NewNode(t), NewCollector()
	publisher := func(messages int) *wrapper.Publisher[reading] {
		p, err := wrapper.NewPublisher[reading](node, "t", wrapper.WithNodeName("n"))
		require.NoError(t, err)
		for range messages {
			require.NoError(t, p.PubMsg(reading{}))
		}
		return p
	}
	const rest = `,layer="typed",name="t",node="n",role="publisher",topic="t",wire="native"} `

	first := publisher(1)
	publisher(2)
	assertSent(t, c, `{copy="0"`+rest+"1", `{copy="1"`+rest+"2")
	first.Stop()
	publisher(3)
	assertSent(t, c, `{copy="0"`+rest+"3", `{copy="1"`+rest+"2")
}

func TestEveryCountHasOneSeries(t *testing.T) {
	for i := range reflect.TypeFor[wrapper.Stats]().NumField() {
		var stats wrapper.Stats
		reflect.ValueOf(&stats).Elem().Field(i).SetUint(1)
		var sum uint64
		for _, s := range allSeries {
			sum += s.read(&stats)
		}
		assert.Equal(t, uint64(1), sum, "%+v", stats)
	}
}

func TestOtherPackagesDoNotLinkPrometheus(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", "../wrapper/...", "../compat/...", "../adapters", "../ddsbustest").Output()
	require.NoError(t, err)
	assert.Contains(t, string(deps), "internal/bus")
	assert.NotContains(t, string(deps), "prometheus")
}
