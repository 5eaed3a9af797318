// Actionclient sends /fibonacci one goal, and prints its feedback and result. An interrupt cancels
// the goal.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/action"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	node, err := wrapper.NewNode("fibonacci_client", wrapper.WithRos2(), wrapper.WithRos2Args(os.Args))
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	client, err := action.NewClient(node, "fibonacci", msgs.Fibonacci_Action)
	if err != nil {
		log.Fatal(err)
	}
	if err := client.WaitForServer(ctx); err != nil {
		log.Fatal(err)
	}
	result, err := client.Do(ctx, msgs.Fibonacci_Goal{Order: 4}, func(f msgs.Fibonacci_Feedback) {
		fmt.Println("so far:", f.Sequence)
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("result:", result.Sequence)
}
