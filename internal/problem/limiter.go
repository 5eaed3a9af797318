package problem

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
)

// LogInterval is how often one endpoint logs one kind of problem.
const LogInterval = 5 * time.Second

// maxTopicCount is how many pairs of a kind and a topic a Limiter lets through at once.
const maxTopicCount = 64

// A Limiter suppresses repeats of a problem, and counts them. The zero value is ready to use.
type Limiter struct {
	kinds [maxKindCount]struct {
		loggedAt    atomic.Int64
		repeatCount atomic.Uint64
	}
	mu   sync.Mutex
	seen map[topicProblem]bool
}

type topicProblem struct {
	kind  Kind
	topic string
}

// Allow reports whether to log a problem now. One that comes once, with a peer, is allowed for each new topic.
func (l *Limiter) Allow(kind Kind, topic string) bool {
	state := &l.kinds[kind]
	last, now := state.loggedAt.Load(), int64(monotime.Now())
	if (kind == NoHistory || kind == CodecMismatch || kind == WireMismatch || kind == NearMiss) && l.addTopic(kind, topic) {
		state.loggedAt.Store(now)
		return true
	}
	if now-last >= int64(LogInterval) && state.loggedAt.CompareAndSwap(last, now) {
		return true
	}
	state.repeatCount.Add(1)
	return false
}

func (l *Limiter) addTopic(kind Kind, topic string) (isNew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen == nil {
		l.seen = map[topicProblem]bool{}
	}
	if isNew = !l.seen[topicProblem{kind, topic}] && len(l.seen) < maxTopicCount; isNew {
		l.seen[topicProblem{kind, topic}] = true
	}
	return isNew
}

// Log logs a problem of an endpoint, with its fix and the number of repeats since the last time.
func (l *Limiter) Log(logger *slog.Logger, kind Kind, endpoint, topic, cause string) {
	attrs := []slog.Attr{slog.String("endpoint", endpoint), slog.String("topic", topic)}
	if cause != "" {
		attrs = append(attrs, slog.String("cause", cause))
	}
	attrs = append(attrs, slog.String("fix", descriptions[kind].fix))
	if repeatCount := l.kinds[kind].repeatCount.Swap(0); repeatCount > 0 {
		attrs = append(attrs, slog.Uint64("repeats", repeatCount))
	}
	logger.LogAttrs(context.Background(), descriptions[kind].level, "ddsbus: "+kind.String(), attrs...)
}
