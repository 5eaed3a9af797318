package bus

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/quote"
)

// Status is an endpoint's identity, state and counts at one moment.
type Status struct {
	Name      string         `json:"name"`
	Role      discovery.Role `json:"type"`
	Address   string         `json:"address"` // what Connect was given, or "" unless it is connected
	Connected bool           `json:"connected"`
	Stats
}

// String returns the status as a JSON object.
func (s Status) String() string {
	text, _ := json.Marshal(s) // strings and numbers always encode
	return string(text)
}

// Status returns the endpoint's status.
func (e *Endpoint) Status() Status {
	return Status{Name: e.name, Role: e.role, Address: e.Topic(), Connected: e.IsConnected(), Stats: e.Stats()}
}

// RecordError makes err, unless it is nil, the endpoint's last error, and returns it. The core
// records the errors of Connect and Configure, and leaves the others to the public APIs.
func (e *Endpoint) RecordError(err error) error {
	if err != nil {
		e.lastErr.Set(err)
	}
	return err
}

// LastError returns the error that was last recorded, or nil.
func (e *Endpoint) LastError() error { return e.lastErr.Get() }

// Err returns the error that makes every Connect fail with the present settings, or nil.
func (e *Endpoint) Err() error {
	if e.IsConnected() {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return errors.Join(e.broken, e.config.Validate())
}

// warnOfNetworkAddress logs a ZeroMQ address that is given to Connect in place of SetHost.
func (e *Endpoint) warnOfNetworkAddress(address string) {
	if !strings.HasPrefix(address, "tcp://") && !strings.HasPrefix(address, "ipc://") || e.IsConnected() {
		return
	}
	if config := e.Config(); config.Multi && config.Host == (netconfig.Host{}) {
		e.getLogger().Warn("ddsbus: Connect's argument is not a network address", "endpoint", e.name, "address", address,
			"fix", "to reach a program that is still on ZeroMQ, give this route to ddsbus-zmq (docs/gateway.md); to reach ddsbus on another host, call SetHost before Connect",
			"route", proposeGatewayRoute(config.Role, address))
	}
}

// proposeGatewayRoute returns the route by which a gateway takes an endpoint's place on ZeroMQ. It
// assumes that publishers and servers bind.
func proposeGatewayRoute(role discovery.Role, address string) string {
	socket := map[discovery.Role]string{discovery.RolePublisher: "pub", discovery.RoleSubscriber: "sub", discovery.RoleServer: "rep", discovery.RoleClient: "req"}[role]
	key, scalar, names := "connect", string(quote.AppendYAML(nil, address)), "topics: ['']"
	if role == discovery.RolePublisher || role == discovery.RoleServer || strings.HasPrefix(address, "tcp://*:") {
		key = "bind"
	}
	if role == discovery.RoleServer || role == discovery.RoleClient {
		names = "service: " + scalar // Connect's argument is the service's name
	}
	return "{socket: " + socket + ", " + key + ": " + scalar + ", " + names + "}"
}
