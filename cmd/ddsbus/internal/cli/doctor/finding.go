// Package doctor finds out why messages do not arrive.
package doctor

// A Severity says how sure it is that a finding needs fixing.
type Severity string

const (
	// Fault is something that cannot work.
	Fault Severity = "fault"
	// Warning may be meant, or harmless.
	Warning Severity = "warning"
	// Note explains the settings in force.
	Note Severity = "note"
)

// A Finding is one thing that the doctor has to say. Its texts are safe to print.
type Finding struct {
	Severity Severity `json:"severity"`
	// Check names the kind of finding, such as "QoS mismatch".
	Check string `json:"check"`
	// Subject is the topic, service or setting that it is about.
	Subject string `json:"subject"`
	Cause   string `json:"cause"`
	Fix     string `json:"fix,omitempty"`
}
