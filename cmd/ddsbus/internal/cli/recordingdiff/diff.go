// Package recordingdiff compares two recordings topic by topic: the first message of a topic with the
// first, and so on, by decoded value.
package recordingdiff

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
)

// Options configure Compare.
type Options struct {
	// Topics lists the topics and subtrees to compare, or none for all. Excluded ones are left out.
	Topics, Excluded []string
	// Ignored lists the fields that may differ.
	Ignored []IgnoredField
	// MaxDifferenceCount bounds the differences that are listed for each topic.
	MaxDifferenceCount int
	// ReportDamage gets each error of reading either recording.
	ReportDamage func(error)
}

// An IgnoredField is a field that may differ in a topic or a subtree.
type IgnoredField struct {
	Topic string
	*payload.FieldPattern
}

// A TopicResult is the comparison of one topic. Its arrays have A's value and then B's.
type TopicResult struct {
	Topic         string    `json:"topic"`
	Encodings     [2]string `json:"encodings"`
	MessageCounts [2]uint64 `json:"messages"`
	// EqualCount, DifferentCount and UncomparedCount count pairs of messages.
	EqualCount      uint64 `json:"equal"`
	DifferentCount  uint64 `json:"different"`
	UncomparedCount uint64 `json:"uncompared"`
	// Problem says why the first pair that was not compared could not be.
	Problem     string       `json:"problem,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
}

// A Difference is a field that differs in one pair of messages.
type Difference struct {
	// MessageNumber counts the topic's messages from 1.
	MessageNumber uint64 `json:"message"`
	payload.Difference
}

// IsEqual reports whether each message has an equal one in the other recording.
func (r *TopicResult) IsEqual() bool {
	return r.MessageCounts == [2]uint64{r.EqualCount, r.EqualCount}
}

// A Result is the comparison of two recordings.
type Result struct {
	// Topics has the selected topics that have a message in either recording, in order.
	Topics []*TopicResult
	// Summaries describe the two recordings.
	Summaries [2]mcap.Summary
}

// queueBudget bounds the bytes of the messages that wait for their counterparts. Tests lower it.
var queueBudget = 64 << 20

// Compare reads both recordings side by side. If the topics are interleaved so differently that the
// waiting messages exceed queueBudget, it leaves some topics to another pass.
func Compare(readers [2]*mcap.Reader, options Options) Result {
	return newDiffer(readers, options).run()
}

func newDiffer(readers [2]*mcap.Reader, options Options) *differ {
	return &differ{readers: readers, options: options, topics: map[string]*topicState{}, comparers: newComparerCache()}
}

func (d *differ) run() (result Result) {
	for side, reader := range d.readers {
		result.Summaries[side], _ = reader.Summary() // the first pass reports the same damage
		for _, channel := range result.Summaries[side].Channels {
			if t := d.getTopic(channel.Topic); t != nil {
				t.expectedCounts[side] += channel.MessageCount
			}
		}
	}
	for names := d.runPass(d.options.Topics); len(names) > 0; {
		d.isLaterPass = true
		names = d.runPass(names)
	}
	for _, name := range slices.Sorted(maps.Keys(d.topics)) {
		if t := d.topics[name]; t != nil && t.MessageCounts != [2]uint64{} {
			result.Topics = append(result.Topics, t.finish())
		}
	}
	return result
}

// Selects reports whether a topic is compared.
func (o *Options) Selects(topic string) bool {
	return mcap.Selection{Topics: o.Topics}.Matches(topic) && (len(o.Excluded) == 0 || !mcap.Selection{Topics: o.Excluded}.Matches(topic))
}

type differ struct {
	readers   [2]*mcap.Reader
	options   Options
	topics    map[string]*topicState // nil for one that is not selected
	comparers *comparerCache

	isLaterPass    bool
	queuedSizes    [2]int
	isExhausted    [2]bool
	peakQueuedSize int
}

type topicPhase int

const (
	phaseComparing topicPhase = iota
	phaseCounting             // one recording has no more of its messages
	phaseDeferred
	phaseDone
)

type topicState struct {
	TopicResult
	ignored        []*payload.FieldPattern
	expectedCounts [2]uint64
	phase          topicPhase

	// The messages of one recording that wait for those of the other:
	queue      []mcap.Message
	queueSide  int
	queuedSize int
}

func (d *differ) getTopic(name string) *topicState {
	t, isKnown := d.topics[name]
	if isKnown {
		return t
	}
	if d.options.Selects(name) {
		t = &topicState{TopicResult: TopicResult{Topic: name}}
		for _, ignored := range d.options.Ignored {
			if (mcap.Selection{Topics: []string{ignored.Topic}}).Matches(name) {
				t.ignored = append(t.ignored, ignored.FieldPattern)
			}
		}
	}
	d.topics[name] = t
	return t
}

// runPass compares the topics of a selection, and returns the names of those that it has deferred.
func (d *differ) runPass(selected []string) (deferred []string) {
	var sources [2]func() (mcap.Message, error, bool)
	for side, reader := range d.readers {
		next, stop := iter.Pull2(reader.Messages(mcap.Selection{Topics: selected}))
		defer stop()
		sources[side] = next
	}
	for d.isExhausted = [2]bool{}; d.isExhausted != [2]bool{true, true}; {
		side := 0 // the one that has fewer messages waiting
		if d.isExhausted[0] || !d.isExhausted[1] && d.queuedSizes[0] > d.queuedSizes[1] {
			side = 1
		}
		message, err, ok := sources[side]()
		switch {
		case !ok:
			d.isExhausted[side] = true
		case err == nil:
			d.addMessage(side, message)
		case !d.isLaterPass:
			d.options.ReportDamage(err)
		}
	}
	for name, t := range d.topics {
		if t == nil {
			continue
		}
		if d.clearQueue(t); t.phase == phaseDeferred {
			t.TopicResult, t.phase, deferred = TopicResult{Topic: name}, phaseComparing, append(deferred, name)
		} else {
			t.phase = phaseDone
		}
	}
	return deferred
}

// getQueuedSize includes the Message itself.
func getQueuedSize(message mcap.Message) int { return len(message.Data) + 160 }

func (d *differ) addMessage(side int, message mcap.Message) {
	t, otherSide := d.getTopic(message.Channel.Topic), 1-side
	if t == nil || t.phase >= phaseDeferred {
		return
	}
	t.MessageCounts[side]++
	t.Encodings[side] = cmp.Or(t.Encodings[side], message.Channel.MessageEncoding)
	switch {
	case len(t.queue) > 0 && t.queueSide == otherSide:
		var pair [2]mcap.Message
		pair[side], pair[otherSide] = message, t.queue[0]
		if t.queue[0] = (mcap.Message{}); len(t.queue) == 1 {
			t.queue = t.queue[:0]
		} else {
			t.queue = t.queue[1:]
		}
		t.queuedSize -= getQueuedSize(pair[otherSide])
		d.queuedSizes[otherSide] -= getQueuedSize(pair[otherSide])
		d.comparePair(t, pair)
	case t.phase == phaseCounting || d.isExhausted[otherSide] || t.MessageCounts[side] > t.expectedCounts[otherSide]:
		t.phase = phaseCounting
	default:
		if queuedSize := d.queuedSizes[0] + d.queuedSizes[1]; queuedSize > queueBudget {
			if d.deferLargestQueue(); t.phase == phaseDeferred {
				return
			}
		}
		message.Data = bytes.Clone(message.Data)
		t.queue, t.queueSide = append(t.queue, message), side
		t.queuedSize += getQueuedSize(message)
		d.queuedSizes[side] += getQueuedSize(message)
		d.peakQueuedSize = max(d.peakQueuedSize, d.queuedSizes[0]+d.queuedSizes[1])
	}
}

// deferLargestQueue never defers the last topic of a pass. That one needs no queue once it is alone,
// since the recording that is behind is read next.
func (d *differ) deferLargestQueue() {
	var largest *topicState
	activeCount := 0
	for _, t := range d.topics {
		if t != nil && t.phase < phaseDeferred {
			if activeCount++; largest == nil || t.queuedSize > largest.queuedSize {
				largest = t
			}
		}
	}
	if activeCount > 1 {
		d.clearQueue(largest)
		largest.phase = phaseDeferred
	}
}

func (d *differ) clearQueue(t *topicState) {
	d.queuedSizes[t.queueSide] -= t.queuedSize
	t.queue, t.queuedSize = nil, 0
}

func (t *topicState) getPairCount() uint64 {
	return t.EqualCount + t.DifferentCount + t.UncomparedCount
}

func (d *differ) comparePair(t *topicState, pair [2]mcap.Message) {
	number := t.getPairCount() + 1
	differences, isEqual, err := d.comparers.compare(pair, t.ignored, d.options.MaxDifferenceCount-len(t.Differences))
	switch {
	case err != nil:
		if t.UncomparedCount++; t.Problem == "" {
			t.Problem = fmt.Sprintf("message %d: %v", number, err)
		}
	case isEqual:
		t.EqualCount++
	default:
		t.DifferentCount++
	}
	for _, difference := range differences {
		t.Differences = append(t.Differences, Difference{number, difference})
	}
}

func (t *topicState) finish() *TopicResult {
	if unpairedCount := min(t.MessageCounts[0], t.MessageCounts[1]) - t.getPairCount(); unpairedCount > 0 {
		t.UncomparedCount += unpairedCount
		t.Problem = cmp.Or(t.Problem, "a recording has more messages than its statistics say")
	}
	return &t.TopicResult
}
