package main

import (
	"context"
	"time"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A multiStack does what legacyStack does, with the endpoints that migrate-lint puts in its place.
type multiStack struct {
	job
	messages []string
	options  []wrapper.Option
}

func newMultiStack(j job) stack {
	options := []wrapper.Option{wrapper.WithCodec(adapters.Raw())}
	if j.KeepAll {
		options = append(options, wrapper.WithKeepAll())
	}
	return &multiStack{j, prepare(j.workload, func(n int) string { return string(j.payload(n)) }), options}
}

func (s *multiStack) publish(topic string, subscribers int) publisher {
	p, topics := wrapper.CreateMultiPublisher("publisher of "+topic, s.options...), s.topicNames(topic)
	must(p.Connect(topic))
	return publisher{
		await: func() {
			for _, name := range topics {
				must(p.WaitForSubscribers(context.Background(), name, subscribers))
			}
		},
		send: func(n int) { must(p.PubMsg(topics[uint32(n)%uint32(len(topics))], s.messages[n])) },
	}
}

func (s *multiStack) subscribe(topic string, handle func(int)) {
	sub := wrapper.CreateMultiSubscriber("subscriber of "+topic, s.options...)
	sub.SetHandler(func(msg string, _ wrapper.MessageInfo) { handle(numberOf(msg, s.Size)) })
	for _, name := range s.topicNames(topic) {
		must(sub.SubMsg(name))
	}
	must(sub.Connect(topic))
}

func (s *multiStack) serve(service string) {
	server := wrapper.CreateMultiServer("server", s.options...)
	server.SetHandler(func(req string, call *wrapper.Call) { must(server.Reply(call, req)) })
	must(server.Connect(service))
}

func (s *multiStack) dial(service string) client {
	c, replies := wrapper.CreateMultiClient("client", s.options...), make(chan string, callsInFlight)
	c.SetHandler(func(reply string, _ uint64, err error) {
		must(err)
		replies <- reply
	})
	must(c.Connect(service))
	var reply string
	return client{
		call: func(n int) int {
			must(c.Call(s.messages[n], &reply, 5*time.Second))
			return numberOf(reply, s.Size)
		},
		begin:  func(n int) { must(c.CallAsync(s.messages[n], uint64(n))) },
		finish: func() int { return numberOf(<-replies, s.Size) },
	}
}
