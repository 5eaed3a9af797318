package wrapper

import "reflect"

// A Codec turns messages into the opaque bytes of the legacy wire, and back.
// Package adapters has the usual ones. A Codec is used from many goroutines at once.
type Codec interface {
	// Name is the format's name, such as "msgpack", as tools and logs show it.
	Name() string
	// Check returns an error if the codec cannot carry messages of type t. Connect calls it, unless
	// the endpoint is a Multi one.
	Check(t reflect.Type) error
	// Append appends the encoding of the message that msg points to, and does not keep msg.
	Append(dst []byte, msg any) ([]byte, error)
	// Decode fills the message that msg points to. It does not change data, and the result shares no
	// memory with data. msg is a zero message, unless it is the target given to Payload.Decode or Call.
	Decode(data []byte, msg any) error
}

// A TypeDescriber is a Codec whose format has schemas. Endpoints advertise what it returns, so that
// tools can show their messages.
type TypeDescriber interface {
	// DescribeType returns the name and the schema of the message that msg points to, which may be
	// a zero message. Both are empty if it has none.
	DescribeType(msg any) (name, schema string)
}

// A verbatimCodec says that a string or []byte message is its own encoding, so that an endpoint
// can skip the copy through Append and Decode.
type verbatimCodec interface {
	Verbatim()
}
