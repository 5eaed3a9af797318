// Package datacenter is the API of the old "datacenter" message bus, on DDS: bool results, SPI
// callbacks and byte-string payloads. It talks to itself, and to package wrapper's endpoints that
// have a codec. The migrate-lint command rewrites its call sites to package wrapper.
//
// Every method is safe to call from any goroutine. An API's callbacks run one at a time, on a
// goroutine of its own, and may block, send, and stop any API. A method that returns false leaves
// the reason in LastError. Settings apply before Connect, and after it they are logged and ignored.
//
// The C++ library is not public. These points are our reading of it:
//
//   - A service's Connect takes its name. For publishers and subscribers it takes only a label,
//     since they meet by topic.
//   - A subscription to "room/" takes every topic below it, and one to "" takes all. Any other
//     takes one topic, and is no prefix as it was in ZeroMQ.
//   - IPubSpi's methods, and the meaning of OnRspMsg's requestID and ok.
//   - An SPI may be nil, and when Create repeats a name the first SPI stays.
//   - Asynchronous calls, and a timeout of 0 or less, time out after five seconds.
package datacenter
