package wrapper_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

// On the legacy wire, messages keep their order across topics.
func ExampleMultiSubscriber() {
	type Speed struct{ Value float64 }
	type Stop struct{ Reason string }
	defer wrapper.Clear()
	codec, lines := wrapper.WithCodec(adapters.JSON()), make(chan string)

	sub, pub := wrapper.CreateMultiSubscriber("drive", codec), wrapper.CreateMultiPublisher("planner", codec)
	if err := errors.Join(
		sub.Subscribe("wheel/", func(s Speed, info wrapper.MessageInfo) { lines <- fmt.Sprint(info.Topic, " ", s.Value) }),
		sub.Subscribe("stop", func(s Stop, _ wrapper.MessageInfo) { lines <- "stop: " + s.Reason }),
		sub.Connect("drive"),
		pub.Connect("planner"),
		pub.PubMsg("wheel/left", Speed{0.5}),
		pub.PubMsg("stop", Stop{"obstacle"}),
	); err != nil {
		log.Fatal(err)
	}
	fmt.Println(<-lines)
	fmt.Println(<-lines)
	// Output:
	// wheel/left 0.5
	// stop: obstacle
}

// The request's content chooses the type of the reply.
func ExampleMultiServer() {
	type Query struct{ Key string }
	defer wrapper.Clear()
	codec := wrapper.WithCodec(adapters.Msgpack())

	server, client := wrapper.CreateMultiServer("parameters", codec), wrapper.CreateMultiClient("reader", codec)
	server.SetHandler(func(q Query, call *wrapper.Call) {
		if q.Key == "speed" {
			_ = server.Reply(call, 0.5)
		} else {
			_ = server.Reply(call, []string{"left", "right"})
		}
	})
	if err := errors.Join(server.Connect("get"), client.Connect("get")); err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Request[float64](context.Background(), Query{"speed"}))
	fmt.Println(client.Request[[]string](context.Background(), Query{"wheels"}))
	// Output:
	// 0.5 <nil>
	// [left right] <nil>
}

// Handlers of different types fit one table.
func ExampleDecodeWith() {
	handlers := map[string]func(wrapper.Payload) error{
		"speed": wrapper.DecodeWith(adapters.JSON(), func(v float64) error { return fmt.Errorf("%g is too fast", v) }),
		"mode":  wrapper.DecodeWith(adapters.Raw(), func(string) error { return nil }),
	}
	fmt.Println(handlers["speed"](wrapper.NewPayload("9.5", nil)))
	fmt.Println(handlers["mode"](wrapper.NewPayload("idle", nil)))
	// Output:
	// 9.5 is too fast
	// <nil>
}
