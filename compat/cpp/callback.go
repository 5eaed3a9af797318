package main

// #include <stdlib.h>
// #include "glue.h"
import "C"

import (
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/ddsbus/ddsbus/internal/receivequeue"
)

const (
	// Waiting for a callback polls, so that running one needs no lock.
	callbackPollInterval = 200 * time.Microsecond
	// abandonTimeout bounds the wait for a callback in exit and in an SPI's destructor, where a
	// callback that is blocked must not keep the program from ending.
	abandonTimeout = time.Second
)

type callbackSlot int

const (
	spiSlot callbackSlot = iota
	subscribeSlot
	unsubscribeSlot
	slotCount
)

// A callback is an SPI or a std::function.
type callback struct {
	function        C.datacenter_callback
	missingOverride atomic.Bool
}

func newCallback(function C.datacenter_callback) *callback {
	if function.invoke == nil {
		return nil
	}
	return &callback{function: function}
}

// callbacks holds the callbacks of one API, which the core runs one at a time.
type callbacks struct {
	swapMutex sync.Mutex // keeps the slots and the legacy API's SPI in step
	slots     [slotCount]atomic.Pointer[callback]
	running   atomic.Pointer[callback]
	received  *C.glue_receive_batch // reused by invokeBatch
}

// beginCallback marks a slot's callback as running, and returns it. Unless it is nil, endCallback must follow.
func (a *api) beginCallback(slot callbackSlot) (current *callback) {
	// A replacement stores the slot and then loads running, so one of the two sees the other.
	for next := a.slots[slot].Load(); next != current; next = a.slots[slot].Load() {
		current = next
		a.running.Store(current)
	}
	return current
}

// endCallback turns an exception into a panic, which the core counts, logs and reports to a caller.
func (a *api) endCallback(exception *C.char) {
	a.running.Store(nil)
	if exception != nil {
		defer C.free(unsafe.Pointer(exception))
		panic("C++ exception: " + C.GoString(exception))
	}
}

// invoke runs a slot's callback, and reports whether there was one.
func (a *api) invoke(slot callbackSlot, topic, message string, id uint64, ok bool) bool {
	current := a.beginCallback(slot)
	if current == nil {
		return false
	}
	a.endCallback(C.glue_invoke(getAddress(a.handle), getAddress(&current.function),
		getCData(topic), C.size_t(len(topic)), getCData(message), C.size_t(len(message)), C.uint64_t(id), toCBool(ok)))
	runtime.KeepAlive(current)
	return true
}

// invokeBatch runs a subscriber's SPI for many messages in one call into C.
func (a *api) invokeBatch(batch *receivequeue.ReceiveBatch) {
	current := a.beginCallback(spiSlot)
	if current == nil {
		return
	}
	if a.received == nil {
		a.received = new(C.glue_receive_batch)
	}
	a.received.slot, a.received.expected_slot_value = getAddress(&a.slots[spiSlot]), getAddress(current)
	a.received.stopped, a.received.started_count = getAddress(batch.Stopped), getAddress(&batch.StartedCount)
	a.received.message_count = C.uint32_t(batch.Len())
	for i := range batch.Len() {
		topic, payload, isUnsubscribed := batch.GetMessage(i)
		message := &a.received.messages[i]
		message.topic, message.topic_size = getAddress(unsafe.StringData(topic)), C.uint32_t(len(topic))
		message.payload, message.payload_size = getAddress(unsafe.SliceData(payload)), C.uint32_t(len(payload))
		message.unsubscribed = getAddress(isUnsubscribed)
	}
	a.endCallback(C.glue_invoke_batch(getAddress(a.handle), getAddress(&current.function), a.received))
	runtime.KeepAlive(current)
}

// These fail to compile unless glue_receive_batch matches the types whose addresses it holds.
var (
	_ [C.GLUE_RECEIVE_BATCH_LENGTH]struct{} = [receivequeue.MaxReceiveBatchLength]struct{}{}
	_ [C.sizeof_uint32_t]struct{}           = [unsafe.Sizeof(atomic.Bool{})]struct{}{}
	_ [C.sizeof_uintptr_t]struct{}          = [unsafe.Sizeof(atomic.Pointer[callback]{})]struct{}{}
)

// getAddress avoids cgo's check of a pointer, which would cost more than the call. The caller keeps
// the target reachable while C uses it, and the target is not on a goroutine's stack, which may move.
func getAddress[T any](pointer *T) C.uintptr_t { return C.uintptr_t(uintptr(unsafe.Pointer(pointer))) }

