package datacenter_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/ddsbus/ddsbus/compat/datacenter"
)

type printer chan struct{}

func (done printer) OnRecvSubMsg(topic string, msg datacenter.STRING) {
	fmt.Println(topic, msg)
	close(done)
}

func Example() {
	defer datacenter.MBApiFactory.Clear()

	done := make(printer)
	sub := datacenter.MBApiFactory.CreateSubApi("display", done)
	if !sub.SubMsg("room/") || !sub.Connect("sensors") {
		log.Fatal(sub.LastError())
	}
	pub := datacenter.MBApiFactory.CreatePubApi("thermometer")
	if !pub.Connect("sensors") || !pub.PubMsg("room/kitchen", "21.5") {
		log.Fatal(pub.LastError())
	}
	<-done
	// Output: room/kitchen 21.5
}

type shouter struct{ api datacenter.IServiceServerApi }

func (s shouter) OnRequest(msg datacenter.STRING, ctx *datacenter.RequestContext) {
	s.api.RepMsg(strings.ToUpper(msg), ctx)
}

func ExampleIServiceClientApi() {
	defer datacenter.MBApiFactory.Clear()

	server := datacenter.Create[datacenter.IServiceServerApi]("shouter")
	server.RegisterSpi(shouter{server})
	if !server.Connect("shout") {
		log.Fatal(server.LastError())
	}
	client := datacenter.Create[datacenter.IServiceClientApi]("caller")
	var reply datacenter.STRING
	if !client.Connect("shout") || !client.ReqMsgSync("hello", &reply, 5000) {
		log.Fatal(client.LastError())
	}
	fmt.Println(reply)
	// Output: HELLO
}
