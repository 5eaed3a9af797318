package main

import (
	"context"

	"github.com/ddsbus/ddsbus/wrapper"
)

type typedStack[T any] struct {
	node     *wrapper.Node
	options  []wrapper.Option
	messages []T
	number   func(T) int
}

func newTypedStack[T any](j job, build func(int) T, number func(T) int, options ...wrapper.Option) *typedStack[T] {
	node, err := wrapper.NewNode(j.Role)
	must(err)
	if j.KeepAll {
		options = append(options, wrapper.WithKeepAll())
	}
	return &typedStack[T]{node, options, prepare(j.workload, build), number}
}

func (s *typedStack[T]) publish(topic string, subscribers int) publisher {
	_, p := s.connect(topic, subscribers)
	return p
}

func (s *typedStack[T]) connect(topic string, subscribers int) (*wrapper.Publisher[T], publisher) {
	p, err := wrapper.NewPublisher[T](s.node, topic, s.options...)
	must(err)
	return p, publisher{
		await: func() { must(p.WaitForSubscribers(context.Background(), subscribers)) },
		send:  func(n int) { must(p.PubMsg(s.messages[n])) },
	}
}

func (s *typedStack[T]) subscribe(topic string, handle func(int)) {
	_, err := wrapper.NewSubscriber(s.node, topic, func(msg T) { handle(s.number(msg)) }, s.options...)
	must(err)
}

func (s *typedStack[T]) serve(service string) {
	_, err := wrapper.NewServer(s.node, service, func(_ context.Context, req T) (T, error) { return req, nil }, s.options...)
	must(err)
}

func (s *typedStack[T]) dial(service string) client {
	c, err := wrapper.NewClient[T, T](s.node, service, s.options...)
	must(err)
	answers := make(chan int, callsInFlight)
	done := func(reply T, err error) {
		must(err)
		answers <- s.number(reply)
	}
	return client{
		call: func(n int) int {
			reply, err := c.Request(context.Background(), s.messages[n])
			must(err)
			return s.number(reply)
		},
		begin:  func(n int) { must(c.AsyncRequest(context.Background(), s.messages[n], done)) },
		finish: func() int { return <-answers },
	}
}
