// Subscriber prints five msgpack readings that it gets through the legacy API, and exits.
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

type display struct {
	readings chan Temperature
}

func (d *display) OnRecvSubMsg(topic string, msg datacenter.STRING) {
	var t Temperature
	if err := msgpack.Unmarshal([]byte(msg), &t); err != nil {
		log.Printf("bad reading: %v", err)
		return
	}
	d.readings <- t
}

func main() {
	d := &display{readings: make(chan Temperature)}
	sub := datacenter.MBApiFactory.CreateSubApi("display", d)
	sub.SubMsg("room/temperature")
	if !sub.Connect("room/temperature") {
		log.Fatal("cannot connect")
	}
	defer sub.Stop()
	fmt.Println("listening")

	for range 5 {
		t := <-d.readings
		fmt.Printf("reading %d: %.1f °C\n", t.Seq, t.Celsius)
	}
}
