package wrapper_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestKnownNameReturnsTheExistingEndpoint(t *testing.T) {
	r := newRig(t)
	in := &inbox{r: r, messages: make(chan Count)}
	sub := wrapper.CreateSubscriber("sub", in.handle, wrapper.WithDepth(3))
	assert.Same(t, sub, wrapper.CreateSubscriber("sub", func(Count) { t.Error("the first handler stays") }))
	assert.Equal(t, 3, sub.GetQos().Depth)
	pub, client := wrapper.CreatePublisher[Count]("pub"), wrapper.CreateClient[Count, Count]("client")
	assert.Same(t, pub, wrapper.CreatePublisher[Count]("pub"))
	assert.Same(t, wrapper.CreateServer("server", increment), wrapper.CreateServer[Count, Count]("server", nil))
	assert.Same(t, client, wrapper.CreateClient[Count, Count]("client"))

	require.NoError(t, sub.Connect("counts"))
	r.publish(r.publisher(), 1, 1)
	in.expect(1)
}

func TestNameHeldByAnotherKindOrType(t *testing.T) {
	type Other struct{ X float64 }
	newRig(t)
	holder := wrapper.CreatePublisher[Count]("name")
	datacenter.MBApiFactory.CreatePubApi("legacy")
	for _, e := range []wrapper.Endpoint{
		wrapper.CreatePublisher[Other]("name"), wrapper.CreateSubscriber[Count]("name", nil), wrapper.CreatePublisher[Count]("legacy"),
	} {
		assert.ErrorIs(t, e.Connect("x"), wrapper.DuplicateName)
		e.Release()
	}

	got, found := wrapper.Get[*wrapper.Publisher[Count]]("name")
	assert.True(t, found, "releasing a loser leaves the holder")
	assert.Same(t, holder, got)
	assert.Same(t, got, wrapper.Lookup[*wrapper.Publisher[Count]]("name"))
	assert.Nil(t, wrapper.Lookup[*wrapper.Publisher[Other]]("name"))
	_, found = wrapper.Get[*wrapper.Publisher[Other]]("name")
	assert.False(t, found)
	_, found = wrapper.Get[wrapper.Endpoint]("legacy")
	assert.False(t, found)
}

func TestReleaseAndClear(t *testing.T) {
	r := newRig(t)
	unnamed, all := r.publisher(), map[string]wrapper.Endpoint{}
	for name, group := range map[string]string{"a": "", "b": "", "c": "", "d": "g", "e": "g", "f": "h"} {
		all[name] = wrapper.CreatePublisher[Count](name, wrapper.WithGroup(group))
		require.NoError(t, all[name].Connect("counts"))
	}
	expect := func(left string) {
		t.Helper()
		for name, e := range all {
			_, found := wrapper.Get[wrapper.Endpoint](name)
			assert.Equal(t, strings.Contains(left, name), found, name)
			assert.Equal(t, found, e.IsConnected(), name)
		}
	}
	wrapper.Release("")
	wrapper.Release("unknown")
	wrapper.Release("a")
	expect("bcdef")
	wrapper.Clear("b", "g")
	expect("bde")
	wrapper.Release("g")
	expect("b")
	wrapper.Clear()
	expect("")
	assert.True(t, unnamed.IsConnected(), "the factory did not make it")
}

func TestConcurrentCreatesAgree(t *testing.T) {
	newRig(t)
	made := make(chan *wrapper.Publisher[Count])
	for range 8 {
		go func() {
			pub := wrapper.CreatePublisher[Count]("shared")
			assert.NoError(t, pub.Connect("counts"))
			made <- pub
		}()
	}
	for range 8 {
		assert.Same(t, wrapper.CreatePublisher[Count]("shared"), <-made)
	}
}

func TestDefaultNodeIsConfiguredWhileIdle(t *testing.T) {
	r := newRig(t)
	wrapper.SetNodeName("robot")
	pub := wrapper.CreatePublisher[Count]("pub")
	require.NoError(t, pub.Connect("counts"))
	assert.Equal(t, "robot", r.nodeNameOf("pub"))
	assert.ErrorIs(t, wrapper.Configure(wrapper.WithPrivateBus("aside")), wrapper.InvalidArgument)
	pub.Stop()

	require.NoError(t, wrapper.Configure(wrapper.WithPrivateBus("aside")))
	defer func() {
		pub.Stop()
		require.NoError(t, wrapper.Configure(wrapper.WithPrivateBus("")))
	}()
	aside, err := wrapper.NewNode("aside", wrapper.WithPrivateBus("aside"))
	require.NoError(t, err)
	defer aside.Close()
	in := rig{T: t, node: aside}.subscriber()
	require.NoError(t, pub.Connect("counts"))
	r.publish(pub, 1, 1)
	in.expect(1)
}
