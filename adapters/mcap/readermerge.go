package mcap

import (
	"cmp"
	"container/heap"
	"fmt"
	"slices"
	"unsafe"

	foxglove "github.com/foxglove/mcap/go/mcap"
)

const (
	// maxLoadCount bounds how often one chunk is decompressed because others have evicted it.
	maxLoadCount = 64
	// maxFreeBufferCount is enough for chunks that overlap their neighbors.
	maxFreeBufferCount = 4
)

// overlapBudget bounds the memory of the chunks that overlap the one being read. Tests lower it.
var overlapBudget = 128 << 20

// A merger is one iteration over some files: a k-way merge of their runs and of the chunks that overlap.
type merger struct {
	files               []*inputFile
	selection           Selection
	firstTime, lastTime uint64
	yield               func(Message, error) bool
	isStopped           bool

	cursors      cursorHeap
	isSelected   map[*Channel]bool
	residentSize int
	freeRecords  [][]byte
	freeEntries  []entry
}

// A cursor is the position in one run, or in one block.
type cursor struct {
	time  uint64 // no message of the cursor is earlier
	file  *inputFile
	block block

	// Of a run, whose next block is block:
	run        *run
	nextOffset int64

	// Of a block:
	records        []byte
	entries        []entry // the selected messages in records, in order
	position       int     // in entries
	remainingCount int     // of selected messages, including those that eviction removed from entries
	evictedTime    uint64  // the log time of the first message that eviction removed
	loadCount      int
}

// An entry locates a Message record.
type entry struct {
	logTime        uint64
	channel        *Channel
	offset, length uint32 // of its body
}

func (c *cursor) getResidentSize() int {
	return cap(c.records) + cap(c.entries)*int(unsafe.Sizeof(entry{}))
}

func (c *cursor) precedes(other *cursor) bool {
	if c.time != other.time {
		return c.time < other.time
	}
	return cmp.Or(cmp.Compare(c.file.index, other.file.index), cmp.Compare(c.block.offset, other.block.offset)) < 0
}

type cursorHeap []*cursor

func (h cursorHeap) Len() int           { return len(h) }
func (h cursorHeap) Less(i, j int) bool { return h[i].precedes(h[j]) }
func (h cursorHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursorHeap) Pop() any {
	last := len(*h) - 1
	c := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return c
}

func newMerger(files []*inputFile, selection Selection, yield func(Message, error) bool) *merger {
	return &merger{files: files, selection: selection, yield: yield, isSelected: map[*Channel]bool{}}
}

// run returns false if the caller has stopped the iteration.
func (m *merger) run() bool {
	var isPossible bool
	if m.firstTime, m.lastTime, isPossible = m.selection.getTimeRange(); !isPossible {
		return true
	}
	for _, f := range m.files {
		for i := range f.runs {
			m.advanceRun(&cursor{file: f, run: &f.runs[i], nextOffset: f.runs[i].offset})
		}
	}
	for len(m.cursors) > 0 && !m.isStopped {
		c := heap.Pop(&m.cursors).(*cursor)
		needsLoad := c.position == len(c.entries)
		if needsLoad && c.loadCount == maxLoadCount || len(m.cursors) > maxCursorCount+len(m.files) {
			m.report(c.file, c.block.offset, fmt.Errorf("%w: too many chunks overlap in time, and the rest is not read", ErrLimit))
			break
		}
		if c.run != nil {
			heap.Push(&m.cursors, &cursor{time: c.block.startTime, file: c.file, block: c.block})
			m.advanceRun(c)
			continue
		}
		if needsLoad {
			m.loadBlock(c)
		}
		m.yieldMessages(c)
	}
	return !m.isStopped
}

func (m *merger) report(f *inputFile, offset int64, cause error) {
	m.isStopped = m.isStopped || !m.yield(Message{}, f.newDamageError(offset, cause))
}

// advanceRun queues c at its next block that may have a selected message.
func (m *merger) advanceRun(c *cursor) {
	for c.nextOffset < c.run.end {
		b, next, err := c.file.readBlock(c.nextOffset, c.run.end)
		if b.end == 0 && err != nil { // the file has changed, since Open read the same records
			m.report(c.file, next, err)
		}
		if c.time = b.startTime - min(b.startTime, c.run.disorder); b.end == 0 || c.time > m.lastTime {
			return
		}
		if c.nextOffset = next; b.startTime <= m.lastTime && b.endTime >= m.firstTime && m.maySelect(c.file, b) {
			c.block, c.block.channelIDs = b, nil
			heap.Push(&m.cursors, c)
			return
		}
	}
}

func (m *merger) maySelect(f *inputFile, b block) bool {
	for id := range b.channelIDs {
		if !f.isDefined(id) || m.selects(f.getChannel(id)) {
			return true
		}
	}
	return len(b.channelIDs) == 0
}

// selects is true of an undefined channel, so that its messages are reported.
func (m *merger) selects(channel *Channel) bool {
	if channel == nil || len(m.selection.Topics) == 0 {
		return true
	}
	isSelected, isKnown := m.isSelected[channel]
	if !isKnown {
		isSelected = m.selection.Matches(channel.Topic)
		m.isSelected[channel] = isSelected
	}
	return isSelected
}

// loadBlock reads and sorts the messages of c. It reports damage only the first time.
func (m *merger) loadBlock(c *cursor) {
	m.release(c)
	records, isReliable, err := c.file.readRecords(c.block, m.allocate)
	c.records, c.entries, m.freeEntries = records, m.freeEntries, nil
	if isReliable {
		err = cmp.Or(err, m.indexMessages(c))
	}
	m.residentSize += c.getResidentSize()
	if c.loadCount++; c.loadCount == 1 {
		c.remainingCount = len(c.entries)
	} else if c.remainingCount <= len(c.entries) {
		err = nil
	}
	c.remainingCount = min(c.remainingCount, len(c.entries))
	c.position = len(c.entries) - c.remainingCount
	if err != nil {
		m.report(c.file, c.block.offset, err)
	}
	if m.residentSize-c.getResidentSize() > overlapBudget {
		m.evictBlocks()
	}
}

