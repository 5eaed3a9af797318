package shm

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ddsbus/ddsbus/internal/wire"
)

const payloadSize = 1 << 20

var first, second = StreamKey{Inbox: 1}, StreamKey{Inbox: 2}

// A fixture is a pool whose receivers are in this process.
type fixture struct {
	*Pool
	t        *testing.T
	accepted chan *receiver
}

type receiver struct {
	*Mapping
	key      StreamKey
	detached chan struct{}
}

func runWithFixture(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, accepted: make(chan *receiver, 1)}
		f.Pool = NewPool(f)
		test(t, f)
		f.Close()
		time.Sleep(2 * lingerTickCount * lingerTick)
	})
}

func (f *fixture) ReportFailure(err error) { f.t.Error(err) }

func (f *fixture) Attach(_ context.Context, to StreamKey, offer Offer) io.ReadCloser {
	near, far := net.Pipe()
	m, err := NewMapping(offer, far)
	if !assert.NoError(f.t, err) {
		return nil
	}
	r := &receiver{m, to, make(chan struct{})}
	go m.Run(func() { close(r.detached) })
	_, err = near.Read(make([]byte, 1))
	assert.NoError(f.t, err)
	f.accepted <- r
	return near
}

func (f *fixture) attach(key StreamKey) *receiver {
	require.False(f.t, f.Prepare(key))
	synctest.Wait()
	require.True(f.t, f.Prepare(key))
	return <-f.accepted
}

// send shares a payload that repeats value, and returns its last descriptor and its offset in the segment.
func (f *fixture) send(value byte, to ...*receiver) (d wire.Descriptor, offset int) {
	block := f.Allocate(payloadSize)
	require.NotNil(f.t, block)
	defer block.Release()
	copy(block.Bytes(), bytes.Repeat([]byte{value}, payloadSize))
	for _, r := range to {
		var ok bool
		d, ok = block.Share(r.key, block.Bytes(), int64(value))
		require.True(f.t, ok)
	}
	return d, block.offset
}

func (f *fixture) take(r *receiver, d wire.Descriptor, value byte) *View {
	view, err := r.Take(d.EntryNumber)
	require.NoError(f.t, err)
	require.Equal(f.t, payloadSize, bytes.Count(view.Bytes, []byte{value}))
	return view
}

func isClosed(ch chan struct{}) bool {
	synctest.Wait()
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func TestBlockIsReusedOnceEveryReceiverHasReleasedIt(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		a, b := f.attach(first), f.attach(second)
		d, offset := f.send(1, a, b)
		f.take(a, d, 1).Release()
		_, other := f.send(2)
		assert.NotEqual(t, offset, other)
		f.take(b, d, 1).Release()
		_, other = f.send(3)
		assert.Equal(t, offset, other)
	})
}

func TestLostAndRevokedDescriptorsFreeTheirBlocks(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		r := f.attach(first)
		lost, lostOffset := f.send(1, r)
		block := f.Allocate(payloadSize)
		revoked, _ := block.Share(first, block.Bytes(), 0)
		block.Revoke(first, revoked)
		block.Release()
		d, offset := f.send(2, r)
		assert.Equal(t, block.offset, offset)
		defer f.take(r, d, 2).Release()
		_, offset = f.send(3)
		assert.Equal(t, lostOffset, offset)
		_, err := r.Take(lost.EntryNumber)
		assert.Error(t, err)
	})
}

func TestReceiverPinsABoundedAmountUntilItCloses(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		stuck, healthy := f.attach(first), f.attach(second)
		f.segment.committedSize = segmentSize // nothing is written, so no page is needed
		for range maxPinnedSize / payloadSize {
			block := f.Allocate(payloadSize)
			_, ok := block.Share(first, block.Bytes(), 0)
			require.True(t, ok)
			block.Release()
		}
		assert.False(t, f.Prepare(first))
		assert.Nil(t, f.Allocate(segmentSize-maxPinnedSize+1))
		d, _ := f.send(1, healthy)
		f.take(healthy, d, 1).Release()

		stuck.Close()
		synctest.Wait()
		_, offset := f.send(2)
		assert.Zero(t, offset)
	})
}

func TestEntryThatIsHeldIsNotOverwritten(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		r := f.attach(first)
		d, _ := f.send(1, r)
		held := f.take(r, d, 1)
		for range EntryCount - 1 {
			block := f.Allocate(1)
			d, _ = block.Share(first, block.Bytes(), 0)
			block.Release()
			view, err := r.Take(d.EntryNumber)
			require.NoError(t, err)
			view.Release()
		}
		assert.False(t, f.Prepare(first))
		held.Release()
		assert.True(t, f.Prepare(first))
	})
}

