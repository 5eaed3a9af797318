// Package receivequeue is the receiving side of both wires: credits, reassembly, the backlog,
// backpressure, and the goroutine that runs callbacks.
//
// A Stream is the receiving end of one sender's stream. Its messages arrive through an Inbox on the
// legacy wire, or a Reader on the native wire, and are queued for a Consumer. A Dispatcher has one
// queue and one goroutine for all of its Consumers.
//
// The Dispatcher's lock guards it, its Consumers, and their Inboxes, Readers and Streams. It is entered
// by Cyclone's receive thread, by a sender in this process, by timers, and by the dispatcher's
// goroutine. It is released for every callback and every call of a Service, so those may take any
// lock. Under it only leaf locks are taken: a Table's, and a peer connection's. The Table's lock for
// partial messages comes before it.
//
// Invariants:
//   - A Dispatcher runs one callback at a time, in the order of its queue.
//   - A sample whose stamp does not increase is never queued.
//   - A lossless message is never dropped for lack of room. Its stream is held instead.
//   - A credit counts only messages that have been queued, or counted as dropped.
package receivequeue
