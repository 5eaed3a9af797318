package wrapper

import (
	"reflect"
	"sync"

	"github.com/ddsbus/ddsbus/internal/discovery"
)

// A nativeFormat is how one of a Multi endpoint's types travels on the native wire.
type nativeFormat[T any] struct {
	format[T]
	kind discovery.Type
}

// newNativeFormat uses the given Encoding only if that is for T, since the endpoint has other types too.
func newNativeFormat[T any](given formatSettings) (*nativeFormat[T], error) {
	if _, isForT := given.encoding.(Encoding[T]); !isForT {
		given.encoding = nil
	}
	f := &nativeFormat[T]{}
	f.prepare()
	return f, f.useCDR(given, &f.kind)
}

// nativeFormats makes each type's format once.
type nativeFormats struct {
	given  formatSettings
	byType sync.Map
}

func (c *nativeFormats) get[T any]() (*nativeFormat[T], error) {
	if cached, ok := c.byType.Load(reflect.TypeFor[T]()); ok {
		return cached.(*nativeFormat[T]), nil
	}
	f, err := newNativeFormat[T](c.given)
	if err == nil {
		c.byType.Store(reflect.TypeFor[T](), f)
	}
	return f, err
}

var errCodecOnNativeWire = newError(InvalidArgument, "a Codec is for the legacy wire, so the endpoint needs WithCodec too")
