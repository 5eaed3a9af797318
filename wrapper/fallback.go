package wrapper

import (
	"context"

	"github.com/ddsbus/ddsbus/internal/discovery"
)

// A Fallback answers a request that cannot be decoded, given its payload and the codec's own error.
// It runs in the Handler's place and has the same choices: reply, fail, stay silent or DeferReply.
type Fallback[Resp any] func(ctx context.Context, payload []byte, err error) (Resp, error)

// CreateServerWithFallback returns the server of that name, as [CreateServer] does. A new one passes
// each request that cannot be decoded to fallback, where by default the call fails with DecodeError.
// Such requests are still counted and logged.
func CreateServerWithFallback[Req, Resp any](name string, handle Handler[Req, Resp], fallback Fallback[Resp], opts ...Option) *Server[Req, Resp] {
	s := newServer(newSettings(discovery.RoleServer, name, nil, opts), handle)
	s.fallback = fallback
	return register(s.endpoint, s)
}
