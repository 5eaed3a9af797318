package main

// #include "glue.h"
import "C"

import (
	"runtime/cgo"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/status"
)

// An api joins a legacy API to its C++ object. It is also that API's SPI.
type api struct {
	handle *C.datacenter_api
	legacy datacenter.IMsgBusApiBase
	owner  C.datacenter_object // the factory's reference to the C++ object; guarded by the factory's mutex
	batch  *publishBatch       // nil unless it is a publisher

	callbacks
	pendingCalls atomic.Int64 // asynchronous calls whose OnRspMsg has not returned
}

// topicSettings is what publishers and subscribers share.
type topicSettings interface {
	SetDurability()
	SetDepth(n int) bool
	SetKeepAll()
}

// perform runs a method. The C++ types ensure that the API is of the kind that has it.
func (a *api) perform(request *C.datacenter_request, caller *C.datacenter_api) C.int {
	number := int(request.number)
	switch request.operation {
	case C.DATACENTER_DESTROY:
		destroyAPI(a, caller)
	case C.DATACENTER_CONNECT:
		importEnvironment()
		return toCBool(a.legacy.Connect(copyString(request.text)))
	case C.DATACENTER_STOP:
		a.stop(a.legacy.Stop)
	case C.DATACENTER_RELEASE:
		releaseAPIs(caller, a)
	case C.DATACENTER_JOIN:
		a.join(caller)
	case C.DATACENTER_IS_CONNECTED:
		return toCBool(a.legacy.IsConnected())
	case C.DATACENTER_SERVER_NAME:
		assignOutput(request, a.legacy.ServerName())
	case C.DATACENTER_SET_NODE_NAME:
		a.legacy.SetNodeName(copyString(request.text))
	case C.DATACENTER_SET_HOST:
		return toCBool(a.legacy.SetHost(copyString(request.text), number))
	case C.DATACENTER_SET_HIGH_WATER_MARK:
		a.legacy.SetHighWaterMark(number)
	case C.DATACENTER_SET_MSG_EXPIRES:
		a.legacy.SetMsgExpires(number)
	case C.DATACENTER_GET_MONITORING_INFO:
		a.batch.flush()
		assignOutput(request, a.legacy.GetMonitoringInfo())
	case C.DATACENTER_LAST_ERROR:
		err := a.legacy.LastError()
		if err != nil {
			assignOutput(request, err.Error())
		}
		return C.int(status.GetCode(err))
	case C.DATACENTER_REGISTER_SPI:
		a.replaceCallback(spiSlot, newCallback(request.callback), caller)
	case C.DATACENTER_SUB_NOTIFY:
		a.replaceCallback(subscribeSlot, newCallback(request.callback), caller)
	case C.DATACENTER_UNSUB_NOTIFY:
		a.replaceCallback(unsubscribeSlot, newCallback(request.callback), caller)
	case C.DATACENTER_SET_DURABILITY:
		a.legacy.(topicSettings).SetDurability()
	case C.DATACENTER_SET_KEEP_ALL:
		a.legacy.(topicSettings).SetKeepAll()
	case C.DATACENTER_SET_DEPTH:
		return toCBool(a.legacy.(topicSettings).SetDepth(number))
	case C.DATACENTER_PUB_MSG:
		return toCBool(a.batch.publish(copyString(request.text), borrowString(request.payload), time.Duration(request.number)))
	case C.DATACENTER_SUB_MSG:
		return toCBool(a.legacy.(datacenter.ISubApi).SubMsg(copyString(request.text)))
	case C.DATACENTER_UNSUB_MSG:
		return toCBool(a.legacy.(datacenter.ISubApi).UnSubMsg(copyString(request.text)))
	case C.DATACENTER_REP_MSG:
		var context *datacenter.RequestContext
		if number != 0 {
			context = cgo.Handle(number).Value().(*datacenter.RequestContext)
		}
		return toCBool(a.legacy.(datacenter.IServiceServerApi).RepMsg(borrowString(request.payload), context))
	case C.DATACENTER_REQ_MSG_SYNC:
		var reply string
		if !a.legacy.(datacenter.IServiceClientApi).ReqMsgSync(borrowString(request.payload), &reply, number) {
			return 0
		}
		assignOutput(request, reply)
	case C.DATACENTER_REQ_MSG_ASYNC:
		a.pendingCalls.Add(1)
		if !a.legacy.(datacenter.IServiceClientApi).ReqMsgAsync(borrowString(request.payload), uint64(request.number)) {
			a.pendingCalls.Add(-1)
			return 0
		}
	default:
		return 0
	}
	return 1
}

// stop runs the legacy API's Stop or Release, after the messages of the batch.
func (a *api) stop(stopLegacy func()) {
	a.batch.suspend()
	defer a.batch.resume()
	stopLegacy()
}

func (a *api) join(caller *C.datacenter_api) {
	a.waitUnlessDeadlocked(caller, a.legacy.Join)
	// Otherwise a main that waits here would return, and exit a second time under the first exit.
	if caller == nil && stoppingAtExit.Load() {
		select {}
	}
}

// announceCallback tells the legacy API whether a slot is in use. Without an SPI it counts messages
// as dropped and fails calls, and it reports existing subscriptions only to the first listener.
func (a *api) announceCallback(slot callbackSlot, present bool) {
	switch legacy := a.legacy.(type) {
	case datacenter.IPubApi:
		switch {
		case !present:
		case slot == subscribeSlot:
			legacy.SubNotify(func(topic string) { a.invoke(subscribeSlot, topic, "", 0, true) })
		case slot == unsubscribeSlot:
			legacy.UnSubNotify(func(topic string) { a.invoke(unsubscribeSlot, topic, "", 0, false) })
		default:
			legacy.RegisterSpi(a)
		}
	case datacenter.ISubApi:
		legacy.RegisterSpi(selectSPI[datacenter.ISubSpi](a, present))
	case datacenter.IServiceServerApi:
		legacy.RegisterSpi(selectSPI[datacenter.IServiceServerSpi](a, present))
	case datacenter.IServiceClientApi:
		legacy.RegisterSpi(a) // always, as OnRspMsg counts the pending calls
	}
}

// selectSPI returns spi, or the nil interface unless it is present.
func selectSPI[T any](spi T, present bool) (selected T) {
	if present {
		return spi
	}
	return selected
}

func (a *api) OnSubscribe(topic string)       { a.invoke(spiSlot, topic, "", 0, true) }
func (a *api) OnUnsubscribe(topic string)     { a.invoke(spiSlot, topic, "", 0, false) }
func (a *api) OnRecvSubMsg(topic, msg string) { a.invoke(spiSlot, topic, msg, 0, true) }

func (a *api) OnRequest(msg string, ctx *datacenter.RequestContext) {
	if handle := cgo.NewHandle(ctx); !a.invoke(spiSlot, "", msg, uint64(handle), true) {
		handle.Delete()
	}
}

func (a *api) OnRspMsg(msg string, requestID uint64, ok bool) {
	defer a.pendingCalls.Add(-1)
	a.invoke(spiSlot, "", msg, requestID, ok)
}
