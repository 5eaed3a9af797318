package datacenter

import "github.com/ddsbus/ddsbus/wrapper"

// FromEndpoint returns an endpoint of the typed API as an IMsgBusApiBase, or nil for a nil pointer.
// It lets one list or helper function start and stop APIs of both kinds while a program moves.
func FromEndpoint[E wrapper.Endpoint](e E) IMsgBusApiBase {
	if endpoint := wrapper.AsEndpoint(e); endpoint != nil {
		return typedApi{endpoint}
	}
	return nil
}

type typedApi struct{ wrapper.Endpoint }

func (a typedApi) Connect(address string) bool      { return a.Endpoint.Connect(address) == nil }
func (a typedApi) SetHost(ip string, port int) bool { return a.Endpoint.SetHost(ip, port) == nil }
func (a typedApi) SetMsgExpires(ms int)             { a.SetLifespan(milliseconds(ms)) }
func (a typedApi) Join()                            { <-a.Done() }
func (a typedApi) ServerName() string               { return a.Name() }
func (a typedApi) GetMonitoringInfo() string        { return a.Status().String() }
func (a typedApi) EnableLockFree()                  {}
func (a typedApi) SetLoopTimeout(int)               {}
func (a typedApi) SetZMQContext(*Context)           {}

func (a typedApi) Type() MBApiType {
	for kind, role := range roles {
		if wrapper.Role(role) == a.Status().Role {
			return kind
		}
	}
	return 0
}
