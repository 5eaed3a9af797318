package main

import (
	"fmt"
	"time"
)

// A pattern is a shape of traffic.
type pattern string

const (
	flood     pattern = "flood"     // one publisher sends as fast as it can
	inProcess pattern = "inprocess" // the same, to a subscriber in its own process
	steady    pattern = "steady"    // one publisher sends at a fixed rate
	roundTrip pattern = "roundtrip" // two processes answer each other's messages
	call      pattern = "call"      // a client waits for each reply
	pipeline  pattern = "pipeline"  // a client keeps many calls in flight
	idle      pattern = "idle"      // many endpoints connect, then do nothing
	join      pattern = "join"      // many processes start, one after another
	backlog   pattern = "backlog"   // a handler falls behind, then catches up

	deadSubscriber pattern = "deadsubscriber" // steady, and one of two subscribers is killed
	robot          pattern = "robot"          // many processes publish at many rates and sizes
)

type workload struct {
	Pattern     pattern
	Size        int  // of a payload
	IMU         bool // the message is a generated IMU struct instead
	KeepAll     bool
	Topics      int // over which messages are interleaved; 0 means 1
	Subscribers int // processes; 0 means 1
	Hz          int
}

// A run is a workload on a stack.
type run struct {
	workload
	Stack stackName
}

func (r run) String() string {
	name := fmt.Sprintf("%s-%dB", r.Pattern, r.Size)
	switch {
	case r.IMU:
		name = fmt.Sprintf("%s-imu", r.Pattern)
	case r.Topics > 0:
		name += fmt.Sprintf("-%dtopics", r.Topics)
	case r.Subscribers > 0:
		name += fmt.Sprintf("-%dsubscribers", r.Subscribers)
	case r.Hz > 0:
		name += fmt.Sprintf("-%dHz", r.Hz)
	}
	return name + "-" + string(r.Stack)
}

// A lab performs each run once, however many rows use it.
type lab struct {
	settings
	outcomes map[run]outcome
}

type outcome struct {
	figures figures
	err     error
}

func newLab(s settings) *lab { return &lab{s, map[run]outcome{}} }

func (l *lab) figure(r run, m metric) (float64, error) {
	o, known := l.outcomes[r]
	if !known {
		o.figures, o.err = l.perform(r)
		l.outcomes[r] = o
	}
	if o.err != nil {
		return 0, fmt.Errorf("%v: %w", r, o.err)
	}
	figure, ok := o.figures[m]
	if !ok {
		return 0, fmt.Errorf("%v does not measure %s", r, m.name)
	}
	return figure, nil
}

func (l *lab) perform(r run) (figures, error) {
	if r.Stack.isCpp() || r.Stack.hasForwarder() {
		if _, err := buildCppWorker(); err != nil { // before the run's timeout starts
			return nil, err
		}
	}
	switch {
	case r.Stack == iceoryx:
		program, err := buildIceoryxWorker()
		if err != nil {
			return nil, err
		}
		return withCrew(l.settings, r, func(c *crew) (figures, error) { return measureIceoryx(c, program) })
	case r.Pattern == robot:
		return withCrew(l.settings, r, measureRobot)
	case r.Pattern == record:
		return l.measureRecord(r)
	case r.Pattern == replay:
		return l.measureReplay(r)
	case r.Pattern == idle:
		return l.measureIdle(r)
	case r.Pattern == join:
		return withCrew(l.settings, r, measureJoin)
	case r.Pattern == backlog:
		return withCrew(l.settings, r, measureBacklog)
	case r.Pattern == deadSubscriber:
		return l.measureDeadSubscriber(r)
	case r.Stack.hasForwarder():
		return withCrew(l.settings, r, measureForwardedFlood)
	case r.Stack == ddsperf:
		return withCrew(l.settings, r, measureDDSPerf)
	default:
		return withCrew(l.settings, r, measureTraffic)
	}
}

func measureTraffic(c *crew) (figures, error) {
	// The leader starts each round. It reports on the round, and then each receiver does.
	var leader *worker
	var receivers []*worker
	switch c.run.Pattern {
	case flood, steady:
		for range max(c.run.Subscribers, 1) {
			receivers = append(receivers, c.start(job{Role: "subscriber"}))
		}
		leader = c.start(job{Role: "publisher"})
	case inProcess:
		leader = c.start(job{Role: "both"})
		receivers = []*worker{leader}
	case roundTrip:
		c.start(job{Role: "pong"})
		leader = c.start(job{Role: "ping"})
	default:
		c.start(job{Role: "server"})
		leader = c.start(job{Role: "client"})
	}
	return measureRounds(c, leader, receivers)
}

func measureRounds(c *crew, leader *worker, receivers []*worker) (figures, error) {
	for _, w := range c.workers {
		w.next() // it is ready
	}
	return repeatRounds(c, func(d time.Duration) (figures, error) { return runRound(c, leader, receivers, d) })
}

// repeatRounds returns the medians of the rounds that follow a short one.
func repeatRounds(c *crew, run func(time.Duration) (figures, error)) (figures, error) {
	if _, err := run(c.duration / 4); err != nil {
		return nil, err
	}
	rounds := make([]figures, c.rounds)
	for i := range rounds {
		var err error
		if rounds[i], err = run(c.duration); err != nil {
			return nil, err
		}
	}
	return medians(rounds), nil
}

func runRound(c *crew, leader *worker, receivers []*worker, d time.Duration) (figures, error) {
	wakeupCount, cpu := c.countWakeups(), c.cpuTime()
	leader.tell(d)
	sent := leader.next()
	var received []tally
	for _, w := range receivers {
		received = append(received, w.next())
	}
	if err := c.err(); err != nil {
		return nil, err
	}
	f, err := summarize(sent, received, c.cpuTime()-cpu)
	if err == nil {
		f[wakeups] = float64(c.countWakeups()-wakeupCount) / float64(sent.Count)
	}
	return f, err
}

// summarize times a round from its first message's sending to its last one's handling.
func summarize(sent tally, received []tally, cpu time.Duration) (figures, error) {
	count := float64(sent.Count)
	f := figures{publishAllocs: float64(sent.Allocations) / count}
	end, latencies := sent.End, sent.Times
	if len(received) > 0 {
		latencies = nil
	}
	for _, r := range received {
		ofReceiver, err := listLatencies(sent, r)
		if err != nil {
			return nil, err
		}
		end, latencies = max(end, r.End), append(latencies, ofReceiver...)
		f[receiveAllocs] = float64(r.Allocations) / count
	}
	elapsed := time.Duration(end - sent.Start)
	f[rate] = count / elapsed.Seconds()
	f[cpuShare] = 100 * cpu.Seconds() / elapsed.Seconds()
	f[cpuPerMessage] = 1e6 * cpu.Seconds() / count
	f.addLatencies(latencies)
	return f, nil
}

// listLatencies returns none for a flood, and an error if a message was lost.
func listLatencies(sent, received tally) (latencies []int64, _ error) {
	if received.Count != sent.Count || received.Gaps > 0 {
		return nil, fmt.Errorf("LOST MESSAGES: %d sent, %d handled, with %d gaps in the sequence", sent.Count, received.Count, received.Gaps)
	}
	for i, arrival := range received.Times {
		latencies = append(latencies, arrival-sent.Times[i])
	}
	return latencies, nil
}

func (f figures) addLatencies(latencies []int64) {
	if len(latencies) > 0 {
		f[median] = float64(quantile(latencies, 0.5)) / 1e3
		f[p99] = float64(quantile(latencies, 0.99)) / 1e3
	}
}
