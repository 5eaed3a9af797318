package mcap

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// largestMessageSize is the most that wrapper.WithMaxMessageSize takes. The Reader has applied its own limit.
const largestMessageSize = 2047 << 20

// A playerBus creates a player's publishers, on nodes that it creates at their first use.
type playerBus struct {
	nodeOptions    []wrapper.NodeOption
	node, ros2Node *wrapper.Node
	// group keeps the order of the legacy wire across topics.
	group string
}

func newPlayerBus(nodeOptions []wrapper.NodeOption) playerBus {
	return playerBus{
		nodeOptions: slices.Concat([]wrapper.NodeOption{wrapper.WithHostOnly()}, nodeOptions), group: "replay-" + rand.Text(),
	}
}

func (b *playerBus) getNode(ctx context.Context, isROS2 bool) (_ *wrapper.Node, err error) {
	node, name, opts := &b.node, "ddsbus_replay", b.nodeOptions
	if isROS2 {
		node, name = &b.ros2Node, fmt.Sprintf("_%s_%d", name, os.Getpid()) // hidden and unique, as ROS 2's own tools are
		opts = append(slices.Clone(opts), wrapper.WithRos2(), wrapper.WithRos2Builtins(false))
	}
	if *node == nil {
		*node, err = wrapper.NewNodeContext(ctx, name, opts...)
	}
	return *node, err
}

func (b *playerBus) getLogger() *slog.Logger {
	if node := cmp.Or(b.node, b.ros2Node); node != nil {
		return node.Logger()
	}
	return slog.Default()
}

func (b *playerBus) close() (err error) {
	for _, node := range []*wrapper.Node{b.node, b.ros2Node} {
		if node != nil {
			err = errors.Join(err, node.Close())
		}
	}
	return err
}

// A channelPublisher publishes the recorded bytes of one channel.
type channelPublisher struct {
	*wrapper.Publisher[[]byte]
	encoding *dynamic.RawEncoding // nil on the legacy wire
}

func (b *playerBus) newChannelPublisher(ctx context.Context, c *Channel, topic string) (*channelPublisher, error) {
	node, err := b.getNode(ctx, c.ROS2)
	if err != nil {
		return nil, err
	}
	p := &channelPublisher{}
	opts := []wrapper.Option{
		wrapper.WithQos(c.QoS), wrapper.WithAdvertisedType(c.Type), wrapper.WithRos2Compat(c.ROS2), wrapper.WithMaxMessageSize(largestMessageSize),
	}
	if c.Wire == wrapper.LegacyWire {
		opts = append(opts, wrapper.WithCodec(adapters.Raw()), wrapper.WithGroup(b.group))
	} else {
		if p.encoding, err = dynamic.NewRawEncoding(getNativeType(c)); err != nil {
			return nil, err
		}
		opts = append(opts, wrapper.WithEncoding[[]byte](p.encoding))
	}
	p.Publisher, err = wrapper.NewPublisherContext[[]byte](ctx, node, topic, opts...)
	return p, err
}

// getNativeType returns the recorded type and representation. What the publisher did not advertise, or
// another recorder did not store, follows from the channel's definition.
func getNativeType(c *Channel) (wrapper.MessageType, wrapper.Representation) {
	t, representation := c.Type, c.QoS.Representation
	parsed, err := c.ParseType()
	if err != nil {
		return t, representation // the name is enough to match
	}
	info := parsed.Info()
	if t.Schema == "" {
		t.Schema, t.Layout, t.Hash = info.Schema, info.Layout, cmp.Or(t.Hash, info.Hash)
		t.Keyed = t.Keyed || info.Keyed && !c.ROS2 // up to Jazzy, ROS 2 ignores a definition's keys
	}
	if representation == wrapper.AutoRepresentation && info.XCDR2 && !c.ROS2 {
		representation = wrapper.XCDR2
	}
	return t, representation
}
