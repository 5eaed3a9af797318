package dynamic

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/rostype"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A Type is a struct or union that was loaded at run time. It is the CDR codec of its messages, and
// makes the same bytes as generated code does. It is safe for concurrent use.
type Type struct {
	node *node
	wire func() *wire // worked out at first use, since most types are only parts of others
}

// wire is what a type needs in order to be that of a whole sample.
type wire struct {
	info       cdr.TypeInfo
	format     cdr.Format
	firstChunk int       // of the values that decoding takes
	writeKey   keyWriter // nil if there is no key
	keyFits    bool
	ros        *rostype.Type
}

func newType(n *node) *Type { return &Type{node: n, wire: sync.OnceValue(n.planWire)} }

func (n *node) planWire() *wire {
	w := &wire{
		info: cdr.TypeInfo{
			Name:   n.schema.String(),
			Layout: layout.Fingerprint(n.schema),
			Schema: idl.Describe(n.schema),
			XCDR2:  layout.NeedsXCDR2(n.schema),
		},
		format:     cdr.Format(layout.GetFormat(n.schema)),
		firstChunk: max(n.countSlots(maxChunk), 1),
	}
	if s, ok := n.schema.(*schema.Struct); ok {
		w.info.Name, w.info.Hash = s.DDSName(), ros.Hash(s)
	}
	w.ros = rostype.New(n.schema, w.info.Hash)
	if w.info.Keyed = schema.IsKeyed(n.schema); w.info.Keyed {
		w.writeKey, w.keyFits = n.planKey(), layout.KeyFits(n.schema)
	}
	return w
}

// countSlots returns how many fields a struct and the structs in it have, up to a limit.
func (n *node) countSlots(limit int) int {
	count := len(n.fields)
	for i := 0; i < len(n.fields) && count < limit; i++ {
		if !n.fields[i].boxed {
			count += n.fields[i].node.countSlots(limit - count)
		}
	}
	return min(count, limit)
}

// Name returns the name that people use: "std_msgs/msg/String" for a ROS 2 type, and
// "module::Type" for any other.
func (t *Type) Name() string {
	if s, ok := t.node.schema.(*schema.Struct); ok && s.ROS {
		return s.ROSName()
	}
	return t.node.schema.String()
}

// String returns [Type.Name].
func (t *Type) String() string { return t.Name() }

// A Field describes one field of a [Type].
type Field struct {
	Name     string // as the schema spells it
	Type     string // as IDL spells it, such as "sequence<double, 3>"
	Doc      string // the comment in the schema's source
	Key      bool   // marked @key
	Optional bool   // marked @optional
	Message  *Type  // if the field is a struct or union, or a collection of them
}

// Fields returns the type's fields in order, inherited ones first. Those of a union are its
// discriminator, named "_d", and its cases.
func (t *Type) Fields() []Field {
	fields := make([]Field, len(t.node.fields))
	for i, f := range t.node.fields {
		inner := f.node
		for inner.elem != nil {
			inner = inner.elem
		}
		fields[i] = Field{f.Name, f.Type.String(), f.Doc, f.Key, f.Optional, inner.public}
	}
	return fields
}

// New returns a message whose fields have the schema's defaults.
func (t *Type) New() Message { return Message{typ: t} }

// Info describes the type to other endpoints.
func (t *Type) Info() cdr.TypeInfo { return t.wire().info }

// valueOf returns what msg holds, if it is of this type or of one that was loaded from the same
// definition. The zero Message has the defaults of any type.
func (t *Type) valueOf(msg *Message) (value, error) {
	switch {
	case msg == nil:
		return value{}, fmt.Errorf("%w: the message is nil", cdr.ErrValue)
	case msg.typ != t && msg.typ != nil && msg.typ.wire().info.Schema != t.wire().info.Schema:
		return value{}, fmt.Errorf("%w: the message is a %v, which differs from this %v", ErrWrongType, msg.typ, t)
	}
	return msg.value, nil
}

