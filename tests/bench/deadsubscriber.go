package main

import "time"

// measureDeadSubscriber returns the median over the rounds, each of which needs new processes.
func (l *lab) measureDeadSubscriber(r run) (figures, error) {
	rounds := make([]figures, l.rounds)
	for i := range rounds {
		var err error
		if rounds[i], err = withCrew(l.settings, r, killSubscriberInRound); err != nil {
			return nil, err
		}
	}
	return medians(rounds), nil
}

// killSubscriberInRound kills one of two subscribers, and measures the longest gap between messages at the other.
func killSubscriberInRound(c *crew) (figures, error) {
	survivor, victim := c.start(job{Role: "subscriber"}), c.start(job{Role: "subscriber"})
	publisher := c.start(job{Role: "publisher"})
	for _, w := range c.workers {
		w.next() // it is ready
	}
	publisher.tell(c.duration)
	time.Sleep(c.duration / 4)
	victim.kill()
	sent, received := publisher.next(), survivor.next()
	if err := c.err(); err != nil {
		return nil, err
	}
	if _, err := summarize(sent, []tally{received}, 0); err != nil {
		return nil, err
	}
	var gap int64
	previous := sent.Start
	for _, arrival := range append(received.Times, received.End) {
		gap, previous = max(gap, arrival-previous), arrival
	}
	return figures{longestGap: float64(gap) / 1e6}, nil
}
