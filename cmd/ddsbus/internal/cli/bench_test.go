package cli_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

type Scan struct{ Ranges []float32 }

// BenchmarkEcho times the command as it prints messages as JSON, to nowhere. Give it a count, as in
// -benchtime 200x: all of the messages must fit its backlog.
func BenchmarkEcho(b *testing.B) {
	for wire, opts := range map[string][]wrapper.Option{"native": nil, "msgpack": {wrapper.WithCodec(adapters.Msgpack())}} {
		for _, c := range []struct{ ranges, messages int }{{8, 1000}, {32 << 10, 1}} {
			b.Run(fmt.Sprintf("%s/%dx%dranges", wire, c.messages, c.ranges), func(b *testing.B) {
				bus := testenv.NewBus(b)
				node := must(wrapper.NewNode("scanner", wrapper.WithDomain(bus.Domain)))
				defer node.Close()
				pub := must(wrapper.NewPublisher[Scan](node, "scan", opts...))
				scan := Scan{make([]float32, c.ranges)}
				for i := range scan.Ranges {
					scan.Ranges[i] = float32(i) / 7
				}
				total := b.N * c.messages
				echo := bus.Command(testenv.BuildGo(b, "../../../ddsbus"), "topic", "echo", "scan", "--json", "-n", fmt.Sprint(total))
				require.NoError(b, echo.Start())
				defer func() { _ = echo.Process.Kill() }()
				require.NoError(b, pub.WaitForSubscribers(b.Context(), 1))

				b.ResetTimer()
				for range total {
					if err := pub.PubMsg(scan); err != nil {
						b.Fatal(err)
					}
				}
				require.NoError(b, echo.Wait())
				b.ReportMetric(float64(total)/b.Elapsed().Seconds(), "msg/s")
			})
		}
	}
}
