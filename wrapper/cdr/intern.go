package cdr

import (
	"math/rand/v2"
	"sync/atomic"
)

// Most short strings in messages are names, such as frames and joints, that come again in every
// sample. Sharing them leaves many messages with nothing to allocate.
const (
	longestInterned = 48
	internSlotBits  = 10
	// A string displaces another only once in so many tries, so that strings which never repeat cost
	// little, and leave the others in place.
	displacementOdds = 64
)

var interned [1 << internSlotBits]atomic.Pointer[string]

// intern returns string(text), which may be one that was returned before.
func intern(text []byte) string {
	n := len(text)
	if n <= 1 || n > longestInterned {
		return string(text)
	}
	const spread = 0x9e3779b1 // 2³² divided by the golden ratio
	glance := uint32(text[0]) | uint32(text[n/2])<<8 | uint32(text[n-1])<<16 | uint32(n)<<24
	slot := &interned[glance*spread>>(32-internSlotBits)]
	known := slot.Load()
	if known != nil && *known == string(text) {
		return *known
	}
	s := string(text)
	if known == nil || rand.Uint32()%displacementOdds == 0 {
		slot.Store(new(s))
	}
	return s
}
