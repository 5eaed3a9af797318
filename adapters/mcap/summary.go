package mcap

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Summary describes a whole recording.
type Summary struct {
	// Paths lists the files, in order.
	Paths []string
	// FileSize is their total size in bytes.
	FileSize int64
	// Start and End are the first and the last ReceiveTime. They are zero if there is no message.
	Start, End time.Time
	// MessageCount is the number of messages on all channels.
	MessageCount uint64
	// Channels lists the channels in order of topic, including those without messages.
	Channels []ChannelSummary
	// Losses has the sum of the losses that the recorder noted for each topic, and the time of the first.
	Losses []Loss
}

// A ChannelSummary describes the messages of one channel.
type ChannelSummary struct {
	// Channel is the one that its messages have.
	*Channel
	// MessageCount is the number of messages.
	MessageCount uint64
	// DataSize is the total size of their Data in bytes. Only Reader.Scan sets it.
	DataSize uint64
	// Start and End are their first and last ReceiveTime. Only Reader.Scan sets them.
	Start, End time.Time
}

// Summary describes the recording from the statistics in its files, so it does not notice a corrupt
// chunk. It reads the messages of a file that has no statistics. For a damaged recording it returns what
// is readable, as well as an error that joins the first DamageErrors.
func (r *Reader) Summary() (Summary, error) { return r.summarize(false) }

// Scan is like Summary, but reads every message. So it checks each chunk, and measures each channel.
func (r *Reader) Scan() (Summary, error) { return r.summarize(true) }

// maxJoinedErrorCount bounds the errors that a summary lists.
const maxJoinedErrorCount = 10

type summaryBuilder struct {
	Summary
	indexes    map[*Channel]int // in Channels
	errs       []error
	errorCount int
}

func (r *Reader) summarize(readsMessages bool) (Summary, error) {
	b := summaryBuilder{indexes: map[*Channel]int{}}
	var losses map[string]Loss
	for _, f := range r.files {
		b.Paths, b.FileSize = append(b.Paths, f.path), b.FileSize+f.size
		if readsMessages || !b.addStatistics(f) {
			b.addMessages(f)
		}
		for _, id := range slices.Sorted(maps.Keys(f.channelRecords)) {
			if channel := f.getChannel(id); channel != nil {
				b.getChannelSummary(channel)
			}
		}
		for _, loss := range f.losses {
			addLoss(&losses, loss)
		}
	}
	for i := range b.Channels {
		if c := &b.Channels[i]; !readsMessages {
			*c = ChannelSummary{Channel: c.Channel, MessageCount: c.MessageCount}
		}
	}
	slices.SortStableFunc(b.Channels, func(a, b ChannelSummary) int { return compareChannels(a.Channel, b.Channel) })
	b.Losses = slices.SortedFunc(maps.Values(losses), func(a, b Loss) int { return cmp.Compare(a.Topic, b.Topic) })
	for _, err := range r.getStructuralErrors() {
		b.addError(err)
	}
	if b.errorCount > len(b.errs) {
		b.errs = append(b.errs, fmt.Errorf("and %d more errors", b.errorCount-len(b.errs)))
	}
	return b.Summary, errors.Join(b.errs...)
}

func (b *summaryBuilder) addError(err error) {
	if b.errorCount++; b.errorCount <= maxJoinedErrorCount {
		b.errs = append(b.errs, err)
	}
}

// getChannelSummary returns a pointer that is valid until the next call.
func (b *summaryBuilder) getChannelSummary(channel *Channel) *ChannelSummary {
	index, ok := b.indexes[channel]
	if !ok {
		index = len(b.Channels)
		b.indexes[channel], b.Channels = index, append(b.Channels, ChannelSummary{Channel: channel})
	}
	return &b.Channels[index]
}

// addStatistics reports whether f has statistics that it could use.
func (b *summaryBuilder) addStatistics(f *inputFile) bool {
	statistics := f.statistics
	if statistics == nil || len(f.damage) > 0 {
		return false
	}
	ids := slices.Sorted(maps.Keys(statistics.ChannelMessageCounts))
	if slices.ContainsFunc(ids, func(id uint16) bool { return f.getChannel(id) == nil }) {
		return false
	}
	for _, id := range ids {
		b.getChannelSummary(f.getChannel(id)).MessageCount += statistics.ChannelMessageCounts[id]
	}
	if b.MessageCount += statistics.MessageCount; statistics.MessageCount > 0 {
		extendRange(&b.Start, &b.End, decodeTime(statistics.MessageStartTime))
		extendRange(&b.Start, &b.End, decodeTime(statistics.MessageEndTime))
	}
	return true
}

func (b *summaryBuilder) addMessages(f *inputFile) {
	current := &ChannelSummary{}
	newMerger([]*inputFile{f}, Selection{}, func(m Message, err error) bool {
		if err != nil {
			b.addError(err)
			return true
		}
		if m.Channel != current.Channel {
			current = b.getChannelSummary(m.Channel)
		}
		b.MessageCount++
		current.MessageCount++
		current.DataSize += uint64(len(m.Data))
		extendRange(&current.Start, &current.End, m.ReceiveTime)
		return true
	}).run()
	for i := range b.Channels {
		if c := &b.Channels[i]; !c.Start.IsZero() {
			extendRange(&b.Start, &b.End, c.Start)
			extendRange(&b.Start, &b.End, c.End)
		}
	}
}

func extendRange(start, end *time.Time, t time.Time) {
	if start.IsZero() || t.Before(*start) {
		*start = t
	}
	if t.After(*end) {
		*end = t
	}
}
