package cdr_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A reference writes CDR in the slowest and most obvious way, in any format.
type reference struct {
	order   binary.ByteOrder
	xcdr2   bool
	padding byte
	body    []byte
}

func (r reference) sample(v reflect.Value) []byte {
	header := []byte{0, 0, 0, 0}
	if r.xcdr2 {
		header[1] = byte(cdr.XCDR2)
	}
	if r.order == binary.LittleEndian {
		header[1]++
	}
	r.value(v)
	return append(header, r.body...)
}

func (r *reference) number(v any) {
	align := binary.Size(v)
	if r.xcdr2 {
		align = min(align, 4)
	}
	for len(r.body)%align != 0 {
		r.body = append(r.body, r.padding)
	}
	r.body, _ = binary.Append(r.body, r.order, v)
}

func (r *reference) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		r.number(uint32(v.Len() + 1))
		r.body = append(append(r.body, v.String()...), 0)
	case reflect.Struct:
		for _, field := range v.Fields() {
			r.value(field)
		}
	case reflect.Pointer:
		if r.number(!v.IsNil()); !v.IsNil() {
			r.value(v.Elem())
		}
	case reflect.Array, reflect.Slice:
		r.collection(v)
	default:
		r.number(v.Interface())
	}
}

func (r *reference) collection(v reflect.Value) {
	elem := v.Type().Elem()
	for v.Kind() == reflect.Array && elem.Kind() == reflect.Array {
		elem = elem.Elem()
	}
	if r.xcdr2 && elem.Kind() > reflect.Float64 {
		r.number(uint32(0))
		start := len(r.body)
		defer func() { r.order.PutUint32(r.body[start-4:], uint32(len(r.body)-start)) }()
	}
	if v.Kind() == reflect.Slice {
		r.number(uint32(v.Len()))
	}
	r.elements(v)
}

func (r *reference) elements(v reflect.Value) {
	for i := range v.Len() {
		if v.Kind() == reflect.Array && v.Index(i).Kind() == reflect.Array {
			r.elements(v.Index(i))
		} else {
			r.value(v.Index(i))
		}
	}
}

var leaves = []any{false, int8(0), uint8(0), int16(0), uint16(0), int32(0), uint32(0), int64(0), uint64(0), float32(0), 0.0, ""}

func randomType(rng *rand.Rand, depth int) reflect.Type {
	switch choice := rng.IntN(8); {
	case depth > 0 && choice == 0:
		return reflect.ArrayOf(1+rng.IntN(3), randomType(rng, depth-1))
	case depth > 0 && choice == 1:
		return reflect.SliceOf(randomType(rng, depth-1))
	case depth > 0 && choice == 2:
		return randomStruct(rng, depth-1)
	case depth > 0 && choice == 3:
		return reflect.SliceOf(randomStruct(rng, 0))
	default:
		return reflect.TypeOf(leaves[rng.IntN(len(leaves))])
	}
}

func randomStruct(rng *rand.Rand, depth int) reflect.Type {
	fields := make([]reflect.StructField, 1+rng.IntN(2+2*depth))
	for i := range fields {
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: randomType(rng, depth)}
		if rng.IntN(30) == 0 {
			fields[i].Type = reflect.PointerTo(fields[i].Type)
		}
	}
	return reflect.StructOf(fields)
}

func randomize(rng *rand.Rand, v reflect.Value) {
	switch n := rng.IntN(4); {
	case v.CanInt():
		v.SetInt(int64(rng.Uint64()))
	case v.CanUint():
		v.SetUint(rng.Uint64())
	case v.CanFloat():
		v.SetFloat(rng.NormFloat64())
	case v.Kind() == reflect.Bool:
		v.SetBool(n < 2)
	case v.Kind() == reflect.String:
		v.SetString("a\x00é\xffbcdefg"[:n*n])
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			randomize(rng, field)
		}
	case v.Kind() == reflect.Pointer && n > 0:
		v.Set(reflect.New(v.Type().Elem()))
		randomize(rng, v.Elem())
	case v.Kind() == reflect.Slice && n > 0:
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		fallthrough
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			randomize(rng, v.Index(i))
		}
	}
}

// messageAt returns a pointer to a struct in the form that the codecs of cdr.ForType take.
func messageAt(pointer reflect.Value) **byte { return new((*byte)(pointer.UnsafePointer())) }

func decodeAs(t *testing.T, codec *cdr.Codec[*byte], typ reflect.Type, sample []byte) any {
	t.Helper()
	var msg *byte
	require.NoError(t, codec.Decode(sample, &msg), "%v", typ)
	return reflect.NewAt(typ, reflect.ValueOf(msg).UnsafePointer()).Interface()
}

func TestRandomStructsAgreeWithTheReference(t *testing.T) {
	for seed := range uint64(1000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		typ := randomStruct(rng, 3)
		codec, err := cdr.ForType(typ)
		require.NoError(t, err)
		msg := reflect.New(typ)
		randomize(rng, msg.Elem())

		// The prefix checks that alignment starts afresh, and the rest that padding is cleared.
		dirty := []byte("xyz, and then bytes that the sample overwrites")
		sample, err := codec.Append(dirty[:3], messageAt(msg))
		require.NoError(t, err)
		info := codec.Info()
		own := reference{order: binary.LittleEndian, xcdr2: info.XCDR2}
		require.Equal(t, append([]byte("xyz"), own.sample(msg.Elem())...), sample, "seed %d: %v", seed, typ)

		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			for _, xcdr2 := range []bool{info.XCDR2, true} {
				foreign := reference{order: order, xcdr2: xcdr2, padding: 0xff}.sample(msg.Elem())
				got := decodeAs(t, codec, typ, append(foreign, 0xff))
				require.ErrorIs(t, codec.Decode(foreign[:rng.IntN(len(foreign))], new(*byte)), cdr.ErrTruncated, "seed %d", seed)
				clear(foreign)
				require.Equal(t, msg.Interface(), got, "seed %d", seed)
			}
		}

		described, err := idl.ParseDescription(info.Schema)
		require.NoError(t, err, info.Schema)
		require.Equal(t, info.Layout, layout.Fingerprint(described), info.Schema)
	}
}
