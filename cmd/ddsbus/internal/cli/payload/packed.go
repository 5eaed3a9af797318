package payload

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// DecodePackedOperand decodes what encoding/binary writes for a struct of the same fields: their values in
// order, without padding. It returns an error unless data has exactly the size of that.
func (s *NativeSchema) DecodePackedOperand(data []byte, order binary.ByteOrder) (Operand, error) {
	r := packedReader{rest: data, order: order}
	if root := r.readTyped(s.root); !r.hasFailed && len(r.rest) == 0 {
		return Operand{root: root, codec: nativeCodec}, nil
	}
	return Operand{}, errors.New("the payload does not have the size of the type's fields")
}

type packedReader struct {
	rest      []byte
	order     binary.ByteOrder
	hasFailed bool
}

// readTyped consumes at least one byte or fails, so its time is bounded by the payload's size.
func (r *packedReader) readTyped(t schema.Type) any {
	switch t := schema.Underlying(t).(type) {
	case *schema.Struct:
		var s structure
		for _, f := range t.AllFields() {
			if r.hasFailed = r.hasFailed || f.Optional || f.External; !r.hasFailed {
				s.fields = append(s.fields, field{name: f.Name, value: r.readTyped(f.Type)})
			}
		}
		r.hasFailed = r.hasFailed || len(s.fields) == 0
		return s
	case schema.Array:
		var elements []any
		for len(elements) < t.Len && !r.hasFailed {
			elements = append(elements, r.readTyped(t.Elem))
		}
		return elements
	case schema.Primitive:
		if size := t.Size(); size <= min(len(r.rest), 8) {
			return convertBits(t, r.readBits(size))
		}
	}
	r.hasFailed = true
	return nil
}

func (r *packedReader) readBits(size int) uint64 {
	data := r.rest
	switch r.rest = data[size:]; size {
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(r.order.Uint16(data))
	case 4:
		return uint64(r.order.Uint32(data))
	}
	return r.order.Uint64(data)
}

func convertBits(t schema.Primitive, bits uint64) any {
	switch unusedCount := 64 - 8*t.Size(); {
	case t == schema.Bool:
		return bits != 0
	case t == schema.Float32:
		return math.Float32frombits(uint32(bits))
	case t == schema.Float64:
		return math.Float64frombits(bits)
	case t.IsSigned():
		return int64(bits<<unusedCount) >> unusedCount
	}
	return bits
}
