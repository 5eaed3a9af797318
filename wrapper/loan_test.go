package wrapper_test

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/examples/typed/camera/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

const frameSize = 100_001

type (
	// PlainFrame ends in padding, which its sample does not have.
	PlainFrame struct {
		Camera int32 `cdr:"key"`
		Stamp  int64
		Pixels [frameSize]byte
	}
	// PaddedFrame has padding in Go where CDR has a field.
	PaddedFrame struct {
		Head struct {
			Stamp int64
			Kind  uint8
		}
		Pixels [frameSize]byte
	}
	Scan struct {
		Label   string
		Angles  []float32
		Ranges  []float64
		Comment *string // optional, so the type is in XCDR2
	}
)

// findSharedOffset returns the offset of an address within its segment, or -1 if it is not in shared memory.
func findSharedOffset(t *testing.T, address unsafe.Pointer) int {
	mappings, err := os.ReadFile("/proc/self/maps")
	assert.NoError(t, err)
	for line := range strings.Lines(string(mappings)) {
		var start, end uintptr
		_, _ = fmt.Sscanf(line, "%x-%x", &start, &end) // if it fails, the range is empty
		if strings.Contains(line, "ddsbus-segment") && start <= uintptr(address) && uintptr(address) < end {
			return int(uintptr(address) - start)
		}
	}
	return -1
}

// A loanTest has a publisher and both kinds of subscriber.
type loanTest[T any] struct {
	rig
	publisher *wrapper.Publisher[T]
	getBulk   func(*T) unsafe.Pointer
	expected  chan *T
	offsets   chan int
	owned     chan *T
}

func newLoanTest[T any](r rig, getBulk func(*T) unsafe.Pointer, subscriberOptions ...wrapper.Option) *loanTest[T] {
	l := &loanTest[T]{rig: r, getBulk: getBulk, expected: make(chan *T, 1), offsets: make(chan int, 1), owned: make(chan *T, 1)}
	_, err := wrapper.NewBorrowingSubscriber(r.node, "frames", func(msg *T, info wrapper.MessageInfo) {
		assert.True(r, reflect.DeepEqual(<-l.expected, msg), "the borrowed message")
		assert.Equal(r, "frames", info.Topic)
		l.offsets <- findSharedOffset(r.T, getBulk(msg))
	}, r.with(subscriberOptions...)...)
	require.NoError(r, err)
	_, err = wrapper.NewSubscriber(r.node, "frames", func(msg T) { l.owned <- &msg }, r.wire...)
	require.NoError(r, err)
	l.publisher, err = wrapper.NewPublisher[T](r.node, "frames", r.wire...)
	require.NoError(r, err)
	return l
}

// send publishes a loan that fill has made equal to expected, and reports whether it was read where it was written.
func (l *loanTest[T]) send(length int, expected T, fill func(*T)) (isInPlace bool) {
	loan, err := l.publisher.Loan(length)
	require.NoError(l, err)
	defer loan.Release()
	fill(loan.Msg)
	offset := findSharedOffset(l.T, l.getBulk(loan.Msg))
	l.expected <- &expected
	require.NoError(l, loan.Publish())
	assert.Nil(l, loan.Msg)
	owned := testenv.Receive(l, l.owned)
	assert.True(l, reflect.DeepEqual(&expected, owned), "the owned message")
	assert.Negative(l, findSharedOffset(l.T, l.getBulk(owned)))
	return testenv.Receive(l, l.offsets) == offset && offset >= 0
}

// sendUntilInPlace also covers the first messages, which are copied.
func (l *loanTest[T]) sendUntilInPlace(length int, expected T, fill func(*T)) {
	for ctx := l.ctx(); !l.send(length, expected, fill); {
		require.NoError(l, ctx.Err(), "no message was read where it was written")
	}
}

var pixels = bytes.Repeat([]byte("0123456"), frameSize)[:frameSize]

