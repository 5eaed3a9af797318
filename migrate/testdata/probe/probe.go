// Package probe is the untouched legacy peer that the test programs talk to.
//
//migrate:ignore
package probe

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/compat/datacenter"
)

var handles atomic.Int64

func name() string { return fmt.Sprintf("probe(%d)", handles.Add(1)) }

// Wait returns the next value, and ends a program that would hang.
func Wait[T any](values <-chan T) T {
	select {
	case v := <-values:
		return v
	case <-time.After(20 * time.Second):
		fmt.Println("probe: nothing came")
		os.Exit(1)
		panic("unreachable")
	}
}

// A Tap records the bytes of some topics.
type Tap chan string

func (t Tap) OnRecvSubMsg(topic, msg string) { t <- fmt.Sprintf("%s %q", topic, msg) }

func Listen(topics ...string) Tap {
	t := make(Tap, 1000)
	sub := datacenter.MBApiFactory.CreateSubApi(name(), t)
	for _, topic := range topics {
		sub.SubMsg(topic)
	}
	sub.Connect("probe")
	return t
}

// Print prints the next n messages.
func (t Tap) Print(n int) {
	for range n {
		fmt.Println("wire:", Wait(t))
	}
}

var sender atomic.Pointer[datacenter.IPubApi]

// Send publishes bytes. All calls keep one order.
func Send[P string | []byte](topic string, payload P) {
	if sender.Load() == nil {
		pub := datacenter.MBApiFactory.CreatePubApi(name())
		pub.Connect("probe")
		sender.Store(&pub)
	}
	(*sender.Load()).PubMsg(topic, string(payload))
}

// Call prints the reply to a request.
func Call[P string | []byte](service string, request P) { call(service, string(request), 20000) }

// CallInVain is Call for a request that gets no reply. It prints whether the call timed out.
func CallInVain[P string | []byte](service string, request P) {
	start := time.Now()
	call(service, string(request), 150)
	fmt.Println("timed out:", time.Since(start) >= 150*time.Millisecond)
}

func call(service, request string, timeoutMs int) {
	client := datacenter.MBApiFactory.CreateServiceClientApi(name(), nil)
	defer client.Release()
	client.Connect(service)
	var reply string
	ok := client.ReqMsgSync(request, &reply, timeoutMs)
	fmt.Printf("reply: %v %q\n", ok, reply)
}

type server struct {
	api     datacenter.IServiceServerApi
	replies chan string
}

// Silence, as one of Serve's replies, sends nothing.
const Silence = "(silence)"

func (s *server) OnRequest(msg string, ctx *datacenter.RequestContext) {
	if reply := <-s.replies; reply != Silence {
		fmt.Printf("request: %q\n", msg)
		s.api.RepMsg(reply, ctx)
	}
}

// Serve prints a service's requests, and gives the replies in turn.
func Serve(service string, replies ...string) {
	s := &server{replies: make(chan string, len(replies))}
	for _, reply := range replies {
		s.replies <- reply
	}
	s.api = datacenter.MBApiFactory.CreateServiceServerApi(name(), s)
	s.api.Connect(service)
}
