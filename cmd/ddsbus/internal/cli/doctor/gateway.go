package doctor

import (
	"fmt"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/internal/quote"
)

// examineGateways lists each route, and warns of one that cannot connect. A route that binds and has
// no peer is only waiting.
func examineGateways(t *topology.Topology) (found []Finding) {
	for _, route := range t.GatewayRoutes {
		e := route.Announcement
		gateway := fmt.Sprintf("%s (%s)", quote.Name(topology.NodeName(e)), topology.Process(&e.Participant))
		f := Finding{Severity: Note, Check: "gateway", Subject: quote.Name(route.Text)}
		switch {
		case route.State == "connected":
			f.Cause = gateway + " has a ZeroMQ peer on this route"
		case route.State == "standby":
			f.Cause = gateway + " stands by, because an older gateway has the same route"
		case route.Connects():
			f.Severity, f.Cause = Warning, gateway+" cannot connect to its ZeroMQ peer"
			f.Fix = `start that program, and check its address and socket type with "ddsbus-zmq inspect"`
		default:
			f.Cause = gateway + " listens, and no ZeroMQ peer has connected"
		}
		found = append(found, f)
	}
	return found
}
