package shm

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A frozenTransport's receivers never answer.
type frozenTransport struct{ Transport }

func (frozenTransport) Attach(ctx context.Context, _ StreamKey, _ Offer) io.ReadCloser {
	<-ctx.Done()
	return nil
}

func TestWaitForAttachmentsEndsWithTheHandshake(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		start := time.Now()
		assert.False(t, f.Prepare(first))
		f.WaitForAttachments(t.Context())
		assert.True(t, f.Prepare(first))
		assert.Zero(t, time.Since(start))
	})
}

func TestFrozenReceiverIsWaitedForOnce(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.transport = frozenTransport{f}
		start := time.Now()
		for range 3 {
			assert.False(t, f.Prepare(first))
			f.WaitForAttachments(t.Context())
			assert.Equal(t, AttachTimeout, time.Since(start))
		}
	})
}
