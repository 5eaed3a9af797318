package datacenter_test

import (
	"math"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestServiceNamesAndPayloadsAreAnyBytes(t *testing.T) {
	defer factory.Clear()
	server, client := echoServer(t), factory.CreateServiceClientApi("client", nil)
	for _, name := range awkward {
		server.Stop()
		client.Stop()
		require.True(t, server.Connect(name) && client.Connect(name))
		for _, payload := range append(awkward, "") {
			reply := "stale"
			require.True(t, client.ReqMsgSync(payload, &reply, 60_000))
			assert.Equal(t, payload, reply)
		}
	}
}

func TestFailedCallLeavesTheReplyAlone(t *testing.T) {
	client, reply := factory.CreateServiceClientApi("client", nil), "untouched"
	defer client.Release()
	refused(t, client, client.ReqMsgSync("", &reply, 10), wrapper.NotConnected)
	refused(t, client, client.ReqMsgAsync("", 1), wrapper.NotConnected)
	require.True(t, client.Connect("service"))
	refused(t, client, client.ReqMsgSync("", &reply, 10), wrapper.Timeout)
	connect[datacenter.IServiceServerApi](t, nil)
	refused(t, client, client.ReqMsgSync("", &reply, math.MaxInt), wrapper.HandlerError)
	assert.Equal(t, "untouched", reply)
}

func TestCallersIDComesBack(t *testing.T) {
	echoServer(t)
	spi := newRecorder(t)
	client := connect[datacenter.IServiceClientApi](t, spi)
	client.EnableAsync(false)
	require.True(t, client.ReqMsgAsync("a", 0) && client.ReqMsgAsync("b", math.MaxUint64) && client.ReqMsgAsync("c", 0))
	client.EnableAsync(true)
	assert.True(t, client.ReqMsgSync("the SPI is blocked, and the reply unwanted", nil, 60_000))
	spi.expect("0 true a", "18446744073709551615 true b", "0 true c")
}

func TestCallsTimeOutAfterFiveSecondsByDefault(t *testing.T) {
	spi, start := newRecorder(t), time.Now()
	client := connect[datacenter.IServiceClientApi](t, spi)
	require.True(t, client.ReqMsgAsync("", 7))
	var calls sync.WaitGroup
	for _, timeout := range []int{0, -1} {
		calls.Go(func() {
			refused(t, client, client.ReqMsgSync("", nil, timeout), wrapper.Timeout)
			assert.GreaterOrEqual(t, time.Since(start), 5*time.Second)
		})
	}
	spi.expect("7 false ")
	assert.GreaterOrEqual(t, time.Since(start), 5*time.Second)
	calls.Wait()
}

func TestStopFailsPendingCalls(t *testing.T) {
	client, spi := connect[datacenter.IServiceClientApi](t, nil), newRecorder(t)
	client.RegisterSpi(spi)
	require.True(t, client.ReqMsgAsync("", 7))
	client.Stop()
	spi.expect("7 false ")
	client.Join()
	assert.ErrorIs(t, client.LastError(), wrapper.NotConnected)
}
