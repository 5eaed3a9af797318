// Publisher is a camera. It draws ten full HD frames straight into shared memory, and exits.
package main

import (
	"bytes"
	"fmt"
	"log"
	"time"

	"github.com/ddsbus/ddsbus/examples/typed/camera/msgs"
	"github.com/ddsbus/ddsbus/wrapper"
)

const width, height, bytesPerPixel = 1920, 1080, 3

func main() {
	node, err := wrapper.NewNode("camera")
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	pub, err := wrapper.NewPublisher[msgs.Image](node, "camera/image")
	if err != nil {
		log.Fatal(err)
	}
	ticks := time.Tick(time.Second / 30)
	for brightness := byte(10); brightness <= 100; brightness += 10 {
		<-ticks
		if err := publishFrame(pub, brightness); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("sent 10 frames")
}

func publishFrame(pub *wrapper.Publisher[msgs.Image], brightness byte) error {
	loan, err := pub.Loan(width * height * bytesPerPixel) // the length of Data
	if err != nil {
		return err
	}
	defer loan.Release()

	image := loan.Msg
	image.Header.FrameID, image.Encoding = "camera", "rgb8"
	image.Width, image.Height, image.Step = width, height, width*bytesPerPixel
	row := bytes.Repeat([]byte{brightness}, int(image.Step))
	for y := range height { // a driver would capture here
		copy(image.Data[y*len(row):], row)
	}
	return loan.Publish()
}
