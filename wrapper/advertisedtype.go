package wrapper

import "github.com/ddsbus/ddsbus/internal/discovery"

// WithAdvertisedType makes a [Publisher] of bytes that are already encoded advertise t, the type of the
// publisher that encoded them, so that tools and bridges can decode them. On the legacy wire t replaces all
// that the codec would advertise. On the native wire the [Encoding] describes the type, so only t.GoType
// applies; dynamic.NewRawEncoding makes that Encoding from t. On any other endpoint it is InvalidArgument.
func WithAdvertisedType(t MessageType) Option {
	return func(s *settings) {
		s.only("WithAdvertisedType", discovery.RolePublisher)
		if s.message.advertised = &t; s.Multi {
			s.err = newError(InvalidArgument, "WithAdvertisedType does not apply to a Multi endpoint")
		}
	}
}

// applyTo changes what a publisher on wire advertises.
func (t *MessageType) applyTo(kind *discovery.Type, wire discovery.Wire) {
	if kind.GoType = t.GoType; wire == discovery.LegacyWire {
		kind.Name, kind.Codec, kind.Schema = t.Name, t.Codec, t.Schema
	}
}
