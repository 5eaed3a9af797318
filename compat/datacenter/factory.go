package datacenter

import (
	"reflect"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A Factory makes and finds APIs by name. Package wrapper's factory shares its names.
type Factory struct{}

// MBApiFactory is the factory.
var MBApiFactory Factory

// Create returns the API of that name, which it makes if there is none. T is one of the four API
// interfaces, and spi is at most one SPI of the matching kind. It returns nil if the name is held
// by another kind.
func Create[T IMsgBusApiBase](name string, spi ...any) T {
	var fresh interface {
		IMsgBusApiBase
		endpoint() *bus.Endpoint
	}
	switch any((*T)(nil)).(type) {
	case *IPubApi:
		api := newPubApi(name)
		fresh = withSpi(api, api.RegisterSpi, spi)
	case *ISubApi:
		api := newSubApi(name)
		fresh = withSpi(api, api.RegisterSpi, spi)
	case *IServiceServerApi:
		api := newServerApi(name)
		fresh = withSpi(api, api.RegisterSpi, spi)
	case *IServiceClientApi:
		api := newClientApi(name)
		fresh = withSpi(api, api.RegisterSpi, spi)
	default:
		return Get[T](name)
	}
	api, _ := bus.Register(fresh.endpoint(), fresh).(T)
	return api
}

// withSpi registers Create's argument. A wrong one makes Connect fail.
func withSpi[A interface{ endpoint() *bus.Endpoint }, S any](api A, register func(S), given []any) A {
	for i, spi := range given {
		if s, ok := spi.(S); ok && i == 0 {
			register(s)
		} else if spi != nil {
			api.endpoint().Break(status.Errorf(status.InvalidArgument, "Create takes one %v, and was given a %T", reflect.TypeFor[S](), spi))
		}
	}
	return api
}

// Get returns the API of that name, or nil if there is none of kind T.
func Get[T IMsgBusApiBase](name string) T {
	api, _ := bus.Lookup(name).(T)
	return api
}

// CreatePubApi is Create for a publisher.
func (Factory) CreatePubApi(name string) IPubApi { return Create[IPubApi](name) }

// CreateSubApi is Create for a subscriber.
func (Factory) CreateSubApi(name string, spi ISubSpi) ISubApi { return Create[ISubApi](name, spi) }

// CreateServiceServerApi is Create for a server.
func (Factory) CreateServiceServerApi(name string, spi IServiceServerSpi) IServiceServerApi {
	return Create[IServiceServerApi](name, spi)
}

// CreateServiceClientApi is Create for a client.
func (Factory) CreateServiceClientApi(name string, spi IServiceClientSpi) IServiceClientApi {
	return Create[IServiceClientApi](name, spi)
}

// Get returns the API of that name, or nil. It does not find package wrapper's endpoints.
func (Factory) Get(name string) IMsgBusApiBase { return Get[IMsgBusApiBase](name) }

// Release stops and forgets the API of that name, or the typed endpoint or group that it became.
func (Factory) Release(name string) { bus.Release(name) }

// Clear releases everything that the factories of both layers have made, but for the given names.
func (Factory) Clear(ignore ...string) { bus.Clear(ignore...) }

// SetNodeName sets the name that tools show for the APIs that connect afterwards.
func (Factory) SetNodeName(name string) { bus.DefaultNode().SetName(name) }

// InitRuntime started iceoryx. It has no effect, and returns true.
func (Factory) InitRuntime(appName string) bool { return true }

// Context stood for a ZeroMQ context. It holds nothing.
type Context struct{}

var sharedContext Context

// GetZMQContext returns a context that is not nil, for SetZMQContext to ignore.
func (Factory) GetZMQContext() *Context { return &sharedContext }
