package main

import (
	"log"
	"slices"

	"github.com/ddsbus/ddsbus/compat/datacenter"
)

type legacyStack struct {
	job
	messages []string
}

func newLegacyStack(j job) stack {
	return &legacyStack{j, prepare(j.workload, func(n int) string { return string(j.payload(n)) })}
}

func check(api datacenter.IMsgBusApiBase, ok bool) {
	if !ok {
		log.Fatalf("%s: %v", api.ServerName(), api.LastError())
	}
}

func (s *legacyStack) publish(topic string, subscribers int) publisher {
	api := datacenter.MBApiFactory.CreatePubApi("publisher of " + topic)
	topics := s.topicNames(topic)
	subscribed := make(chan struct{}, subscribers*len(topics))
	if subscribers > 0 {
		api.SubNotify(func(name string) {
			if slices.Contains(topics, name) {
				subscribed <- struct{}{}
			}
		})
	}
	if s.KeepAll {
		api.SetKeepAll()
	}
	check(api, api.Connect(topic))
	return publisher{
		await: func() {
			for range cap(subscribed) {
				<-subscribed
			}
		},
		send: func(n int) { check(api, api.PubMsg(topics[uint32(n)%uint32(len(topics))], s.messages[n])) },
	}
}

type subscriberFunc func(msg string)

func (f subscriberFunc) OnRecvSubMsg(_, msg string) { f(msg) }

func (s *legacyStack) subscribe(topic string, handle func(int)) {
	api := datacenter.MBApiFactory.CreateSubApi("subscriber of "+topic, subscriberFunc(func(msg string) { handle(numberOf(msg, s.Size)) }))
	for _, name := range s.topicNames(topic) {
		check(api, api.SubMsg(name))
	}
	if s.KeepAll {
		api.SetKeepAll()
	}
	check(api, api.Connect(topic))
}

type echoServer struct{ api datacenter.IServiceServerApi }

func (e *echoServer) OnRequest(msg string, ctx *datacenter.RequestContext) {
	check(e.api, e.api.RepMsg(msg, ctx))
}

func (s *legacyStack) serve(service string) {
	e := new(echoServer)
	e.api = datacenter.MBApiFactory.CreateServiceServerApi("server", e)
	check(e.api, e.api.Connect(service))
}

type replyQueue chan string

func (q replyQueue) OnRspMsg(msg string, id uint64, ok bool) {
	if !ok {
		log.Fatalf("a call with message %d failed", id)
	}
	q <- msg
}

func (s *legacyStack) dial(service string) client {
	replies := make(replyQueue, callsInFlight)
	api := datacenter.MBApiFactory.CreateServiceClientApi("client", replies)
	check(api, api.Connect(service))
	var reply string
	return client{
		call: func(n int) int {
			check(api, api.ReqMsgSync(s.messages[n], &reply, 5000))
			return numberOf(reply, s.Size)
		},
		begin:  func(n int) { check(api, api.ReqMsgAsync(s.messages[n], uint64(n))) },
		finish: func() int { return numberOf(<-replies, s.Size) },
	}
}
