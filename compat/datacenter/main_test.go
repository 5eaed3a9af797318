package datacenter_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestMain(m *testing.M) { testenv.Main(m, nil) }

var factory = datacenter.MBApiFactory

// A recorder is an SPI of subscribers, publishers and clients. It has no buffer, so a callback is
// blocked until the test expects it.
type recorder struct {
	t     *testing.T
	calls chan string
}

func newRecorder(t *testing.T) recorder { return recorder{t, make(chan string)} }

func (r recorder) record(call string) {
	select {
	case r.calls <- call:
	case <-r.t.Context().Done():
	}
}

func (r recorder) OnRecvSubMsg(topic string, msg datacenter.STRING) { r.record(topic + "=" + msg) }
func (r recorder) OnSubscribe(topic string)                         { r.record("+" + topic) }
func (r recorder) OnUnsubscribe(topic string)                       { r.record("-" + topic) }

func (r recorder) OnRspMsg(msg datacenter.STRING, requestID uint64, ok bool) {
	r.record(fmt.Sprintf("%d %t %s", requestID, ok, msg))
}

func (r recorder) expect(calls ...string) {
	r.t.Helper()
	for _, want := range calls {
		require.Equal(r.t, want, testenv.Receive(r.t, r.calls))
	}
}

// onRequest is a server's SPI.
type onRequest func(msg string, ctx *datacenter.RequestContext)

func (f onRequest) OnRequest(msg datacenter.STRING, ctx *datacenter.RequestContext) { f(msg, ctx) }

var made atomic.Int32

// connect makes an API with a name of its own, for as long as the test runs.
func connect[T datacenter.IMsgBusApiBase](t *testing.T, spi any, settings ...func(T)) T {
	t.Helper()
	api := datacenter.Create[T](fmt.Sprint("api", made.Add(1)), spi)
	t.Cleanup(api.Release)
	for _, set := range settings {
		set(api)
	}
	require.True(t, api.Connect("service"), "%v", api.LastError())
	return api
}

func publisher(t *testing.T, settings ...func(datacenter.IPubApi)) datacenter.IPubApi {
	t.Helper()
	return connect(t, nil, settings...)
}

type subscription struct {
	datacenter.ISubApi
	recorder
}

func subscriber(t *testing.T, topic string, settings ...func(datacenter.ISubApi)) subscription {
	t.Helper()
	r := newRecorder(t)
	return subscription{connect(t, r, append(settings, func(s datacenter.ISubApi) { s.SubMsg(topic) })...), r}
}

// publish takes each message as a recorder shows it.
func publish(t *testing.T, pub datacenter.IPubApi, messages ...string) {
	t.Helper()
	for _, m := range messages {
		topic, msg, _ := strings.Cut(m, "=")
		require.True(t, pub.PubMsg(topic, msg), "%v", pub.LastError())
	}
}

func statsOf(t *testing.T, api datacenter.IMsgBusApiBase) (stats wrapper.Stats) {
	assert.NoError(t, json.Unmarshal([]byte(api.GetMonitoringInfo()), &stats))
	return stats
}

// block leaves the SPI stuck in the message "a=0".
func (s subscription) block(pub datacenter.IPubApi) {
	s.t.Helper()
	publish(s.t, pub, "a=0")
	require.Eventually(s.t, func() bool { return statsOf(s.t, s).Received == 1 }, time.Minute, time.Millisecond)
}

func refused(t *testing.T, api datacenter.IMsgBusApiBase, ok bool, why wrapper.StatusCode) {
	t.Helper()
	assert.False(t, ok)
	assert.ErrorIs(t, api.LastError(), why)
}

// awkward holds bytes that are no trouble to a socket.
var awkward = []string{"\x00", "a\x00b", "\xff\xfe", "a.b", " a b ", "温度", "9", "*", "<&>\"", "a\r\n", strings.Repeat("long", 20_000)}
