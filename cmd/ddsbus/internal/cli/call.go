package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

type call struct {
	session
	timeout time.Duration
}

func serviceCall() *cobra.Command {
	c := call{timeout: 5 * time.Second}
	cmd := c.command(&cobra.Command{
		Use:   "call SERVICE [TYPE] [VALUES]",
		Short: "Call a service, and print its reply",
		Long: `Call a service, and print its reply.

VALUES are YAML, or "-" to read them from standard input. TYPE is a ROS 2 service
type, a pair of native types as REQUEST,REPLY, or msgpack, json, text or hex for the
legacy wire. Without it the wire and type are the server's.`,
		Example: `  ddsbus service call divide '{Dividend: 17, Divisor: 5}'
  ddsbus service call --ros2 /add_two_ints example_interfaces/srv/AddTwoInts '{a: 1, b: 2}'`,
		Args:              arguments("service", 3),
		ValidArgsFunction: c.completeFirst(serviceNames),
	}, c.run)
	durationFlag(cmd, &c.timeout, "timeout", "wait up to `TIME` for a server and its reply")
	c.jsonFlag()
	c.partitionFlag()
	c.includeFlag()
	c.typeHashFlag()
	c.wireFlag()
	return cmd
}

func (c *call) run(ctx context.Context, args []string) error {
	kind, values, err := c.typeAndValues(args[1:])
	if err != nil {
		return err
	}
	if c.timeout == 0 {
		return errors.New("--timeout must be more than 0")
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	service, err := c.awaitProvider(ctx, "service", args[0], func(t *topology.Topology) []*topology.Channel { return t.Services })
	if err != nil {
		return err
	}
	wire, err := c.chooseWire(kind, service.Name, service.Providers)
	if err != nil {
		return err
	}
	service = &topology.Channel{Name: service.Name, Providers: onWire(service.Providers, wire), Users: onWire(service.Users, wire)}
	if len(service.Providers) == 0 {
		return fmt.Errorf("%q is for the %s wire, and the server of %q is on the other; leave the type out", kind, wire, service.Name)
	}
	send := c.callNative
	if wire == wrapper.LegacyWire {
		send = c.callLegacy
	}
	reply, err := send(ctx, service, kind, values)
	if err != nil {
		return err
	}
	return c.printMessage(reply)
}

// awaitProvider returns a service or action once it has a server.
func (s *session) awaitProvider(
	ctx context.Context, noun, name string, pick func(*topology.Topology) []*topology.Channel,
) (found *topology.Channel, err error) {
	name = s.absolute(name)
	var known []string
	names := func(t *topology.Topology) []string { return topology.Names(pick(t)) }
	err = s.await(ctx, "a server", name, names, func(t *topology.Topology) bool {
		found, known = topology.Find(pick(t), name), names(t)
		return len(found.Providers) > 0
	})
	if errors.Is(err, wrapper.Timeout) {
		return nil, notFound("server of the "+noun, name, known)
	}
	return found, err
}

func (c *call) callLegacy(ctx context.Context, service *topology.Channel, kind string, values input) (message, error) {
	requests, opts, err := encodeValues(kind, values, service.Providers)
	if err != nil {
		return nil, err
	}
	client, err := wrapper.NewClient[[]byte, []byte](c.node, service.Name,
		append(opts, wrapper.WithReplyCodec(adapters.Raw()), wrapper.WithPartition(c.partition))...)
	if err != nil {
		return nil, err
	}
	reply, err := client.Request(ctx, requests[0]())
	if err != nil {
		return nil, err
	}
	if decode := c.newDecoder(service.Providers[0].Reply); decode != nil {
		return decode(reply), nil
	}
	return payload.Guess(reply, chooseFormat(kind, service.Providers)), nil
}

func (c *call) callNative(ctx context.Context, service *topology.Channel, kind string, values input) (message, error) {
	t, err := c.findType(ctx, kind, &topology.Channel{Name: service.Name, Providers: service.Providers}, true)
	if err != nil {
		return nil, err
	}
	if server := service.Providers[0]; t.opts == nil && t.Request.Info().Name != server.Type.Name {
		return nil, fmt.Errorf("the server of %q has the type %q, not %q", service.Name, topology.TypeOf(server), kind)
	}
	requests, err := parseNativeMessages(t.Request, values)
	if err != nil {
		return nil, err
	}
	client, err := dynamic.NewClient(c.node, service.Name, t.Service, append(t.opts, wrapper.WithPartition(c.partition))...)
	if err != nil {
		return nil, err
	}
	return client.Request(ctx, requests[0]())
}
