package main

// #include "glue.h"
import "C"

import (
	"slices"
	"sync"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/bus"
)

// liveAPIs maps each *C.datacenter_api to its *api, from Create until C++ drops its last reference.
var liveAPIs sync.Map

// factory holds the APIs that have not been released. Package datacenter keeps their names.
var factory = struct {
	sync.Mutex
	apis map[datacenter.IMsgBusApiBase]*api
}{apis: map[datacenter.IMsgBusApiBase]*api{}}

func findAPI(handle *C.datacenter_api) *api {
	value, _ := liveAPIs.Load(handle)
	found, _ := value.(*api)
	return found
}

func listAPIs(yield func(*api) bool) {
	liveAPIs.Range(func(_, value any) bool { return yield(value.(*api)) })
}

func createLegacyAPI(kind datacenter.MBApiType, name string) datacenter.IMsgBusApiBase {
	switch kind {
	case datacenter.MBApiTypePub:
		return datacenter.Create[datacenter.IPubApi](name)
	case datacenter.MBApiTypeSub:
		return datacenter.Create[datacenter.ISubApi](name)
	case datacenter.MBApiTypeServiceServer:
		return datacenter.Create[datacenter.IServiceServerApi](name)
	default:
		return datacenter.Create[datacenter.IServiceClientApi](name)
	}
}

// createAPI adopts the request's C++ object, or destroys it if the name is taken.
func createAPI(handle *C.datacenter_api, request *C.datacenter_request) {
	factory.Lock()
	legacy := createLegacyAPI(datacenter.MBApiType(request.number), copyString(request.text))
	isNew := legacy != nil && factory.apis[legacy] == nil
	if isNew {
		a := &api{handle: handle, legacy: legacy, owner: request.owner}
		if publisher, ok := legacy.(datacenter.IPubApi); ok {
			a.batch = newPublishBatch(handle, publisher)
		}
		if subscriber, ok := legacy.(interface{ GetCore() *bus.Subscriber }); ok {
			subscriber.GetCore().SetBatchHandler(a.invokeBatch)
		}
		a.swapCallback(spiSlot, newCallback(request.callback))
		factory.apis[legacy] = a
		liveAPIs.Store(handle, a)
	}
	assignOwner(request, legacy)
	factory.Unlock()
	if !isNew {
		C.glue_destroy(request.owner)
		C.glue_destroy(request.callback.context)
	}
}

func getAPI(request *C.datacenter_request) {
	factory.Lock()
	defer factory.Unlock()
	legacy, kind := datacenter.MBApiFactory.Get(borrowString(request.text)), datacenter.MBApiType(request.number)
	if legacy != nil && (kind == 0 || kind == legacy.Type()) {
		assignOwner(request, legacy)
	}
}

// assignOwner has C++ copy the factory's reference. The caller holds the mutex, which keeps it valid.
func assignOwner(request *C.datacenter_request, legacy datacenter.IMsgBusApiBase) {
	if a := factory.apis[legacy]; a != nil {
		C.glue_assign(request, a.owner.pointer, 0)
	}
}

func clearAPIs(caller *C.datacenter_api, ignored []C.datacenter_bytes) {
	releaseMatching(caller, func(name string) bool {
		return !slices.ContainsFunc(ignored, func(other C.datacenter_bytes) bool { return borrowString(other) == name })
	})
}

func releaseMatching(caller *C.datacenter_api, matches func(name string) bool) {
	var selected []*api
	factory.Lock()
	for legacy, a := range factory.apis {
		if matches(legacy.ServerName()) {
			selected = append(selected, a)
		}
	}
	factory.Unlock()
	releaseAPIs(caller, selected...)
}

// releaseAPIs stops the APIs together, ends their callbacks and drops the factory's references.
func releaseAPIs(caller *C.datacenter_api, apis ...*api) {
	var stopping sync.WaitGroup
	for _, a := range apis {
		stopping.Go(func() { a.stop(a.legacy.Release) })
	}
	stopping.Wait()
	for _, a := range apis {
		// Each pending call has just failed, and its SPI is still due the outcome.
		a.waitUnlessDeadlocked(caller, func() { waitUntil(func() bool { return a.pendingCalls.Load() == 0 }) })
		for slot := range slotCount {
			a.replaceCallback(slot, nil, caller)
		}
		factory.Lock()
		owner := a.owner
		a.owner = C.datacenter_object{}
		delete(factory.apis, a.legacy)
		factory.Unlock()
		C.glue_destroy(owner)
	}
}

// destroyAPI forgets an API whose last reference is gone. It may have been connected since its release.
func destroyAPI(a *api, caller *C.datacenter_api) {
	liveAPIs.Delete(a.handle)
	a.batch.free()
	releaseAPIs(caller, a)
}
