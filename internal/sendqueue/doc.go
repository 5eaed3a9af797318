// Package sendqueue is the sending side of both wires: batching, credit-based flow control, stalled
// receivers, and recovery after a partition or a pause.
//
// A stream is an ordered queue in front of one writer. A TopicStream writes the samples of a native
// topic to all of its readers. A packet stream writes legacy packets to one inbox, and an Outbox has
// one for each inbox that its Publishers, clients and servers send to.
//
// A monitor, which is a mutex and a condition, guards a TopicStream, or an Outbox with all its streams
// and Publishers. It is entered by senders, by Cyclone's threads with controls and discovery events, by
// timers, and by at most one goroutine at a time that writes a stream. Any of them may become that
// goroutine. It releases the monitor for each write, which can deliver to this very process, so no
// caller may hold a lock that a receiver takes, but around Post. Under a monitor only leaf locks are
// taken: a Table's, a peer connection's, a shm.Pool's, and the discovery cache's state lock.
//
// Invariants:
//   - A stream's stamps strictly increase.
//   - While a receiver that is waited for has a window of uncredited samples, only a probe is written.
//   - No sample is overwritten in Cyclone's history while such a receiver needs it.
//   - Every message that was meant for a receiver is credited by it, or reported to it as lost.
package sendqueue
