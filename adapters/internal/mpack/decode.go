package mpack

import (
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/ddsbus/ddsbus/internal/msgpackscan"
)

// decode fills the zero value at v from the start of b. It gives up, with v partly filled, on
// anything unusual, so that the library decides what that means.
func (p *plan) decode(b []byte, v unsafe.Pointer) (rest []byte, ok bool) {
	if p.kind == reflect.Float64 && len(b) > 8 && b[0] == msgpcode.Double { // most of a robot's data
		*(*uint64)(v) = be.Uint64(b[1:])
		return b[9:], true
	}
	family, n, rest := msgpackscan.ReadHead(b)
	if p.kind == reflect.Pointer && family != msgpackscan.Null {
		target := reflect.New(p.elem.typ).UnsafePointer()
		*(*unsafe.Pointer)(v) = target
		return p.elem.decode(b, target)
	}

	switch family {
	case msgpackscan.Null:
		return rest, p.kind == reflect.Pointer || p.kind == reflect.Slice || p.kind == kindBytes
	case msgpackscan.Boolean:
		if p.kind == reflect.Bool {
			*(*bool)(v) = n != 0
			return rest, true
		}
	case msgpackscan.Integer:
		return rest, p.setInteger(v, newEncodedInteger(b[0], n))
	case msgpackscan.Float64:
		if narrow, ok := narrowFloat(n); ok && p.kind == reflect.Float32 {
			*(*float32)(v) = narrow
			return rest, true
		}
	case msgpackscan.Float32:
		switch p.kind {
		case reflect.Float32:
			*(*uint32)(v) = quiet(uint32(n))
			return rest, true
		case reflect.Float64:
			*(*float64)(v) = float64(math.Float32frombits(uint32(n)))
			return rest, true
		}
	case msgpackscan.Blob:
		return rest[n:], p.setBlob(v, rest[:n])
	case msgpackscan.Extension:
		if p.kind == kindTime && rest[0] == timeExtension {
			return rest[1+n:], setTime((*time.Time)(v), rest[1:1+n])
		}
	case msgpackscan.Array:
		return p.decodeArray(rest, v, int(n))
	case msgpackscan.Map:
		if p.kind == reflect.Struct {
			return p.decodeFields(rest, v, int(n))
		}
	}
	return nil, false
}

func (p *plan) setInteger(v unsafe.Pointer, value encodedInteger) bool {
	switch n := value.bits; p.kind {
	case reflect.Int8, reflect.Uint8:
		*(*uint8)(v) = uint8(n)
	case reflect.Int16, reflect.Uint16:
		*(*uint16)(v) = uint16(n)
	case reflect.Int32, reflect.Uint32:
		*(*uint32)(v) = uint32(n)
	case reflect.Int64, reflect.Uint64:
		*(*uint64)(v) = n
	case reflect.Int, reflect.Uint:
		*(*uint)(v) = uint(n)
	case reflect.Float32:
		*(*float32)(v) = convertInteger[float32](value)
		return true
	case reflect.Float64:
		*(*float64)(v) = convertInteger[float64](value)
		return true
	default:
		return false
	}
	return value.fits(p.kind, p.size)
}

func (p *plan) setBlob(v unsafe.Pointer, blob []byte) bool {
	switch {
	case p.kind == reflect.String:
		*(*string)(v) = string(blob)
	case p.kind == kindBytes:
		*(*[]byte)(v) = append([]byte{}, blob...)
	case p.kind == kindByteArray && len(blob) == p.length:
		copy(unsafe.Slice((*byte)(v), p.length), blob)
	default:
		return false
	}
	return true
}

func setTime(t *time.Time, body []byte) bool {
	switch len(body) {
	case 4:
		*t = time.Unix(int64(be.Uint32(body)), 0)
	case 8:
		packed := be.Uint64(body)
		*t = time.Unix(int64(packed%(1<<34)), int64(packed>>34))
	case 12:
		if *t = time.Unix(int64(be.Uint64(body[4:])), int64(be.Uint32(body))); t.IsZero() {
			*t = time.Time{}
		}
	default:
		return false
	}
	return true
}

func (p *plan) decodeArray(b []byte, v unsafe.Pointer, n int) (rest []byte, ok bool) {
	switch {
	case p.kind == reflect.Struct && n == len(p.fields):
		for i := range p.fields {
			if b, ok = p.fields[i].decode(b, unsafe.Add(v, p.fields[i].offset)); !ok {
				return nil, false
			}
		}
		return b, true
	case p.kind == reflect.Slice && n == 0:
		*(*[]byte)(v) = []byte{} // every slice has this header
	case p.kind == reflect.Slice:
		s := p.at(v, 0)
		s.Grow(n)
		s.SetLen(n)
		v = s.UnsafePointer()
	case p.kind != reflect.Array || n != p.length:
		return nil, false
	}
	for i := range uintptr(n) {
		if b, ok = p.elem.decode(b, unsafe.Add(v, i*p.elem.size)); !ok {
			return nil, false
		}
	}
	return b, true
}

// decodeFields reads n fields that come in their declared order, where some may be left out.
func (p *plan) decodeFields(b []byte, v unsafe.Pointer, n int) (rest []byte, ok bool) {
	for i := 0; i < len(p.fields) && n > 0; i++ {
		f := &p.fields[i]
		if len(b) < len(f.key) || string(b[:len(f.key)]) != f.key {
			continue
		}
		if b, ok = f.decode(b[len(f.key):], unsafe.Add(v, f.offset)); !ok {
			return nil, false
		}
		n--
	}
	return b, n == 0
}
