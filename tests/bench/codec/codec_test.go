package codec

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/ddsbus/ddsbus/tests/bench/codec/msgs"
)

// race runs the rival, generated code and the plain struct in turn, a batch at a time, so that they
// meet the same noise. It reports each one's median time, and the ratios between them.
func race(b *testing.B, batch int, rivalName string, rival, generated, plain func(times int)) {
	var times [3][]time.Duration
	for b.Loop() {
		for i, run := range []func(int){rival, generated, plain} {
			start := time.Now()
			run(batch)
			times[i] = append(times[i], time.Since(start))
		}
	}
	var ns [3]float64
	for i, name := range []string{rivalName, "generated", "plain"} {
		slices.Sort(times[i])
		ns[i] = float64(times[i][len(times[i])/2]) / float64(batch)
		b.ReportMetric(ns[i], name+"-ns")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ns[0]/ns[1], "x-"+rivalName+"-speed")
	b.ReportMetric(ns[2]/ns[1], "x-time-for-plain")
}

// The targets are at least 2 for x-fastcdr-speed, and at most 3 for x-time-for-plain.
func BenchmarkImu(b *testing.B) {
	const batch = 2000
	sample := imuSample(b)
	generated, plain := newSubject[msgs.Imu](b, sample), newSubject[plainImu](b, sample)
	buffer := make([]byte, len(sample))
	b.Run("decode", func(b *testing.B) {
		race(b, batch, "fastcdr", func(n int) { fastDecodeImu(sample, n) }, generated.decode, plain.decode)
	})
	b.Run("encode", func(b *testing.B) {
		fastDecodeImu(sample, 1)
		race(b, batch, "fastcdr", func(n int) { fastEncodeImu(buffer, n) }, generated.encode, plain.encode)
	})
}

// The targets for encoding are at least 0.8 for x-copy-speed, and at most 3 for x-time-for-plain.
func BenchmarkPointCloud(b *testing.B) {
	const batch = 10
	sample := cloudSample(b)
	generated, plain := newSubject[msgs.Cloud](b, sample), newSubject[plainCloud](b, sample)
	data, buffer := bytes.Clone(generated.msg.Data), make([]byte, len(sample))
	b.Run("encode", func(b *testing.B) {
		race(b, batch, "copy", repeated(func() { copy(buffer, data) }), generated.encode, plain.encode)
	})
	b.Run("decode", func(b *testing.B) {
		race(b, batch, "clone", repeated(func() { buffer = bytes.Clone(data) }), generated.decode, plain.decode)
	})
}

func repeated(work func()) func(times int) {
	return func(times int) {
		for range times {
			work()
		}
	}
}
