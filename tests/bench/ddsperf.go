package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

// ddsperfConfig keeps Cyclone's own benchmark on loopback, and changes nothing else.
const ddsperfConfig = `CYCLONEDDS_URI=<General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>` +
	`<AllowMulticast>false</AllowMulticast></General>` +
	`<Discovery><ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="127.0.0.1"/></Peers></Discovery>`

// These match what the subscriber prints each second. The second follows the first at a steady rate.
var (
	ddsperfStatistics = regexp.MustCompile(`size \d+ total \d+ lost (\d+) .*? rate ([\d.]+) kS/s`)
	ddsperfLatency    = regexp.MustCompile(`sublat .* 50% +([\d.]+)us`)
)

// measureDDSPerf runs ddsperf, whose rounds are always a second long.
func measureDDSPerf(c *crew) (figures, error) {
	start := func(role string, args ...string) *worker {
		common := []string{"-i", strconv.Itoa(c.domain), "-D", strconv.Itoa(c.rounds + 30), "-k", "all"}
		return c.exec("ddsperf "+role, []string{ddsperfConfig}, "ddsperf", append(common, args...)...)
	}
	subscriberArgs, publisherArgs := []string{"sub"}, []string{"pub", "size", strconv.Itoa(c.run.Size)}
	if c.run.Hz > 0 {
		subscriberArgs, publisherArgs = []string{"-l", "sub"}, append(publisherArgs, fmt.Sprint(c.run.Hz, "Hz"))
	}
	subscriber := start("subscriber", subscriberArgs...)
	start("publisher", publisherArgs...)

	rounds := make([]figures, c.rounds+1)
	for i := range rounds {
		var err error
		if rounds[i], err = readDDSPerfRound(c, subscriber); err != nil {
			return nil, err
		}
	}
	for _, w := range c.workers {
		if err := w.cmd.Process.Signal(syscall.SIGINT); err != nil {
			return nil, err
		}
	}
	return medians(rounds[1:]), nil // the first second includes discovery
}

func readDDSPerfRound(c *crew, subscriber *worker) (figures, error) {
	wakeupCount, cpu, start := c.countWakeups(), c.cpuTime(), time.Now()
	numbers, err := readDDSPerfLine(subscriber, ddsperfStatistics)
	if err != nil {
		return nil, err
	}
	if numbers[0] != 0 {
		return nil, fmt.Errorf("ddsperf lost %v messages", numbers[0])
	}
	result, seconds := figures{rate: 1e3 * numbers[1]}, time.Since(start).Seconds()
	if c.run.Hz > 0 {
		result[cpuShare] = 100 * (c.cpuTime() - cpu).Seconds() / seconds
		result[wakeups] = float64(c.countWakeups()-wakeupCount) / (float64(c.run.Hz) * seconds)
		if numbers, err = readDDSPerfLine(subscriber, ddsperfLatency); err != nil {
			return nil, err
		}
		result[median] = numbers[0]
	}
	return result, nil
}

// readDDSPerfLine returns the numbers in the groups of pattern, from the next line that matches it.
func readDDSPerfLine(w *worker, pattern *regexp.Regexp) ([]float64, error) {
	var match []string
	for match == nil {
		line, err := w.stdout.ReadString('\n')
		if err != nil {
			return nil, errors.Join(errors.New("ddsperf printed too few statistics"), w.crew.err())
		}
		match = pattern.FindStringSubmatch(line)
	}
	numbers := make([]float64, len(match)-1)
	for i, text := range match[1:] {
		var err error
		if numbers[i], err = strconv.ParseFloat(text, 64); err != nil {
			return nil, fmt.Errorf("ddsperf changed its format: %w", err)
		}
	}
	return numbers, nil
}
