// Command generated sends each kind of type from the released generator through the bus, and prints
// "ok" if all of them arrive unchanged.
package main

import (
	"fmt"
	"log"
	"reflect"

	"github.com/ddsbus/ddsbus/internal/gengo/golden"
	_ "github.com/ddsbus/ddsbus/tests/idlinterop/constructs" // the other IDL constructs must compile
	"github.com/ddsbus/ddsbus/wrapper"
)

func checkRoundTrip[T any](node *wrapper.Node, topic string, sent T) {
	messages := make(chan T, 1)
	if _, err := wrapper.NewSubscriber(node, topic, func(msg T) { messages <- msg }); err != nil {
		log.Fatal(err)
	}
	pub, err := wrapper.NewPublisher[T](node, topic)
	if err != nil {
		log.Fatal(err)
	}
	if err := pub.PubMsg(sent); err != nil {
		log.Fatal(err)
	}
	if received := <-messages; !reflect.DeepEqual(sent, received) {
		log.Fatalf("topic %s: sent %+v, received %+v", topic, sent, received)
	}
}

func main() {
	node, err := wrapper.NewNode("generated")
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	checkRoundTrip(node, "plain", golden.Point{Weight: 2.5})
	checkRoundTrip(node, "keyed", golden.NewCart())
	checkRoundTrip(node, "mutable", golden.Settings{ID: 3, Mode: "auto", Gain: new(0.5)})
	checkRoundTrip(node, "appendable", golden.NewVersion2())
	checkRoundTrip(node, "union", golden.Reading{Discriminator: golden.Color_BLUE, Where: &golden.Point{Weight: 2.5}})
	fmt.Println("ok")
}
