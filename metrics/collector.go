// Package metrics gives Prometheus the counts of every endpoint in the process, typed or legacy:
//
//	prometheus.MustRegister(metrics.NewCollector())
//
// Only programs that import it link the Prometheus client. docs/cli.md lists the series.
package metrics

import (
	"slices"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/wrapper"
)

var labelNames = []string{"node", "name", "topic", "role", "wire", "layer", "copy"}

// An identity is the values of all labels but the last.
type identity [6]string

func identityOf(e *wrapper.EndpointStats) identity {
	return identity{quote.Name(e.Node), quote.Name(e.Name), quote.Name(e.Topic), string(e.Role), string(e.Wire), string(e.Layer)}
}

type series struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	read func(*wrapper.Stats) uint64
}

func counter(name, help string, read func(*wrapper.Stats) uint64) series {
	return series{prometheus.NewDesc("ddsbus_"+name+"_total", help, labelNames, nil), prometheus.CounterValue, read}
}

var allSeries = []series{
	counter("sent_messages", "Messages, requests or replies accepted for sending.",
		func(s *wrapper.Stats) uint64 { return s.Sent }),
	counter("sent_bytes", "Bytes accepted for sending.",
		func(s *wrapper.Stats) uint64 { return s.BytesSent }),
	counter("received_messages", "Messages, requests or replies handed over.",
		func(s *wrapper.Stats) uint64 { return s.Received }),
	counter("received_bytes", "Bytes handed over.",
		func(s *wrapper.Stats) uint64 { return s.BytesReceived }),
	counter("dropped_messages", "Messages lost to a full backlog, their lifespan, the size limit, a mismatch or a gap.",
		func(s *wrapper.Stats) uint64 { return s.Dropped }),
	counter("decode_errors", "Messages that could not be decoded.",
		func(s *wrapper.Stats) uint64 { return s.DecodeErrors }),
	counter("mismatches", "Peers whose QoS, type, layout, codec or wire did not fit, and duplicate servers.",
		func(s *wrapper.Stats) uint64 { return s.Mismatches }),
	counter("missed_deadlines", "Deadline periods with no message.",
		func(s *wrapper.Stats) uint64 { return s.DeadlinesMissed }),
	counter("discovery_timeouts", "Participants that a publisher's Connect gave up waiting for.",
		func(s *wrapper.Stats) uint64 { return s.DiscoveryTimeouts }),
	counter("panics", "Callbacks that panicked.",
		func(s *wrapper.Stats) uint64 { return s.Panics }),
	counter("failed_calls", "A client's calls that ended in an error, or a server's error replies.",
		func(s *wrapper.Stats) uint64 { return s.FailedCalls }),
	{
		prometheus.NewDesc("ddsbus_backlog_bytes", "Bytes held for the handler, with the overhead of each message and key.", labelNames, nil),
		prometheus.GaugeValue, func(s *wrapper.Stats) uint64 { return s.Backlog },
	},
}

// A Collector reads [wrapper.AllStats] at each scrape, so it adds nothing to the cost of a message.
// An endpoint has series while it is connected.
type Collector struct {
	mu sync.Mutex
	// copies numbers the endpoints whose other labels are equal, by ID. Each keeps its number while
	// it is connected, so that no counter jumps when its twin stops.
	copies map[uint32]int
}

// NewCollector returns a collector to register with Prometheus.
func NewCollector() *Collector { return &Collector{} }

// Describe implements [prometheus.Collector].
func (*Collector) Describe(descs chan<- *prometheus.Desc) {
	for _, s := range allSeries {
		descs <- s.desc
	}
}

// Collect implements [prometheus.Collector].
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	endpoints := wrapper.AllStats()
	c.renumber(endpoints)
	for _, e := range endpoints {
		id := identityOf(&e)
		labels := slices.Concat(id[:], []string{strconv.Itoa(c.copies[e.ID])})
		for _, s := range allSeries {
			metrics <- prometheus.MustNewConstMetric(s.desc, s.kind, float64(s.read(&e.Stats)), labels...)
		}
	}
}

// renumber gives each new endpoint the lowest number that none of its twins has.
func (c *Collector) renumber(endpoints []wrapper.EndpointStats) {
	type slot struct {
		identity
		number int
	}
	copies, taken := make(map[uint32]int, len(endpoints)), map[slot]bool{}
	for _, e := range endpoints {
		if number, known := c.copies[e.ID]; known {
			copies[e.ID], taken[slot{identityOf(&e), number}] = number, true
		}
	}
	for _, e := range endpoints {
		if _, known := copies[e.ID]; !known {
			free := slot{identity: identityOf(&e)}
			for taken[free] {
				free.number++
			}
			copies[e.ID], taken[free] = free.number, true
		}
	}
	c.copies = copies
}
