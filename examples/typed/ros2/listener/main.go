// Listener prints what is said on /chatter, until it is interrupted. To say something:
//
//	ros2 topic pub /chatter std_msgs/msg/String "{data: hello}"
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

	node, err := wrapper.NewNode("listener", wrapper.WithRos2(), wrapper.WithRos2Args(os.Args))
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	_, err = wrapper.NewSubscriber(node, "chatter", func(msg msgs.String) { fmt.Printf("heard: %q\n", msg.Data) })
	if err != nil {
		log.Fatal(err)
	}
	<-ctx.Done()
}
