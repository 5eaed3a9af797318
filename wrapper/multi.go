package wrapper

import (
	"slices"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
)

// markMulti returns opts for a Multi endpoint.
func markMulti(opts []Option) []Option {
	return slices.Concat([]Option{func(s *settings) { s.Multi = true }}, opts)
}

// newHandlerOption returns an option that calls set on a new Multi endpoint of that role.
func newHandlerOption[E Endpoint](option string, role discovery.Role, set func(E)) Option {
	return func(s *settings) {
		if !s.Multi || s.Role != role {
			s.err = newError(InvalidArgument, "%s applies only to a %T", option, *new(E))
			return
		}
		s.setHandler = func(endpoint any) { set(endpoint.(E)) }
	}
}

// finishMulti applies the settings that need the finished endpoint.
func finishMulti[E Endpoint](s *settings, core *bus.Endpoint, e E) E {
	core.Break(s.err)
	if s.Wire == discovery.LegacyWire && (s.message.encoding != nil || s.reply.encoding != nil) {
		core.Break(newError(InvalidArgument, "%w", errEncodingWithCodec))
	}
	if s.setHandler != nil {
		s.setHandler(e)
	}
	return e
}
