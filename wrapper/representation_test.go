package wrapper_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/gengo/golden"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

type Note struct {
	Weight *float64
	Count  int32
}

// A headerRecorder keeps the format of each sample that it decodes.
type headerRecorder[T any] struct {
	*cdr.Codec[T]
	formats chan cdr.Format
}

func newHeaderRecorder(t *testing.T) headerRecorder[Note] {
	codec, err := cdr.For[Note]()
	require.NoError(t, err)
	return headerRecorder[Note]{codec, make(chan cdr.Format, 1)}
}

func (h headerRecorder[T]) Decode(sample []byte, msg *T) error {
	h.formats <- cdr.Format(sample[1] &^ 1)
	return h.Codec.Decode(sample, msg)
}

func TestRepresentationIsWhatIsWritten(t *testing.T) {
	for representation, expected := range map[wrapper.Representation]cdr.Format{wrapper.XCDR1: cdr.XCDR1, wrapper.XCDR2: cdr.XCDR2} {
		chosen, auto := wrapper.WithRepresentation(representation), wrapper.WithRepresentation(wrapper.AutoRepresentation)
		note := Note{new(0.5), 3}
		for chooser, opts := range map[string][2]wrapper.Option{"publisher": {chosen, auto}, "subscriber": {auto, chosen}} {
			t.Run(representation.String()+"/"+chooser, func(t *testing.T) {
				r, recorder, notes := newRig(t), newHeaderRecorder(t), make(chan Note, 1)
				_, err := wrapper.NewSubscriber(r.node, "notes", func(n Note) { notes <- n }, wrapper.WithEncoding[Note](recorder), opts[1])
				require.NoError(t, err)
				pub, err := wrapper.NewPublisher[Note](r.node, "notes", opts[0])
				require.NoError(t, err)
				require.NoError(t, pub.PubMsg(note))
				assert.Equal(t, expected, testenv.Receive(t, recorder.formats))
				assert.Equal(t, note, testenv.Receive(t, notes))
			})
		}
		t.Run(representation.String()+"/client", func(t *testing.T) {
			r, recorder := newRig(t), newHeaderRecorder(t)
			repeat := func(_ context.Context, n Note) (Note, error) { return n, nil }
			_, err := wrapper.NewServer(r.node, "notes", repeat, wrapper.WithEncoding[Note](recorder), chosen)
			require.NoError(t, err)
			client, err := wrapper.NewClient[Note, Note](r.node, "notes", chosen)
			require.NoError(t, err)
			reply, err := client.Request(r.ctx(), note)
			require.NoError(t, err)
			assert.Equal(t, note, reply)
			assert.Equal(t, expected, testenv.Receive(t, recorder.formats))
		})
	}
}

func TestRepresentationMismatchNamesItsFix(t *testing.T) {
	r, log := newRig(t), testenv.CaptureLog(t)
	r.publisher()
	r.subscriber(wrapper.WithRepresentation(wrapper.XCDR2))
	log.Expect("this end writes XCDR1, and the other accepts only XCDR2")
	log.Expect("WithRepresentation")
}

func TestAmbiguousXCDR1IsRefused(t *testing.T) {
	type Ambiguous struct {
		Count  *int32
		Weight float64
	}
	r, log, xcdr1 := newRig(t), testenv.CaptureLog(t), wrapper.WithRepresentation(wrapper.XCDR1)
	_, err := wrapper.NewPublisher[Ambiguous](r.node, "a", xcdr1)
	require.ErrorIs(t, err, wrapper.InvalidArgument)
	require.ErrorContains(t, err, "align differently")

	require.NoError(t, errorOf(wrapper.NewPullSubscriber[Ambiguous](r.node, "a", xcdr1)))
	require.NoError(t, errorOf(wrapper.NewPublisher[Ambiguous](r.node, "a")))
	log.Expect("in the other end's data representation QoS")
}

func TestNestedTypeEvolvesOnlyInXCDR2(t *testing.T) {
	type Holder[T any] struct {
		Inner T
		Count int32
	}
	r, log, name := newRig(t), testenv.CaptureLog(t), wrapper.WithTypeName("Holder")
	older := make(chan Holder[golden.Version1], 1)
	require.NoError(t, errorOf(wrapper.NewSubscriber(r.node, "a", func(h Holder[golden.Version1]) { older <- h }, name)))
	for count, representation := range []wrapper.Representation{wrapper.XCDR1, wrapper.AutoRepresentation} {
		pub, err := wrapper.NewPublisher[Holder[golden.Version2]](r.node, "a", name, wrapper.WithRepresentation(representation))
		require.NoError(t, err)
		require.NoError(t, pub.PubMsg(Holder[golden.Version2]{golden.NewVersion2(), int32(count)}))
	}
	assert.EqualValues(t, 1, testenv.Receive(t, older).Count)
	log.Expect("can evolve only in XCDR2")
}
