package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"time"
)

// A footprint is what the larger of two processes costs, when one has n publishers and the
// other has a subscriber for each.
type footprint struct {
	connecting time.Duration // until each subscriber has had a message
	cpu        float64       // percent of a core, once idle
	resident   int           // bytes
	threads    int
}

func (l *lab) measureIdle(r run) (figures, error) {
	at := map[int]footprint{}
	for _, n := range []int{1, 100, 1000} {
		var err error
		if at[n], err = withCrew(l.settings, r, func(c *crew) (footprint, error) { return measureFootprint(c, n), nil }); err != nil {
			return nil, fmt.Errorf("with %d endpoints: %w", n, err)
		}
	}
	beyondOne := func(n int) float64 { return float64(at[n].resident - at[1].resident) }
	return figures{
		cpuShare:       at[1000].cpu,
		extraThreads:   float64(at[1000].threads - at[1].threads),
		endpointMemory: beyondOne(1000) / 999 / 1e3,
		timeGrowth:     at[1000].connecting.Seconds() / at[100].connecting.Seconds(),
		memoryGrowth:   beyondOne(1000) / beyondOne(100),
	}, nil
}

func measureFootprint(c *crew, n int) footprint {
	subscribers := c.start(job{Role: "subscribers", Endpoints: n})
	subscribing := subscribers.next()
	publishing := c.start(job{Role: "publishers", Endpoints: n}).next()
	delivered := subscribers.next()
	f := footprint{connecting: time.Duration(subscribing.End - subscribing.Start + delivered.End - publishing.Start)}

	if n == 1000 {
		time.Sleep(2 * c.duration) // for the last acknowledgements
		var before []time.Duration
		for _, w := range c.workers {
			before = append(before, w.cpuTime())
		}
		watch := time.Duration(c.rounds+1) * c.duration
		time.Sleep(watch)
		for i, w := range c.workers {
			f.cpu = max(f.cpu, 100*(w.cpuTime()-before[i]).Seconds()/watch.Seconds())
		}
	}
	for _, w := range c.workers {
		w.tell(0)
		t := w.next()
		f.resident, f.threads = max(f.resident, t.Resident), max(f.threads, t.Threads)
	}
	return f
}

func measureBacklog(c *crew) (figures, error) {
	w := c.start(job{Role: "laggard"})
	before, full := w.next(), w.next()
	time.Sleep(16 * c.duration) // by default more than the 10 s for which idle shared memory is kept
	w.tell(0)
	after := w.next()
	return figures{
		residentMemory: float64(before.Resident) / 1e6,
		retainedShare:  100 * float64(after.Resident-before.Resident) / float64(full.Resident-before.Resident),
	}, nil
}

func idleTopic(i int) string { return "idle/t" + strconv.Itoa(i) }

func playSubscribers(j job, s stack) {
	var heard sync.WaitGroup
	heard.Add(j.Endpoints)
	start := now()
	for i := range j.Endpoints {
		s.subscribe(idleTopic(i), func(int) { heard.Done() })
	}
	emit(tally{Start: start, End: now()})
	heard.Wait()
	emit(tally{End: now()})
	reportUsage()
}

func playPublishers(j job, s stack) {
	start := now()
	publishers := make([]publisher, j.Endpoints)
	for i := range publishers {
		publishers[i] = s.publish(idleTopic(i), 0)
	}
	for _, p := range publishers {
		p.send(0)
	}
	emit(tally{Start: start})
	reportUsage()
}

// playLaggard has one publisher and one subscriber, and half fills the default backlog.
func playLaggard(j job, s stack) {
	handled := make(chan struct{})
	s.subscribe("data", func(int) { handled <- struct{}{} })
	p := s.publish("data", 1)
	p.await()
	p.send(0)
	<-handled
	emit(usage())

	n := 32 * mib / j.Size
	for range n {
		p.send(0)
	}
	emit(usage())
	for range n {
		<-handled
	}
	reportUsage()
}

// reportUsage answers each request with the memory that is still in use. The runtime would take
// minutes to hand back the rest by itself.
func reportUsage() {
	for range requests() {
		runtime.GC() // a sync.Pool needs two collections to empty
		debug.FreeOSMemory()
		emit(usage())
	}
}

func usage() tally {
	return tally{Resident: readStatusField("VmRSS") * kib, Threads: readStatusField("Threads")}
}

// readStatusField returns a number from /proc/self/status.
func readStatusField(name string) int {
	status, err := os.ReadFile("/proc/self/status")
	must(err)
	m := regexp.MustCompile(`(?m)^` + name + `:\s*(\d+)`).FindSubmatch(status)
	if m == nil {
		log.Fatalf("/proc/self/status has no %s", name)
	}
	n, err := strconv.Atoi(string(m[1]))
	must(err)
	return n
}
