// Publisher sends five msgpack readings through the legacy API, and exits.
package main

import (
	"fmt"
	"log"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/compat/datacenter"
)

type Temperature struct {
	Seq     int
	Celsius float64
}

func main() {
	pub := datacenter.MBApiFactory.CreatePubApi("thermometer")
	if !pub.Connect("room/temperature") {
		log.Fatal("cannot connect")
	}
	defer pub.Stop()

	for seq := 1; seq <= 5; seq++ {
		data, err := msgpack.Marshal(Temperature{Seq: seq, Celsius: 20 + float64(seq)/2})
		if err != nil {
			log.Fatal(err)
		}
		if !pub.PubMsg("room/temperature", string(data)) {
			log.Fatal("cannot publish")
		}
	}
	fmt.Println("sent 5 readings")
}
