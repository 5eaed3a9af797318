package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/bridgecodec"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

type bridge struct {
	session
	service    bool
	codec      payload.Format
	nativeName string

	legacyNode *wrapper.Node
}

func bridgeCommand() *cobra.Command {
	b := bridge{codec: payload.Msgpack}
	cmd := b.command(&cobra.Command{
		Use:   "bridge NAME [TYPE] [NAME TYPE]...",
		Short: "Relay topics or services between the legacy and native wires",
		Long: `Relay topics or services between the legacy and native wires, in both directions.

Each message is converted between msgpack and CDR by its TYPE, which is sought in
each -I folder and in AMENT_PREFIX_PATH. Without TYPE it is the one that the first
native endpoint advertises. With --ros2 the native side is ROS 2's.

On the legacy wire it follows the tags of the Go struct that typed endpoints advertise.
It exits with an error if a program there would read fields that it cannot write.`,
		Example: `  ddsbus bridge room/temperature
  ddsbus bridge -I idl pose robot::Pose battery robot::Battery
  ddsbus bridge --ros2 cmd geometry_msgs/msg/Twist --native-name /cmd_vel
  ddsbus bridge --service -I idl add calc::AddRequest,calc::AddReply`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return errors.New("name a topic or a service")
			case len(args) > 1 && len(args)%2 == 1:
				return fmt.Errorf("%q has no type; with several names, each needs one", args[len(args)-1])
			case len(args) > 2 && b.nativeName != "":
				return errors.New("--native-name is for one topic or service")
			}
			return nil
		},
		ValidArgsFunction: b.completeFirst(b.names),
	}, b.run)
	cmd.Flags().BoolVar(&b.service, "service", false, "the names are services")
	cmd.Flags().StringVar(&b.nativeName, "native-name", "", "use `NAME` on the native wire")
	choiceFlag(cmd, &b.codec, "codec", "use `FORMAT` on the legacy wire", payload.Msgpack, payload.JSON)
	b.includeFlag()
	return cmd
}

func (b *bridge) channels(t *topology.Topology) []*topology.Channel {
	if b.service {
		return t.Services
	}
	return t.Topics
}

func (b *bridge) names(t *topology.Topology) []string { return topology.Names(b.channels(t)) }

func (b *bridge) run(ctx context.Context, args []string) (err error) {
	if b.legacyNode = b.node; b.ros2 {
		if b.legacyNode, err = wrapper.NewNode("ddsbus_bridge"); err != nil {
			return err
		}
		defer b.legacyNode.Close()
	}
	if len(args) == 1 {
		args = append(args, "")
	}
	g, ctx := errgroup.WithContext(ctx)
	for pair := range slices.Chunk(args, 2) {
		g.Go(func() error { return b.relay(ctx, pair[0], pair[1]) })
	}
	return untilInterrupted(g.Wait())
}

func (b *bridge) relay(ctx context.Context, name, kind string) error {
	nativeName := b.absolute(cmp.Or(b.nativeName, name))
	t, err := b.awaitType(ctx, nativeName, kind)
	if err != nil {
		return err
	}
	tracker := b.newTracker(name, nativeName, t)
	if err := tracker.refresh(ctx); err != nil {
		return err
	}
	relay, err := b.start(name, nativeName, t, tracker)
	if err != nil {
		return err
	}
	tracking, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	go tracker.watch(tracking, refuse)
	b.remark("bridging %q as %v", name, t.Request)
	select {
	case <-relay.Done():
		return relay.Err()
	case <-tracking.Done():
	}
	relay.Stop()
	stats := relay.Stats()
	b.remark("%q: %d to the native wire, %d to the legacy wire, %d failed", name, stats.ToNative, stats.ToLegacy, stats.Failed)
	if ctx.Err() == nil {
		return context.Cause(tracking)
	}
	return nil
}

// awaitType returns the named type or, without a name, that of the first native endpoint to come.
func (b *bridge) awaitType(ctx context.Context, name, kind string) (t nativeType, err error) {
	var c *topology.Channel
	err = b.await(ctx, "a native endpoint to tell the type", name, b.names, func(all *topology.Topology) bool {
		c = topology.Find(b.channels(all), name)
		return kind != "" || len(onWire(c.Endpoints(), wrapper.NativeWire)) > 0
	})
	if err != nil {
		return t, err
	}
	return b.findType(ctx, kind, c, b.service)
}

func (b *bridge) newTracker(name, nativeName string, t nativeType) *peerTracker {
	tracker := &peerTracker{
		sides:   [2]bridgeSide{{b.legacyNode, wrapper.LegacyWire, name}, {b.node, wrapper.NativeWire, nativeName}},
		request: bridgecodec.New(t.Request, string(b.codec)),
	}
	if b.service {
		tracker.reply = bridgecodec.New(t.Response, string(b.codec))
	}
	return tracker
}

func (b *bridge) start(name, nativeName string, t nativeType, tracker *peerTracker) (*adapters.Bridge, error) {
	codec := trackedCodec{tracker.request, tracker}
	native := append(slices.Clone(t.opts), wrapper.WithEncoding[dynamic.Message](t.Request))
	opts := []adapters.BridgeOption{
		adapters.WithNativeNode(b.node), adapters.WithNativeName(nativeName),
		adapters.WithLegacyOptions(wrapper.WithTypeName(t.Request.String())),
	}
	if !b.service {
		return adapters.BridgeTopic[dynamic.Message](b.legacyNode, name, codec, append(opts, adapters.WithNativeOptions(native...))...)
	}
	native = append(native, wrapper.WithReplyEncoding[dynamic.Message](t.Response))
	opts = append(opts, adapters.WithNativeOptions(native...),
		adapters.WithLegacyOptions(wrapper.WithReplyCodec(trackedCodec{tracker.reply, tracker}), wrapper.WithReplyTypeName(t.Response.String())))
	return adapters.BridgeService[dynamic.Message, dynamic.Message](b.legacyNode, name, codec, opts...)
}
