package bus

import (
	"container/heap"
	"context"
	"errors"

	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/status"
)

func (k *calling) abandon(ctx context.Context, c *call) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		k.expire(c)
	} else {
		k.end(c, nil, status.CheckContext(ctx), false)
	}
}

func (k *calling) expire(c *call) {
	if c.ended() {
		return
	}
	what := "no server was found"
	if c.seq != 0 {
		what = "the server did not reply"
		k.wire.missed(c)
	}
	k.end(c, nil, status.Errorf(status.Timeout, "%s: %w", what, context.DeadlineExceeded), false)
}

// wakeBy makes sure that the timer fires by a deadline. It is left alone when a call ends, which is
// nearly always in time.
func (k *calling) wakeBy(deadline monotime.Time) {
	if k.timerAt == 0 || deadline < k.timerAt {
		k.timerAt = deadline
		monotime.ResetTimer(&k.timer, deadline-monotime.Now(), k.onTimer)
	}
}

func (k *calling) onTimer() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.timerAt = 0
	for at := monotime.Now(); k.pending.len() > 0; {
		c := k.pending.earliest()
		if c.deadline > at {
			k.wakeBy(c.deadline)
			return
		}
		k.expire(c)
	}
	k.sent, k.unsent, k.pending = map[uint64]*call{}, nil, pendingCalls{} // give back what a burst took
}

// pendingCalls holds calls that have not ended. Few last until anyone asks which is due first, so
// they are sorted only then.
type pendingCalls struct{ unsorted, sorted callHeap }

func (p *pendingCalls) len() int { return len(p.unsorted) + len(p.sorted) }

func (p *pendingCalls) add(c *call) { p.unsorted.Push(c) }

func (p *pendingCalls) remove(c *call) {
	if c.sorted {
		heap.Remove(&p.sorted, c.index)
		return
	}
	p.unsorted.Swap(c.index, len(p.unsorted)-1)
	p.unsorted.Pop()
}

func (p *pendingCalls) earliest() *call {
	for len(p.unsorted) > 0 {
		c := p.unsorted.Pop().(*call)
		c.sorted = true
		heap.Push(&p.sorted, c)
	}
	return p.sorted[0]
}

// A callHeap orders calls by deadline.
type callHeap []*call

func (h callHeap) Len() int           { return len(h) }
func (h callHeap) Less(i, j int) bool { return h[i].deadline < h[j].deadline }

func (h callHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *callHeap) Push(x any) {
	c := x.(*call)
	c.index = len(*h)
	*h = append(*h, c)
}

func (h *callHeap) Pop() any {
	last := len(*h) - 1
	c := (*h)[last]
	(*h)[last], *h, c.index = nil, (*h)[:last], -1
	return c
}