func TestLoanedBytesAreBorrowedInPlace(t *testing.T) {
	l := newLoanTest(newRig(t, wrapper.WithCodec(adapters.Raw())), func(m *[]byte) unsafe.Pointer { return unsafe.Pointer(&(*m)[0]) })
	l.sendUntilInPlace(frameSize, pixels, func(m *[]byte) { copy(*m, pixels) })
	l.sendUntilInPlace(frameSize, pixels[:70_000], func(m *[]byte) { *m = append((*m)[:0], pixels[:70_000]...) })
	assert.False(t, l.send(frameSize, pixels[:5], func(m *[]byte) { *m = append((*m)[:0], pixels[:5]...) }))
	l.send(frameSize, pixels, func(m *[]byte) { *m = pixels })
	assert.False(t, l.send(3, pixels[:3], func(m *[]byte) { copy(*m, pixels) }))
}

func TestLoanedImageIsBorrowedInPlace(t *testing.T) {
	l := newLoanTest(newRig(t), func(m *msgs.Image) unsafe.Pointer { return unsafe.Pointer(&m.Data[0]) })
	for _, frameID := range []string{"", "left", "a camera on the wrist", strings.Repeat("x", 5000)} {
		expected := msgs.Image{Header: msgs.Header{FrameID: frameID}, Width: frameSize, Encoding: "mono8", Data: pixels}
		fill := func(m *msgs.Image) {
			m.Header.FrameID, m.Width, m.Encoding = frameID, frameSize, "mono8"
			copy(m.Data, pixels)
		}
		if len(frameID) < 100 {
			l.sendUntilInPlace(frameSize, expected, fill)
		} else {
			l.send(frameSize, expected, fill)
		}
	}
}

func TestLoanedNumbersAreBorrowedInPlace(t *testing.T) {
	l := newLoanTest(newRig(t), func(m *Scan) unsafe.Pointer { return unsafe.Pointer(&m.Ranges[0]) })
	ranges := slices.Repeat([]float64{1.5, -2, 1e300}, 5000)
	for _, comment := range []string{"fits", strings.Repeat("outgrows the loan", 2000)} {
		for count := range 3 {
			expected := Scan{Label: "front", Angles: make([]float32, count+1), Ranges: ranges, Comment: &comment}
			fill := func(m *Scan) {
				m.Label, m.Angles, m.Comment = expected.Label, expected.Angles, expected.Comment
				copy(m.Ranges, ranges)
			}
			if comment == "fits" {
				l.sendUntilInPlace(len(ranges), expected, fill)
			} else {
				l.send(len(ranges), expected, fill)
			}
		}
	}
}

func TestLoanedPlainStructIsBorrowedInPlace(t *testing.T) {
	expected := PlainFrame{Camera: 2, Stamp: -3, Pixels: [frameSize]byte(pixels)}
	l := newLoanTest(newRig(t), func(m *PlainFrame) unsafe.Pointer { return unsafe.Pointer(m) })
	l.sendUntilInPlace(0, expected, func(m *PlainFrame) { *m = expected })
}

// The publisher takes XCDR2 from its subscriber, which aligns the 8-byte numbers differently.
func TestLoanIsInThePublishersRepresentation(t *testing.T) {
	xcdr2 := wrapper.WithRepresentation(wrapper.XCDR2)
	t.Run("a slice", func(t *testing.T) {
		type Frame struct {
			Camera int32
			Stamp  int64
			Pixels []byte
		}
		l := newLoanTest(newRig(t), func(m *Frame) unsafe.Pointer { return unsafe.Pointer(&m.Pixels[0]) }, xcdr2)
		l.sendUntilInPlace(frameSize, Frame{1, 2, pixels}, func(m *Frame) {
			m.Camera, m.Stamp = 1, 2
			copy(m.Pixels, pixels)
		})
	})
	t.Run("a plain struct", func(t *testing.T) {
		type Frame struct {
			Stamp  int64
			Pixels [frameSize]byte
		}
		r, formats := newRig(t), make(chan cdr.Format, 1)
		codec, err := cdr.For[Frame]()
		require.NoError(t, err)
		recorder := wrapper.WithEncoding[Frame](headerRecorder[Frame]{codec, formats})
		require.NoError(t, errorOf(wrapper.NewSubscriber(r.node, "frames", func(Frame) {}, recorder, xcdr2)))
		pub, err := wrapper.NewPublisher[Frame](r.node, "frames")
		require.NoError(t, err)
		for ctx, isShared := r.ctx(), false; !isShared; {
			require.NoError(t, ctx.Err(), "no loan was in shared memory")
			loan, err := pub.Loan(0)
			require.NoError(t, err)
			isShared = findSharedOffset(t, unsafe.Pointer(loan.Msg)) >= 0
			require.NoError(t, loan.Publish())
			require.Equal(t, cdr.XCDR2, testenv.Receive(t, formats))
		}
	})
}

