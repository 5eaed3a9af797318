package mpack

import (
	"encoding/binary"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

var be = binary.BigEndian

const timeExtension = 0xff

// append encodes the value at v.
func (p *plan) append(b []byte, v unsafe.Pointer, form Form) []byte {
	switch p.kind {
	case reflect.Bool:
		if *(*bool)(v) {
			return append(b, msgpcode.True)
		}
		return append(b, msgpcode.False)
	case reflect.Int:
		return appendCompactInt(b, int64(*(*int)(v)))
	case reflect.Uint:
		return appendCompactUint(b, uint64(*(*uint)(v)))
	case reflect.Int8:
		return append(b, msgpcode.Int8, *(*uint8)(v))
	case reflect.Uint8:
		return append(b, msgpcode.Uint8, *(*uint8)(v))
	case reflect.Int16:
		return append16(b, msgpcode.Int16, *(*uint16)(v))
	case reflect.Uint16:
		return append16(b, msgpcode.Uint16, *(*uint16)(v))
	case reflect.Int32:
		return append32(b, msgpcode.Int32, *(*uint32)(v))
	case reflect.Uint32:
		return append32(b, msgpcode.Uint32, *(*uint32)(v))
	case reflect.Int64:
		return append64(b, msgpcode.Int64, *(*uint64)(v))
	case reflect.Uint64:
		return append64(b, msgpcode.Uint64, *(*uint64)(v))
	case reflect.Float32:
		return append32(b, msgpcode.Float, quiet(*(*uint32)(v)))
	case reflect.Float64:
		return append64(b, msgpcode.Double, *(*uint64)(v))
	case reflect.String:
		return appendString(b, *(*string)(v))
	case kindTime:
		return appendTime(b, *(*time.Time)(v))
	case kindByteArray:
		return appendBytes(b, unsafe.Slice((*byte)(v), p.length))
	case reflect.Array:
		return p.appendElements(b, v, p.length, form)
	case reflect.Slice, kindBytes:
		s := *(*[]byte)(v) // every slice has this header
		if s == nil && form == MapForm {
			return append(b, msgpcode.Nil)
		}
		if p.kind == kindBytes {
			return appendBytes(b, s)
		}
		return p.appendElements(b, unsafe.Pointer(unsafe.SliceData(s)), len(s), form)
	case reflect.Pointer:
		if target := *(*unsafe.Pointer)(v); target != nil {
			return p.elem.append(b, target, form)
		}
		return append(b, msgpcode.Nil)
	default:
		return p.appendStruct(b, v, form)
	}
}

func (p *plan) appendElements(b []byte, first unsafe.Pointer, n int, form Form) []byte {
	b = appendCount(b, msgpcode.FixedArrayLow, msgpcode.Array16, n)
	for i := range uintptr(n) {
		b = p.elem.append(b, unsafe.Add(first, i*p.elem.size), form)
	}
	return b
}

func (p *plan) appendStruct(b []byte, v unsafe.Pointer, form Form) []byte {
	if form == ArrayForm || p.asArray {
		b = appendCount(b, msgpcode.FixedArrayLow, msgpcode.Array16, len(p.fields))
		for i := range p.fields {
			f := &p.fields[i]
			b = f.append(b, unsafe.Add(v, f.offset), form)
		}
		return b
	}

	n := len(p.fields)
	for i := 0; p.sparse && i < len(p.fields); i++ {
		if f := &p.fields[i]; f.omitEmpty && f.isEmpty(v) {
			n--
		}
	}
	b = appendCount(b, msgpcode.FixedMapLow, msgpcode.Map16, n)
	for i := range p.fields {
		if f := &p.fields[i]; !f.omitEmpty || !f.isEmpty(v) {
			b = f.append(append(b, f.key...), unsafe.Add(v, f.offset), form)
		}
	}
	return b
}

// at returns the value of p's type that lies offset bytes after base.
func (p *plan) at(base unsafe.Pointer, offset uintptr) reflect.Value {
	return reflect.NewAt(p.typ, unsafe.Add(base, offset)).Elem()
}

func (f *field) isEmpty(parent unsafe.Pointer) bool {
	switch f.kind {
	case kindTime:
		return (*time.Time)(unsafe.Add(parent, f.offset)).IsZero()
	case reflect.Slice, reflect.Array, kindBytes, kindByteArray:
		return f.at(parent, f.offset).Len() == 0
	default:
		return f.at(parent, f.offset).IsZero()
	}
}

// quiet turns a signalling NaN into a quiet one, as the library's detour through float64 does.
func quiet(bits uint32) uint32 {
	const sign, infinity, quietBit = 1 << 31, 0xff << 23, 1 << 22
	if bits&^sign > infinity {
		return bits | quietBit
	}
	return bits
}

func append16(b []byte, code byte, n uint16) []byte { return be.AppendUint16(append(b, code), n) }
func append32(b []byte, code byte, n uint32) []byte { return be.AppendUint32(append(b, code), n) }
func append64(b []byte, code byte, n uint64) []byte { return be.AppendUint64(append(b, code), n) }

// appendShortest writes n in the narrowest width that holds it. The format numbers the codes of
// a family's 8, 16, 32 and 64 bit members consecutively.
func appendShortest(b []byte, code8 byte, n uint64) []byte {
	switch {
	case n <= math.MaxUint8:
		return append(b, code8, uint8(n))
	case n <= math.MaxUint16:
		return append16(b, code8+1, uint16(n))
	case n <= math.MaxUint32:
		return append32(b, code8+2, uint32(n))
	default:
		return append64(b, code8+3, n)
	}
}

func appendCompactUint(b []byte, n uint64) []byte {
	if n <= math.MaxInt8 {
		return append(b, uint8(n))
	}
	return appendShortest(b, msgpcode.Uint8, n)
}

func appendCompactInt(b []byte, n int64) []byte {
	switch {
	case n >= 0:
		return appendCompactUint(b, uint64(n))
	case n >= -32:
		return append(b, uint8(n))
	case n >= math.MinInt8:
		return append(b, msgpcode.Int8, uint8(n))
	case n >= math.MinInt16:
		return append16(b, msgpcode.Int16, uint16(n))
	case n >= math.MinInt32:
		return append32(b, msgpcode.Int32, uint32(n))
	default:
		return append64(b, msgpcode.Int64, uint64(n))
	}
}

// appendCount starts an array or a map.
func appendCount(b []byte, fixedCode, code16 byte, n int) []byte {
	switch {
	case n < 16:
		return append(b, fixedCode|byte(n))
	case n <= math.MaxUint16:
		return append16(b, code16, uint16(n))
	default:
		return append32(b, code16+1, uint32(n))
	}
}

func appendString(b []byte, s string) []byte {
	if len(s) < 32 {
		return append(append(b, msgpcode.FixedStrLow|byte(len(s))), s...)
	}
	return append(appendShortest(b, msgpcode.Str8, uint64(len(s))), s...)
}

func appendBytes(b, s []byte) []byte {
	return append(appendShortest(b, msgpcode.Bin8, uint64(len(s))), s...)
}

func appendTime(b []byte, t time.Time) []byte {
	sec, nsec := uint64(t.Unix()), uint64(t.Nanosecond())
	switch {
	case sec < 1<<32 && nsec == 0:
		return append32(append(b, msgpcode.FixExt4), timeExtension, uint32(sec))
	case sec < 1<<34:
		return append64(append(b, msgpcode.FixExt8), timeExtension, nsec<<34|sec)
	default:
		return be.AppendUint64(append32(append(b, msgpcode.Ext8, 12), timeExtension, uint32(nsec)), sec)
	}
}
