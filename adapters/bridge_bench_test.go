package adapters_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// BenchmarkBridge floods 64-byte messages from this process, through a bridge in another, and back
// to a subscriber here. The direct cases cross one wire, to a subscriber in another process.
func BenchmarkBridge(b *testing.B) {
	for _, c := range []struct {
		name     string
		from, to wire
	}{
		{"to native", legacyWire, nativeWire},
		{"to legacy", nativeWire, legacyWire},
	} {
		b.Run(c.name, func(b *testing.B) {
			bus, node := benchmarkBus(b)
			bridge := bus.Start("bridge")
			bridge.Send()
			bridge.Expect("true")
			done := make(chan struct{})
			_, err := sink(node, c.to, func() { done <- struct{}{} })
			require.NoError(b, err)
			flood(b, node, c.from, func() { <-done })
		})
	}
	for name, on := range wires {
		b.Run("direct "+name, func(b *testing.B) {
			bus, node := benchmarkBus(b)
			peer := bus.Start("sink", name)
			flood(b, node, on, func() { peer.Expect("done") })
		})
	}
}

var wires = map[string]wire{"legacy": legacyWire, "native": nativeWire}

func benchmarkBus(b *testing.B) (*testenv.Bus, *wrapper.Node) {
	bus := testenv.NewBus(b)
	node, err := wrapper.NewNode("bench", wrapper.WithDomain(bus.Domain))
	require.NoError(b, err)
	b.Cleanup(func() { node.Close() })
	return bus, node
}

func keepAll(on wire) []wrapper.Option { return slices.Concat(on, wire{wrapper.WithKeepAll()}) }

// sink calls done for tick 0, which ends a flood.
func sink(node *wrapper.Node, on wire, done func()) (*wrapper.Subscriber[Tick], error) {
	return wrapper.NewSubscriber(node, "ticks", func(t Tick) {
		if t.Seq == 0 {
			done()
		}
	}, keepAll(on)...)
}

func runSink(args []string) error {
	node, err := wrapper.NewNode("sink")
	if err != nil {
		return err
	}
	defer node.Close()
	if _, err := sink(node, wires[args[0]], func() { fmt.Println("done") }); err != nil {
		return err
	}
	testenv.AwaitLine()
	return nil
}

func flood(b *testing.B, node *wrapper.Node, on wire, awaitDone func()) {
	pub, err := wrapper.NewPublisher[Tick](node, "ticks", keepAll(on)...)
	require.NoError(b, err)
	ctx, cancel := context.WithTimeout(b.Context(), patience)
	defer cancel()
	require.NoError(b, pub.WaitForSubscribers(ctx, 1))
	send := func(count int) {
		for tick := (Tick{int32(count), strings.Repeat("x", 55)}); tick.Seq >= 0; tick.Seq-- {
			if err := pub.PubMsg(tick); err != nil {
				b.Fatal(err)
			}
		}
		awaitDone()
	}
	send(0)
	b.ResetTimer()
	send(b.N - 1)
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "msg/s")
}
