package wrapper

import (
	"context"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/roslog"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

// Ros2LevelFatal is the least slog level that is logged as ROS 2's FATAL. It does not end the program.
const Ros2LevelFatal = slog.LevelError + 4

const (
	// rosoutDiscoveryTimeout bounds how long the first message waits for running subscribers to be discovered.
	rosoutDiscoveryTimeout = 2 * time.Second
	// rosoutDrainTimeout bounds how long closing a node waits for its queued messages.
	rosoutDrainTimeout = rosoutDiscoveryTimeout + time.Second
)

// Ros2Logger returns a logger that behaves as a ROS 2 node's does: it writes each record to standard error in
// ROS 2's format, and publishes it as [Node.RosoutHandler] describes. --disable-stdout-logs turns the first
// off. It may be given to [slog.SetDefault], which also routes ddsbus's own warnings to it.
func (n *Node) Ros2Logger() *slog.Logger { return slog.New(n.newRos2LogHandler(os.Stderr)) }

// RosoutHandler returns a handler that publishes each record on /rosout, to combine with a handler of your own
// through [slog.NewMultiHandler]. The logger's name is the node's full name with dots, as in "robot.cam". Its
// level is INFO unless [WithRos2Args] has a --log-level for it. Attributes follow the message as key=value.
//
// The handler never waits for the network. It queues up to 8 MiB, and then drops the oldest records and
// publishes their number. Closing the node waits up to three seconds for the queue. The handler publishes
// nothing after that, under --disable-rosout-logs, or for a node without [WithRos2].
func (n *Node) RosoutHandler() slog.Handler { return n.newRos2LogHandler(nil) }

// Ros2ChildLogger returns an attribute for [slog.Logger.With] that selects a child of a ROS 2 logger. The child
// "lens" of "robot.cam" is called "robot.cam.lens", and may have its own --log-level. Other handlers show the
// attribute as logger=lens.
func Ros2ChildLogger(name string) slog.Attr { return slog.Any("logger", roslog.ChildName(name)) }

func (n *Node) newRos2LogHandler(console io.Writer) slog.Handler {
	settings := n.core.GetROSSettings().Log
	var outputs roslog.Outputs
	if !settings.IsConsoleDisabled {
		outputs.Console = console
	}
	if n.core.IsROS() && !settings.IsRosoutDisabled {
		outputs.Rosout = n.getRosoutQueue()
	}
	return roslog.NewHandler(ros2.GetLoggerName(n.Ros2FullName()), &settings, outputs)
}

// startRosout returns nil if the publisher cannot connect. A node that does not log to /rosout never calls it.
func (n *Node) startRosout() *roslog.Queue {
	publisher, err := NewPublisher[rcl.Log](n, "/rosout", WithQos(Ros2RosoutQoS()), n.withOwnBuiltin())
	if err != nil {
		if Code(err) != NotConnected {
			n.Logger().Warn("ddsbus: the node cannot publish its log on /rosout", "node", n.Ros2FullName(), "cause", err)
		}
		return nil
	}
	waitForDiscovery := sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.Background(), rosoutDiscoveryTimeout)
		defer cancel()
		_, _ = n.core.ROSGraph(ctx) // a subscriber that is discovered later still gets the history
	})
	queue := roslog.NewQueue(func(message rcl.Log) error {
		waitForDiscovery()
		return publisher.PubMsg(message)
	})
	n.core.OnClose(func() {
		if drained := queue.Close(); !cyclone.Delivering() {
			wakeup.WaitTimeout(drained, rosoutDrainTimeout)
		}
	})
	return queue
}