// indexMessages fills c.entries, and returns the first fault in c.records.
func (m *merger) indexMessages(c *cursor) (fault error) {
	var message foxglove.Message
	var channel *Channel
	channelID, isSelected, isSorted := -1, false, true
	for rest := c.records; len(rest) > 0; {
		opcode, body, after, ok := splitRecord(rest)
		if !ok || opcode == foxglove.OpChunk || opcode == foxglove.OpMessage && message.PopulateFrom(body, false) != nil {
			fault = cmp.Or(fault, fmt.Errorf("the chunk has an invalid record at byte %d of %d", len(c.records)-len(rest), len(c.records)))
			break
		}
		if rest = after; opcode == foxglove.OpSchema || opcode == foxglove.OpChannel {
			fault = cmp.Or(fault, c.file.addDefinition(opcode, body, c.block.offset))
		}
		if opcode != foxglove.OpMessage || message.LogTime < m.firstTime || message.LogTime > m.lastTime {
			continue
		}
		if int(message.ChannelID) != channelID {
			channelID, channel = int(message.ChannelID), c.file.getChannel(message.ChannelID)
			isSelected = m.selects(channel)
		}
		switch {
		case fault != nil:
		case channel == nil:
			fault = fmt.Errorf("a message has the channel %d, which the file does not define", channelID)
		case message.LogTime < c.block.startTime:
			fault = fmt.Errorf("a message's log time %d precedes its chunk's start time %d, so it may be out of order", message.LogTime, c.block.startTime)
		}
		if isSelected && channel != nil {
			isSorted = isSorted && (len(c.entries) == 0 || c.entries[len(c.entries)-1].logTime <= message.LogTime)
			c.entries = append(c.entries, entry{message.LogTime, channel, uint32(len(c.records) - len(rest) - len(body)), uint32(len(body))})
		}
	}
	if !isSorted {
		slices.SortFunc(c.entries, func(a, b entry) int {
			return cmp.Or(cmp.Compare(a.logTime, b.logTime), cmp.Compare(a.offset, b.offset))
		})
	}
	return fault
}

// yieldMessages yields the messages of c until another cursor precedes it, and then queues c again.
func (m *merger) yieldMessages(c *cursor) {
	var record foxglove.Message
	for ; c.position < len(c.entries) && !m.isStopped; c.position, c.remainingCount = c.position+1, c.remainingCount-1 {
		e := &c.entries[c.position]
		if c.time = e.logTime; len(m.cursors) > 0 && m.cursors[0].precedes(c) {
			break
		}
		_ = record.PopulateFrom(c.records[e.offset:e.offset+e.length:e.offset+e.length], false) // it has been parsed once
		m.isStopped = !m.yield(decodeMessage(&record, e.channel), nil)
	}
	if c.remainingCount == 0 {
		m.release(c)
		return
	}
	if c.position == len(c.entries) {
		c.time = c.evictedTime
	}
	heap.Push(&m.cursors, c)
}

// evictBlocks reduces each queued block to its earliest messages, so that together they take half of
// overlapBudget. A block is loaded again when those have been read.
func (m *merger) evictBlocks() {
	loaded := slices.DeleteFunc(slices.Clone(m.cursors), func(c *cursor) bool { return c.loadCount == 0 })
	quota := overlapBudget / 2 / len(loaded)
	for _, c := range loaded {
		if c.getResidentSize() <= quota {
			continue
		}
		entries, keptCount, size := c.entries[c.position:], 0, 0
		for ; keptCount < len(entries); keptCount++ {
			if size+int(entries[keptCount].length)+(keptCount+1)*int(unsafe.Sizeof(entry{})) > quota {
				c.evictedTime = entries[keptCount].logTime
				break
			}
			size += int(entries[keptCount].length)
		}
		keptRecords, keptEntries := make([]byte, 0, size), make([]entry, keptCount)
		for i, e := range entries[:keptCount] {
			keptEntries[i] = entry{e.logTime, e.channel, uint32(len(keptRecords)), e.length}
			keptRecords = append(keptRecords, c.records[e.offset:e.offset+e.length]...)
		}
		m.release(c)
		c.records, c.entries = keptRecords, keptEntries
		m.residentSize += c.getResidentSize()
	}
}

// allocate reuses a buffer that is not much too large.
func (m *merger) allocate(size int) []byte {
	for i, buffer := range m.freeRecords {
		if size <= cap(buffer) && cap(buffer)/4 <= size {
			m.freeRecords = slices.Delete(m.freeRecords, i, i+1)
			return buffer[:size]
		}
	}
	return make([]byte, size, size+min(size/8, 1<<20))
}

// release frees the buffers of c for other blocks.
func (m *merger) release(c *cursor) {
	m.residentSize -= c.getResidentSize()
	if cap(c.records) > 0 {
		m.freeRecords = slices.DeleteFunc(m.freeRecords, func(buffer []byte) bool { return cap(buffer) > overlapBudget/maxFreeBufferCount })
		if len(m.freeRecords) == maxFreeBufferCount {
			m.freeRecords = slices.Delete(m.freeRecords, 0, 1)
		}
		m.freeRecords, m.freeEntries = append(m.freeRecords, c.records), c.entries[:0]
	}
	c.records, c.entries, c.position = nil, nil, 0
}
