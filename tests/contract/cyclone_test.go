package contract

import (
	"bytes"
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// Point and Reading are testdata/reading.idl, as a user would write it in Go.
type Point struct {
	X float32
	Y float64
}

type Reading struct {
	Valid bool
	Stamp int64
	Label string
	Flags uint8
	Gains [3]int16
	Path  []Point
	Tags  []string
	Blob  []byte
}

func TestPlainStructTalksToCycloneC(t *testing.T) {
	t.Parallel()
	bus := testenv.NewBus(t)
	program := testenv.BuildCyclone(t, "testdata/reflector.c", "testdata/reading.idl")
	reflector := bus.WithEnv(testenv.CycloneOnLoopback).Exec(program, strconv.Itoa(bus.Domain))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	node, err := wrapper.NewNode("lab", wrapper.WithDomain(bus.Domain))
	require.NoError(t, err)
	defer node.Close()
	named, answers := wrapper.WithTypeName("lab::Reading"), make(chan Reading, 10)
	_, err = wrapper.NewSubscriber(node, "homeward", func(r Reading) { answers <- r }, named)
	require.NoError(t, err)
	pub, err := wrapper.NewPublisher[Reading](node, "outward", named)
	require.NoError(t, err)
	require.NoError(t, pub.WaitForSubscribers(ctx, 1))

	for _, c := range []struct {
		sent    Reading
		printed string
		answer  Reading
	}{
		{
			Reading{true, -1 << 40, "lidar", 254, [3]int16{1, -2, 3}, []Point{{1.5, -2.25}, {3, 4}}, []string{"a", "bcd"}, []byte{1}},
			"1 -1099511627776 'lidar' 254 1,-2,3 (1.5 -2.25) (3 4) #a #bcd 1 bytes",
			Reading{false, -1<<40 + 1, "Lidar", 255, [3]int16{1, -2, -3}, []Point{{1.5, -4.5}, {3, 8}}, []string{"A", "Bcd"}, []byte{2}},
		},
		{Reading{}, "0 0 '' 0 0,0,0 0 bytes", Reading{Valid: true, Stamp: 1, Flags: 1}},
		{
			Reading{Blob: bytes.Repeat([]byte{7}, 1<<20+1)},
			"0 0 '' 0 0,0,0 1048577 bytes",
			Reading{Valid: true, Stamp: 1, Flags: 1, Blob: bytes.Repeat([]byte{8}, 1<<20+1)},
		},
	} {
		require.NoError(t, pub.PubMsg(c.sent))
		reflector.Expect(c.printed)
		select {
		case answer := <-answers:
			require.Equal(t, c.answer, answer)
		case <-ctx.Done():
			t.Fatal("no answer to", c.printed)
		}
	}
}
