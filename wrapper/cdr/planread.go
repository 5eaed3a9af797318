package cdr

import (
	"reflect"
	"sync"
	"time"
	"unsafe"
)

func (p *plan) read(d *Decoder, base unsafe.Pointer) {
	for i := range p.steps {
		s := &p.steps[i]
		at := unsafe.Add(base, s.offset)
		switch s.op {
		case opBlock:
			if !d.Block(s.block.Align, memoryAt(at, s.block.Size)) {
				s.readParts(d, base)
			}
		case opBool:
			*(*bool)(at) = d.Bool()
		case opNarrowInt:
			*(*int)(at) = narrow[int](d, d.Int64())
		case opNarrowUint:
			*(*uint)(at) = narrow[uint](d, d.Uint64())
		case opString:
			*(*string)(at) = d.String(s.count)
		case opTime:
			*(*time.Time)(at) = readTime(d)
		case opPlaceholder:
			d.Uint8()
		case opNumbers:
			first, n := d.newNumbers(s.block.Size, s.count)
			*(*sliceHeader)(at) = sliceHeader{first, n, n}
		case opGenerated:
			readGenerated(d, reflect.NewAt(s.typ, at).Interface().(Message))
		default:
			s.readNested(d, at)
		}
		if d.failedIn(s) {
			return
		}
	}
}

func (s *step) readParts(d *Decoder, base unsafe.Pointer) {
	for i := range s.parts {
		part := &s.parts[i]
		d.fillNumbers(part.block.Align, memoryAt(unsafe.Add(base, part.offset), part.block.Size))
		if d.failedIn(part) {
			return
		}
	}
}

func narrow[Narrow int | uint, Wide int64 | uint64](d *Decoder, v Wide) Narrow {
	if Wide(Narrow(v)) != v {
		d.failf(ErrValue, "%d does not fit in 32 bits", v)
	}
	return Narrow(v)
}

func readTime(d *Decoder) time.Time {
	sec, nanosec := d.Int64(), d.Uint32()
	if time.Duration(nanosec) >= time.Second {
		d.Unknown("nanosec", int64(nanosec))
	}
	if t := time.Unix(sec, int64(nanosec)); !t.IsZero() {
		return t
	}
	return time.Time{}
}

// readNested reads a value that has a plan of its own inside it.
func (s *step) readNested(d *Decoder, at unsafe.Pointer) {
	if !d.Enter() {
		return
	}
	var scope Scope
	if s.delimited {
		scope = d.BeginDelimited()
	}
	switch s.op {
	case opArray:
		s.elem.readAll(d, at, s.count)
	case opSlice:
		n := d.Length(s.count, s.minSize, int(s.elem.stride))
		slice := (*sliceHeader)(at)
		if *slice = (sliceHeader{}); n > 0 {
			reflect.NewAt(s.typ, at).Elem().Grow(n)
			slice.len = n
			s.elem.readAll(d, slice.first, n)
		}
	case opMap:
		s.readMap(d, reflect.NewAt(s.typ, at).Elem())
	default:
		present := true
		if s.op == opOptional {
			scope, present = d.BeginOptional()
		}
		var target unsafe.Pointer
		if present && d.Spend(1, int(s.elem.stride)) {
			target = reflect.New(s.typ.Elem()).UnsafePointer()
			s.elem.read(d, target)
		}
		*(*unsafe.Pointer)(at) = target
	}
	d.End(scope)
	d.Leave()
}

func (p *plan) readAll(d *Decoder, first unsafe.Pointer, n int) {
	if align, ok := p.asBlock(); d.fault != nil || ok && d.Block(align, memoryAt(first, n*int(p.stride))) {
		return
	}
	for i := range n {
		if p.read(d, unsafe.Add(first, uintptr(i)*p.stride)); d.FailedAt(i) {
			return
		}
	}
}

func (s *step) readMap(d *Decoder, m reflect.Value) {
	m.SetZero()
	n := d.Length(s.count, s.minSize, int(s.key.stride+s.elem.stride))
	if n == 0 {
		return
	}
	m.Set(reflect.MakeMapWithSize(s.typ, n))
	key, elem := reflect.New(s.typ.Key()), reflect.New(s.typ.Elem())
	for i := range n {
		if s.key.read(d, key.UnsafePointer()); d.FailedAt(i) {
			return
		}
		if s.elem.read(d, elem.UnsafePointer()); d.FailedAt(i) {
			return
		}
		m.SetMapIndex(key.Elem(), elem.Elem())
	}
}

var spareDecoders = sync.Pool{New: func() any { return new(Decoder) }}

// readGenerated is the twin of writeGenerated.
func readGenerated(d *Decoder, m Message) {
	lent := spareDecoders.Get().(*Decoder)
	*lent = *d
	m.ReadCDR(lent)
	*d, *lent = *lent, Decoder{}
	spareDecoders.Put(lent)
}
