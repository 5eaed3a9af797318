package wrapper

import (
	"context"
	"errors"
	"time"

	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
	"github.com/ddsbus/ddsbus/wrapper/rostime"
)

const (
	clockTopic = "/clock"
	// clockBacklog is in bytes. It keeps a fast simulation's messages from being dropped, which is logged.
	clockBacklog = 1 << 20
	// clockStartTimeout is how long a clock may lack a simulated time before that is logged.
	clockStartTimeout = 5 * time.Second
)

// Clock returns the node's clock, which has timers and tickers. It is the system clock, except that while the
// node's parameter use_sim_time is true it follows /clock. For a node without [WithRos2], that is the native
// topic of that name. Closing the node stops the clock's timers, and ends its waits.
func (n *Node) Clock() *rostime.Clock { return n.clock.source.Clock() }

// A nodeClock drives a node's clock from use_sim_time and /clock.
type nodeClock struct {
	node        *Node
	source      *rostime.Source
	unsubscribe func() // nil unless it is subscribed; the parameter's watcher never runs concurrently
}

func (n *Node) startClock() {
	n.clock = &nodeClock{node: n, source: rostime.NewSource()}
	n.core.OnClose(n.clock.source.Close)
	n.parameters.WatchSimTime(n.clock.setSimulated)
}

func (c *nodeClock) setSimulated(isSimulated bool) {
	c.source.SetSimulated(isSimulated)
	switch {
	case isSimulated && c.unsubscribe == nil:
		c.subscribe()
	case !isSimulated && c.unsubscribe != nil:
		c.unsubscribe()
		c.unsubscribe = nil
	}
}

func (c *nodeClock) subscribe() {
	n, setTime := c.node, func(message rcl.Clock) { c.source.SetTime(message.Clock.AsTime()) }
	subscriber, err := NewSubscriber(n, clockTopic, setTime, WithQos(Ros2ClockQoS()), WithBacklog(clockBacklog), n.withOwnBuiltin())
	if err != nil {
		if Code(err) != NotConnected {
			n.Logger().Error("ddsbus: use_sim_time is true, and the node cannot subscribe to /clock", "node", n.Ros2FullName(), "cause", err)
		}
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), clockStartTimeout)
	go func() {
		if errors.Is(c.source.Clock().WaitUntilStarted(ctx), context.DeadlineExceeded) {
			n.Logger().Warn("ddsbus: use_sim_time is true, and no time has arrived on /clock, so the node's timers are not running",
				"node", n.Ros2FullName(), "fix", "start the simulator, or play a recording with --clock")
		}
	}()
	c.unsubscribe = func() {
		cancel()
		subscriber.Stop()
	}
}

// withOwnBuiltin is the option of a built-in endpoint that lasts until the node closes, at the latest.
func (n *Node) withOwnBuiltin() Option {
	return func(s *settings) {
		s.SetROS(n.core.IsROS())
		s.Builtin = true
	}
}
