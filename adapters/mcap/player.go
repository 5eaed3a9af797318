package mcap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

const (
	// matchDelay is how long subscribers get to discover the player's publishers. A best-effort one never
	// acknowledges that, and discards the samples that come earlier. The same delay follows the last message,
	// which the deletion of its publisher could otherwise overtake.
	matchDelay = 300 * time.Millisecond
	// flushTimeout bounds the wait for the acknowledgements of the last messages.
	flushTimeout = 10 * time.Second
	// minLoopPeriod keeps a recording whose messages have nearly one time from becoming a flood.
	minLoopPeriod = 100 * time.Millisecond
)

// A Player publishes a recording with its order and timing. Each channel has a publisher with the recorded
// wire, type and QoS, which sends the recorded bytes. The player's memory does not grow with the recording.
//
// A recording may hold commands. So a Player has nodes of its own, which stay on this host whatever the
// environment says, unless [WithNodeOptions] opens them. Only PublishedCount is safe for concurrent use.
type Player struct {
	settings       playerSettings
	reader         *Reader
	selection      Selection
	start          time.Time // in the recording
	bus            playerBus
	publishers     map[*Channel]*channelPublisher
	clock          clockPublisher
	matchedAt      time.Time
	publishedCount atomic.Uint64
	errs           []error // the first distinct errors that Play has continued after
}

// NewPlayer joins the bus and connects a publisher for each selected channel of r. It waits for discovery,
// unless ctx ends first. The player uses r until Close, which does not close r. Damage is an error here only
// if no message can be read.
func NewPlayer(ctx context.Context, r *Reader, opts ...PlayerOption) (*Player, error) {
	p := &Player{settings: playerSettings{rate: 1}, reader: r, publishers: map[*Channel]*channelPublisher{}}
	for _, apply := range opts {
		apply(&p.settings)
	}
	summary, damage := r.Summary() // Play reports the damage
	if summary.MessageCount == 0 {
		return nil, cmp.Or(damage, errNoMessages)
	}
	if err := p.settings.validate(&summary); err != nil {
		return nil, err
	}
	p.selection.Topics, p.start = p.settings.topics, summary.Start.Add(p.settings.startOffset)
	if p.settings.startOffset > 0 { // some of rosbag2's files have messages before the start in their statistics
		p.selection.Start = p.start
	}
	p.bus = newPlayerBus(p.settings.nodeOptions)
	if err := p.connect(ctx, summary.Channels); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.matchedAt = time.Now().Add(matchDelay)
	return p, nil
}

var errNoMessages = errors.New("the recording has no message to play")

func (p *Player) connect(ctx context.Context, channels []ChannelSummary) (err error) {
	if p.settings.publishesClock {
		index := slices.IndexFunc(channels, func(c ChannelSummary) bool {
			return c.Wire == wrapper.NativeWire && c.MessageCount > 0 && p.settings.renameTopic(c.Topic) == clockTopic
		})
		if index < 0 {
			err = p.clock.connect(ctx, &p.bus)
		} else if !p.selection.Matches(channels[index].Topic) {
			p.selection.Topics = append(p.selection.Topics, channels[index].Topic)
		}
		if err != nil {
			return err
		}
	}
	for _, c := range channels {
		if !p.selection.Matches(c.Topic) {
			continue
		}
		publisher, err := p.bus.newChannelPublisher(ctx, c.Channel, p.settings.renameTopic(c.Topic))
		if err != nil {
			return fmt.Errorf("replay topic %q: %w", c.Topic, err)
		}
		p.publishers[c.Channel] = publisher
	}
	return nil
}

// Play publishes the messages, and returns once the reliable subscribers have acknowledged the last one.
// If it falls a second behind its schedule, as after Ctrl-Z, it continues from there instead of catching up.
// It may be called again, and then starts again.
//
// It continues after damage and after a message that is no valid sample, and returns the first of those
// errors at the end, joined. Any other failure to publish ends it, such as wrapper.Timeout from a keep-all
// subscriber that is full for five seconds. If ctx ends and there was no other error, it returns that of ctx.
func (p *Player) Play(ctx context.Context) error {
	p.errs = nil
	err := p.playPasses(ctx)
	if ctx.Err() != nil {
		return cmp.Or(errors.Join(p.errs...), ctx.Err())
	}
	return errors.Join(append(p.errs, err)...)
}

