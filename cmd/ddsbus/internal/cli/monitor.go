package cli

import (
	"context"
	"slices"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A payloadHandler takes one publisher's messages. It only borrows data.
type payloadHandler = func(data []byte, info wrapper.MessageInfo)

// monitorTopic receives a topic or a subtree until ctx ends. It says so while that has no publisher.
func (s *session) monitorTopic(ctx context.Context, topic string, config wrapper.MonitorConfig) error {
	config.Topics, config.Wire = []string{topic}, s.wire
	monitor, err := wrapper.NewMonitor(ctx, s.node, config)
	if err != nil {
		return err
	}
	defer monitor.Stop()
	selection := mcap.Selection{Topics: config.Topics}
	err = s.await(ctx, "a publisher", topic, topicNames, func(all *topology.Topology) bool {
		return slices.ContainsFunc(all.Topics, func(c *topology.Channel) bool { return selection.Matches(c.Name) && len(c.Providers) > 0 })
	})
	if err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}