func TestPayloadsOutlastTheirSender(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		r := f.attach(first)
		d, _ := f.send(1, r)
		f.Close()
		time.Sleep(lingerTickCount * lingerTick / 2)
		require.False(t, isClosed(r.detached), "a descriptor is in flight")
		view := f.take(r, d, 1)
		defer view.Release()
		time.Sleep(lingerTick)
		assert.True(t, isClosed(r.detached))
		assert.EqualValues(t, 1, view.Bytes[payloadSize-1])
	})
}

func TestSegmentIsRetiredWhenIdleOrTooLarge(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		r := f.attach(first)
		for range 3 {
			f.send(1)
			time.Sleep(usagePeriod)
			require.False(t, isClosed(r.detached))
		}
		time.Sleep(usagePeriod)
		require.True(t, isClosed(r.detached))

		r = f.attach(first)
		f.Allocate(minExcessSize + 5*payloadSize).Release()
		time.Sleep(usagePeriod)
		require.False(t, isClosed(r.detached))
		f.send(1)
		time.Sleep(usagePeriod)
		assert.True(t, isClosed(r.detached))
	})
}

func TestReceiverCannotChangeASegment(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		r := f.attach(first)
		d, _ := f.send(1, r)
		view, file := f.take(r, d, 1), f.segment.file // a receiver is passed this very file
		defer view.Release()

		_, err := file.WriteAt([]byte{2}, 0)
		assert.ErrorIs(t, err, unix.EPERM)
		_, err = mapFile(file, segmentSize, unix.PROT_READ|unix.PROT_WRITE)
		assert.Error(t, err)
		assert.ErrorIs(t, file.Truncate(0), unix.EPERM)
		assert.ErrorIs(t, unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, payloadSize), unix.EPERM)
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		assert.Panics(t, func() { view.Bytes[0] = 2 })
	})
}

func createFile(t testing.TB, size, seals int) *os.File {
	fd, err := unix.MemfdCreate("test", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	require.NoError(t, err)
	file := os.NewFile(uintptr(fd), "test")
	t.Cleanup(func() { _ = file.Close() })
	require.NoError(t, file.Truncate(int64(size)))
	_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, seals)
	require.NoError(t, err)
	return file
}

func TestFileThatCouldRaiseASignalIsRefused(t *testing.T) {
	segment, table := createFile(t, segmentSize, sizeSeals), createFile(t, tableSize, sizeSeals)
	pipe, other, err := os.Pipe()
	require.NoError(t, err)
	defer pipe.Close()
	defer other.Close()
	for expected, offer := range map[string]Offer{
		"segment: the file has 4096 bytes":       {Segment: createFile(t, 4096, sizeSeals), Table: table},
		"segment: the file's size is not sealed": {Segment: createFile(t, segmentSize, 0), Table: table},
		"segment: the file is not a memfd":       {Segment: pipe, Table: table},
		"table: the file has 0 bytes":            {Segment: segment, Table: createFile(t, 0, sizeSeals)},
		"table: the file's size is not sealed":   {Segment: segment, Table: createFile(t, tableSize, unix.F_SEAL_GROW)},
	} {
		_, err := NewMapping(offer, nil)
		assert.ErrorContains(t, err, expected)
	}
}

func FuzzTake(f *testing.F) {
	f.Add(uint64(1), uint64(1), uint32(0), uint32(100))
	f.Add(uint64(1), uint64(2), uint32(0), uint32(100))
	f.Add(uint64(0), uint64(0), uint32(0), uint32(0))
	f.Add(uint64(1<<64-1), uint64(1<<64-1), uint32(segmentSize-1), uint32(1))
	f.Add(uint64(7), uint64(7), uint32(segmentSize-1), uint32(2))
	f.Add(uint64(7), uint64(7), uint32(1<<32-1), uint32(1<<32-1))
	segment, err := mapSealed(createFile(f, segmentSize, sizeSeals), segmentSize, unix.PROT_READ)
	require.NoError(f, err)
	defer unmap(segment)
	f.Fuzz(func(t *testing.T, added, taken uint64, offset, size uint32) {
		m := &Mapping{segment: segment, table: new(table)}
		e := m.table.getEntry(added)
		e.offset, e.size = offset, size
		e.number.Store(added)
		view, err := m.Take(taken)
		require.Equal(t, added == taken && taken != 0 && uint64(offset)+uint64(size) <= segmentSize, err == nil, "%v", err)
		if err == nil {
			require.Equal(t, int(size), len(view.Bytes)) //nolint:testifylint // Len would print the bytes
			_, err = m.Take(taken)
			require.Error(t, err, "an entry is taken once")
		}
	})
}
