package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/wrapper"
)

// record has two cameras, whose frames have Size bytes, and a topic of small messages recorded to tmpfs.
const record pattern = "record"

const (
	cameraHz         = 30
	smallRecordedHz  = 100_000
	smallRecordTopic = "small"
)

var (
	retainedMemory = metric{name: "resident memory of an open recorder after its traffic", unit: " MB"}
	retainedGrowth = metric{name: "growth of that memory", unit: "x"}
)

func listRecordRows() (rows []row) {
	for _, stack := range []stackName{legacyAPI, typedNative} {
		// A lost message fails the run. The rate shows that the publishers were not slowed, and the memory
		// that no buffer was filling.
		cameras := run{workload{Pattern: record, Size: frameSize}, stack}
		rows = append(rows,
			row{fmt.Sprint("record/small-rate/", stack), cameras, rate, nil, 0.99 * smallRecordedHz},
			row{fmt.Sprint("record/cpu/", stack), cameras, cpuShare, nil, 0},
			row{fmt.Sprint("record/memory/", stack), cameras, residentMemory, nil, 0})
	}
	// Smaller frames, so that the longer recording fits in memory. Growth with the file gives up to 10. The
	// peak also depends on the longest time that the recorder had no processor.
	smaller := run{workload{Pattern: record, Size: frameSize / 10}, typedNative}
	return append(rows,
		row{"record/memory/10x-length/peak", smaller, memoryGrowth, nil, 1.2},
		row{"record/memory/10x-length/retained", smaller, retainedGrowth, nil, 1.2})
}

func (l *lab) measureRecord(r run) (figures, error) {
	if r.Size == frameSize {
		return measureRecording(l.settings, r, 6*l.duration)
	}
	short, err := measureRecording(l.settings, r, 4*l.duration)
	if err != nil {
		return nil, err
	}
	long, err := measureRecording(l.settings, r, 40*l.duration)
	return figures{memoryGrowth: long[residentMemory] / short[residentMemory], retainedGrowth: long[retainedMemory] / short[retainedMemory]}, err
}

// measureRecording makes one recording of that length, and checks that its file has every message.
func measureRecording(s settings, r run, length time.Duration) (figures, error) {
	directory, err := os.MkdirTemp("/dev/shm", "ddsbus-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory)
	path := filepath.Join(directory, "record.mcap")
	s.duration = length // for the crew's timeout
	return withCrew(s, r, func(c *crew) (figures, error) {
		recorder := c.start(job{Role: "recorder", Path: path})
		recorder.next()
		source := c.start(job{Role: "source"})
		source.next()
		cpu, start := recorder.cpuTime(), time.Now()
		source.tell(length)
		sent := source.next()
		share := 100 * (recorder.cpuTime() - cpu).Seconds() / time.Since(start).Seconds()
		recorder.tell(min(length, 2*time.Second))
		retained, peak := recorder.next().Resident, recorder.next().Resident
		if err := c.err(); err != nil {
			return nil, err
		}
		small := sent.Topics[smallRecordTopic]
		return figures{
			rate: float64(small.Count) / time.Duration(small.End-small.Start).Seconds(), cpuShare: share,
			residentMemory: float64(peak) / 1e6, retainedMemory: float64(retained) / 1e6,
		}, checkRecording(path, sent)
	})
}

func checkRecording(path string, sent tally) error {
	reader, err := mcap.Open(path)
	if err != nil {
		return err
	}
	defer reader.Close()
	summary, err := reader.Scan()
	if err != nil {
		return err
	}
	expectedCounts, recordedCounts := map[string]int{}, map[string]int{}
	for topic, t := range sent.Topics {
		expectedCounts[topic] = t.Count
	}
	for _, channel := range summary.Channels {
		recordedCounts[channel.Topic] += int(channel.MessageCount)
	}
	if !maps.Equal(expectedCounts, recordedCounts) {
		return fmt.Errorf("LOST MESSAGES: %v sent, and %v recorded", expectedCounts, recordedCounts)
	}
	return nil
}

func playRecordProcess(j job) {
	if j.Role == "recorder" {
		playRecorder(j)
	} else {
		playRecordedSource(j)
	}
}

// playRecorder records until its first request, and idles for that long. It then reports the memory that it
// retains, and after closing the file its peak resident memory.
func playRecorder(j job) {
	node, err := wrapper.NewNode("recorder")
	must(err)
	defer node.Close()
	recorder, err := mcap.Record(context.Background(), node, j.Path, []string{""})
	must(err)
	emit(tally{})
	for idleTime := range requests() {
		time.Sleep(idleTime)
		debug.FreeOSMemory()
		emit(tally{Resident: (readStatusField("VmRSS") - readStatusField("RssShmem")) * kib})
		must(recorder.Close())
		emit(tally{Resident: readStatusField("VmHWM") * kib})
	}
}

// playRecordedSource reports on each round with a tally for each topic.
func playRecordedSource(j job) {
	topics := []robotTopic{
		{name: "camera/left", size: j.Size, hz: cameraHz}, {name: "camera/right", size: j.Size, hz: cameraHz},
		{name: smallRecordTopic, size: smallSize, hz: smallRecordedHz},
	}
	var publishers []publisher
	for _, topic := range topics {
		publishers = append(publishers, newStack(j.forTopic(topic)).publish(topic.name, 0)) // the recorder was there first
	}
	emit(tally{})
	for length := range requests() {
		result := tally{Topics: map[string]*tally{}}
		var running sync.WaitGroup
		for i, topic := range topics {
			t := new(tally)
			result.Topics[topic.name] = t
			running.Go(func() { sendAtRate(j.forTopic(topic), publishers[i], length, t) })
		}
		running.Wait()
		time.Sleep(time.Second) // for the last messages to arrive, since a publisher here cannot be flushed
		emit(result)
	}
}

// sendAtRate sends all that is due in length, however long that takes. It wakes at most once a millisecond.
func sendAtRate(j job, p publisher, length time.Duration, t *tally) {
	interval, burstCount, seq := time.Second/time.Duration(j.Hz), max(j.Hz/1000, 1), j.sequence()
	for t.Start = now(); time.Duration(t.Count)*interval < length; t.Count += burstCount {
		time.Sleep(time.Duration(t.Start-now()) + time.Duration(t.Count)*interval)
		for range burstCount {
			p.send(seq.next())
		}
	}
	t.End = now()
}
