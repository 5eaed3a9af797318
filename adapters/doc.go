// Package adapters connects the typed API to programs that still use the legacy one.
//
// Its codecs put typed values on the legacy wire, as the same bytes that a legacy program sends:
//
//	pub := wrapper.CreatePublisher[Pose]("pose", wrapper.WithCodec(adapters.Msgpack()))
//
// They are [Msgpack], [JSON], [JSONv2], [Gob], [Binary] and [Raw]. [NewCodec] makes one of any two
// functions, and package adapters/protobuf has one for Protocol Buffers.
//
// A [Bridge] then relays a topic or a service between the legacy wire and the native one, while its
// programs move.
package adapters
