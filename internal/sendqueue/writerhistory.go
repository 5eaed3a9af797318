package sendqueue

import (
	"time"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
)

const (
	// maxOptionalSamples bounds the samples kept for a lagging receiver, besides the backlog's bytes.
	maxOptionalSamples = 1 << 17
	// A foreign reader sends no credits. This much beyond Depth is kept for retransmission to it.
	foreignHistoryCost = 1 << 20
	foreignHistoryAge  = time.Second
	// expiryMargin lets the credits arrive for samples that were delivered just before they expired.
	expiryMargin = time.Second
)

// A writerHistory models the cache of a topic's DDS writer. The zero value is that of a volatile
// keep-all writer, which overwrites nothing.
//
// A keep-last DDS writer never blocks, but it keeps only Depth samples of each instance for
// retransmission. So a burst is spread over as many instances, here called pages, as it takes for
// nothing to be overwritten before its credit. Once all is credited the first page is used again.
type writerHistory struct {
	depth     int  // of a keep-last writer, and otherwise 0
	isDurable bool // late joiners would get every page, so there is only one
	backlog   int64
	pages     map[[16]byte]*pageSet
	unkeyed   pageSet
	instances instanceTable

	// A durable reader that has been discovered needs what follows readerFoundAt, though it has yet to match.
	readerFoundAt offset
	matchDeadline monotime.Time // it may never match
}

// A pageSet holds one token for each sample of a key that can be written without overwriting a needed one.
type pageSet struct {
	tokens    collection.Queue[uint32] // in the order they were used, in which Cyclone overwrites most cheaply
	pageCount uint32
	key       [16]byte
}

func (s *pageSet) takePage(depth int) uint32 {
	if s.tokens.Len() == 0 {
		for range depth {
			*s.tokens.Push() = s.pageCount
		}
		s.pageCount++
	}
	page := *s.tokens.At(0)
	s.tokens.Pop()
	return page
}

func (h *writerHistory) returnPage(s *pageSet, page uint32) {
	if *s.tokens.Push() = page; s.tokens.Len() == int(s.pageCount)*h.depth {
		delete(h.pages, s.key) // the number of keys is unbounded
		if s.pageCount > 1 {
			*s = pageSet{}
		}
	}
}

func (h *writerHistory) getPages(key [16]byte) *pageSet {
	if key == ([16]byte{}) {
		return &h.unkeyed
	}
	if h.pages[key] == nil {
		if h.pages == nil {
			h.pages = map[[16]byte]*pageSet{}
		}
		h.pages[key] = &pageSet{key: key}
	}
	return h.pages[key]
}

// hasSinglePage reports whether at most depth samples may be uncredited.
func (h *writerHistory) hasSinglePage() bool { return h.isDurable && h.depth > 0 }

func (h *writerHistory) expectsReader() bool {
	return h.matchDeadline != 0 && monotime.Now() < h.matchDeadline
}

// assignInstance sets the Page of a keyed sample that has just been admitted. No reader needs those up
// to floorStamp. A durable writer without a lifespan must keep every key, so it reuses no instance.
func (h *writerHistory) assignInstance(s *cyclone.Sample, floorStamp int64, lifespan time.Duration) {
	size := int64(s.Size) * int64(h.depth)
	switch {
	case !h.isDurable && h.depth == 0:
		s.Page = cyclone.SharedPage // a keep-all writer overwrites nothing, so one instance is enough
	case !h.isDurable:
		s.Page = h.instances.assignInstance(instanceKey{s.Key, s.Page}, size, s.Stamp, floorStamp)
	case lifespan > 0:
		s.Page = h.instances.assignInstance(instanceKey{key: s.Key}, size, s.Stamp, s.Stamp-int64(lifespan))
	}
}

func (s *stream) getSkipTime() monotime.Time { return s.lastWriteAt + s.lifespan + expiryMargin }

// skipExpired treats all that has been written as credited by r, once none of it can arrive any more.
// Cyclone does not retransmit a sample that has outlived its lifespan.
func (s *stream) skipExpired(r *receiver) {
	if s.lifespan > 0 && r.credited.stamp < s.last.stamp && s.inWrite == nil && !r.isInterrupted() && monotime.Now() >= s.getSkipTime() {
		r.credited = s.last
	}
}
