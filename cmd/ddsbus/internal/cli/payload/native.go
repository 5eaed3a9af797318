package payload

import (
	"errors"
	"slices"

	"github.com/ddsbus/ddsbus/internal/gotype"
	"github.com/ddsbus/ddsbus/internal/msgpackscan"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// A NativeSchema decodes the samples of one CDR type.
type NativeSchema struct {
	native *dynamic.Type
	root   schema.Type
	goType *gotype.Type
	// isFinal is set if no part of the type may end early, so that a shortened sample cannot be decoded.
	isFinal bool
}

// NewNativeSchema returns the schema of native. goType may be nil.
func NewNativeSchema(native *dynamic.Type, goType *gotype.Type) (*NativeSchema, error) {
	root, err := idl.ParseDescription(native.Info().Schema)
	if err != nil {
		return nil, err
	}
	isExtensible := func(d schema.Declaration) bool {
		s, ok := d.(*schema.Struct)
		return ok && s.Extensibility != schema.Final
	}
	return &NativeSchema{native, root, goType, !slices.ContainsFunc(schema.Reachable(root), isExtensible)}, nil
}

// DecodeOperand refuses a sample that has more than its type describes, since that part would not be compared.
func (s *NativeSchema) DecodeOperand(sample []byte) (Operand, error) {
	var message dynamic.Message
	sample = s.native.NormalizeSample(sample)
	if err := s.native.Decode(sample, &message); err != nil {
		return Operand{}, err
	}
	const spareSize = 256
	buffer := make([]byte, 0, len(sample)+spareSize)
	if s.isFinal && s.hasTrailingBytes(sample, &message, buffer) {
		return Operand{}, errors.New("the sample has bytes after the fields of its type")
	}
	r := nativeReader{msgpackReader{message.AppendMsgpack(buffer)}}
	return Operand{r.readTyped(s.root), nativeCodec, s.goType}, nil
}

// hasTrailingBytes reports whether the message ends before the padding of its sample can begin.
func (s *NativeSchema) hasTrailingBytes(sample []byte, message *dynamic.Message, buffer []byte) bool {
	const alignment, formatSize = 4, 2
	encoded, err := s.native.Append(buffer, message) // quicker than a decoding that fails
	if err == nil && string(encoded[:formatSize]) == string(sample[:formatSize]) && len(sample) < len(encoded)+alignment {
		return false
	}
	return s.native.Decode(sample[:len(sample)-alignment], new(dynamic.Message)) == nil
}

// A nativeReader reads what dynamic.Message.AppendMsgpack wrote, which is valid and limited in depth. It
// restores from the schema what msgpack does not say.
type nativeReader struct{ msgpackReader }

// readLength reads the start of a list or a map. An empty one may be nil.
func (r *nativeReader) readLength() int {
	token, rest, _ := msgpackscan.ReadToken(r.rest)
	if r.rest = rest; token.Family == msgpackscan.Null {
		return 0
	}
	return int(token.N)
}

func (r *nativeReader) readScalar() any {
	value, _ := r.readValue(0)
	return value
}

func (r *nativeReader) readTyped(t schema.Type) any {
	switch t := schema.Underlying(t).(type) {
	case *schema.Struct:
		declared, count := t.AllFields(), r.readLength()
		// A plain Go struct is in no module, and advertises its tags. Any other type came from a schema file.
		s := structure{fields: make([]field, len(declared)), allowsOmission: len(t.Scope) > 0}
		for i, f := range declared {
			s.fields[i] = r.readField(f, f.Optional, &count)
		}
		return s
	case *schema.Union:
		count := r.readLength() - 1
		fields := []field{{name: keyText(r.readScalar()), value: r.readTyped(t.Discriminator)}}
		for _, c := range t.Cases {
			fields = append(fields, r.readField(&c.Field, true, &count))
		}
		return structure{fields: fields}
	case schema.Map:
		entries := make(object, r.readLength())
		for i := range entries {
			entries[i] = member{r.readScalar(), r.readTyped(t.Elem)}
		}
		return entries
	case schema.Array, schema.Sequence:
		return r.readList(schema.Underlying(schema.Elem(t)))
	case *schema.Enum:
		number := r.readScalar()
		for _, e := range t.Enumerators {
			if number == int64(e.Value) {
				return enumerator{number, e.Name}
			}
		}
		return number
	}
	return r.readScalar()
}

func (r *nativeReader) readList(elementType schema.Type) any {
	switch token, rest, _ := msgpackscan.ReadToken(r.rest); {
	case token.Family == msgpackscan.Blob,
		token.Family == msgpackscan.Null && (elementType == schema.Octet || elementType == schema.Uint8 || elementType == schema.Char):
		r.rest = rest
		return token.Data
	}
	elements := make([]any, r.readLength())
	for i := range elements {
		elements[i] = r.readTyped(elementType)
	}
	return elements
}

// readField reads f if it is the next of the members that remain. Otherwise f is unset.
func (r *nativeReader) readField(f *schema.Field, isOptional bool, remainingCount *int) field {
	key, rest, _ := msgpackscan.ReadToken(r.rest)
	if *remainingCount == 0 || string(key.Data) != f.Name {
		return field{name: f.Name, value: unsetField{}, isOptional: true}
	}
	r.rest = rest
	*remainingCount--
	return field{name: f.Name, value: r.readTyped(f.Type), isOptional: isOptional}
}
