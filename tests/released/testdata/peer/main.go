// Command peer is one endpoint: peer ROLE WIRE [keep-all|durable]. It is built against both the
// released commit and the working tree, so it uses only the released API.
package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/gengo/golden"
	"github.com/ddsbus/ddsbus/wrapper"
)

const (
	name        = "samples"
	callTimeout = time.Minute
	// refusedIndex makes a native server return an error.
	refusedIndex = 1 << 30
)

type Position struct{ Latitude, Longitude float64 }

type Sample struct {
	Key      uint32 `cdr:"key"`
	Index    uint32
	Position Position
	Payload  []byte
}

// makePayload returns the payload of a message. Most are small, and some span many packets.
func makePayload(index uint32) []byte {
	size := 4 + int(index%200)
	switch index % 1000 {
	case 7:
		size = 100 << 10
	case 11:
		size = 3 << 20
	}
	payload := slices.Repeat([]byte{byte(index)}, size)
	binary.LittleEndian.PutUint32(payload, index)
	return payload
}

func makeSample(index uint32) Sample {
	return Sample{Key: index % 3, Index: index, Position: Position{48, 11}, Payload: makePayload(index)}
}

// checkPayload returns the index of a message, and exits if its payload is corrupt.
func checkPayload(payload []byte) uint32 {
	index := binary.LittleEndian.Uint32(payload)
	if !slices.Equal(payload, makePayload(index)) {
		log.Fatalf("the payload of message %d is corrupt", index)
	}
	return index
}

func checkSample(sample Sample) []byte {
	if sample.Key != sample.Index%3 || sample.Position != (Position{48, 11}) {
		log.Fatalf("the fields of message %d are corrupt", sample.Index)
	}
	return sample.Payload
}

func checkError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func printIndex(payload []byte) { fmt.Println(checkPayload(payload)) }

type Note struct {
	Count  int32
	Weight *float64
	Label  *string
	Level  uint8
}

func subscribeAsJSON[T any](node *wrapper.Node, topic string) error {
	_, err := wrapper.NewSubscriber(node, topic, func(msg T) { checkError(json.NewEncoder(os.Stdout).Encode(msg)) })
	return err
}

// A sendFunc publishes a message, or makes a call and prints the index of its reply.
type sendFunc func(index uint32) error

func openNative(role, qos string) (send sendFunc, stop func()) {
	node, err := wrapper.NewNode(role)
	checkError(err)
	options := map[string][]wrapper.Option{"keep-all": {wrapper.WithKeepAll()}, "durable": {wrapper.WithDurability()}}[qos]
	switch role {
	case "publisher":
		var publisher *wrapper.Publisher[Sample]
		publisher, err = wrapper.NewPublisher[Sample](node, name, options...)
		send = func(index uint32) error { return publisher.PubMsg(makeSample(index)) }
	case "subscriber":
		_, err = wrapper.NewSubscriber(node, name, func(sample Sample) { printIndex(checkSample(sample)) }, options...)
	case "extensible":
		err = errors.Join(subscribeAsJSON[golden.Settings](node, "mutable"), subscribeAsJSON[golden.Version2](node, "appendable"),
			subscribeAsJSON[Note](node, "optional"))
	case "server":
		_, err = wrapper.NewServer(node, name, func(_ context.Context, request Sample) (Sample, error) {
			if request.Index == refusedIndex {
				return Sample{}, fmt.Errorf("refused by the handler: %w", wrapper.InvalidArgument)
			}
			return request, nil
		})
	case "client":
		var client *wrapper.Client[Sample, Sample]
		client, err = wrapper.NewClient[Sample, Sample](node, name)
		send = func(index uint32) error {
			ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
			defer cancel()
			reply, err := client.Request(ctx, makeSample(index))
			if err == nil {
				printIndex(checkSample(reply))
			}
			return err
		}
	}
	checkError(err)
	return send, func() { node.Close() }
}

type legacySpi struct{ server datacenter.IServiceServerApi }

func (*legacySpi) OnRecvSubMsg(_, message string) { printIndex([]byte(message)) }

func (s *legacySpi) OnRequest(request string, ctx *datacenter.RequestContext) {
	s.server.RepMsg(request, ctx)
}

func openLegacy(role, qos string) (send sendFunc, stop func()) {
	var api datacenter.IMsgBusApiBase
	spi := &legacySpi{}
	switch role {
	case "publisher":
		publisher := datacenter.MBApiFactory.CreatePubApi(role)
		api, send = publisher, func(index uint32) error {
			if !publisher.PubMsg(fmt.Sprint(name, "/", index%3), string(makePayload(index))) {
				return publisher.LastError()
			}
			return nil
		}
	case "subscriber":
		subscriber := datacenter.MBApiFactory.CreateSubApi(role, spi)
		subscriber.SubMsg(name + "/")
		api = subscriber
	case "server":
		spi.server = datacenter.MBApiFactory.CreateServiceServerApi(role, spi)
		api = spi.server
	case "client":
		client := datacenter.MBApiFactory.CreateServiceClientApi(role, nil)
		api, send = client, func(index uint32) error {
			var reply string
			if !client.ReqMsgSync(string(makePayload(index)), &reply, int(callTimeout.Milliseconds())) {
				return client.LastError()
			}
			printIndex([]byte(reply))
			return nil
		}
	}
	switch qos {
	case "keep-all":
		api.(interface{ SetKeepAll() }).SetKeepAll()
	case "durable":
		api.(interface{ SetDurability() }).SetDurability()
	}
	if !api.Connect(name) {
		log.Fatal(api.LastError())
	}
	return send, api.Stop
}

// main logs "ready". For each input line "FIRST COUNT" it sends those messages and prints "sent".
// At the end of its input it stops the endpoint and prints its counts of faults.
func main() {
	open := map[string]func(role, qos string) (sendFunc, func()){"legacy": openLegacy, "native": openNative}[os.Args[2]]
	send, stop := open(os.Args[1], strings.Join(os.Args[3:], ""))
	fmt.Fprintln(os.Stderr, "ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); fmt.Println("sent") {
		var first, count uint32
		_, err := fmt.Sscan(input.Text(), &first, &count)
		checkError(err)
		for offset := range count {
			if err := send(first + offset); errors.Is(err, wrapper.InvalidArgument) {
				fmt.Println(err)
			} else {
				checkError(err)
			}
		}
	}
	stats := wrapper.AllStats()[0]
	stop()
	fmt.Printf("dropped=%d mismatches=%d undecodable=%d\n", stats.Dropped, stats.Mismatches, stats.DecodeErrors)
}
