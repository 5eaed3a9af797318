package gentest

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A Subject is a generated type under test.
type Subject struct {
	Schema schema.Type
	goType reflect.Type
	key    func(sample []byte) ([16]byte, error)
	// appendOther writes the version that is not the type's own. It is nil if the type has none.
	appendOther func(msg cdr.Message) ([]byte, error)
	other       cdr.Version
}

// Of returns the subject for T.
func Of[T any](tb testing.TB) Subject {
	tb.Helper()
	codec, err := cdr.For[T]()
	require.NoError(tb, err)
	root, err := idl.ParseDescription(codec.Info().Schema)
	require.NoError(tb, err)
	s := Subject{Schema: root, goType: reflect.TypeFor[T](), key: codec.SampleKeyHash, other: cdr.Version2}
	if codec.Info().XCDR2 {
		s.other = cdr.Version1
	}
	if appendOther, err := codec.Appender(s.other); err == nil {
		s.appendOther = func(msg cdr.Message) ([]byte, error) { return appendOther(nil, any(msg).(*T)) }
	}
	return s
}

// New returns a zero message.
func (s Subject) New() cdr.Message { return reflect.New(s.goType).Interface().(cdr.Message) }

// Random returns the message for a seed.
func (s Subject) Random(seed uint64) cdr.Message {
	msg := s.New()
	filler{Rand: rand.New(rand.NewPCG(seed, 0))}.fill(reflect.ValueOf(msg).Elem(), s.Schema)
	return msg
}

// Encode returns the sample of msg, and checks it against the sizes that its type states.
func Encode(tb testing.TB, msg cdr.Message) []byte {
	tb.Helper()
	sample, err := msg.AppendCDR(nil)
	require.NoError(tb, err)
	require.Len(tb, sample, msg.SizeCDR(), "SizeCDR")
	switch t := msg.CDRType(); t.Class {
	case cdr.Plain:
		require.Len(tb, sample, t.MaxSize, "MaxSize")
	case cdr.Bounded:
		require.LessOrEqual(tb, len(sample), t.MaxSize, "MaxSize")
	}
	return sample
}

// RoundTrip checks that so many random messages survive encoding, and that no part of a sample
// passes for the whole.
func (s Subject) RoundTrip(t *testing.T, messages uint64) {
	used := s.New()
	require.Equal(t, layout.Fingerprint(s.Schema), used.CDRType().Layout)
	for seed := range messages {
		msg := s.Random(seed)
		sample := Encode(t, msg)
		padded := slices.Concat(sample, []byte{0xff, 0xff, 0xff})
		require.NoError(t, used.DecodeCDR(padded), "seed %d", seed)
		require.Equal(t, msg, used, "seed %d", seed)
		if s.appendOther != nil {
			other, err := s.appendOther(msg)
			require.NoError(t, err, "seed %d", seed)
			require.NoError(t, used.DecodeCDR(other), "seed %d, XCDR%d", seed, s.other)
			require.Equal(t, msg, used, "seed %d, XCDR%d", seed, s.other)
		}

		for size := len(sample) - 1; size >= 0; size -= 1 + size/16 {
			require.ErrorIs(t, s.New().DecodeCDR(sample[:size]), cdr.ErrTruncated, "seed %d, cut to %d bytes", seed, size)
		}
	}
}

// Text checks that a random message survives JSON and YAML.
func (s Subject) Text(t *testing.T) {
	msg := s.Random(1)
	for name, format := range map[string]struct {
		marshal   func(any) ([]byte, error)
		unmarshal func([]byte, any) error
	}{"json": {json.Marshal, json.Unmarshal}, "yaml": {yaml.Marshal, yaml.Unmarshal}} {
		text, err := format.marshal(msg)
		require.NoError(t, err, name)
		back := s.New()
		require.NoError(t, format.unmarshal(text, back), name)
		require.Equal(t, Encode(t, msg), Encode(t, back), name)
	}
}

// Survive checks that arbitrary bytes are either refused, or decode to a message that encodes
// again, and then stays the same.
func (s Subject) Survive(t *testing.T, sample []byte) {
	first, second := s.New(), s.New()
	if first.DecodeCDR(sample) != nil {
		return
	}
	clean := Encode(t, first)
	require.NoError(t, second.DecodeCDR(clean))
	require.Equal(t, clean, Encode(t, second))
}
