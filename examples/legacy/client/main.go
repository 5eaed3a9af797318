// Client asks the legacy server for one sum and waits, then for another without waiting.
package main

import (
	"fmt"
	"log"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/compat/datacenter"
)

type AddRequest struct{ A, B int64 }

type AddReply struct{ Sum int64 }

type replyPrinter struct {
	done chan struct{}
}

func (p *replyPrinter) OnRspMsg(msg datacenter.STRING, requestID uint64, ok bool) {
	defer close(p.done)
	if !ok {
		log.Fatalf("request %d failed", requestID)
	}
	var reply AddReply
	if err := msgpack.Unmarshal([]byte(msg), &reply); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("request %d: %d\n", requestID, reply.Sum)
}

func main() {
	printer := &replyPrinter{done: make(chan struct{})}
	client := datacenter.MBApiFactory.CreateServiceClientApi("calculator", printer)
	if !client.Connect("add") {
		log.Fatal("cannot connect")
	}
	defer client.Stop()

	req, err := msgpack.Marshal(AddRequest{A: 2, B: 3})
	if err != nil {
		log.Fatal(err)
	}
	var rsp datacenter.STRING
	if !client.ReqMsgSync(string(req), &rsp, 5000) {
		log.Fatal("no reply")
	}
	var reply AddReply
	if err := msgpack.Unmarshal([]byte(rsp), &reply); err != nil {
		log.Fatal(err)
	}
	fmt.Println("2 + 3 =", reply.Sum)

	next, err := msgpack.Marshal(AddRequest{A: 40, B: 2})
	if err != nil {
		log.Fatal(err)
	}
	if !client.ReqMsgAsync(string(next), 7) {
		log.Fatal("cannot send")
	}
	<-printer.done
}
