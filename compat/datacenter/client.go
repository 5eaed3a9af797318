package datacenter

import (
	"context"

	"github.com/ddsbus/ddsbus/internal/bus"
)

// IServiceClientApi calls the service that Connect names. A call waits for a server until its timeout.
type IServiceClientApi interface {
	IMsgBusApiBase
	// ReqMsgSync sends req and waits for the reply, for five seconds if timeoutMs is 0 or less.
	// When it returns false it leaves *rsp alone. A nil rsp discards the reply.
	ReqMsgSync(req STRING, rsp *STRING, timeoutMs int) bool
	// ReqMsgAsync sends req. If it returns true, OnRspMsg is called once with the same requestID,
	// which need not be unique, within five seconds.
	ReqMsgAsync(req STRING, requestID uint64) bool
	// EnableAsync has no effect, since both calls always work.
	EnableAsync(enable bool)
	// RegisterSpi replaces the SPI.
	RegisterSpi(spi IServiceClientSpi)
}

// IServiceClientSpi is given the outcome of each asynchronous call. If ok is false, msg is empty
// and LastError has the reason.
type IServiceClientSpi interface {
	OnRspMsg(msg STRING, requestID uint64, ok bool)
}

type clientApi struct {
	api
	client *bus.Client
	spi    bus.Callback[IServiceClientSpi]
}

func newClientApi(name string) *clientApi {
	c := &clientApi{client: bus.NewClient(newConfig(MBApiTypeServiceClient, name))}
	c.core, c.kind = &c.client.Endpoint, MBApiTypeServiceClient
	return c
}

func (c *clientApi) EnableAsync(bool)                  {}
func (c *clientApi) RegisterSpi(spi IServiceClientSpi) { c.spi.Set(spi) }

func (c *clientApi) ReqMsgSync(req STRING, rsp *STRING, timeoutMs int) bool {
	reply, err := c.client.Call(context.Background(), milliseconds(timeoutMs), bytesOf(req))
	if err == nil && rsp != nil {
		*rsp = stringOf(reply)
	}
	return c.ok(err)
}

func (c *clientApi) ReqMsgAsync(req STRING, requestID uint64) bool {
	return c.ok(c.client.Go(context.Background(), bytesOf(req), func(reply []byte, err error) {
		ok := c.ok(err)
		if spi := c.spi.Get(); spi != nil {
			spi.OnRspMsg(stringOf(reply), requestID, ok)
		}
	}))
}
