package mcap

import (
	"context"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

const (
	clockTopic = "/clock"
	// clockInterval is in real time, whatever the rate.
	clockInterval = 10 * time.Millisecond
)

// A clockPublisher publishes the recording's time for nodes that use simulated time. The zero value does nothing.
type clockPublisher struct {
	publishers []*wrapper.Publisher[rcl.Clock]
	nextDelay  time.Duration // from the schedule's origin
}

// connect publishes for ROS 2 nodes and for the others, whose /clock is a different DDS topic.
func (c *clockPublisher) connect(ctx context.Context, bus *playerBus) error {
	for _, isROS2 := range []bool{true, false} {
		node, err := bus.getNode(ctx, isROS2)
		if err != nil {
			return err
		}
		// Unlike ROS 2's best-effort profile for /clock, this one matches reliable subscribers too.
		publisher, err := wrapper.NewPublisherContext[rcl.Clock](ctx, node, clockTopic, wrapper.WithQos(wrapper.Ros2DefaultQoS()), wrapper.WithRos2Compat(isROS2))
		if err != nil {
			return err
		}
		c.publishers = append(c.publishers, publisher)
	}
	return nil
}

// publishUntil publishes each tick that is due up to the recorded time t, on schedule.
func (c *clockPublisher) publishUntil(ctx context.Context, s *schedule, t time.Time) error {
	for ; c.publishers != nil && c.nextDelay <= s.getDelay(t); c.nextDelay += clockInterval {
		if err := s.waitUntil(ctx, c.nextDelay); err != nil {
			return err
		}
		elapsed := min(scaleDuration(c.nextDelay, s.rate), t.Sub(s.start)) // rounding must not pass t
		if err := c.publishTime(ctx, s.start.Add(elapsed)); err != nil {
			return err
		}
	}
	return nil
}

func (c *clockPublisher) publishTime(ctx context.Context, t time.Time) error {
	for _, publisher := range c.publishers {
		if err := publisher.PubMsgContext(ctx, rcl.Clock{Clock: rosmsgs.TimeOf(t)}); err != nil {
			return err
		}
	}
	return nil
}
