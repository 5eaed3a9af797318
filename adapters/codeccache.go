package adapters

import (
	"maps"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/wrapper"
)

// maxCachedCodecs bounds a cache, since a program may make new arguments for every call.
const maxCachedCodecs = 64

// A codecCache lets a constructor that is called for every message return a codec without allocating.
// The zero value is empty.
type codecCache[K comparable] struct {
	codecs atomic.Pointer[map[K]wrapper.Codec] // copied on write
}

func (c *codecCache[K]) get(key K, newCodec func() wrapper.Codec) wrapper.Codec {
	var cached map[K]wrapper.Codec
	current := c.codecs.Load()
	if current != nil {
		cached = *current
	}
	if codec, ok := cached[key]; ok {
		return codec
	}
	codec := newCodec()
	if len(cached) < maxCachedCodecs {
		next := map[K]wrapper.Codec{key: codec}
		maps.Copy(next, cached)
		c.codecs.CompareAndSwap(current, &next) // if another call won, a later one adds this key
	}
	return codec
}
