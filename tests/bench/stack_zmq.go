package main

import (
	"fmt"
	"slices"

	"github.com/pebbe/zmq4"
	"github.com/vmihailenco/msgpack/v5"
)

// A zmqStack uses libzmq for speed without loss. A topic is a prefix in the payload's frame, which
// is faster than a frame of its own. The publisher waits at the high-water mark rather than drop,
// and that mark is as deep as the default backlog of ddsbus. Each socket is read in a blocking
// loop that calls the handler, with no poller or channel in between.
type zmqStack struct{ job }

func newZMQStack(j job) stack { return zmqStack{j} }

func (s zmqStack) address(name string) string {
	switch s.Stack {
	case zmqInproc:
		return "inproc://" + name
	case zmqIPC:
		return fmt.Sprintf("ipc://@ddsbus-bench-%d-%s", s.Domain, name)
	default:
		// The leased domain's range of ports, which DDS uses for UDP alone.
		names := []string{"data", "ping", "pong", "echo"}
		for _, topic := range listRobotTopics() {
			names = append(names, topic.name)
		}
		port := 7400 + 250*s.Domain + slices.Index(names, name)
		return fmt.Sprintf("tcp://127.0.0.1:%d", port)
	}
}

func (s zmqStack) socket(kind zmq4.Type) *zmq4.Socket {
	socket, err := zmq4.NewSocket(kind)
	must(err)
	mark := min(64*mib/max(s.Size, 1), 100_000)
	must(socket.SetSndhwm(mark))
	must(socket.SetRcvhwm(mark))
	return socket
}

func send(socket *zmq4.Socket, frame []byte, flags zmq4.Flag) {
	_, err := socket.SendBytes(frame, flags)
	must(err)
}

func receive(socket *zmq4.Socket) []byte {
	frame, err := socket.RecvBytes(0)
	must(err)
	return frame
}

func (s zmqStack) publish(topic string, subscribers int) publisher {
	socket, topics := s.socket(zmq4.XPUB), s.topicNames(topic)
	must(socket.SetXpubNodrop(true))
	must(socket.SetXpubVerbose(1))
	must(socket.Bind(s.address(topic)))
	p := publisher{await: func() {
		for range subscribers * len(topics) {
			receive(socket)
		}
	}}

	if s.IMU {
		messages, frame := prepare(s.workload, newIMU), []byte(topic)
		p.send = func(n int) {
			data, err := msgpack.Marshal(&messages[n])
			must(err)
			frame = append(frame[:len(topic)], data...)
			send(socket, frame, 0)
		}
		return p
	}
	frames := prepare(s.workload, func(n int) []byte { return append([]byte(topics[n%len(topics)]), s.payload(n)...) })
	p.send = func(n int) { send(socket, frames[n], 0) }
	return p
}

func (s zmqStack) subscribe(topic string, handle func(int)) {
	socket, topics := s.socket(zmq4.SUB), s.topicNames(topic)
	for _, name := range topics {
		must(socket.SetSubscribe(name))
	}
	must(socket.Connect(s.address(topic)))
	go func() {
		for {
			payload := receive(socket)[len(topics[0]):]
			if !s.IMU {
				handle(numberOf(payload, s.Size))
				continue
			}
			var m imu
			must(msgpack.Unmarshal(payload, &m))
			handle(numberOfIMU(m))
		}
	}()
}

func (s zmqStack) serve(service string) {
	pipelined, kind := s.Pattern == pipeline, zmq4.REP
	if pipelined {
		kind = zmq4.ROUTER
	}
	socket := s.socket(kind)
	must(socket.Bind(s.address(service)))
	go func() {
		for {
			if pipelined {
				send(socket, receive(socket), zmq4.SNDMORE) // the client's identity
			}
			send(socket, receive(socket), 0)
		}
	}()
}

func (s zmqStack) dial(service string) client {
	kind := zmq4.REQ
	if s.Pattern == pipeline {
		kind = zmq4.DEALER
	}
	socket, frames := s.socket(kind), prepare(s.workload, s.payload)
	must(socket.Connect(s.address(service)))
	c := client{
		begin:  func(n int) { send(socket, frames[n], 0) },
		finish: func() int { return numberOf(receive(socket), s.Size) },
	}
	c.call = func(n int) int {
		c.begin(n)
		return c.finish()
	}
	return c
}
