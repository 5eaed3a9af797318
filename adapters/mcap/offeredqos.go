package mcap

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/wrapper"
)

// An offeredProfile is one publisher's QoS in rosbag2's offered_qos_profiles. A policy is the number of
// an rmw enumerator in Humble, and its name in Jazzy. Both read numbers.
type offeredProfile struct {
	History                      any         `yaml:"history"`
	Depth                        int         `yaml:"depth"`
	Reliability                  any         `yaml:"reliability"`
	Durability                   any         `yaml:"durability"`
	Deadline                     rmwDuration `yaml:"deadline"`
	Lifespan                     rmwDuration `yaml:"lifespan"`
	Liveliness                   any         `yaml:"liveliness"`
	Lease                        rmwDuration `yaml:"liveliness_lease_duration"`
	AvoidROSNamespaceConventions bool        `yaml:"avoid_ros_namespace_conventions"`
}

// An rmwPolicy is the value of a policy that is not ddsbus's default.
type rmwPolicy struct {
	name                  string
	number, defaultNumber int
}

var (
	rmwKeepAll        = rmwPolicy{"keep_all", 2, 1}
	rmwBestEffort     = rmwPolicy{"best_effort", 2, 1}
	rmwTransientLocal = rmwPolicy{"transient_local", 1, 2}
	rmwManualByTopic  = rmwPolicy{"manual_by_topic", 3, 1}
)

func (p rmwPolicy) getNumber(isSet bool) int {
	if isSet {
		return p.number
	}
	return p.defaultNumber
}

func (p rmwPolicy) matches(value any) bool { return value == p.name || value == p.number }

type rmwDuration struct {
	Seconds     uint64 `yaml:"sec"`
	Nanoseconds uint64 `yaml:"nsec"`
}

// encodeDuration writes 0, which is no limit, as rmw's infinity.
func encodeDuration(d time.Duration) rmwDuration {
	d = cmp.Or(d, math.MaxInt64)
	return rmwDuration{uint64(d / time.Second), uint64(d % time.Second)}
}

// decode returns 0 for infinity, which some versions of rmw wrote as 2^31-1 seconds.
func (d rmwDuration) decode() time.Duration {
	if d.Seconds >= math.MaxInt32 || d.Nanoseconds > math.MaxUint32 {
		return 0
	}
	return time.Duration(d.Seconds)*time.Second + time.Duration(d.Nanoseconds)
}

func formatOfferedQoS(q wrapper.QoS) string {
	text, _ := yaml.Marshal([]offeredProfile{{ // a struct of numbers cannot fail
		History: rmwKeepAll.getNumber(q.History == wrapper.KeepAll), Depth: q.Depth,
		Reliability: rmwBestEffort.getNumber(q.Reliability == wrapper.BestEffort),
		Durability:  rmwTransientLocal.getNumber(q.Durability == wrapper.TransientLocal),
		Deadline:    encodeDuration(q.Deadline), Lifespan: encodeDuration(q.Lifespan),
		Liveliness: rmwManualByTopic.getNumber(q.Liveliness.Manual), Lease: encodeDuration(q.Liveliness.Lease),
	}})
	return string(text)
}

// maxOfferedQoSSize is enough for 3,000 publishers.
const maxOfferedQoSSize = 1 << 20

// parseOfferedQoS returns a QoS that matches each subscriber that one of the profiles matches.
func parseOfferedQoS(text string) (wrapper.QoS, error) {
	if len(text) > maxOfferedQoSSize {
		return wrapper.QoS{}, fmt.Errorf("it has %d bytes, and the limit is %d", len(text), maxOfferedQoSSize)
	}
	var profiles []offeredProfile
	if err := yaml.Unmarshal([]byte(text), &profiles); err != nil {
		return wrapper.QoS{}, err
	}
	merged := wrapper.DefaultQoS()
	for i, profile := range profiles {
		if i == 0 {
			merged = profile.decode()
		} else {
			merged = mergeQoS(merged, profile.decode())
		}
	}
	return merged, nil
}

func (p *offeredProfile) decode() wrapper.QoS {
	q := wrapper.DefaultQoS()
	if p.Depth > 0 { // Fast DDS does not announce a publisher's history
		q.Depth = min(p.Depth, wrapper.MaxDepth)
	}
	if rmwKeepAll.matches(p.History) {
		q.History = wrapper.KeepAll
	}
	if rmwBestEffort.matches(p.Reliability) {
		q.Reliability = wrapper.BestEffort
	}
	if rmwTransientLocal.matches(p.Durability) {
		q.Durability = wrapper.TransientLocal
	}
	q.Deadline, q.Lifespan = p.Deadline.decode(), p.Lifespan.decode()
	q.Liveliness = wrapper.Liveliness{Lease: p.Lease.decode(), Manual: rmwManualByTopic.matches(p.Liveliness)}
	return q
}

// mergeQoS returns the QoS of one publisher that replaces two.
func mergeQoS(a, b wrapper.QoS) wrapper.QoS {
	merged := a
	merged.History, merged.Depth = max(a.History, b.History), max(a.Depth, b.Depth)
	merged.Reliability, merged.Durability = min(a.Reliability, b.Reliability), max(a.Durability, b.Durability)
	if a.Durability == wrapper.TransientLocal && b.Durability == wrapper.TransientLocal {
		merged.Depth = min(a.Depth+b.Depth, wrapper.MaxDepth) // it has to keep both histories, as on /tf_static
	}
	merged.Deadline = getShorterLimit(a.Deadline, b.Deadline)
	merged.Liveliness.Lease = getShorterLimit(a.Liveliness.Lease, b.Liveliness.Lease)
	merged.Liveliness.Manual = a.Liveliness.Manual || b.Liveliness.Manual
	if merged.Lifespan = max(a.Lifespan, b.Lifespan); a.Lifespan == 0 || b.Lifespan == 0 {
		merged.Lifespan = 0
	}
	return merged
}

// getShorterLimit treats 0 as no limit.
func getShorterLimit(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), cmp.Or(b, a)) }
