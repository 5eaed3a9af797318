package wire

import (
	"iter"
	"time"
)

// A ControlKind says what a Control means.
type ControlKind uint32

// The kinds of control.
const (
	ControlCredit   ControlKind = iota + 1 // Count messages have arrived, the last sample with Stamp
	ControlHold                            // the same, and send no more until the next credit
	ControlGone                            // the inbox does not exist
	ControlPoll                            // send a credit once the sample with Stamp has arrived
	ControlLost                            // Count messages so far were meant for the receiver and never arrived
	ControlEnd                             // the stream has ended
	ControlPing                            // send this back as a pong
	ControlPong                            // the credits that follow are up to date
	ControlResend                          // a credit, and the sample after Stamp is missing
	ControlCheck                           // the history has arrived, so check the sequence of all that follows
	ControlChecking                        // the answer to that
	ControlHistory                         // the samples up to Stamp are history
)

// The controls that carry the deadlines of native calls.
const (
	ControlTimeout      ControlKind = iota + 16 // call Count has the timeout Stamp, in ns
	ControlTimeoutRange                         // so have TimeoutRangeSize calls from Count on
	ControlTimeoutQuery                         // from a server: send the timeout of call Count

	TimeoutRangeSize = 256
)

// The controls of shared memory.
const (
	ControlShared          ControlKind = iota + 32 // the native sample with Stamp is in shared memory
	ControlConfirmReceiver                         // this participant has accepted the AttachRequest whose proof is Count
	ControlConfirmSender                           // this participant has made that request
)

// IsFromReceiver reports whether a control of this kind is addressed to the sending end of a stream.
func (k ControlKind) IsFromReceiver() bool {
	return k <= ControlGone || k == ControlPong || k == ControlResend || k == ControlChecking
}

// A Control is a message between the two ends of a stream, on either wire.
type Control struct {
	Kind          ControlKind
	Stream, Inbox uint32
	Stamp         int64
	Count         uint64
}

// Append appends the control's encoding.
func (c *Control) Append(to []byte) []byte {
	to = le.AppendUint32(le.AppendUint32(le.AppendUint32(to, uint32(c.Kind)), c.Stream), c.Inbox)
	return le.AppendUint64(le.AppendUint64(to, uint64(c.Stamp)), c.Count)
}

// ParseControls yields the controls in the body of a packet.
func ParseControls(b []byte) iter.Seq[Control] {
	const size = 28
	return func(yield func(Control) bool) {
		for b := b; len(b) >= size; b = b[size:] {
			if !yield(Control{ControlKind(le.Uint32(b)), le.Uint32(b[4:]), le.Uint32(b[8:]), int64(le.Uint64(b[12:])), le.Uint64(b[20:])}) {
				return
			}
		}
	}
}

// The parameters of flow control that both ends rely on.
const (
	// SampleOverhead is what a sample costs beyond its bytes, in a window and in a send queue.
	SampleOverhead = 128
	// InitialWindow applies until a receiver's first credit. Cyclone drops what arrives before a reader
	// has matched the writer, and is slow to retransmit much of it.
	InitialWindow = 32 << 10
	// MinWindow is the least that a peer's window counts as, since a smaller one would stop a stream.
	MinWindow = 16 << 10
	// MaxWindow is the most, which bounds a stream's memory.
	MaxWindow = 16 << 20
	// CreditDelay is how long a receiver may delay a credit that no sender is waiting for.
	CreditDelay = 500 * time.Millisecond
	// StallTimeout is how long a receiver may be silent. It leaves the scheduler a margin within the
	// 100 ms that the delivery contract allows.
	StallTimeout         = 70 * time.Millisecond
	PollsPerStallTimeout = 4
	PollInterval         = StallTimeout / PollsPerStallTimeout
	// MaxStall bounds the wait for a receiver that answers and makes no progress.
	MaxStall = 2 * time.Second
	// SequenceModulus is the range of the sequence number in the stamps of a resumable stream, and so
	// their resolution in nanoseconds.
	SequenceModulus = 4096
)
