// Server offers /add_two_ints, until it is interrupted. To call it:
//
//	ros2 service call /add_two_ints example_interfaces/srv/AddTwoInts "{a: 2, b: 3}"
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

func add(_ context.Context, req msgs.AddTwoInts_Request) (msgs.AddTwoInts_Response, error) {
	fmt.Printf("adding %d and %d\n", req.A, req.B)
	return msgs.AddTwoInts_Response{Sum: req.A + req.B}, nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	node, err := wrapper.NewNode("adder", wrapper.WithRos2(), wrapper.WithRos2Args(os.Args))
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	if _, err := wrapper.NewServer(node, "add_two_ints", add); err != nil {
		log.Fatal(err)
	}
	fmt.Println("serving")
	<-ctx.Done()
}
