package datacenter_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func eachKind(t *testing.T, test func(t *testing.T, api datacenter.IMsgBusApiBase)) {
	for kind, api := range map[datacenter.MBApiType]datacenter.IMsgBusApiBase{
		datacenter.MBApiTypePub:           factory.CreatePubApi("publisher"),
		datacenter.MBApiTypeSub:           factory.CreateSubApi("subscriber", nil),
		datacenter.MBApiTypeServiceServer: factory.CreateServiceServerApi("server", nil),
		datacenter.MBApiTypeServiceClient: factory.CreateServiceClientApi("client", nil),
	} {
		t.Run(kind.String(), func(t *testing.T) {
			defer api.Release()
			require.Equal(t, kind, api.Type())
			require.Equal(t, kind.String(), api.ServerName())
			test(t, api)
		})
	}
}

func TestLifetime(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	eachKind(t, func(t *testing.T, api datacenter.IMsgBusApiBase) {
		api.EnableLockFree()
		api.SetLoopTimeout(1)
		api.SetZMQContext(factory.GetZMQContext())
		api.SetZMQContext(nil)
		for range 2 {
			assert.False(t, api.IsConnected())
			assert.True(t, api.Connect("name"))
			assert.True(t, api.Connect("name"))
			assert.True(t, api.IsConnected())
			api.Stop()
			api.Stop()
			api.Join()
		}
		assert.NoError(t, api.LastError())
		assert.Same(t, api, factory.Get(api.ServerName()))
		api.Release()
		assert.Nil(t, factory.Get(api.ServerName()))
	})
}

func TestOnlyAServiceNeedsAName(t *testing.T) {
	eachKind(t, func(t *testing.T, api datacenter.IMsgBusApiBase) {
		if ok := api.Connect(""); api.Type() == datacenter.MBApiTypePub || api.Type() == datacenter.MBApiTypeSub {
			assert.True(t, ok)
		} else {
			refused(t, api, ok, wrapper.InvalidArgument)
		}
	})
}

func TestAddressIsLoggedWithAPointerToSetHost(t *testing.T) {
	log, sub := testenv.CaptureLog(t), subscriber(t, "a")
	pub := factory.CreatePubApi("pub")
	defer pub.Release()
	require.True(t, pub.Connect("tcp://127.0.0.1:5555"))
	log.Expect("SetHost")
	log.Expect("{socket: pub, bind: 'tcp://127.0.0.1:5555', topics: ['']}")
	publish(t, pub, "a=labels need not match")
	sub.expect("a=labels need not match")
}

func TestSettingsAfterConnectAreRefused(t *testing.T) {
	eachKind(t, func(t *testing.T, api datacenter.IMsgBusApiBase) {
		log := testenv.CaptureLog(t)
		require.True(t, api.Connect("name"))
		api.SetMsgExpires(1)
		api.SetHighWaterMark(1)
		api.SetNodeName("late")
		refused(t, api, api.SetHost("127.0.0.1", 5555), wrapper.InvalidArgument)
		for _, setter := range []string{"SetMsgExpires", "SetHighWaterMark", "SetNodeName", "SetHost"} {
			log.Expect(setter + " on")
		}
	})
}

func TestMonitoringInfo(t *testing.T) {
	pub := factory.CreatePubApi(`a "name"`)
	defer pub.Release()
	require.True(t, pub.Connect("label"))
	publish(t, pub, "a=12345", "b=")
	var info map[string]any
	require.NoError(t, json.Unmarshal([]byte(pub.GetMonitoringInfo()), &info))
	assert.Subset(t, info, map[string]any{
		"name": `a "name"`, "type": "publisher", "address": "label", "connected": true, "sent": 2.0, "bytes_sent": 5.0, "dropped": 0.0,
	})
}

func TestJoinWaitsForTheLastCallback(t *testing.T) {
	pub, sub := publisher(t), subscriber(t, "a")
	sub.block(pub)
	publish(t, pub, "a=discarded")
	joined := make(chan struct{}, 1)
	go func() {
		sub.Join()
		joined <- struct{}{}
	}()
	sub.Stop()
	assert.Never(t, func() bool { return len(joined) > 0 }, 50*time.Millisecond, time.Millisecond)
	sub.expect("a=0")
	testenv.Receive(t, joined)

	require.True(t, sub.Connect(""))
	publish(t, pub, "a=still subscribed")
	sub.expect("a=still subscribed")
}
