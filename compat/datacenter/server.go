package datacenter

import (
	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/status"
)

// IServiceServerApi answers the calls to the service that Connect names. Where a service has
// several servers, each request goes to one.
type IServiceServerApi interface {
	IMsgBusApiBase
	// RepMsg sends the reply at once, during OnRequest or later from any goroutine. It returns false
	// for a request that has been answered, and after Stop.
	RepMsg(rsp STRING, ctx *RequestContext) bool
	// RegisterSpi replaces the SPI. While it is nil, calls fail.
	RegisterSpi(spi IServiceServerSpi)
}

// IServiceServerSpi is given each request. It may keep both arguments. A call that it never answers
// times out.
type IServiceServerSpi interface {
	OnRequest(msg STRING, ctx *RequestContext)
}

// A RequestContext tells RepMsg which request it answers.
type RequestContext struct{ request *bus.Request }

type serverApi struct {
	api
	server *bus.Server
	spi    bus.Callback[IServiceServerSpi]
}

func newServerApi(name string) *serverApi {
	s := &serverApi{}
	s.server = bus.NewServer(newConfig(MBApiTypeServiceServer, name), s.serve)
	s.core, s.kind = &s.server.Endpoint, MBApiTypeServiceServer
	return s
}

func (s *serverApi) RegisterSpi(spi IServiceServerSpi) { s.spi.Set(spi) }

func (s *serverApi) serve(r *bus.Request) {
	m := r.Message()
	if spi := s.spi.Get(); spi == nil {
		m.Unhandled()
		s.ok(r.Fail(status.Errorf(status.HandlerError, "the server has no SPI")))
	} else if m.Accept() {
		spi.OnRequest(stringOf(r.Data), &RequestContext{r})
	}
}

func (s *serverApi) RepMsg(rsp STRING, ctx *RequestContext) bool {
	if ctx == nil {
		ctx = &RequestContext{}
	}
	return s.ok(s.server.Reply(ctx.request, bytesOf(rsp)))
}
