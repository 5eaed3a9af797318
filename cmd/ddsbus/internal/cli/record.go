package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/wrapper"
)

// The records are the JSON forms, which docs/cli.md describes.

type processRecord struct {
	Participant string `json:"participant"`
	PID         int    `json:"pid,omitempty"`
	Local       bool   `json:"local,omitempty"`
	Foreign     bool   `json:"foreign,omitempty"`
	Vendor      string `json:"vendor,omitempty"`
}

func processOf(p *wrapper.ParticipantInfo) processRecord {
	return processRecord{p.ID, p.PID, p.Local, p.Foreign, p.Vendor}
}

type endpointRecord struct {
	Role    wrapper.Role  `json:"role"`
	Topic   string        `json:"topic"`
	Subtree bool          `json:"subtree,omitempty"`
	Kind    topology.Kind `json:"kind"`
	Wire    wrapper.Wire  `json:"wire"`
	Bridge  bool          `json:"bridge,omitempty"`
	Gateway bool          `json:"gateway,omitempty"`
	Node    string        `json:"node"`
	Name    string        `json:"name,omitempty"`
	processRecord
	Type  wrapper.MessageType `json:"type,omitzero"`
	Reply wrapper.MessageType `json:"reply,omitzero"`
	QoS   qosRecord           `json:"qos"`
	Host  string              `json:"host,omitempty"`
}

func recordsOf(endpoints []*topology.Endpoint) []endpointRecord {
	records := make([]endpointRecord, len(endpoints))
	for i, e := range endpoints {
		records[i] = endpointRecord{
			e.Role, e.Topic, e.Subtree, topology.KindOf(e), e.Wire, e.Relay, e.Gateway, topology.NodeName(e), e.Name,
			processOf(&e.Participant), e.Type, e.Reply, qosOf(&e.QoS), e.Host.String(),
		}
	}
	return records
}

// ROS 2's words for QoS.
const (
	reliable       = "reliable"
	bestEffort     = "best_effort"
	volatile       = "volatile"
	transientLocal = "transient_local"
)

type qosRecord struct {
	Reliability string  `json:"reliability"`
	Durability  string  `json:"durability"`
	History     string  `json:"history"`
	Depth       int     `json:"depth"`
	Backlog     int     `json:"backlog"`
	Deadline    float64 `json:"deadline,omitempty"`
	Lifespan    float64 `json:"lifespan,omitempty"`
	Lease       float64 `json:"lease,omitempty"`
	Manual      bool    `json:"manual_liveliness,omitempty"`
	Partition   string  `json:"partition,omitempty"`
	Exclusive   bool    `json:"exclusive,omitempty"`
	Strength    int32   `json:"strength,omitempty"`
	TimeFilter  float64 `json:"time_filter,omitempty"`
}

func qosOf(q *wrapper.QoS) qosRecord {
	r := qosRecord{
		reliable, volatile, "keep_last", q.Depth, q.Backlog,
		q.Deadline.Seconds(), q.Lifespan.Seconds(), q.Liveliness.Lease.Seconds(), q.Liveliness.Manual, q.Partition,
		q.Ownership.Exclusive, q.Ownership.Strength, q.MinSeparation.Seconds(),
	}
	if q.Reliability == wrapper.BestEffort {
		r.Reliability = bestEffort
	}
	if q.Durability == wrapper.TransientLocal {
		r.Durability = transientLocal
	}
	if q.History == wrapper.KeepAll {
		r.History = "keep_all"
	}
	return r
}

// settingsText lists an endpoint's QoS and address, leaving out the rarer settings that are unset.
func settingsText(e *topology.Endpoint) string {
	r := qosOf(&e.QoS)
	parts := []string{r.Reliability, r.Durability, r.History}
	if e.QoS.History == wrapper.KeepLast {
		parts[2] += fmt.Sprint(" ", r.Depth)
	}
	add := func(isSet bool, words ...any) {
		if isSet {
			parts = append(parts, fmt.Sprint(words...))
		}
	}
	limit := func(name string, d time.Duration) { add(d != 0, name+" ", d) }
	limit("deadline", e.QoS.Deadline)
	limit("lifespan", e.QoS.Lifespan)
	limit("lease", e.QoS.Liveliness.Lease)
	limit("time filter", e.QoS.MinSeparation)
	add(r.Exclusive, "exclusive")
	add(r.Exclusive && topology.Provides(e), "strength ", r.Strength)
	add(r.Manual, "manual liveliness")
	add(r.Partition != "", "partition ", r.Partition)
	add(e.Host.Port != 0, "host ", e.Host.String())
	return strings.Join(parts, ", ")
}
