package wrapper_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

func Example() {
	type Pose struct{ X, Y float64 }

	node, err := wrapper.NewNode("robot")
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	poses := make(chan Pose)
	if _, err := wrapper.NewSubscriber(node, "pose", func(p Pose) { poses <- p }); err != nil {
		log.Fatal(err)
	}
	pub, err := wrapper.NewPublisher[Pose](node, "pose")
	if err != nil {
		log.Fatal(err)
	}
	if err := pub.PubMsg(Pose{X: 1, Y: 2}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(<-poses)
	// Output: {1 2}
}

// A durable subscriber gets what a durable publisher sent before it came.
func ExampleCreatePublisher() {
	type Mode struct{ Name string }
	defer wrapper.Clear()

	pub := wrapper.CreatePublisher[Mode]("supervisor", wrapper.WithDurability(), wrapper.WithDepth(1))
	if err := errors.Join(pub.Connect("mode"), pub.PubMsg(Mode{"docked"}), pub.PubMsg(Mode{"driving"})); err != nil {
		log.Fatal(err)
	}

	modes := make(chan Mode)
	sub := wrapper.CreateSubscriber("display", func(m Mode) { modes <- m })
	sub.SetDurability()
	if err := sub.Connect("mode"); err != nil {
		log.Fatal(err)
	}
	fmt.Println((<-modes).Name)
	// Output: driving
}

// With a codec, messages are the bytes that a legacy program sends and expects.
func ExampleWithCodec() {
	type Battery struct{ Percent int }
	defer wrapper.Clear()

	payloads := make(chan string)
	sub := wrapper.CreateSubscriber("logger", func(s string) { payloads <- s }, wrapper.WithCodec(adapters.Raw()))
	pub := wrapper.CreatePublisher[Battery]("battery", wrapper.WithCodec(adapters.JSON()))
	if err := errors.Join(sub.Connect("power.battery"), pub.Connect("power.battery"), pub.PubMsg(Battery{87})); err != nil {
		log.Fatal(err)
	}
	fmt.Println(<-payloads)
	// Output: {"Percent":87}
}

func ExampleClient_Request() {
	type Fraction struct{ Over, Under int32 }
	type Quotient struct{ Value int32 }
	defer wrapper.Clear()

	server := wrapper.CreateServer("divider", func(_ context.Context, f Fraction) (Quotient, error) {
		if f.Under == 0 {
			return Quotient{}, fmt.Errorf("%w: division by zero", wrapper.InvalidArgument)
		}
		return Quotient{f.Over / f.Under}, nil
	})
	client := wrapper.CreateClient[Fraction, Quotient]("calculator")
	if err := errors.Join(server.Connect("divide"), client.Connect("divide")); err != nil {
		log.Fatal(err)
	}

	fmt.Println(client.Request(context.Background(), Fraction{6, 3}))
	_, err := client.Request(context.Background(), Fraction{6, 0})
	fmt.Println(errors.Is(err, wrapper.InvalidArgument), err)
	// Output:
	// {2} <nil>
	// true call "divide": invalid argument: division by zero
}

// The handler returns at once, so the server takes other requests while the job runs.
func ExampleDeferReply() {
	type Job struct{ Name string }
	defer wrapper.Clear()

	server := wrapper.CreateServer("worker", func(ctx context.Context, job Job) (Job, error) {
		responder := wrapper.DeferReply[Job](ctx)
		go func() {
			if err := responder.Reply(Job{job.Name + " done"}); err != nil {
				log.Print(err)
			}
		}()
		return Job{}, wrapper.ErrNoReply
	})
	client := wrapper.CreateClient[Job, Job]("foreman")
	if err := errors.Join(server.Connect("work"), client.Connect("work")); err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Request(context.Background(), Job{"calibrate"}))
	// Output: {calibrate done} <nil>
}
