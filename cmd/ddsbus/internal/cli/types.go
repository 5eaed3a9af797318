package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

func isFormat(kind string) bool { return slices.Contains(payload.Formats, payload.Format(kind)) }

// chooseWire settles the wire on which to send to peers: by the type that was named, else by
// --wire, else by where the peers are.
func (s *session) chooseWire(kind, name string, peers []*topology.Endpoint) (wrapper.Wire, error) {
	wire := wrapper.NativeWire
	switch {
	case isFormat(kind):
		wire = wrapper.LegacyWire
	case kind != "":
	case s.wire != "":
		wire = s.wire
	case len(peers) > 0 && len(onWire(peers, wrapper.NativeWire)) == 0:
		wire = wrapper.LegacyWire
	case len(onWire(peers, wrapper.LegacyWire)) > 0 && !slices.ContainsFunc(peers, func(e *topology.Endpoint) bool { return e.Relay }):
		return "", fmt.Errorf("%q is used on both wires; choose one with --wire", name)
	}
	switch {
	case s.wire != "" && s.wire != wire:
		return "", fmt.Errorf("%q is for the %s wire, and --wire is %s", kind, wire, s.wire)
	case s.ros2 && wire == wrapper.LegacyWire:
		return "", errors.New("ROS 2 has no legacy wire; name a ROS 2 type, or leave --ros2 out")
	}
	return wire, nil
}

func onWire(endpoints []*topology.Endpoint, wire wrapper.Wire) []*topology.Endpoint {
	return slices.DeleteFunc(slices.Clone(endpoints), func(e *topology.Endpoint) bool { return e.Wire != wire })
}

// formatOf returns the format that a typed endpoint on the legacy wire says it uses, or "".
func formatOf(t wrapper.MessageType) payload.Format {
	if t.Codec == "raw" && t.Name == "string" {
		return payload.Text
	}
	if isFormat(t.Codec) {
		return payload.Format(t.Codec)
	}
	return ""
}

// encoded returns the options of an endpoint whose payloads are in a format already. It is the
// inverse of formatOf.
func encoded(format payload.Format) []wrapper.Option {
	codec, name := adapters.Raw(), "[]byte"
	switch format {
	case payload.Msgpack, payload.JSON:
		codec, name = renamed{codec, string(format)}, "any"
	case payload.Text:
		name = "string"
	}
	return []wrapper.Option{wrapper.WithCodec(codec), wrapper.WithTypeName(name)}
}

type renamed struct {
	wrapper.Codec
	name string
}

func (r renamed) Name() string { return r.name }

// chooseFormat returns the format that was named, else that of the peers, else msgpack.
func chooseFormat(kind string, peers []*topology.Endpoint) payload.Format {
	if kind != "" {
		return payload.Format(kind)
	}
	for _, e := range peers {
		if format := formatOf(e.Type); format != "" {
			return format
		}
	}
	return payload.Msgpack
}

var rosKind = strings.NewReplacer("/msg/", "/", "/srv/", "/", "/action/", "/")

// hasType reports whether kind is a name of the endpoint's type.
func hasType(e *topology.Endpoint, kind string) bool {
	short := rosKind.Replace(topology.TypeOf(e))
	return kind == e.Type.Name || kind == e.Type.Name+","+e.Reply.Name || rosKind.Replace(kind) == short
}

// exemplar returns the endpoint whose type to use, which has a schema if any has. With a kind it is
// nil if none has that type. Without one, the endpoints must agree.
func exemplar(kind, name string, endpoints []*topology.Endpoint) (best *topology.Endpoint, err error) {
	for _, e := range topology.PreferExact(onWire(endpoints, wrapper.NativeWire)) {
		switch {
		case kind != "" && !hasType(e, kind):
		case kind == "" && best != nil && e.Type.Name != best.Type.Name:
			return nil, fmt.Errorf("%q has the types %q and %q; name one", name, topology.TypeOf(best), topology.TypeOf(e))
		case best == nil || best.Type.Schema == "":
			best = e
		}
	}
	return best, nil
}

// unknownType adds what was perhaps meant to the error for a type that a user named.
func unknownType(kind string, c *topology.Channel, err error) error {
	if meant := didYouMean(kind, slices.Concat(c.Types(), texts(payload.Formats))); meant != "" && errors.Is(err, dynamic.ErrNotFound) {
		return fmt.Errorf("there is no type %q%s", kind, meant)
	}
	return err
}

// A nativeType is a message type, or a service's two, with the options that present it as peers expect.
type nativeType struct {
	dynamic.Service // a topic's type is Request
	opts            []wrapper.Option
}

// findType returns the type for a topic or service: the named one, or else the one in use. It asks the
// network for one that is neither advertised nor on disk.
func (s *session) findType(ctx context.Context, kind string, c *topology.Channel, isService bool) (t nativeType, err error) {
	e, err := exemplar(kind, c.Name, c.Endpoints())
	switch {
	case err != nil:
		return t, err
	case e == nil && kind == "":
		return t, fmt.Errorf("nobody uses %q on the native wire, so name its type", c.Name)
	case e == nil:
		if t.Service, err = s.loadType(kind, isService); errors.Is(err, dynamic.ErrNotFound) && !isService {
			// Another topic may have the type.
			if fetched, fetchErr := dynamic.FetchAdvertisedType(ctx, s.node, wrapper.MessageType{Name: kind}); fetchErr == nil {
				t.Request, err = fetched, nil
			}
		}
		if err != nil {
			return t, unknownType(kind, c, err)
		}
		return t, nil
	}
	t.Request, err = dynamic.FindAdvertisedType(e.Type, s.include...)
	t.opts = []wrapper.Option{wrapper.WithTypeName(e.Type.Name)}
	if isService {
		t.opts = append(t.opts, wrapper.WithReplyTypeName(e.Reply.Name))
	}
	if isService && err == nil {
		t.Response, err = dynamic.FindAdvertisedType(e.Reply, s.include...)
	}
	if err == nil || e.Type.Schema != "" {
		return t, err
	}
	var fetchErr error
	if isService {
		t.Service, fetchErr = dynamic.FetchService(ctx, s.node, c.Name, s.typeHashes...)
	} else {
		t.Request, fetchErr = dynamic.FetchAdvertisedType(ctx, s.node, e.Type)
	}
	return t, joinTypeErrors(err, fetchErr)
}

// loadType reads a type from files. A service that is not ROS 2's is named as "REQUEST,REPLY".
func (s *session) loadType(kind string, isService bool) (t dynamic.Service, err error) {
	request, reply, isPair := strings.Cut(kind, ",")
	if isService && !isPair {
		return dynamic.FindService(kind, s.include...)
	}
	if t.Request, err = dynamic.FindType(request, s.include...); err == nil && isService {
		t.Response, err = dynamic.FindType(reply, s.include...)
	}
	return t, err
}
