package main

import "time"

const joinProcessCount = 50

// measureJoin starts processes one after another. Each connects a publisher, and so waits until it has
// discovered the others.
func measureJoin(c *crew) (figures, error) {
	start := time.Now()
	for range joinProcessCount {
		c.start(job{Role: "publishers", Endpoints: 1}).next()
	}
	return figures{joinTime: time.Since(start).Seconds()}, c.err()
}
