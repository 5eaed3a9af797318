package datacenter_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func echoServer(t *testing.T) datacenter.IServiceServerApi {
	server := connect[datacenter.IServiceServerApi](t, nil)
	server.RegisterSpi(onRequest(func(msg string, ctx *datacenter.RequestContext) { server.RepMsg(msg, ctx) }))
	return server
}

func TestRepMsgAnswersOnceInAnyOrder(t *testing.T) {
	requests, spi := make(chan *datacenter.RequestContext, 3), newRecorder(t)
	server := connect[datacenter.IServiceServerApi](t, onRequest(func(_ string, ctx *datacenter.RequestContext) { requests <- ctx }))
	client := connect[datacenter.IServiceClientApi](t, spi)
	for id := range uint64(3) {
		require.True(t, client.ReqMsgAsync("", id+1))
	}
	first, second, third := testenv.Receive(t, requests), testenv.Receive(t, requests), testenv.Receive(t, requests)

	stranger := echoServer(t)
	for _, ctx := range []*datacenter.RequestContext{nil, {}, first} {
		refused(t, stranger, stranger.RepMsg("", ctx), wrapper.InvalidArgument)
	}
	assert.True(t, server.RepMsg("b", second))
	assert.True(t, server.RepMsg("a", first))
	refused(t, server, server.RepMsg("again", first), wrapper.InvalidArgument)
	server.Stop()
	refused(t, server, server.RepMsg("late", third), wrapper.NotConnected)
	spi.expect("2 true b", "1 true a", "3 false ")
}

func TestRepMsgSendsWhileOnRequestRuns(t *testing.T) {
	server, client := echoServer(t), connect[datacenter.IServiceClientApi](t, nil)
	server.RegisterSpi(onRequest(func(msg string, ctx *datacenter.RequestContext) {
		server.RepMsg(msg, ctx)
		<-t.Context().Done()
	}))
	assert.True(t, client.ReqMsgSync("", nil, 60_000))
}
