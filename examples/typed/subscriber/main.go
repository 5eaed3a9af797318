// Subscriber prints five readings from the typed publisher, and exits.
package main

import (
	"fmt"
	"log"

	"github.com/ddsbus/ddsbus/wrapper"
)

type Temperature struct {
	Seq     int32
	Celsius float64
}

func main() {
	node, err := wrapper.NewNode("display")
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	readings := make(chan Temperature, 5)
	if _, err := wrapper.NewSubscriber(node, "room/temperature", func(t Temperature) { readings <- t }); err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening")

	for range 5 {
		t := <-readings
		fmt.Printf("reading %d: %.1f °C\n", t.Seq, t.Celsius)
	}
}