func (p *Player) playPasses(ctx context.Context) error {
	latched := p.readLatched(ctx)
	s := &schedule{rate: p.settings.rate, start: p.start, origin: p.matchedAt, logger: p.bus.getLogger()}
	for {
		count, duration, err := p.playPass(ctx, s, latched)
		switch {
		case err != nil:
			return err
		case count == 0 && len(p.errs) == 0:
			return fmt.Errorf("%w on the selected topics from %v on", errNoMessages, p.settings.startOffset)
		case count == 0 || !p.settings.loops:
			return p.flush(ctx)
		}
		meanInterval := duration / time.Duration(max(count-1, 1))
		s.origin = s.origin.Add(max(duration+meanInterval, minLoopPeriod))
	}
}

// playPass publishes each message once, no earlier than s.origin. duration is when the last one was due.
func (p *Player) playPass(ctx context.Context, s *schedule, latched []Message) (count int, duration time.Duration, err error) {
	last := s.start
	for m, err := range prefetch(ctx, p.readPass(latched)) {
		publisher := p.getPublisher(m, err)
		if publisher == nil {
			continue
		}
		if count++; count == 1 {
			if p.settings.startOffset == 0 && m.ReceiveTime.Before(s.start) {
				s.start, last = m.ReceiveTime, m.ReceiveTime
			}
			s.begin()
			p.clock.nextDelay = 0
		}
		if m.ReceiveTime.After(last) {
			last = m.ReceiveTime
		}
		if err := p.clock.publishUntil(ctx, s, last); err != nil {
			return count, 0, err
		}
		if err := s.waitUntil(ctx, s.getDelay(last)); err != nil {
			return count, 0, err
		}
		switch err := publisher.PubMsgContext(ctx, m.Data); {
		case err == nil:
			p.publishedCount.Add(1)
		case errors.Is(err, wrapper.EncodeError):
			p.addError(fmt.Errorf("skipped an invalid message of topic %q: %w", m.Channel.Topic, wrapper.EncodeCause(err)))
		default:
			return count, 0, err
		}
	}
	return count, s.getDelay(last), cmp.Or(ctx.Err(), p.clock.publishTime(ctx, last))
}

func (p *Player) readPass(latched []Message) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for _, m := range latched {
			if !yield(m, nil) {
				return
			}
		}
		p.reader.Messages(p.selection)(yield)
	}
}

// getPublisher returns the publisher for one step of a Reader's iteration. If there is none, it adds an error.
func (p *Player) getPublisher(m Message, err error) *channelPublisher {
	publisher := p.publishers[m.Channel]
	if err != nil {
		p.addError(err)
	} else if publisher == nil {
		p.addError(fmt.Errorf("skipped topic %q, which the recording's summary does not list", m.Channel.Topic))
	}
	return publisher
}

func (p *Player) addError(err error) {
	isSame := func(other error) bool { return other.Error() == err.Error() }
	if len(p.errs) == maxJoinedErrorCount || slices.ContainsFunc(p.errs, isSame) {
		return
	}
	if p.errs = append(p.errs, err); p.settings.loops { // Play may never return it
		p.bus.getLogger().Warn("ddsbus: replay continues after an error", "error", err)
	}
}

func (p *Player) flush(ctx context.Context) error {
	flushContext, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	for _, publisher := range p.publishers {
		if err := publisher.Flush(flushContext); err != nil {
			return fmt.Errorf("a subscriber has not acknowledged the last messages within %v: %w", flushTimeout, err)
		}
	}
	return sleepContext(ctx, matchDelay)
}

// PublishedCount returns how many recorded messages have been published.
func (p *Player) PublishedCount() uint64 { return p.publishedCount.Load() }

// Close stops the publishers, which ends what they have latched, and leaves the bus. It blocks as
// wrapper.Node.Close does, and may be repeated.
func (p *Player) Close() error { return p.bus.close() }
