package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// replay plays a recording to a subscriber: at Hz, or else as fast as it can.
const replay pattern = "replay"

var (
	replayLateness = metric{name: "99th percentile lateness of replay", unit: " µs"}
	timerLateness  = metric{name: "99th percentile lateness of a bare timer", unit: " µs"}
	latenessRatio  = metric{name: "lateness over 1 ms or the bare timer's, whichever is more", unit: "x"}
)

func listReplayRows() []row {
	scheduled := run{workload{Pattern: replay, Size: 4 * kib, Hz: 1000}, typedNative}
	unpaced := run{workload{Pattern: replay, Size: 256}, typedNative}
	return []row{
		{"replay/1000Hz/p99", scheduled, replayLateness, nil, 0},
		{"replay/1000Hz/bare-timer-p99", scheduled, timerLateness, nil, 0},
		{"replay/1000Hz/p99-to-limit", scheduled, latenessRatio, nil, 1},
		{"replay/memory", unpaced, residentMemory, nil, 0},
		// Growth with the file gives up to 10; the rest is room for noise.
		{"replay/memory/10x-length", unpaced, memoryGrowth, nil, 1.2},
	}
}

type replayedMessage struct {
	Index int64
	Data  []byte
}

// writeReplayRecording writes count messages, a millisecond apart, that zstd compresses to about half.
func writeReplayRecording(path string, count, size int) error {
	codec, err := cdr.For[replayedMessage]()
	if err != nil {
		return err
	}
	writer, err := mcap.Create(path, mcap.WithCompression(mcap.Zstd))
	if err != nil {
		return err
	}
	channel := &mcap.Channel{Topic: "data", Wire: wrapper.NativeWire, Type: wrapper.MessageType{Name: codec.Info().Name}, QoS: wrapper.DefaultQoS()}
	channel.QoS.History = wrapper.KeepAll
	random, message := rand.NewChaCha8([32]byte{}), replayedMessage{Data: make([]byte, size)}
	for sample := []byte(nil); message.Index < int64(count) && err == nil; message.Index++ {
		_, _ = random.Read(message.Data[:size/2]) // cannot fail
		if sample, err = codec.Append(sample[:0], &message); err == nil {
			err = writer.Write(mcap.Message{Channel: channel, ReceiveTime: time.UnixMilli(message.Index), Data: sample})
		}
	}
	return errors.Join(err, writer.Close())
}

// withReplay calls measure with a function that plays a recording of count messages once, and returns the
// tallies of the player and the subscriber.
func withReplay(s settings, r run, count int, measure func(*crew, func() (played, received tally, _ error)) (figures, error)) (figures, error) {
	directory, err := os.MkdirTemp("", "ddsbus-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory)
	path := filepath.Join(directory, "replay.mcap")
	if err := writeReplayRecording(path, count, r.Size); err != nil {
		return nil, err
	}
	return withCrew(s, r, func(c *crew) (figures, error) {
		subscriber := c.start(job{Role: "subscriber", MessageCount: count})
		subscriber.next()
		player := c.start(job{Role: "player", Path: path})
		return measure(c, func() (played, received tally, err error) {
			player.tell(0)
			if played, received = player.next(), subscriber.next(); received.Gaps > 0 {
				err = fmt.Errorf("LOST MESSAGES: %d gaps in the sequence", received.Gaps)
			}
			return played, received, errors.Join(err, c.err())
		})
	})
}

func (l *lab) measureReplay(r run) (figures, error) {
	if r.Hz == 0 {
		return l.measureReplayMemory(r)
	}
	interval := time.Second / time.Duration(r.Hz)
	count := max(int(3*l.duration/interval), 1)
	return withReplay(l.settings, r, count, func(c *crew, play func() (_, _ tally, _ error)) (figures, error) {
		return repeatRounds(c, func(time.Duration) (figures, error) {
			_, received, err := play()
			if err != nil {
				return nil, err
			}
			ours, timer := getLateness(received.Times, interval), getLateness(runBareTimer(count, interval), interval)
			return figures{replayLateness: ours, timerLateness: timer, latenessRatio: ours / max(timer, 1000)}, nil
		})
	})
}

func runBareTimer(count int, interval time.Duration) (times []int64) {
	start := now()
	for i := range count {
		time.Sleep(time.Duration(start-now()) + time.Duration(i)*interval)
		times = append(times, now())
	}
	return times
}

// getLateness returns the 99th percentile in microseconds, for the latest schedule that no time is ahead of.
func getLateness(times []int64, interval time.Duration) float64 {
	origins := make([]int64, len(times))
	for i, t := range times {
		origins[i] = t - int64(i)*interval.Nanoseconds()
	}
	return float64(quantile(origins, 0.99)-slices.Min(origins)) / 1e3
}

func (l *lab) measureReplayMemory(r run) (figures, error) {
	var peaks []float64
	for _, factor := range []int{1, 10} {
		f, err := withReplay(l.settings, r, factor*max(int(l.duration/(5*time.Microsecond)), 1), func(_ *crew, play func() (_, _ tally, _ error)) (figures, error) {
			played, _, err := play()
			return figures{residentMemory: float64(played.Resident) / 1e6}, err
		})
		if err != nil {
			return nil, err
		}
		peaks = append(peaks, f[residentMemory])
	}
	return figures{residentMemory: peaks[1], memoryGrowth: peaks[1] / peaks[0]}, nil
}

func playReplayProcess(j job) {
	if j.Role == "player" {
		playRecording(j)
	} else {
		playReplaySubscriber(j)
	}
}

// playRecording plays the job's recording for each request, and reports its peak resident memory.
func playRecording(j job) {
	reader, err := mcap.Open(j.Path)
	must(err)
	defer reader.Close()
	rate := 1e9
	if j.Hz > 0 {
		rate = float64(j.Hz) / 1000
	}
	player, err := mcap.NewPlayer(context.Background(), reader, mcap.WithRate(rate))
	must(err)
	defer player.Close()
	for range requests() {
		must(player.Play(context.Background()))
		emit(tally{Resident: readStatusField("VmHWM") * kib})
	}
}

// playReplaySubscriber reports when each message of a recording was published, after its last one.
func playReplaySubscriber(j job) {
	node, err := wrapper.NewNode("subscriber")
	must(err)
	defer node.Close()
	subscriber, err := wrapper.NewMultiSubscriber(node, "data", wrapper.WithKeepAll())
	must(err)
	var t tally
	must(subscriber.Subscribe("data", func(m replayedMessage, info wrapper.MessageInfo) {
		if m.Index != int64(t.Count) {
			t.Gaps++
		}
		if j.Hz > 0 {
			t.Times = append(t.Times, info.SourceTime.UnixNano())
		}
		if t.Count = int(m.Index) + 1; t.Count == j.MessageCount {
			emit(t)
			t = tally{}
		}
	}))
	standBy()
}
