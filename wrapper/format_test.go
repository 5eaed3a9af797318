package wrapper_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

func TestTypeThatCannotTravelIsNamed(t *testing.T) {
	type Inner struct{ Callback func() }
	type Outer struct{ Inner Inner }
	r := newRig(t)
	pub := wrapper.CreatePublisher[Outer]("pub")
	for _, err := range []error{pub.Connect("x"), errorOf(wrapper.NewClient[Count, Outer](r.node, "x"))} {
		assert.ErrorIs(t, err, wrapper.InvalidArgument)
		assert.ErrorContains(t, err, "Callback")
	}
	assert.ErrorIs(t, pub.PubMsg(Outer{}), wrapper.NotConnected)
}

func TestTypeNamesJoinTypesThatEncodeAlike(t *testing.T) {
	type Tally struct{ Total int32 }
	r := newRig(t)
	r.server(increment)
	client, err := wrapper.NewClient[Tally, Tally](r.node, "increment", wrapper.WithTypeName("Count"), wrapper.WithReplyTypeName("Count"))
	require.NoError(t, err)
	reply, err := client.Request(r.ctx(), Tally{1})
	require.NoError(t, err)
	assert.Equal(t, Tally{2}, reply)
}

// negated is an Encoding that writes each Count's opposite.
type negated struct{ *cdr.Codec[Count] }

func (e negated) Append(dst []byte, c *Count) ([]byte, error) {
	return e.Codec.Append(dst, &Count{-c.N})
}

func TestEncodingsReplaceCDR(t *testing.T) {
	r := newRig(t)
	codec, err := cdr.For[Count]()
	require.NoError(t, err)
	r.server(increment, wrapper.WithReplyEncoding(negated{codec}))
	r.expectReply(r.client(), 5, -6)
	r.expectReply(r.client(wrapper.WithEncoding(negated{codec})), 5, 4)
}

func TestRepliesHaveTheirOwnCodec(t *testing.T) {
	r := newRig(t)
	quote := func(_ context.Context, c Count) (string, error) { return fmt.Sprint("<", c.N, ">"), nil }
	require.NoError(t, errorOf(wrapper.NewServer(r.node, "quote", quote, wrapper.WithCodec(adapters.JSON()), wrapper.WithReplyCodec(adapters.Raw()))))
	client, err := wrapper.NewClient[string, string](r.node, "quote", wrapper.WithCodec(adapters.Raw()))
	require.NoError(t, err)
	reply, err := client.Request(r.ctx(), `{"N":4}`)
	require.NoError(t, err)
	assert.Equal(t, "<4>", reply)
}

func TestEncodeErrorWrapsTheCodecs(t *testing.T) {
	r := newRig(t, wrapper.WithCodec(adapters.JSON()))
	pub, err := wrapper.NewPublisher[float64](r.node, "x", r.wire...)
	require.NoError(t, err)
	err = pub.PubMsg(math.NaN())
	assert.ErrorIs(t, err, wrapper.EncodeError)
	assert.ErrorAs(t, err, new(*json.UnsupportedValueError))
	assert.EqualError(t, wrapper.EncodeCause(err), "json: unsupported value: NaN")
	assert.NoError(t, wrapper.DecodeCause(err))
	assert.Zero(t, pub.Stats().Sent)
	assert.NoError(t, pub.PubMsg(1))
}

func TestNilPointerIsAnEncodeError(t *testing.T) {
	pub, err := wrapper.NewPublisher[*Count](newRig(t).node, "x")
	require.NoError(t, err)
	assert.ErrorIs(t, pub.PubMsg(nil), wrapper.EncodeError)
}

func TestRawSubscribersShareNoMemory(t *testing.T) {
	r := newRig(t, wrapper.WithCodec(adapters.Raw()))
	got := make(chan []byte, 4)
	for range 2 {
		require.NoError(t, errorOf(wrapper.NewSubscriber(r.node, "x", func(b []byte) { got <- b }, r.with(wrapper.WithGroup("g"))...)))
	}
	pub, err := wrapper.NewPublisher[[]byte](r.node, "x", r.wire...)
	require.NoError(t, err)
	sent := []byte("same")
	require.NoError(t, errors.Join(pub.PubMsg(sent), pub.PubMsg(sent)))
	clear(sent)
	r.await("four messages", func() bool { return len(got) == 4 })
	for range 4 {
		b := <-got
		assert.Equal(t, "same", string(b))
		clear(b[:cap(b)])
	}
}

func TestLenientDeliversWhatDecodesInPart(t *testing.T) {
	r := newRig(t)
	in := r.subscriber(wrapper.WithCodec(wrapper.Lenient(adapters.JSON())))
	raw, err := wrapper.NewPublisher[string](r.node, "counts", wrapper.WithCodec(adapters.Raw()))
	require.NoError(t, err)
	require.NoError(t, raw.PubMsg(`{"N":4,"N":"four"}`))
	in.expect(4)
	assert.Zero(t, in.Stats().DecodeErrors)
}
