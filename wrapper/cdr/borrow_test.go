package cdr_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

type sweep struct {
	Flags  []byte
	Ranges []uint32
}

func TestDecodeBorrowedCopiesOnlyWhatItMust(t *testing.T) {
	codec, err := cdr.For[sweep]()
	require.NoError(t, err)
	const (
		littleEndian = "\x00\x01\x00\x00\x01\x00\x00\x00\x07\x00\x00\x00\x01\x00\x00\x00\x09\x00\x00\x00"
		bigEndian    = "\x00\x00\x00\x00\x00\x00\x00\x01\x07\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x09"
	)
	for _, c := range []struct {
		sample         string
		offset         int
		expectedRanges []uint32 // after the sample has been cleared
	}{{littleEndian, 0, []uint32{0}}, {littleEndian, 1, []uint32{9}}, {bigEndian, 0, []uint32{9}}} {
		sample := cdr.Memory(make([]uint64, 4))[c.offset:][:len(c.sample)]
		copy(sample, c.sample)
		var msg sweep
		require.NoError(t, codec.DecodeBorrowed(sample, &msg))
		assert.Equal(t, sweep{[]byte{7}, []uint32{9}}, msg)
		clear(sample)
		assert.Equal(t, sweep{[]byte{0}, c.expectedRanges}, msg)
	}
}

func FuzzDecodeBorrowed(f *testing.F) {
	f.Add([]byte("\x00\x01\x00\x00\x01\x00\x00\x00\x07\x00\x00\x00\x01\x00\x00\x00\x09\x00\x00\x00"))
	f.Add([]byte("\x00\x09\x00\x00\x00\x00\x00\x00"))
	f.Add([]byte("\x00\x01\x00\x00\x01\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, sample []byte) {
		checkBorrowedEqualsOwned[sweep](t, sample)
		checkBorrowedEqualsOwned[*rosmsgs.GoalStatusArray](t, sample)
	})
}

func checkBorrowedEqualsOwned[T any](t *testing.T, sample []byte) {
	codec, err := cdr.For[T]()
	require.NoError(t, err)
	var owned, borrowed T
	err = codec.Decode(sample, &owned)
	require.Equal(t, err, codec.DecodeBorrowed(sample, &borrowed))
	if err == nil {
		require.Equal(t, owned, borrowed)
	}
}
