package datacenter_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestRepeatedNameKeepsTheFirstSpi(t *testing.T) {
	first := subscriber(t, "a")
	assert.Same(t, first.ISubApi, factory.CreateSubApi(first.ServerName(), newRecorder(t)))
	assert.Same(t, first.ISubApi, datacenter.Get[datacenter.ISubApi](first.ServerName()))
	publish(t, publisher(t), "a=1")
	first.expect("a=1")
}

// assert.Nil would accept a nil pointer in an interface, which a caller's == nil does not.
func TestNameOfAnotherKindGivesNil(t *testing.T) {
	defer factory.Clear()
	factory.CreatePubApi("pub")
	wrapper.CreatePublisher[string]("typed", wrapper.WithCodec(adapters.Raw()))
	for i, api := range []any{
		factory.CreateSubApi("pub", nil), factory.CreateServiceServerApi("pub", nil), factory.CreateServiceClientApi("pub", nil),
		factory.CreatePubApi("typed"), factory.Get("typed"), factory.Get("unknown"),
		datacenter.Get[datacenter.ISubApi]("pub"), datacenter.Create[datacenter.IMsgBusApiBase]("unknown"),
	} {
		if api != nil {
			t.Errorf("case %d gave a %T", i, api)
		}
	}
}

func TestSpiMayBeOmittedButNotWrong(t *testing.T) {
	defer factory.Clear()
	assert.True(t, datacenter.Create[datacenter.ISubApi]("omitted").Connect(""))
	wrong := datacenter.Create[datacenter.IServiceServerApi]("wrong", newRecorder(t))
	refused(t, wrong, wrong.Connect("service"), wrapper.InvalidArgument)
	assert.ErrorContains(t, wrong.LastError(), "IServiceServerSpi")
}

func TestReleaseAndClearReachBothLayers(t *testing.T) {
	defer factory.Clear()
	kept, cleared := publisher(t), publisher(t)
	typed := func(name string, opts ...wrapper.Option) wrapper.Endpoint {
		pub := wrapper.CreatePublisher[string](name, append(opts, wrapper.WithCodec(adapters.Raw()))...)
		require.NoError(t, pub.Connect("a"))
		return pub
	}
	single, member, other := typed("single"), typed("member", wrapper.WithGroup("group")), typed("other")

	factory.Release("single")
	factory.Release("group")
	assert.Equal(t, []bool{false, false, true}, []bool{single.IsConnected(), member.IsConnected(), other.IsConnected()})
	factory.Clear(kept.ServerName())
	assert.Equal(t, []bool{true, false, false}, []bool{kept.IsConnected(), cleared.IsConnected(), other.IsConnected()})
	wrapper.Release(kept.ServerName())
	assert.False(t, kept.IsConnected())
	assert.NotSame(t, kept, factory.CreatePubApi(kept.ServerName()))
}

func TestNodeNamesReachTheTools(t *testing.T) {
	assert.True(t, factory.InitRuntime("app"))
	factory.SetNodeName("robot")
	subscriber(t, "a")
	subscriber(t, "b", func(s datacenter.ISubApi) { s.SetNodeName("arm") })
	var nodes []string
	for _, e := range wrapper.AllStats() {
		nodes = append(nodes, e.Node)
	}
	assert.Equal(t, []string{"robot", "arm"}, nodes)
}
