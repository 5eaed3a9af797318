// Package wrapper is ddsbus's typed API: publishers, subscribers, servers and clients of Go types,
// on Eclipse Cyclone DDS.
//
// By default an endpoint is on the native wire. There T is a generated type or a plain struct, and
// travels as standard CDR, so the other end may be any DDS program. [WithCodec] puts an endpoint on
// the legacy wire instead, where it talks to package compat/datacenter.
//
// The New functions return an endpoint that is connected, on a [Node]. The Create functions return
// one that is named and not yet connected, on a default node:
//
//	pub := wrapper.CreatePublisher[Pose]("odometry")
//	pub.SetDurability()
//	if err := pub.Connect("pose"); err != nil {
//		return err
//	}
//	defer pub.Release()
//	return pub.PubMsg(Pose{X: 1})
//
// [MultiPublisher], [MultiSubscriber], [MultiServer] and [MultiClient] are for topics and types that
// are chosen at run time. [PullSubscriber] receives in a range loop, in place of a handler.
//
// Large messages cross one host through shared memory. [Publisher.Loan] and [BorrowingSubscriber] also
// save the copies into and out of it.
//
// Stop disconnects an endpoint and discards the messages that it has not handled. Shutdown handles
// them first, and returns an error if that fails. A call that can block for seconds takes a context,
// or has a variant that does, such as [Publisher.PubMsgContext] and [NewNodeContext].
//
// Every method is safe to call from any goroutine. An endpoint's callbacks run one at a time, on a
// goroutine of its own, and may block, publish, make calls and stop anything. A panic in one is
// recovered, counted and logged. Whatever goes wrong outside a call is counted in [Stats] and
// logged with log/slog: see [WithLogger].
package wrapper
