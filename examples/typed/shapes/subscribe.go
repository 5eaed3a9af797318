package main

import (
	"context"
	"fmt"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

// idleTimeout is how long without a message ends a read.
const idleTimeout = 20 * time.Millisecond

func subscribe(ctx context.Context, c *config, node *wrapper.Node, topic string) error {
	sub, err := wrapper.NewPullSubscriber[ShapeType](node, topic, wrapper.WithQos(c.qos), wrapper.WithInstanceStates())
	if err != nil {
		return err
	}
	fmt.Println("Create reader for topic:", topic)
	status := statusPrinter{topic: topic, side: "requested"}
	for iteration := 0; iteration < c.iterationCount || c.iterationCount == 0; iteration++ {
		readQueued(ctx, sub, topic)
		status.printChanges(sub.Stats())
		if !sleep(ctx, c.readPeriod-idleTimeout) {
			break
		}
	}
	return nil
}

// readQueued prints what has been queued since the last read.
func readQueued(ctx context.Context, sub *wrapper.PullSubscriber[ShapeType], topic string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	idle := time.AfterFunc(idleTimeout, cancel)
	defer idle.Stop()
	for shape, info := range sub.Messages(ctx) {
		idle.Stop()
		switch info.InstanceState {
		case wrapper.InstanceAlive:
			printShape(topic, &shape)
		case wrapper.InstanceDisposed:
			fmt.Printf("%-10s %-10s NOT_ALIVE_DISPOSED_INSTANCE_STATE\n", topic, shape.Color)
		case wrapper.InstanceNoWriters:
			fmt.Printf("%-10s %-10s NOT_ALIVE_NO_WRITERS_INSTANCE_STATE\n", topic, shape.Color)
		}
		idle.Reset(idleTimeout)
	}
}
