package wrapper

import (
	"cmp"
	"errors"
	"reflect"
	"sync"
	"unsafe"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/gotype"
	"github.com/ddsbus/ddsbus/internal/keysample"
	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/rostype"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// An Encoding turns messages into the CDR samples of the native wire, and back. [cdr.Codec] is the
// default one. An Encoding is used from many goroutines at once.
//
// It may also have the methods [cdr.Codec.Appender], for [WithRepresentation], and [cdr.Codec.AppendKey], for
// [Publisher.Dispose] and [WithInstanceStates]. With that option or exclusive ownership, Decode and AppendKey
// also run on Cyclone's receive thread, once for each new key.
type Encoding[T any] interface {
	// Append appends msg's sample to dst, with its encapsulation header. It must not keep dst or msg.
	Append(dst []byte, msg *T) ([]byte, error)
	// Decode fills msg, which is zero, from sample. The result must share no memory with sample, which is
	// read-only.
	Decode(sample []byte, msg *T) error
	// KeyHash returns the RTPS key hash of msg. It is called only if Info says that the type has a key.
	KeyHash(msg *T) ([16]byte, error)
	// SampleKeyHash returns the key hash of the message in sample. It runs on Cyclone's receive thread,
	// so it must not block.
	SampleKeyHash(sample []byte) ([16]byte, error)
	// Info describes the type to other endpoints.
	Info() cdr.TypeInfo
}

var errEncodingWithCodec = errors.New("an Encoding is for the native wire, and WithCodec selects the legacy wire")

// formatSettings is what options say about one of an endpoint's types.
type formatSettings struct {
	codec    Codec
	encoding any
	typeName string
	// advertised is nil without WithAdvertisedType.
	advertised *MessageType
	// representation is that of a server or a client. A publisher's is chosen as it connects.
	representation cyclone.Representation
}

// A format is how one type travels, on either wire.
type format[T any] struct {
	append  func(dst []byte, msg *T) ([]byte, error)
	decode  func(data []byte, msg *T) error // msg is zero
	keyHash func(msg *T) ([16]byte, error)  // nil unless the type has a key
	keys    *keyCodec[T]                    // nil unless its key can be sent alone
	other   *format[T]                      // encodes the other representation, unless it is nil
	codec   Codec                           // nil on the native wire
	// verbatim is the type's kind if a message is its own encoding: a string, a []byte or a Payload.
	verbatim  reflect.Kind
	scratches sync.Pool

	cdr            *cdr.Codec[T] // nil unless that is the Encoding
	getPlainLayout func() plainLayout
}

// newFormat also describes the type to the core. A type that cannot travel is noted in s.
func newFormat[T any](s *settings, given formatSettings, kind *discovery.Type) *format[T] {
	f := &format[T]{}
	f.prepare()
	var err error
	if given.codec != nil {
		err = f.useCodec(given, kind)
	} else {
		err = f.useCDR(given, kind)
	}
	if given.advertised != nil {
		given.advertised.applyTo(kind, s.Wire)
	}
	if err != nil {
		s.err = errors.Join(s.err, newError(InvalidArgument, "%w", err))
	} else if s.ReportsStates && f.keys == nil {
		s.err = errors.Join(s.err, errNoKeyCodec)
	}
	return f
}

// prepare sets up what f makes on demand.
func (f *format[T]) prepare() {
	f.scratches.New = func() any { return new(scratch[T]) }
	f.getPlainLayout = sync.OnceValue(f.findPlainLayout)
}

func (f *format[T]) useCodec(given formatSettings, kind *discovery.Type) error {
	codec, t := given.codec, reflect.TypeFor[T]()
	if given.encoding != nil {
		return errEncodingWithCodec
	}
	*kind, f.codec = describeMessage(codec, given.typeName, new(T)), codec
	f.append = func(dst []byte, msg *T) ([]byte, error) { return codec.Append(dst, msg) }
	f.decode = func(data []byte, msg *T) error { return codec.Decode(data, msg) }
	switch {
	case t == reflect.TypeFor[Payload]():
		f.verbatim, kind.Verbatim = reflect.Struct, true
		f.decode = func(data []byte, msg *T) error { return decodeOwned(codec, data, msg) }
		return nil
	case t.Kind() == reflect.Interface:
		f.append = func(dst []byte, msg *T) ([]byte, error) {
			if data, ok := getVerbatimBytes(codec, msg); ok {
				return append(dst, data...), nil
			}
			return codec.Append(dst, msg)
		}
	case isVerbatim(codec) && (t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8):
		f.verbatim, kind.Verbatim = t.Kind(), true
		f.decode = f.adopt
	}
	return codec.Check(t)
}

func (f *format[T]) useCDR(given formatSettings, kind *discovery.Type) error {
	if reflect.TypeFor[T]() == reflect.TypeFor[Payload]() {
		return errors.New("a Payload is for the legacy wire, so it needs WithCodec")
	}
	encoding, ok := given.encoding.(Encoding[T])
	if !ok && given.encoding != nil {
		return errors.New("the Encoding is not for " + reflect.TypeFor[T]().String())
	}
	if !ok {
		var err error
		if encoding, err = cdr.For[T](); err != nil {
			return err
		}
	}
	info := encoding.Info()
	*kind = discovery.Type{
		Name: cmp.Or(given.typeName, info.Name), Layout: info.Layout, Schema: info.Schema, XCDR2: info.XCDR2,
	}
	if given.encoding == nil {
		kind.GoType = gotype.DescribeIfSpecial(reflect.TypeFor[T]())
	}
	if kind.Name == "" {
		return errors.New("the type has no name, so it needs WithTypeName")
	}
	root, err := idl.ParseDescription(info.Schema)
	if err == nil {
		kind.FieldOrder = layout.NewFieldOrder(root)
	} else {
		root = nil // a user's Encoding may have no schema
	}
	if kind.Name == info.Name {
		kind.Hash = info.Hash
	}
	kind.ROS = rostype.New(root, kind.Hash)
	f.append, f.decode = encoding.Append, encoding.Decode
	f.cdr, _ = encoding.(*cdr.Codec[T])
	if info.Keyed {
		f.keyHash, kind.KeyOf = encoding.KeyHash, encoding.SampleKeyHash
		if sized, ok := encoding.(interface{ MaxKeySize() int }); ok {
			kind.KeySize = uint32(sized.MaxKeySize())
		}
		if keyed, ok := encoding.(keyedEncoding[T]); ok && schema.IsKeyed(root) {
			f.keys = &keyCodec[T]{keysample.New(root), keyed}
			kind.Keys = f.keys
		}
	}
	return f.useRepresentations(encoding, root, given.representation, kind)
}

// adopt makes a verbatim message of bytes that the core has given away.
func (f *format[T]) adopt(data []byte, msg *T) error {
	if f.verbatim == reflect.String {
		*(*string)(unsafe.Pointer(msg)) = adoptString(data)
	} else {
		*(*[]byte)(unsafe.Pointer(msg)) = data
	}
	return nil
}

// bytesOf returns a verbatim message's own memory, which must only be read.
func (f *format[T]) bytesOf(msg *T) []byte {
	switch f.verbatim {
	case reflect.String:
		return lendBytes(*(*string)(unsafe.Pointer(msg)))
	case reflect.Struct:
		return lendBytes((*Payload)(unsafe.Pointer(msg)).data)
	default:
		return *(*[]byte)(unsafe.Pointer(msg))
	}
}

// A scratch is where a message is encoded. It holds the message too, because a pointer to the
// caller's copy would move that to the heap.
type scratch[T any] struct {
	msg   T
	bytes []byte
	key   [16]byte
}

// send encodes msg and passes it to deliver, which must not keep the bytes.
func (f *format[T]) send(msg *T, deliver func(payload []byte, key [16]byte) error) error {
	if f.verbatim != reflect.Invalid {
		return deliver(f.bytesOf(msg), [16]byte{})
	}
	return f.encode(nil, msg, deliver)
}

// encode is send for a message that needs encoding. It does that in room, unless that is nil.
func (f *format[T]) encode(room []byte, msg *T, deliver func(payload []byte, key [16]byte) error) error {
	if f.append == nil {
		return NotConnected // the type cannot travel, so Connect has failed
	}
	s, own := f.scratches.Get().(*scratch[T]), room == nil
	s.msg = *msg
	if own {
		room = s.bytes[:0]
	}
	bytes, err := f.append(room, &s.msg)
	if err == nil && f.keyHash != nil {
		s.key, err = f.keyHash(&s.msg)
	}
	if err != nil {
		err = newEncodeError[T](err)
	} else {
		if own {
			s.bytes = bytes
		}
		err = deliver(bytes, s.key)
	}
	var zero T
	s.msg = zero
	f.scratches.Put(s)
	return err
}
