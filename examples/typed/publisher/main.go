// Publisher sends five readings as standard DDS samples, and exits.
package main

import (
	"fmt"
	"log"

	"github.com/ddsbus/ddsbus/wrapper"
)

// Temperature is a plain struct: it needs no code generation.
type Temperature struct {
	Seq     int32
	Celsius float64
}

func main() {
	node, err := wrapper.NewNode("thermometer")
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close() // waits until subscribers have what was sent

	pub, err := wrapper.NewPublisher[Temperature](node, "room/temperature")
	if err != nil {
		log.Fatal(err)
	}
	for seq := int32(1); seq <= 5; seq++ {
		if err := pub.PubMsg(Temperature{Seq: seq, Celsius: 20 + float64(seq)/2}); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("sent 5 readings")
}
