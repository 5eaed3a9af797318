package adapters_test

import (
	"fmt"
	"log"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A subscriber that has moved to the native wire hears a publisher that has not changed.
func ExampleBridgeTopic() {
	type Battery struct{ Percent int32 }

	node, err := wrapper.NewNode("bridge")
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	bridge, err := adapters.BridgeTopic[Battery](node, "power.battery", adapters.JSON(), adapters.WithNativeName("battery"))
	if err != nil {
		log.Fatal(err)
	}
	defer bridge.Stop()

	readings := make(chan Battery)
	if _, err := wrapper.NewSubscriber(node, "battery", func(b Battery) { readings <- b }); err != nil {
		log.Fatal(err)
	}
	old := datacenter.MBApiFactory.CreatePubApi("battery")
	defer old.Release()
	if !old.Connect("power") || !old.PubMsg("power.battery", `{"Percent":87}`) {
		log.Fatal(old.LastError())
	}
	fmt.Println(<-readings)
	// Output: {87}
}
