// Package bus is the core under both public APIs: endpoints, nodes and the registry. It composes the
// packages below it, which docs/architecture.md describes.
//
// An Endpoint outlives its connections, and a session is one connection. A session has a
// receivequeue.Consumer for its callbacks, and sends through a sendqueue.Outbox on the legacy wire or a
// sendqueue.TopicStream on the native wire. This package decides which peers an endpoint works with,
// and matches replies to calls.
//
// It is entered by users' goroutines, by dispatchers, and by Cyclone, which calls back from its own
// threads and from within calls that create, delete and write. So no lock that such a callback takes is
// held across one of those calls. Locks are taken in this order:
//
//  1. Endpoint.mu, which is held throughout Connect; then Node.mu, and the participants' lock
//  2. a subscriber's topicsMu, or a publisher's notifyMu
//  3. the advertiser's lock, and then the discovery cache's event lock
//  4. the matchMu of a native reader or writer
//  5. a client's mu, or a server's requestMu or replyMu
//  6. a dispatcher's lock or a send queue's monitor, never both
//
// A native Multi endpoint takes the lock of its children after level 2, and then a child's from level 1.
package bus
