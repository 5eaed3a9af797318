// Subscriber prints the brightness of each frame of a camera without copying it, until it is interrupted.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/ddsbus/ddsbus/examples/typed/camera/msgs"
	"github.com/ddsbus/ddsbus/wrapper"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	node, err := wrapper.NewNode("light_meter")
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	// The image is read-only, and valid until the handler returns.
	_, err = wrapper.NewBorrowingSubscriber(node, "camera/image", func(image *msgs.Image, _ wrapper.MessageInfo) {
		sum := 0
		for _, value := range image.Data {
			sum += int(value)
		}
		fmt.Printf("%dx%d, brightness %d\n", image.Width, image.Height, sum/max(len(image.Data), 1))
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening")
	<-ctx.Done()
}
