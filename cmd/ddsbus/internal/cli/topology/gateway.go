package topology

import "strings"

// A GatewayRoute is one route of a ZeroMQ gateway, as its announcement describes it. docs/wire.md
// specifies announcements. The texts come from another program, so they may hold any bytes.
type GatewayRoute struct {
	// Text is the route as an entry of a route file.
	Text string
	// State is "connected", "disconnected" or "standby".
	State        string
	Announcement *Endpoint
}

func parseGatewayRoute(e *Endpoint) (GatewayRoute, bool) {
	text, ok := strings.CutPrefix(e.Topic, "ddsbus/gateway/")
	state, _, _ := strings.Cut(e.Type.Name, " ")
	return GatewayRoute{text, state, e}, ok && e.Gateway
}

// IsInbound reports whether the route's messages or requests go from ZeroMQ to the bus.
func (r GatewayRoute) IsInbound() bool {
	return strings.HasPrefix(r.Text, "{socket: sub,") || strings.HasPrefix(r.Text, "{socket: rep,")
}

// Connects reports whether the gateway connects to its peer, rather than binding.
func (r GatewayRoute) Connects() bool {
	_, rest, _ := strings.Cut(r.Text, ", ")
	return strings.HasPrefix(rest, "connect:")
}
