package shm

import (
	"context"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// segmentSize is address space. Only the pages that have held a payload take memory.
const segmentSize = 512 << 20

var pageSize = os.Getpagesize()

// A segment is the sender's end of a memfd of payloads.
type segment struct {
	pool          *Pool
	file          *os.File
	memory        []byte
	blocks        []*Block // in the order of their offsets
	committedSize int      // the pages before this offset are allocated
	peakSize      int      // the end of the highest block since the pool's last check
	holderCount   int      // the pool until it retires the segment, and the holders of blocks

	attachments map[StreamKey]*attachment
	ctx         context.Context // ends the attachments
	cancel      context.CancelFunc
	running     sync.WaitGroup
}

func newSegment(p *Pool) (*segment, error) {
	file, memory, err := createMemory("ddsbus-segment", segmentSize, unix.F_SEAL_FUTURE_WRITE)
	if err != nil {
		return nil, err
	}
	s := &segment{pool: p, file: file, memory: memory, holderCount: 1, attachments: map[StreamKey]*attachment{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// release ends one holder's use. What receivers have been sent stays readable after the last, through
// their own mappings.
func (s *segment) release() {
	if s.holderCount--; s.holderCount > 0 {
		return
	}
	s.cancel()
	go func() { // freeing the pages takes too long for a caller that holds a queue's lock
		s.running.Wait()
		unmap(s.memory)
		_ = s.file.Close()
	}()
}

// allocate takes the lowest gap that fits, which keeps the committed size small and in the CPU cache.
func (s *segment) allocate(size int) *Block {
	for _, a := range s.attachments {
		a.collectCleared()
	}
	s.blocks = slices.DeleteFunc(s.blocks, (*Block).isFree)
	size = (size + pageSize - 1) &^ (pageSize - 1)
	index, start := 0, 0
	for ; index < len(s.blocks) && s.blocks[index].offset-start < size; index++ {
		start = s.blocks[index].offset + s.blocks[index].size
	}
	end := start + size
	if end > segmentSize {
		return nil
	}
	if end > s.committedSize {
		if err := commit(s.file, s.memory, s.committedSize, end); err != nil {
			s.pool.transport.ReportFailure(err)
			return nil
		}
		s.committedSize = end
	}
	b := &Block{segment: s, offset: start, size: size, holderCount: 1}
	s.blocks, s.peakSize = slices.Insert(s.blocks, index, b), max(s.peakSize, end)
	s.holderCount++
	return b
}
