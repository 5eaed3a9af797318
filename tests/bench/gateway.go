package main

import (
	"bytes"
	"errors"

	"github.com/pebbe/zmq4"

	"github.com/ddsbus/ddsbus/adapters/zmq"
	"github.com/ddsbus/ddsbus/wrapper"
)

// These stacks have a process between a publisher and a subscriber, which are both in C++.
const (
	gatewayInbound  stackName = "zmq-to-bus"
	gatewayOutbound stackName = "bus-to-zmq"
	zmqProxy        stackName = "zmq_proxy"
)

func (s stackName) hasForwarder() bool {
	return s == gatewayInbound || s == gatewayOutbound || s == zmqProxy
}

// listGatewayRows compares the gateway with zmq_proxy in the same position.
func listGatewayRows() (rows []row) {
	for _, size := range []struct {
		name  string
		bytes int
	}{{"64B", 64}, {"4KiB", 4 * kib}} {
		// The bus is faster than ZeroMQ, so its publisher has to wait, as the one on libzmq does.
		w := workload{Pattern: flood, Size: size.bytes, KeepAll: true}
		for _, stack := range []stackName{gatewayInbound, gatewayOutbound} {
			rows = append(rows, row{"gateway/" + size.name + "/" + string(stack), run{w, stack}, rate, []run{{w, zmqProxy}}, 0.7})
		}
	}
	return rows
}

// getForwarderAddresses returns the ZeroMQ endpoints before and after the forwarding process.
func getForwarderAddresses(domain int) (upstream, downstream string) {
	ipc := zmqStack{job{run: run{Stack: zmqIPC}, Domain: domain}}
	return ipc.address("upstream"), ipc.address("downstream")
}

func measureForwardedFlood(c *crew) (figures, error) {
	upstream, downstream := getForwarderAddresses(c.domain)
	switch c.run.Stack {
	case gatewayInbound:
		downstream = "ddsbus-keep-all"
	case gatewayOutbound:
		upstream = "ddsbus-keep-all"
	}
	subscriber := c.startCppWorkerOn("subscriber", downstream)
	c.start(job{Role: "forwarder"})
	return measureRounds(c, c.startCppWorkerOn("publisher", upstream), []*worker{subscriber})
}

// workerFraming is that of cpp/worker.cpp: the topic and the payload in one frame, with no separator.
type workerFraming struct {
	zmq.PayloadFraming
	arena []byte // saves an allocation for each frame, but serves only one route
}

func (f *workerFraming) Decode(frames [][]byte) (string, []byte, error) {
	payload, found := bytes.CutPrefix(frames[0], []byte(f.Topic))
	if !found {
		return "", nil, errors.New("the frame does not start with the topic")
	}
	return f.Topic, payload, nil
}

func (f *workerFraming) Encode(frames [][]byte, topic string, payload []byte) ([][]byte, error) {
	size := len(topic) + len(payload)
	if size > cap(f.arena)-len(f.arena) {
		f.arena = make([]byte, 0, max(size, 32*kib))
	}
	f.arena = append(append(f.arena, topic...), payload...)
	return append(frames, f.arena[len(f.arena)-size:]), nil
}

func (f *workerFraming) Filter(string) string { return f.Topic }

func playForwarder(j job, _ stack) {
	upstream, downstream := getForwarderAddresses(j.Domain)
	if j.Stack == zmqProxy {
		frontend, backend := zmqStack{j}.socket(zmq4.XSUB), zmqStack{j}.socket(zmq4.XPUB)
		must(errors.Join(backend.SetXpubNodrop(true), frontend.Connect(upstream), backend.Bind(downstream)))
		go func() { must(zmq4.Proxy(frontend, backend, nil)) }()
		standBy()
		return
	}
	route := zmq.Route{Socket: zmq.Sub, Connect: upstream, Topics: []string{"data"}, Framing: &workerFraming{PayloadFraming: zmq.PayloadFraming{Topic: "data"}}}
	if j.Stack == gatewayOutbound {
		route.Socket, route.Connect, route.Bind = zmq.Pub, "", downstream
	}
	node, err := wrapper.NewNode("gateway")
	must(err)
	defer node.Close()
	gateway, err := zmq.Start(node, route)
	must(err)
	defer gateway.Stop()
	standBy()
}
