package main

import "fmt"

// A row is one figure of ddsbus, and what it should be.
type row struct {
	name   string
	run    run
	metric metric
	// With peers, the target is for the ratio to the best of them. Otherwise it is for the figure.
	peers []run
	// target is a floor if more of the metric is better, and a ceiling if not. Zero means none.
	target float64
}

const (
	kib = 1 << 10
	mib = 1 << 20
	// frameSize is that of a full HD frame in RGB.
	frameSize = 1920 * 1080 * 3
)

// table returns the project's performance targets.
func table() []row {
	var (
		rows       []row
		bothLayers = []stackName{legacyAPI, typedNative}
		legacyWire = []stackName{legacyAPI, typedRaw}
		native     = []stackName{typedNative}
		libzmq     = []stackName{zmqIPC, zmqTCP}
	)
	add := func(name string, w workload, m metric, through []stackName, target float64, beside ...stackName) {
		var peers []run
		for _, peer := range beside {
			peers = append(peers, run{w, peer})
		}
		for _, stack := range through {
			rows = append(rows, row{fmt.Sprintf("%s/%s", name, stack), run{w, stack}, m, peers, target})
		}
	}

	borrowed := []stackName{typedBorrowed}
	frames, fannedOut := workload{Pattern: steady, Size: frameSize, Hz: 30}, workload{Pattern: steady, Size: frameSize, Hz: 30, Subscribers: 4}
	add("frames/1/latency", frames, median, bothLayers, 0.33, libzmq...)
	add("frames/1/cpu", frames, cpuPerMessage, bothLayers, 0.45, libzmq...)
	add("frames/4/latency", fannedOut, median, bothLayers, 0.25, libzmq...)
	add("frames/4/cpu", fannedOut, cpuPerMessage, bothLayers, 0.35, libzmq...)
	add("frames/1/latency", frames, median, borrowed, 1, iceoryx)
	loaned := func(size int) run { return run{workload{Pattern: steady, Size: size, Hz: 100}, typedLoaned} }
	rows = append(rows, row{"frames/8MiB-to-64KiB/typed-loaned", loaned(8 * mib), median, []run{loaned(64 * kib)}, 1.5})
	add("robot/cpu", workload{Pattern: robot}, cpuShare, bothLayers, 0.5, libzmq...)
	add("robot/p99", workload{Pattern: robot}, p99, bothLayers, 1, libzmq...)

	small := workload{Pattern: flood, Size: 64}
	add("flood/64B", small, rate, legacyWire, 5, libzmq...)
	add("flood/64B/100-topics", workload{Pattern: flood, Size: 64, Topics: 100}, rate, []stackName{legacyAPI}, 4, libzmq...)
	// Decoding is the bottleneck here, so the publisher has to wait for it.
	imu := workload{Pattern: flood, IMU: true, KeepAll: true}
	add("flood/imu", imu, rate, []stackName{typedMsgpack}, 1.2, libzmq...)
	add("flood/imu", imu, rate, native, 4, libzmq...)
	add("flood/64B", small, rate, native, 1.5, ddsperf)
	sizes := []struct {
		name   string
		bytes  int
		target float64
	}{{"4KiB", 4 * kib, 3}, {"1MiB", mib, 3}, {"8MiB", 8 * mib, 3}, {"64KiB", 64 * kib, 2}}
	for _, size := range sizes {
		add("flood/"+size.name, workload{Pattern: flood, Size: size.bytes}, rate, bothLayers, size.target, libzmq...)
	}
	add("flood/1MiB", workload{Pattern: flood, Size: mib}, rate, borrowed, 10, libzmq...)
	add("fanout/8", workload{Pattern: flood, Size: 64, Subscribers: 8}, rate, []stackName{legacyAPI}, 2, libzmq...)

	pings := workload{Pattern: roundTrip, Size: 64}
	add("roundtrip/median", pings, median, bothLayers, 0.5, libzmq...)
	add("roundtrip/p99", pings, p99, bothLayers, 1, libzmq...)
	add("call/median", workload{Pattern: call, Size: 64}, median, bothLayers, 0.6, libzmq...)
	add("call/pipelined", workload{Pattern: pipeline, Size: 64}, rate, legacyWire, 2, libzmq...)
	add("call/pipelined", workload{Pattern: pipeline, Size: 64}, rate, native, 0, libzmq...)

	for _, hz := range []int{100, 1000} {
		w := workload{Pattern: steady, Size: 64, Hz: hz}
		add(fmt.Sprintf("steady/%dHz/latency", hz), w, median, bothLayers, 1, libzmq...)
		add(fmt.Sprintf("steady/%dHz/cpu", hz), w, cpuShare, bothLayers, 1, libzmq...)
		add(fmt.Sprintf("steady/%dHz/wakeups", hz), w, wakeups, bothLayers, 0, libzmq...)
		add(fmt.Sprintf("ddsperf/%dHz/latency", hz), w, median, native, 0, ddsperf)
		add(fmt.Sprintf("ddsperf/%dHz/cpu", hz), w, cpuShare, native, 0, ddsperf)
		add(fmt.Sprintf("ddsperf/%dHz/wakeups", hz), w, wakeups, native, 0, ddsperf)
	}
	add("inprocess/64B", workload{Pattern: inProcess, Size: 64}, rate, legacyWire, 2, zmqInproc)

	// The endpoints that take the legacy API's place should be level with it.
	multi := []stackName{typedMulti}
	add("flood/64B", small, rate, multi, 0.9, legacyAPI)
	add("flood/64B/100-topics", workload{Pattern: flood, Size: 64, Topics: 100}, rate, multi, 0.9, legacyAPI)
	add("flood/1MiB", workload{Pattern: flood, Size: mib}, rate, multi, 0.9, legacyAPI)
	add("call/median", workload{Pattern: call, Size: 64}, median, multi, 1.1, legacyAPI)
	add("call/pipelined", workload{Pattern: pipeline, Size: 64}, rate, multi, 0.9, legacyAPI)
	add("allocations/publish", small, publishAllocs, multi, 0.01)

	// At this rate a subscriber's window fills within 50 ms of its death.
	killed := workload{Pattern: deadSubscriber, Size: 100_000, Hz: 500, Subscribers: 2, KeepAll: true}
	add("dead-subscriber/longest-gap", killed, longestGap, bothLayers, 100)

	add(fmt.Sprintf("join/%d-processes", joinProcessCount), workload{Pattern: join, Size: 64}, joinTime, bothLayers, 5)

	rows = append(rows, listGatewayRows()...)
	rows = append(rows, listRecordRows()...)
	rows = append(rows, listReplayRows()...)

	// None for each message, with room for the runtime's own and for queues that grow.
	add("allocations/publish", small, publishAllocs, bothLayers, 0.01)
	add("allocations/receive", small, receiveAllocs, native, 0.01)

	many, pair := workload{Pattern: idle, Size: 64}, workload{Pattern: backlog, Size: 64 * kib}
	add("idle/1000/cpu", many, cpuShare, bothLayers, 0.5)
	add("idle/1000/extra-threads", many, extraThreads, bothLayers, 20)
	add("memory/per-endpoint", many, endpointMemory, bothLayers, 64)
	add("memory/one-pair", pair, residentMemory, bothLayers, 25)
	add("memory/drained-backlog", pair, retainedShare, bothLayers, 10)
	// Linear growth gives 10 and quadratic growth 100; the rest is room for noise.
	add("growth/100-to-1000/time", many, timeGrowth, bothLayers, 15)
	add("growth/100-to-1000/memory", many, memoryGrowth, bothLayers, 15)

	add("flood/64B", small, rate, []stackName{cppAPI}, 2, cppZMQIPC, cppZMQTCP)
	add("call/median", workload{Pattern: call, Size: 64}, median, []stackName{cppAPI}, 0, cppZMQIPC, cppZMQTCP)

	add("fastdds/flood/64B", small, rate, native, 0, fastDDS)
	for _, size := range sizes[:2] {
		add("fastdds/flood/"+size.name, workload{Pattern: flood, Size: size.bytes}, rate, native, 0, fastDDS)
	}
	add("fastdds/flood/1MiB", workload{Pattern: flood, Size: mib}, rate, borrowed, 2, fastDDS)
	add("fastdds/roundtrip/median", pings, median, native, 0, fastDDS)
	return rows
}
