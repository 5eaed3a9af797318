package mcap

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/suggest"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A PlayerOption is a setting of a [Player]. A bad one makes NewPlayer return wrapper.InvalidArgument.
type PlayerOption func(*playerSettings)

type playerSettings struct {
	rate           float64
	startOffset    time.Duration
	loops          bool
	publishesClock bool
	topics         []string
	renames        []renameRule
	nodeOptions    []wrapper.NodeOption
}

type renameRule struct{ from, to string }

// The range of WithRate.
const (
	minRate = 1e-6
	maxRate = 1e9
)

// WithRate multiplies the speed by factor, which is from 1e-6 to 1e9. The default is 1.
func WithRate(factor float64) PlayerOption { return func(s *playerSettings) { s.rate = factor } }

// WithStartOffset starts that long after the recording's first message. What each transient-local
// publisher had latched by then is published first. The offset must be within the recording.
func WithStartOffset(offset time.Duration) PlayerOption {
	return func(s *playerSettings) { s.startOffset = offset }
}

// WithLoop makes Play start again after the last message, until its context ends.
func WithLoop() PlayerOption { return func(s *playerSettings) { s.loops = true } }

// WithClock publishes the recording's time on /clock, 100 times a second, for the nodes that use simulated
// time, in ROS 2 and outside it. If the recording has messages on /clock, its time stamps follow those, so
// they are played instead, whichever topics are selected.
func WithClock() PlayerOption { return func(s *playerSettings) { s.publishesClock = true } }

// WithPlayedTopics plays only the given topics and subtrees, by their recorded names. A subtree ends with
// "/". Each must be in the recording. The default is every topic.
func WithPlayedTopics(names ...string) PlayerOption {
	return func(s *playerSettings) { s.topics = append(s.topics, names...) }
}

// WithRename publishes the recorded topic from as to. If from is a subtree, which ends with "/" or is
// empty, to must be one too, and replaces it at the start of each of its topics. from must be in the
// recording. The option may be repeated, and the longest from that matches a topic applies.
func WithRename(from, to string) PlayerOption {
	return func(s *playerSettings) { s.renames = append(s.renames, renameRule{from, to}) }
}

// WithNodeOptions configures the player's nodes, after wrapper.WithHostOnly. So wrapper.WithLAN or
// wrapper.WithPeers opens the player to a network, and no environment variable does.
func WithNodeOptions(opts ...wrapper.NodeOption) PlayerOption {
	return func(s *playerSettings) { s.nodeOptions = append(s.nodeOptions, opts...) }
}

func newArgumentError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", wrapper.InvalidArgument, fmt.Sprintf(format, args...))
}

func (s *playerSettings) validate(summary *Summary) error {
	switch duration := summary.End.Sub(summary.Start); {
	case !(s.rate >= minRate && s.rate <= maxRate):
		return newArgumentError("the rate %g is outside %g to %g", s.rate, minRate, maxRate)
	case s.startOffset < 0 || s.startOffset > duration:
		return newArgumentError("the start %v is outside the recording, which lasts %v", s.startOffset, duration)
	}
	for _, name := range s.topics {
		if err := checkRecorded(name, summary); err != nil {
			return newArgumentError("%v", err)
		}
	}
	for i, rule := range s.renames {
		err := checkRecorded(rule.from, summary)
		switch {
		case err != nil:
			return newArgumentError("cannot rename %q: %v", rule.from, err)
		case isSubtreeName(rule.from) != isSubtreeName(rule.to):
			return newArgumentError(`cannot rename %q to %q: either both or neither must be a subtree, which ends with "/"`, rule.from, rule.to)
		case slices.ContainsFunc(s.renames[:i], func(earlier renameRule) bool { return earlier.from == rule.from }):
			return newArgumentError("%q is renamed twice", rule.from)
		}
	}
	return nil
}

func isSubtreeName(name string) bool { return name == "" || strings.HasSuffix(name, "/") }

// checkRecorded returns an error unless the recording has the topic, or a topic of the subtree.
func checkRecorded(name string, summary *Summary) error {
	candidates := map[string]bool{}
	for _, c := range summary.Channels {
		if (Selection{Topics: []string{name}}).Matches(c.Topic) {
			return nil
		}
		candidates[c.Topic], candidates[c.Topic[:strings.LastIndex(c.Topic, "/")+1]] = true, true
	}
	delete(candidates, "")
	if closest, ok := suggest.Closest(name, slices.Sorted(maps.Keys(candidates))); ok {
		return fmt.Errorf("the recording has no topic %q; did you mean %q?", name, closest)
	}
	return fmt.Errorf("the recording has no topic %q", name)
}

// renameTopic returns the name under which a recorded topic is published.
func (s *playerSettings) renameTopic(topic string) string {
	renamed, matchedLength := topic, -1
	for _, rule := range s.renames {
		if len(rule.from) > matchedLength && (Selection{Topics: []string{rule.from}}).Matches(topic) {
			renamed, matchedLength = rule.to+topic[len(rule.from):], len(rule.from)
		}
	}
	return renamed
}
