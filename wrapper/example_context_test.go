package wrapper_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

func ExamplePullSubscriber_Messages() {
	type Reading struct{ Celsius int32 }
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	node, err := wrapper.NewNodeContext(ctx, "thermostat")
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	sub, err := wrapper.NewPullSubscriber[Reading](node, "temperature")
	if err != nil {
		log.Fatal(err)
	}
	pub, err := wrapper.NewPublisherContext[Reading](ctx, node, "temperature")
	if err != nil {
		log.Fatal(err)
	}
	for _, celsius := range []int32{19, 21, 23} {
		if err := pub.PubMsgContext(ctx, Reading{celsius}); err != nil {
			log.Fatal(err)
		}
	}

	for reading, info := range sub.Messages(ctx) {
		fmt.Println(info.Topic, reading.Celsius)
		if reading.Celsius > 20 {
			break
		}
	}
	// Output:
	// temperature 19
	// temperature 21
}

// Shutdown returns once the handler has had every message that had arrived.
func ExampleNode_Shutdown() {
	type Entry struct{ Index int32 }
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	node, err := wrapper.NewNode("recorder")
	if err != nil {
		log.Fatal(err)
	}
	entryCount := 0
	if _, err := wrapper.NewSubscriber(node, "entries", func(Entry) { entryCount++ }); err != nil {
		log.Fatal(err)
	}
	pub, err := wrapper.NewPublisher[Entry](node, "entries")
	if err != nil {
		log.Fatal(err)
	}
	for index := range int32(1000) {
		if err := pub.PubMsg(Entry{index}); err != nil {
			log.Fatal(err)
		}
	}

	if err := errors.Join(pub.Flush(ctx), node.Shutdown(ctx)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(entryCount)
	// Output: 1000
}

func ExampleWithLogger() {
	type Pose struct{ X, Y float64 }
	keepMessage := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key != slog.MessageKey && attr.Key != "cause" {
			return slog.Attr{}
		}
		return attr
	}
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: keepMessage}))

	node, err := wrapper.NewNode("robot", wrapper.WithLogger(logger))
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	pub, err := wrapper.NewPublisher[Pose](node, "pose")
	if err != nil {
		log.Fatal(err)
	}
	pub.SetKeepAll()
	// Output: msg="ddsbus: a setting is ignored" cause="SetKeepAll on \"pose\": invalid argument: it has no effect after Connect"
}
