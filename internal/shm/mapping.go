package shm

import (
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ddsbus/ddsbus/internal/wakeup"
)

// After its sender has finished with it, a mapping waits lingerTickCount ticks for the descriptors that
// are in flight. Ticks, unlike the clock, leave out the time for which this process is frozen.
const (
	lingerTick      = 100 * time.Millisecond
	lingerTickCount = 50
)

// A Mapping is a receiver's read-only access to a segment. Its entries are taken in order.
type Mapping struct {
	id           uint32
	segment      []byte
	tableMemory  []byte
	table        *table
	conn         net.Conn
	lastNumber   atomic.Uint64 // of the entry that was taken last
	holderCount  atomic.Int64  // Run, and each View
	closeRequest chan struct{}
}

// NewMapping maps the files of an offer, which the caller may then close. Unless it fails, it takes over
// the connection to the sender, and Run must follow.
func NewMapping(offer Offer, conn net.Conn) (*Mapping, error) {
	segment, err := mapSealed(offer.Segment, segmentSize, unix.PROT_READ)
	if err != nil {
		return nil, fmt.Errorf("map a segment: %w", err)
	}
	tableMemory, err := mapSealed(offer.Table, tableSize, unix.PROT_READ|unix.PROT_WRITE)
	if err != nil {
		unmap(segment)
		return nil, fmt.Errorf("map a table: %w", err)
	}
	m := &Mapping{
		id: offer.AttachmentID, segment: segment, tableMemory: tableMemory, table: asTable(tableMemory),
		conn: conn, closeRequest: make(chan struct{}),
	}
	m.holderCount.Store(1)
	return m, nil
}

// AttachmentID returns the number by which descriptors name m.
func (m *Mapping) AttachmentID() uint32 { return m.id }

// Run tells the sender that m is ready, and waits until no more descriptors are expected or Close is called.
// It then calls detach, after which no entry may be taken. The memory is unmapped with the last View.
func (m *Mapping) Run(detach func()) {
	_, _ = m.conn.Write([]byte{0}) // if it fails, so does the read
	_, _ = m.conn.Read(make([]byte, 1))
	for range lingerTickCount {
		if !m.hasUntakenEntry() || wakeup.WaitTimeout(m.closeRequest, lingerTick) {
			break
		}
	}
	detach()
	m.release()
}

// Close makes Run return. It is called at most once.
func (m *Mapping) Close() {
	close(m.closeRequest)
	_ = m.conn.SetDeadline(time.Unix(1, 0)) // fails only if Run has returned
}

func (m *Mapping) hasUntakenEntry() bool {
	for i := range m.table {
		if m.table[i].number.Load() > m.lastNumber.Load() {
			return true
		}
	}
	return false
}

func (m *Mapping) release() {
	if m.holderCount.Add(-1) == 0 {
		go func() { // freeing the pages takes too long for a caller that holds a queue's lock
			_ = m.conn.Close()
			unmap(m.segment)
			unmap(m.tableMemory)
		}()
	}
}

// PeekNext returns the entry after the one that was taken last, if the sender has added it.
func (m *Mapping) PeekNext() (number uint64, stamp int64, ok bool) {
	if number = m.lastNumber.Load() + 1; !m.table.contains(number) {
		return 0, 0, false
	}
	return number, m.table.getEntry(number).stamp, true
}

// Take returns the payload of an entry. It clears the earlier ones that were not taken, whose descriptors
// have been lost.
func (m *Mapping) Take(number uint64) (*View, error) {
	lastNumber := m.lastNumber.Load()
	if number <= lastNumber || !m.table.contains(number) {
		return nil, fmt.Errorf("shared memory has no entry %d after entry %d", number, lastNumber)
	}
	for distance := range min(number-lastNumber-1, EntryCount) {
		m.table.clear(number - 1 - distance)
	}
	m.lastNumber.Store(number)
	e := m.table.getEntry(number)
	start := uint64(e.offset)
	end := start + uint64(e.size)
	if end > uint64(len(m.segment)) {
		m.table.clear(number)
		return nil, fmt.Errorf("entry %d of shared memory ends at %d, and its segment at %d", number, end, len(m.segment))
	}
	m.holderCount.Add(1)
	return &View{Bytes: m.segment[start:end:end], mapping: m, number: number}, nil
}

// A View is a payload that its sender does not reuse before Release. A write to it raises SIGSEGV.
type View struct {
	Bytes   []byte
	mapping *Mapping
	number  uint64
}

// Release ends the use of v. It is called once.
func (v *View) Release() {
	v.mapping.table.clear(v.number)
	v.mapping.release()
}
