package shm

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/wire"
)

// deferValues defers payloads that repeat 1 to count, and returns the highest offset that one had.
func (f *fixture) deferValues(r *receiver, count byte, keep Retention) (maxOffset int) {
	for index := range count {
		block := f.Allocate(payloadSize)
		require.NotNil(f.t, block)
		copy(block.Bytes(), bytes.Repeat([]byte{index + 1}, payloadSize))
		block.Defer(r.key, block.Bytes(), int64(index+1), keep)
		block.Release()
		maxOffset = max(maxOffset, block.offset)
	}
	return maxOffset
}

// takeAll returns the values of the entries that r has yet to take.
func (f *fixture) takeAll(r *receiver) (values []byte) {
	for number, stamp, ok := r.PeekNext(); ok; number, stamp, ok = r.PeekNext() {
		f.take(r, wire.Descriptor{EntryNumber: number}, byte(stamp)).Release()
		values = append(values, byte(stamp))
	}
	return values
}

func TestDeferralKeepsTheNewestPayloads(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		r := f.attach(first)
		for _, keep := range []Retention{{Count: 3, Size: payloadSize}, {Count: 1, Size: 3 * payloadSize}} {
			assert.Equal(t, 3*payloadSize, f.deferValues(r, 9, keep))
			assert.Empty(t, f.takeAll(r))
			f.ShareDeferred(first)
			assert.Equal(t, []byte{7, 8, 9}, f.takeAll(r))
		}
	})
}

func TestDeferralEnds(t *testing.T) {
	for name, c := range map[string]struct {
		end      func(*fixture, *receiver)
		expected []byte
	}{
		"share": {func(f *fixture, r *receiver) { f.send(5, r) }, []byte{1, 2, 5}},
		"close": {func(f *fixture, _ *receiver) { f.Close() }, []byte{1, 2}},
		"idle":  {func(*fixture, *receiver) { time.Sleep(2*usagePeriod + lingerTick) }, []byte{1, 2}},
		"drop": {func(f *fixture, r *receiver) {
			f.DropDeferred(first)
			_, offset := f.send(5, r)
			assert.Zero(f.t, offset)
		}, []byte{5}},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(t *testing.T, f *fixture) {
				r := f.attach(first)
				f.deferValues(r, 2, Retention{Count: 2})
				c.end(f, r)
				assert.Equal(t, c.expected, f.takeAll(r))
			})
		})
	}
}
