// Actionserver offers the action /fibonacci, until it is interrupted. To send it a goal:
//
//	ros2 action send_goal --feedback /fibonacci example_interfaces/action/Fibonacci "{order: 5}"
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
	"github.com/ddsbus/ddsbus/wrapper/action"
)

// fits rejects goals whose numbers would overflow.
func fits(goal msgs.Fibonacci_Goal) bool { return goal.Order <= 46 }

func count(ctx context.Context, goal msgs.Fibonacci_Goal, feedback func(msgs.Fibonacci_Feedback)) (msgs.Fibonacci_Result, error) {
	sequence := []int32{0, 1}
	for i := int32(1); i < goal.Order; i++ {
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done(): // the client has canceled the goal
			return msgs.Fibonacci_Result{Sequence: sequence}, ctx.Err()
		}
		sequence = append(sequence, sequence[i]+sequence[i-1])
		feedback(msgs.Fibonacci_Feedback{Sequence: sequence})
	}
	return msgs.Fibonacci_Result{Sequence: sequence}, nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	node, err := wrapper.NewNode("fibonacci_server", wrapper.WithRos2(), wrapper.WithRos2Args(os.Args))
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	server, err := action.NewServer(node, "fibonacci", msgs.Fibonacci_Action, count, action.WithAccept(fits))
	if err != nil {
		log.Fatal(err)
	}
	defer server.Stop()
	fmt.Println("serving")
	<-ctx.Done()
}
