package shm

import (
	"sync/atomic"
	"unsafe"
)

const (
	// EntryCount is the most payloads that an attachment has at once.
	EntryCount = 4096
	tableSize  = int(unsafe.Sizeof(table{}))
)

// A table is a ring of entries that both ends of an attachment can write, so each distrusts its content.
type table [EntryCount]entry

// An entry locates one payload. The sender sets number last, and changes nothing until that is cleared.
type entry struct {
	number       atomic.Uint64 // counts from 1 in each attachment; 0 while the entry is free
	stamp        int64
	offset, size uint32
}

func asTable(memory []byte) *table { return (*table)(unsafe.Pointer(unsafe.SliceData(memory))) }

func (t *table) getEntry(number uint64) *entry { return &t[number%EntryCount] }

func (t *table) contains(number uint64) bool { return t.getEntry(number).number.Load() == number }

func (t *table) clear(number uint64) { t.getEntry(number).number.CompareAndSwap(number, 0) }