// swapCallback fills a slot, and returns what it held.
func (a *api) swapCallback(slot callbackSlot, next *callback) *callback {
	a.swapMutex.Lock()
	defer a.swapMutex.Unlock()
	if next == nil {
		a.announceCallback(slot, false)
	}
	previous := a.slots[slot].Swap(next)
	if next != nil {
		a.announceCallback(slot, true)
	}
	return previous
}

// replaceCallback returns once the previous callback neither runs nor will run, unless the caller
// is that callback or one that it waits for.
func (a *api) replaceCallback(slot callbackSlot, next *callback, caller *C.datacenter_api) {
	previous := a.swapCallback(slot, next)
	if a.waitUnlessDeadlocked(caller, func() { waitUntil(a.runsNoReplacedCallback) }) && previous != nil {
		C.glue_destroy(previous.function.context)
	} else {
		a.destroyWhenIdle(previous)
	}
}

func (a *api) runsNoReplacedCallback() bool {
	running := a.running.Load()
	for slot := range a.slots {
		if running == a.slots[slot].Load() {
			return true
		}
	}
	return running == nil
}

func (a *api) destroyWhenIdle(replaced *callback) {
	if replaced != nil {
		go func() {
			waitUntil(func() bool { return a.running.Load() != replaced })
			C.glue_destroy(replaced.function.context)
		}()
	}
}

// waitBriefly waits for a replaced callback until the deadline.
func (a *api) waitBriefly(caller *C.datacenter_api, deadline time.Time) {
	a.waitUnlessDeadlocked(caller, func() {
		waitUntil(func() bool { return a.runsNoReplacedCallback() || time.Now().After(deadline) })
	})
}

func waitUntil(condition func() bool) {
	for !condition() {
		time.Sleep(callbackPollInterval)
	}
}

// waitGraph maps each API whose callback is waiting to the API that it waits for. It has no cycle.
var waitGraph = struct {
	sync.Mutex
	edges map[*C.datacenter_api]*C.datacenter_api
}{edges: map[*C.datacenter_api]*C.datacenter_api{}}

// waitUnlessDeadlocked calls wait, which waits for a's callback. It returns false instead if that
// callback is the caller, or is itself waiting for the caller.
func (a *api) waitUnlessDeadlocked(caller *C.datacenter_api, wait func()) bool {
	if caller != nil {
		if !addWaitEdge(caller, a.handle) {
			return false
		}
		defer removeWaitEdge(caller)
	}
	wait()
	return true
}

func addWaitEdge(from, to *C.datacenter_api) bool {
	waitGraph.Lock()
	defer waitGraph.Unlock()
	for reached := to; reached != nil; reached = waitGraph.edges[reached] {
		if reached == from {
			return false
		}
	}
	waitGraph.edges[from] = to
	return true
}

func removeWaitEdge(from *C.datacenter_api) {
	waitGraph.Lock()
	defer waitGraph.Unlock()
	delete(waitGraph.edges, from)
}

// forgetSPI unregisters an SPI that is being destroyed.
func forgetSPI(caller *C.datacenter_api, address uintptr) {
	deadline := time.Now().Add(abandonTimeout)
	isForgotten := func(c *callback) bool { return c != nil && uintptr(c.function.spi) == address }
	for a := range listAPIs {
		a.swapMutex.Lock()
		registered := a.slots[spiSlot].Load()
		if isForgotten(registered) {
			a.announceCallback(spiSlot, false)
			a.slots[spiSlot].Store(nil)
			a.destroyWhenIdle(registered)
		}
		a.swapMutex.Unlock()
		if isForgotten(a.running.Load()) {
			a.waitBriefly(caller, deadline)
		}
	}
}

// reportMissingOverride logs that the base class's method ran. That also happens for a moment while
// an SPI is destroyed, so it is logged only if the SPI stays registered.
func reportMissingOverride(caller *C.datacenter_api, method string) {
	a := findAPI(caller)
	if a == nil {
		return
	}
	if running := a.running.Load(); !running.missingOverride.Swap(true) {
		time.AfterFunc(abandonTimeout, func() {
			if a.slots[spiSlot].Load() == running {
				slog.Error("ddsbus: the SPI does not override "+method, "endpoint", a.legacy.ServerName(),
					"fix", "declare the method with override, so that the compiler checks its parameters")
			}
		})
	}
}
