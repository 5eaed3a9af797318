// Package shm holds the payloads of large messages in memory that processes of one host share.
// docs/wire.md specifies the layout.
//
// A sender's Pool has one segment at a time: a sealed memfd that only the sender can write, and in which
// it allocates Blocks. Each receiver has an attachment to the segment, which it sees as a Mapping. That
// adds a table with one entry for each payload that the receiver has been sent. The sender fills an
// entry, and the receiver takes it as a View and clears it when it has finished.
//
// A Pool's lock is a leaf. It guards the pool, its segments and their blocks and attachments. It is
// entered by senders, by a timer, and by one goroutine for each attachment. A Mapping has no lock: the
// caller serializes the methods that take entries.
//
// Invariants:
//   - A block's memory is reused only once it has no holder, and each entry that refers to it has been
//     cleared or belongs to a receiver that has closed its connection.
//   - A receiver closes its connection only once it has no View.
//   - Neither end can make the other's memory accesses fault.
package shm
