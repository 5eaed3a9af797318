package mcap

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

const (
	// flushInterval is how long a message waits for others to share its chunk.
	flushInterval = 250 * time.Millisecond
	// lossInterval is the time between the notes of a topic that keeps losing messages.
	lossInterval = time.Second
	// drainTimeout bounds the wait for the messages that have arrived when a recorder is closed.
	drainTimeout = 10 * time.Second
)

// A Recorder writes the messages of some topics to a recording, as a [wrapper.Monitor] receives them.
// Receiving never waits for the disk: what does not fit its buffer is counted, logged and noted in the file.
// Its methods are safe to call from any goroutine.
type Recorder struct {
	node     *wrapper.Node
	monitor  atomic.Pointer[wrapper.Monitor] // nil until it has started
	channels *recorderChannels
	queue    *recordQueue

	requestStop context.CancelFunc
	drained     chan struct{} // nothing more is queued
	done        chan struct{}
	err         error // set before done is closed

	// Only the writing goroutine uses these.
	output      *output
	notedCounts map[string]uint64 // the losses that the recording notes

	mu    sync.Mutex
	stats RecorderStats // without LostCounts
}

// RecorderStats is what a [Recorder] has done so far.
type RecorderStats struct {
	// Paths are its files, in order.
	Paths []string
	// Size is their total size in bytes.
	Size int64
	// MessageCounts has the number of messages that they hold, by topic.
	MessageCounts map[string]uint64
	// LostCounts has the number of messages that they lack, by topic as in a [Loss].
	LostCounts map[string]uint64
}

// Record starts to record topics and subtrees to path, with what their durable publishers have kept. The
// subtree "" is everything, and a node with wrapper.WithRos2 records ROS 2 topics: see [wrapper.MonitorConfig].
//
// It returns when it has subscribed to the publishers that are running, and ctx has no effect after that.
// The errors are those of [Create] and of [wrapper.NewMonitor]. Close the recorder before the node.
func Record(ctx context.Context, node *wrapper.Node, path string, topics []string, opts ...RecorderOption) (*Recorder, error) {
	const minBufferSize = 4 * targetChunkSize
	settings := recorderSettings{bufferSize: DefaultBufferSize}
	for _, opt := range opts {
		opt.applyTo(&settings)
	}
	switch {
	case node == nil || len(topics) == 0:
		return nil, fmt.Errorf("%w: a recorder needs a node and at least one topic", wrapper.InvalidArgument)
	case settings.bufferSize < minBufferSize:
		return nil, fmt.Errorf("%w: the buffer size %d is less than %d", wrapper.InvalidArgument, settings.bufferSize, minBufferSize)
	case node.IsRos2():
		settings.profile = "ros2"
	}
	o, err := newOutput(path, settings.writerSettings)
	if err != nil {
		return nil, err
	}
	r := &Recorder{
		node: node, queue: newRecordQueue(settings.bufferSize), drained: make(chan struct{}), done: make(chan struct{}),
		output: o, notedCounts: map[string]uint64{}, stats: RecorderStats{MessageCounts: map[string]uint64{}},
	}
	r.channels, o.onChunk = newRecorderChannels(node, o.channels, r.queue, settings.includeDirectories), r.countWritten
	r.updateFileStats()
	stopping, requestStop := context.WithCancel(context.Background())
	r.requestStop = requestStop
	go r.writeUntilDrained() // the legacy wire delivers while the monitor waits for discovery

	monitor, err := wrapper.NewMonitor(ctx, node, wrapper.MonitorConfig{
		Topics: topics, Wire: settings.wire, History: true, NewHandler: r.channels.newHandler, OnNativeType: r.channels.resolver.Prefetch,
	})
	r.monitor.Store(monitor)
	context.AfterFunc(stopping, r.drain)
	if err != nil {
		if _ = r.Close(); !settings.overwrites { // otherwise path may be a device
			for _, created := range o.paths {
				_ = os.Remove(created) // err is the error to report
			}
		}
		return nil, err
	}
	return r, nil
}

