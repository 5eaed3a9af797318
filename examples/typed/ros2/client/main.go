// Client waits for /add_two_ints and calls it once. The server may be the example beside it, or
// that of ROS 2's demos on either RMW.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/wrapper"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	node, err := wrapper.NewNode("adder_client", wrapper.WithRos2(), wrapper.WithRos2Args(os.Args))
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	client, err := wrapper.NewClient[msgs.AddTwoInts_Request, msgs.AddTwoInts_Response](node, "add_two_ints")
	if err != nil {
		log.Fatal(err)
	}
	if err := client.WaitForServer(ctx); err != nil {
		log.Fatal(err)
	}
	reply, err := client.Request(ctx, msgs.AddTwoInts_Request{A: 2, B: 3})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("2 + 3 =", reply.Sum)
}
