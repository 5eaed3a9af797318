package main

import (
	"fmt"
	"slices"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

type stackName string

const (
	legacyAPI     stackName = "legacy"
	typedMulti    stackName = "typed-multi"
	typedRaw      stackName = "typed-raw"
	typedMsgpack  stackName = "typed-msgpack"
	typedNative   stackName = "typed-native"
	typedBorrowed stackName = "typed-borrowed"
	typedLoaned   stackName = "typed-loaned"
	zmqIPC        stackName = "zmq-ipc"
	zmqTCP        stackName = "zmq-tcp"
	zmqInproc     stackName = "zmq-inproc"
	ddsperf       stackName = "ddsperf"
	fastDDS       stackName = "fastdds"
	iceoryx       stackName = "iceoryx"
)

func (s stackName) isProduct() bool {
	return slices.Contains([]stackName{legacyAPI, typedMulti, typedRaw, typedMsgpack, typedNative, typedBorrowed, typedLoaned}, s)
}

// A stack is a way to move a job's messages, which it knows by their numbers. Any failure ends
// the worker.
type stack interface {
	// publish returns a publisher that expects the given number of subscribers.
	publish(topic string, subscribers int) publisher
	// subscribe has handle called for each message, one at a time.
	subscribe(topic string, handle func(n int))
	// serve answers each request with its own payload.
	serve(service string)
	dial(service string) client
}

type publisher struct {
	await func() // until the expected subscribers are there
	send  func(n int)
}

type client struct {
	call   func(n int) (answer int)
	begin  func(n int)
	finish func() (answer int) // of the oldest call that was begun
}

// On the native wire, payloads are the fields of these.
type (
	fixedMessage struct{ Data [64]byte }
	blobMessage  struct{ Data []byte }
)

func newStack(j job) stack {
	switch {
	case j.Stack == legacyAPI:
		return newLegacyStack(j)
	case j.Stack == typedMulti:
		return newMultiStack(j)
	case j.Stack == typedRaw:
		return newTypedStack(j, j.payload, func(m []byte) int { return numberOf(m, j.Size) }, wrapper.WithCodec(adapters.Raw()))
	case j.Stack == typedMsgpack:
		return newTypedStack(j, newIMU, numberOfIMU, wrapper.WithCodec(adapters.Msgpack()))
	case j.Stack == typedNative && j.IMU:
		return newTypedStack(j, newIMU, numberOfIMU)
	case j.Stack == typedNative && j.Size == 64:
		return newTypedStack(j,
			func(n int) fixedMessage { return fixedMessage{[64]byte(j.payload(n))} },
			func(m fixedMessage) int { return numberOf(m.Data[:], j.Size) })
	case j.Stack == typedNative:
		return newBlobStack(j)
	case j.Stack == typedBorrowed || j.Stack == typedLoaned:
		return newBorrowedStack(j)
	default:
		return newZMQStack(j)
	}
}

func newBlobStack(j job) *typedStack[blobMessage] {
	return newTypedStack(j,
		func(n int) blobMessage { return blobMessage{j.payload(n)} },
		func(m blobMessage) int { return numberOf(m.Data, j.Size) })
}

// topicNames returns the topics that stand for the given one in a workload that interleaves.
func (w workload) topicNames(topic string) []string {
	if w.Topics == 0 {
		return []string{topic}
	}
	names := make([]string, w.Topics)
	for i := range names {
		names[i] = fmt.Sprintf("%s/%03d", topic, i)
	}
	return names
}
