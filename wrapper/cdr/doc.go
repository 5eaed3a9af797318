// Package cdr encodes and decodes messages in the Common Data Representation, the format of DDS and
// ROS 2. It reads XCDR1 and XCDR2 in both byte orders. It writes the machine's byte order, in XCDR1
// unless part of the type is optional or may evolve. [Codec.Appender] writes the other version.
//
// [For] returns the codec of a type made by "ddsbus gen", or of a plain Go struct. [Encoder],
// [Decoder] and [KeyEncoder] are the pieces that generated code and other codecs are made of.
//
// # Plain structs
//
// The exported fields of a plain struct are encoded in order:
//
//	Go                           IDL
//	bool                         boolean
//	int8 to int64, int           int8 to int64, int64
//	uint8 to uint64, uint        uint8 to uint64, uint64
//	float32, float64             float, double
//	string                       string
//	[N]T, []T, map[K]V           T[N], sequence<T>, map<K, V>
//	struct                       a final struct; one zero byte if it has no fields, as in ROS 2
//	*T as a field                @optional T
//	*T as an element             T; nil is an error
//	time.Time                    struct { int64 sec; uint32 nanosec; }, decoded in the local zone
//	a generated type             itself
//
// Unexported fields are left out, and a struct that has only those is refused. Empty slices and
// maps decode as nil. The "cdr" tag of a field lists options, with commas between:
//
//	"-"        the field is left out
//	"key"      the field is part of the topic's key
//	"bound=N"  the string, slice or map holds at most N
//
// # Limits
//
// Bounds are enforced in both directions. Recursive values nest at most [MaxDepth] deep. A decoder
// checks every length against the bytes that remain before it allocates.
package cdr
