// Server adds numbers for clients through the legacy API, until it is interrupted.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/compat/datacenter"
)

type AddRequest struct{ A, B int64 }

type AddReply struct{ Sum int64 }

type adder struct {
	api datacenter.IServiceServerApi
}

func (a *adder) OnRequest(msg datacenter.STRING, ctx *datacenter.RequestContext) {
	var req AddRequest
	if err := msgpack.Unmarshal([]byte(msg), &req); err != nil {
		log.Printf("bad request: %v", err)
		return
	}
	rsp, err := msgpack.Marshal(AddReply{Sum: req.A + req.B})
	if err != nil {
		log.Printf("bad reply: %v", err)
		return
	}
	a.api.RepMsg(string(rsp), ctx)
}

func main() {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	a := &adder{}
	a.api = datacenter.MBApiFactory.CreateServiceServerApi("adder", a)
	if !a.api.Connect("add") {
		log.Fatal("cannot connect")
	}
	defer a.api.Stop()
	fmt.Println("serving")
	<-interrupted.Done()
}
