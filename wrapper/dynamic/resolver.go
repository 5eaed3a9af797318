package dynamic

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

// FindAdvertisedType returns the type that an endpoint in a [wrapper.Graph] advertises: from its schema, or
// else from the files that [FindType] finds, which must have the advertised hash.
func FindAdvertisedType(advertised wrapper.MessageType, include ...string) (*Type, error) {
	if advertised.Schema != "" {
		return ParseSchema(advertised.Schema)
	}
	t, err := FindType(advertised.Name, include...)
	if err == nil {
		err = t.CheckHash(advertised.Hash)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// CheckHash returns an error if the type has a ROS 2 type hash, and hash is another that is not empty.
func (t *Type) CheckHash(hash string) error {
	if areDifferent(t.Info().Hash, hash) {
		return fmt.Errorf("the definition of %v that was found has the hash %s, and the one in use %q", t, t.Info().Hash, hash)
	}
	return nil
}

// A Resolver gets advertised types by [FindAdvertisedType], or else by [FetchAdvertisedType], and remembers
// those that it has found. It is safe for concurrent use.
type Resolver struct {
	node    *wrapper.Node
	timeout time.Duration
	include []string

	mu      sync.Mutex
	lookups map[wrapper.MessageType]func() (*Type, error) // that are running or have succeeded
}

// NewResolver returns a resolver that reads the include directories, and asks the peers of node n. It waits
// for them up to timeout for each type.
func NewResolver(n *wrapper.Node, timeout time.Duration, include ...string) *Resolver {
	return &Resolver{node: n, timeout: timeout, include: include, lookups: map[wrapper.MessageType]func() (*Type, error){}}
}

// Prefetch starts to resolve a type in the background. Call it as soon as a ROS 2 publisher is known, since
// that may exit right after its first message.
func (r *Resolver) Prefetch(advertised wrapper.MessageType) {
	if advertised.Schema == "" {
		go func() { _, _ = r.Resolve(advertised) }() // the next call of Resolve reports an error
	}
}

// Resolve waits for a type. The error has the causes of both attempts, and a later call tries again.
func (r *Resolver) Resolve(advertised wrapper.MessageType) (*Type, error) {
	if advertised.Schema != "" {
		return ParseSchema(advertised.Schema)
	}
	r.mu.Lock()
	lookup := r.lookups[advertised]
	if lookup == nil {
		lookup = sync.OnceValues(func() (*Type, error) { return r.findOrFetch(advertised) })
		r.lookups[advertised] = lookup
	}
	r.mu.Unlock()
	return lookup()
}

func (r *Resolver) findOrFetch(advertised wrapper.MessageType) (*Type, error) {
	t, findErr := FindAdvertisedType(advertised, r.include...)
	if findErr == nil {
		return t, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), r.timeout)
	defer cancel()
	t, fetchErr := FetchAdvertisedType(ctx, r.node, advertised)
	if fetchErr == nil {
		return t, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.lookups, advertised) // another publisher may be able to describe it
	return nil, errors.Join(findErr, fetchErr)
}
