// Multisubscriber prints the readings of every room, and alarms, until it is interrupted.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/ddsbus/ddsbus/wrapper"
)

type Temperature struct {
	Seq     int32
	Celsius float64
}

type Alarm struct{ Text string }

func main() {
	if err := printMessages(); err != nil {
		log.Fatal(err)
	}
}

func printMessages() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	node, err := wrapper.NewNode("display")
	if err != nil {
		return err
	}
	defer node.Close()

	sub, err := wrapper.NewMultiSubscriber(node, "display")
	if err != nil {
		return err
	}
	if err := errors.Join(
		sub.Subscribe("temperature/", func(t Temperature, info wrapper.MessageInfo) { fmt.Printf("%s: %.1f °C\n", info.Topic, t.Celsius) }),
		sub.Subscribe("alarm", func(a Alarm, _ wrapper.MessageInfo) { fmt.Println("alarm:", a.Text) }),
	); err != nil {
		return err
	}
	fmt.Println("listening")
	<-ctx.Done()
	return nil
}
