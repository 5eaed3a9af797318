// Multipublisher sends a reading for each room that its arguments name, each on its own topic, and
// then an alarm of another type.
package main

import (
	"log"
	"os"

	"github.com/ddsbus/ddsbus/wrapper"
)

type Temperature struct {
	Seq     int32
	Celsius float64
}

type Alarm struct{ Text string }

func main() {
	if err := publishReadings(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func publishReadings(rooms []string) error {
	node, err := wrapper.NewNode("thermometers")
	if err != nil {
		return err
	}
	defer node.Close()

	pub, err := wrapper.NewMultiPublisher(node, "readings")
	if err != nil {
		return err
	}
	for i, room := range rooms {
		if err := pub.PubMsg("temperature/"+room, Temperature{Seq: 1, Celsius: 20 + float64(i)}); err != nil {
			return err
		}
	}
	return pub.PubMsg("alarm", Alarm{Text: "the battery is low"})
}
