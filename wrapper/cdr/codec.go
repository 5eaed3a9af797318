package cdr

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
)

// A Codec encodes and decodes messages of type T. It is safe for concurrent use.
type Codec[T any] struct {
	info     TypeInfo
	format   Format
	message  reflect.Type // T, or what it points to
	indirect bool         // T is a pointer
	plan     *plan        // nil for a generated type
	key      *keyPlan     // nil if there is no key

	lacksXCDR1 bool // T is, or holds, a generated type that writes only XCDR2

	// The methods of a generated T, which are quicker to call than through Message.
	appendCDR func(*T, []byte) ([]byte, error)
	decodeCDR func(*T, []byte) error

	getFormat func() (_ Format, isKnown bool)
}

var codecs sync.Map // from the reflect.Type of each T to its *Codec[T]

// For returns the codec for T: a generated type, a plain struct, or a pointer to either. It plans T
// once and remembers the result. The error wraps [ErrUnsupported], and names the field at fault.
func For[T any]() (*Codec[T], error) {
	t := reflect.TypeFor[T]()
	cached, ok := codecs.Load(t)
	if !ok {
		c := &Codec[T]{message: t, indirect: t.Kind() == reflect.Pointer}
		if c.indirect {
			c.message = t.Elem()
		}
		if err := c.prepare(); err != nil {
			return nil, fmt.Errorf("%v: %w", t, err)
		}
		c.getFormat = sync.OnceValues(c.findFormat)
		cached, _ = codecs.LoadOrStore(t, c)
	}
	return cached.(*Codec[T]), nil
}

func (c *Codec[T]) prepare() error {
	if c.message.Kind() != reflect.Struct {
		return fmt.Errorf("%w: a message must be a struct, so make this a field of one", ErrUnsupported)
	}
	if c.indirect && reflect.TypeFor[T]().Name() != "" {
		return fmt.Errorf("%w: a message cannot be a named pointer type; use *%v", ErrUnsupported, c.message)
	}
	generated := generatedType(c.message)
	if generated != nil {
		c.bindMethods()
		if c.info, c.lacksXCDR1 = generated.TypeInfo, generated.lacksXCDR1(); !c.info.Keyed {
			return nil
		}
	}
	root, err := describe(c.message)
	if err != nil {
		return err
	}
	c.format = Format(layout.GetFormat(root))
	if c.key, err = planKey(c.message, root); err != nil || generated != nil {
		return err
	}
	plans := planner{}
	c.plan = plans.plan(c.message, root)
	c.lacksXCDR1 = plans.lacksXCDR1()
	c.info = TypeInfo{
		Name:   typeName(c.message),
		Layout: layout.Fingerprint(root),
		Schema: idl.Describe(root),
		Keyed:  c.key != nil,
		XCDR2:  c.format.isXCDR2(),
	}
	return nil
}

// Info describes the type to other endpoints.
func (c *Codec[T]) Info() TypeInfo { return c.info }

// As returns a codec for T that presents itself as another type, which must have T's layout. A
// plain struct can so stand in for a generated type, with its name, hash and schema.
func (c *Codec[T]) As(info TypeInfo) (*Codec[T], error) {
	if info.Layout != c.info.Layout || info.Keyed != c.info.Keyed || info.XCDR2 != c.info.XCDR2 {
		return nil, fmt.Errorf("%w: %v is not laid out as %s is", ErrUnsupported, c.message, info.Name)
	}
	if field := layout.FindMovedField(c.info.Schema, info.Schema); field != "" {
		return nil, fmt.Errorf("%w: %v has the field %s at another position than %s has", ErrUnsupported, c.message, field, info.Name)
	}
	alias := *c
	alias.info = info
	return &alias, nil
}

var errNilMessage = fmt.Errorf("%w: the message is nil", ErrValue)

// address returns the address of the struct that msg holds or points to.
func (c *Codec[T]) address(msg *T) unsafe.Pointer {
	if c.indirect && msg != nil {
		return *(*unsafe.Pointer)(unsafe.Pointer(msg))
	}
	return unsafe.Pointer(msg)
}