// Append appends a sample to dst: the encapsulation header and the body, with no trailing padding.
// It allocates only to grow dst. On error it returns dst as it was.
func (t *Type) Append(dst []byte, msg *Message) ([]byte, error) {
	return t.appendAs(dst, msg, t.wire().format)
}

// Appender returns a function like [Type.Append] that writes version v. The error wraps
// [cdr.ErrUnsupported], and says why the type has no form in that version.
func (t *Type) Appender(v cdr.Version) (func(dst []byte, msg *Message) ([]byte, error), error) {
	if err := layout.CheckXCDR1(t.node.schema); err != nil && v != cdr.Version2 {
		return nil, fmt.Errorf("%w in XCDR1: %w", cdr.ErrUnsupported, err)
	}
	format := t.wire().format.In(v)
	return func(dst []byte, msg *Message) ([]byte, error) { return t.appendAs(dst, msg, format) }, nil
}

func (t *Type) appendAs(dst []byte, msg *Message, format cdr.Format) ([]byte, error) {
	v, err := t.valueOf(msg)
	if err != nil {
		return dst, err
	}
	var e cdr.Encoder
	e.Start(dst, format)
	t.node.write(&e, v)
	return e.FinishAs(t.wire().format)
}

// Decode sets msg from a sample, and ignores any bytes after the value. The message shares no memory
// with the sample. On error msg is left alone.
func (t *Type) Decode(sample []byte, msg *Message) error {
	w := t.wire()
	d := decoder{chunk: w.firstChunk}
	if d.Start(sample, w.format) {
		if v := t.node.read(&d); d.Err() == nil {
			*msg = Message{t, v}
		}
	}
	return d.Err()
}

// NormalizeSample returns sample in the form that [Type.Decode] reads. It is for a sample that no subscriber of the
// type has received, such as one in a recording. It returns a converted copy if the sample's length shows that its
// wstrings are in the form of rmw_cyclonedds from Lyrical on, and otherwise sample itself.
func (t *Type) NormalizeSample(sample []byte) []byte {
	if ros := t.wire().ros; ros.HasWStrings() {
		return ros.ToWideUnits(sample, rostype.WideUnits)
	}
	return sample
}

// KeyHash returns the RTPS key hash of msg, or [cdr.ErrNoKey].
func (t *Type) KeyHash(msg *Message) ([16]byte, error) {
	k, err := t.encodeKey(msg)
	if err != nil {
		return [16]byte{}, err
	}
	return k.Sum(t.wire().keyFits), nil
}

// AppendKey appends to dst the bytes that the key hash of msg is made from, as [cdr.Codec.AppendKey] does.
func (t *Type) AppendKey(dst []byte, msg *Message) ([]byte, error) {
	k, err := t.encodeKey(msg)
	if err != nil {
		return dst, err
	}
	return k.AppendKey(dst), nil
}

func (t *Type) encodeKey(msg *Message) (*cdr.KeyEncoder, error) {
	w := t.wire()
	v, err := t.valueOf(msg)
	if err != nil || w.writeKey == nil {
		return nil, cmp.Or(err, cdr.ErrNoKey)
	}
	k := cdr.NewKeyEncoder(cdr.XCDR2)
	w.writeKey(k, v)
	return k, nil
}

// MaxKeySize returns the size in bytes of the type's largest serialized key, or 0 if it has no key.
func (t *Type) MaxKeySize() int {
	if !t.wire().info.Keyed {
		return 0
	}
	return layout.MaxKeySize(t.node.schema)
}

// SampleKeyHash returns the key hash of the message in a sample, whatever its byte order.
func (t *Type) SampleKeyHash(sample []byte) ([16]byte, error) {
	var msg Message
	if err := t.Decode(sample, &msg); err != nil {
		return [16]byte{}, err
	}
	return t.KeyHash(&msg)
}
