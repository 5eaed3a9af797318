package bus

import (
	"slices"
	"sync"
)

// A registration is a named endpoint, with the object that its layer made for it.
type registration struct {
	endpoint *Endpoint
	group    string
	handle   any
}

// Both layers share the registry, so Release and Clear work on a half-migrated program.
var registry = struct {
	sync.Mutex
	named map[string]registration
}{named: map[string]registration{}}

// Register gives e's name to handle, unless another holds it. It returns the holder.
func Register(e *Endpoint, handle any) any {
	group := e.Config().Group
	registry.Lock()
	defer registry.Unlock()
	if r, taken := registry.named[e.name]; taken {
		return r.handle
	}
	registry.named[e.name] = registration{e, group, handle}
	return handle
}

// Lookup returns the holder of a name, or nil.
func Lookup(name string) any {
	registry.Lock()
	defer registry.Unlock()
	return registry.named[name].handle
}

func unregister(e *Endpoint) {
	registry.Lock()
	defer registry.Unlock()
	if registry.named[e.name].endpoint == e {
		delete(registry.named, e.name)
	}
}

// Release releases the endpoint with that name, and every endpoint of the group with that name.
func Release(name string) {
	released := takeRegistered(func(own, group string) bool { return own == name || group == name && name != "" })
	stopAll(append(released, groupMembers(name)...))
}

// Clear releases every registered endpoint but those with one of the names, or in such a group.
func Clear(keep ...string) {
	stopAll(takeRegistered(func(own, group string) bool {
		return !slices.Contains(keep, own) && (group == "" || !slices.Contains(keep, group))
	}))
}

func takeRegistered(pick func(name, group string) bool) []*Endpoint {
	registry.Lock()
	defer registry.Unlock()
	var taken []*Endpoint
	for name, r := range registry.named {
		if pick(name, r.group) {
			taken = append(taken, r.endpoint)
			delete(registry.named, name)
		}
	}
	return taken
}