func (r *Recorder) drain() {
	defer close(r.drained)
	if monitor := r.monitor.Load(); monitor != nil {
		ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		if err := monitor.Shutdown(ctx); err != nil {
			r.node.Logger().Warn("ddsbus: the recording may lack its last messages", "cause", err)
		}
	}
	r.channels.waitForTypes()
}

func (r *Recorder) writeUntilDrained() {
	defer close(r.done)
	flushTicker, lossTicker := time.NewTicker(flushInterval), time.NewTicker(lossInterval)
	defer flushTicker.Stop()
	defer lossTicker.Stop()
	for {
		select {
		case <-r.queue.ready:
			r.writeNextBuffer()
		case <-flushTicker.C:
			r.queue.flush()
		case <-lossTicker.C:
			r.noteLosses()
		case <-r.drained:
			for r.queue.flush(); r.writeNextBuffer(); {
				r.queue.flush()
			}
			r.err = r.output.close(r.listUnnotedLosses()...)
			r.updateFileStats()
			return
		}
		if r.output.err != nil {
			r.requestStop()
		}
	}
}

// writeNextBuffer returns false if the queue has none. After an error it counts the messages as lost.
func (r *Recorder) writeNextBuffer() bool {
	buffer := r.queue.pop()
	if buffer == nil {
		return false
	}
	unwritten, _ := r.output.writeMessages(buffer) // the output keeps the error
	visitMessageRecords(unwritten, func(id uint16, _ []byte) { r.queue.countLost(r.output.channels.getDefinition(id).topic) })
	r.queue.release(buffer)
	r.updateFileStats()
	return true
}

func (r *Recorder) countWritten(topic string, messageCount int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stats.MessageCounts[topic] += uint64(messageCount)
}

func (r *Recorder) updateFileStats() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stats.Paths, r.stats.Size = r.output.paths, r.output.getSize()
}

func (r *Recorder) getLostCounts() map[string]uint64 {
	counts := r.queue.getLostCounts()
	if monitor := r.monitor.Load(); monitor != nil {
		for topic, count := range monitor.CountDropped() {
			counts[topic] += count
		}
	}
	return counts
}

func (r *Recorder) listUnnotedLosses() (losses []Loss) {
	counts, now := r.getLostCounts(), time.Now()
	for _, topic := range slices.Sorted(maps.Keys(counts)) {
		if count := counts[topic] - r.notedCounts[topic]; count > 0 {
			losses = append(losses, Loss{Topic: topic, Count: count, Time: now})
		}
	}
	return losses
}

func (r *Recorder) noteLosses() {
	for _, loss := range r.listUnnotedLosses() {
		if r.output.writeLoss(loss) != nil {
			return
		}
		if r.notedCounts[loss.Topic] == 0 {
			r.node.Logger().Warn("ddsbus: the recorder is losing messages", "topic", loss.Topic,
				"fix", "record fewer topics, use a faster disk or less compression, or enlarge the buffer")
		}
		r.notedCounts[loss.Topic] += loss.Count
	}
}

// Stats returns the recorder's counts, which the caller owns. After Close they are final.
func (r *Recorder) Stats() RecorderStats {
	lostCounts := r.getLostCounts()
	r.mu.Lock()
	defer r.mu.Unlock()
	return RecorderStats{Paths: slices.Clone(r.stats.Paths), Size: r.stats.Size, MessageCounts: maps.Clone(r.stats.MessageCounts), LostCounts: lostCounts}
}

// Done is closed when the recording has ended: by Close, or by an error that Close then returns, such as a
// full disk. The file then ends after the last chunk that was written whole.
func (r *Recorder) Done() <-chan struct{} { return r.done }

// Close stops receiving, writes the messages that have arrived and the file's index, and waits for that. It
// returns the first error of the file system. Lost messages are no error: see Stats. It may be repeated.
func (r *Recorder) Close() error {
	r.requestStop()
	<-r.done
	return r.err
}
