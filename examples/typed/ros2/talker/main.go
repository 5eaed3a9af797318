// Talker publishes on /chatter twice a second, until it is interrupted. To hear it:
//
//	ros2 topic echo /chatter
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/wrapper"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	node, err := wrapper.NewNode("talker", wrapper.WithRos2(), wrapper.WithRos2Args(os.Args))
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	pub, err := wrapper.NewPublisher[msgs.String](node, "chatter")
	if err != nil {
		log.Fatal(err)
	}
	tick := time.Tick(500 * time.Millisecond)
	for n := 1; ctx.Err() == nil; n++ {
		msg := msgs.String{Data: fmt.Sprint("Hello from Go: ", n)}
		if err := pub.PubMsg(msg); err != nil {
			log.Fatal(err)
		}
		fmt.Println("said:", msg.Data)
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}