func TestLoansOfOtherTypesAreCopied(t *testing.T) {
	t.Run("another layout", func(t *testing.T) {
		expected := PaddedFrame{Pixels: [frameSize]byte(pixels)}
		l := newLoanTest(newRig(t), func(m *PaddedFrame) unsafe.Pointer { return unsafe.Pointer(m) })
		for range 20 {
			assert.False(t, l.send(0, expected, func(m *PaddedFrame) { *m = expected }))
		}
	})
	t.Run("a codec", func(t *testing.T) {
		l := newLoanTest(newRig(t, wrapper.WithCodec(adapters.Msgpack())), func(m *Blob) unsafe.Pointer { return unsafe.Pointer(&m.Data[0]) })
		for range 20 {
			assert.False(t, l.send(frameSize, Blob{pixels}, func(m *Blob) { copy(m.Data, pixels) }))
		}
	})
}

func TestLoanErrors(t *testing.T) {
	r := newRig(t)
	blobs, err := wrapper.NewPublisher[Blob](r.node, "blobs", wrapper.WithMaxMessageSize(frameSize))
	require.NoError(t, err)
	texts, err := wrapper.NewPublisher[string](r.node, "texts", wrapper.WithCodec(adapters.Raw()))
	require.NoError(t, err)
	assert.ErrorIs(t, errorOf(blobs.Loan(-1)), wrapper.InvalidArgument)
	assert.ErrorIs(t, errorOf(blobs.Loan(1<<62)), wrapper.TooLarge)
	assert.ErrorContains(t, errorOf(r.publisher().Loan(1)), "no field that is a slice of numbers")
	assert.ErrorContains(t, errorOf(texts.Loan(1)), "neither a struct nor a slice of bytes")
	assert.ErrorIs(t, errorOf(wrapper.NewBorrowingSubscriber[Blob](r.node, "blobs", nil)), wrapper.InvalidArgument)

	loan, err := blobs.Loan(frameSize)
	require.NoError(t, err)
	assert.ErrorIs(t, loan.Publish(), wrapper.TooLarge, "with its headers")
	loan.Msg.Data = loan.Msg.Data[:10]
	require.NoError(t, loan.Publish())
	assert.ErrorContains(t, loan.Publish(), "the loan has ended")
}

func TestLoanOutlastsItsPublisher(t *testing.T) {
	l := newLoanTest(newRig(t), func(m *Blob) unsafe.Pointer { return unsafe.Pointer(&m.Data[0]) })
	l.sendUntilInPlace(frameSize, Blob{pixels}, func(m *Blob) { copy(m.Data, pixels) })
	loan, err := l.publisher.Loan(frameSize)
	require.NoError(t, err)
	l.publisher.Stop()
	copy(loan.Msg.Data, pixels)
	assert.ErrorIs(t, loan.Publish(), wrapper.NotConnected)
	assert.ErrorIs(t, errorOf(l.publisher.Loan(frameSize)), wrapper.NotConnected)
	address := unsafe.Pointer(&loan.Msg.Data[0])
	loan.Release()
	l.await("the segment to be unmapped", func() bool { return findSharedOffset(t, address) < 0 })
}