func (c *Codec[T]) bindMethods() {
	if c.indirect {
		c.appendCDR = func(msg *T, dst []byte) ([]byte, error) { return any(*msg).(Message).AppendCDR(dst) }
		c.decodeCDR = func(msg *T, sample []byte) error { return any(*msg).(Message).DecodeCDR(sample) }
		return
	}
	appendCDR, _ := reflect.TypeFor[*T]().MethodByName("AppendCDR")
	decodeCDR, _ := reflect.TypeFor[*T]().MethodByName("DecodeCDR")
	c.appendCDR = appendCDR.Func.Interface().(func(*T, []byte) ([]byte, error))
	c.decodeCDR = decodeCDR.Func.Interface().(func(*T, []byte) error)
}

// Append appends a sample to dst: the encapsulation header and the body, with no trailing padding.
// It allocates only to grow dst and to sort a map. On error it returns dst as it was.
func (c *Codec[T]) Append(dst []byte, msg *T) ([]byte, error) {
	p := c.address(msg)
	if p == nil {
		return dst, errNilMessage
	}
	if c.plan == nil {
		return c.appendCDR(msg, dst)
	}
	var e Encoder
	e.Start(dst, c.format)
	c.plan.write(&e, p)
	return e.Finish()
}

// Decode fills the zero message that msg points to, and ignores any bytes after the value. The
// message then shares no memory with the sample. On error it holds no particular value.
func (c *Codec[T]) Decode(sample []byte, msg *T) error {
	if c.indirect {
		*(*unsafe.Pointer)(unsafe.Pointer(msg)) = reflect.New(c.message).UnsafePointer()
	}
	if c.plan == nil {
		return c.decodeCDR(msg, sample)
	}
	var d Decoder
	if d.Start(sample, c.format) {
		c.plan.read(&d, c.address(msg))
	}
	return d.Err()
}

// KeyHash returns the RTPS key hash of msg, or [ErrNoKey].
func (c *Codec[T]) KeyHash(msg *T) (hash [16]byte, err error) {
	k, err := c.encodeKey(msg)
	if err != nil {
		return hash, err
	}
	defer c.key.encoders.Put(k)
	return k.Sum(c.key.fits), nil
}

// AppendKey appends to dst the bytes that the key hash of msg is made from: the parts of the key in order
// of member id, big-endian and aligned as XCDR2. It returns [ErrNoKey] if the type has no key.
func (c *Codec[T]) AppendKey(dst []byte, msg *T) ([]byte, error) {
	k, err := c.encodeKey(msg)
	if err != nil {
		return dst, err
	}
	defer c.key.encoders.Put(k)
	return k.AppendKey(dst), nil
}

// encodeKey returns a pooled encoder that holds the key of msg as a receiver sees it, with defaults in
// place of nil pointers.
func (c *Codec[T]) encodeKey(msg *T) (*keyState, error) {
	if c.key == nil {
		return nil, ErrNoKey
	}
	p := c.address(msg)
	if p == nil {
		return nil, errNilMessage
	}
	k := c.key.encoders.Get().(*keyState)
	if c.key.encode(k, reflect.NewAt(c.message, p).Elem()); !k.metNil {
		return k, nil
	}
	sample, err := c.Append(nil, msg)
	if err != nil {
		return nil, err
	}
	received := new(T)
	if err := c.Decode(sample, received); err != nil {
		return nil, err
	}
	c.key.encode(k, reflect.NewAt(c.message, c.address(received)).Elem())
	return k, nil
}

// SampleKeyHash returns the key hash of the message in a sample, whatever its byte order.
func (c *Codec[T]) SampleKeyHash(sample []byte) ([16]byte, error) {
	if c.key == nil {
		return [16]byte{}, ErrNoKey
	}
	const minBorrowedSize = 4 << 10 // below it a copy is quicker
	decode := c.Decode
	if len(sample) >= minBorrowedSize {
		decode = c.DecodeBorrowed
	}
	var msg T
	if err := decode(sample, &msg); err != nil {
		return [16]byte{}, err
	}
	return c.KeyHash(&msg)
}
