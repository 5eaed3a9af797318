package cdr

import (
	"cmp"
	"reflect"
	"slices"
	"sync"
	"time"
	"unsafe"
)

// A sliceHeader is how Go lays out a slice of any type.
type sliceHeader struct {
	first    unsafe.Pointer
	len, cap int
}

func memoryAt(p unsafe.Pointer, size int) []byte { return unsafe.Slice((*byte)(p), size) }

// failedIn is Failed for a step, which may have no name to add.
func (s *status) failedIn(at *step) bool {
	return s.fault != nil && (at.name == "" || s.Failed(at.name))
}

func (p *plan) write(e *Encoder, base unsafe.Pointer) {
	for i := range p.steps {
		s := &p.steps[i]
		at := unsafe.Add(base, s.offset)
		switch s.op {
		case opBlock:
			e.Block(s.block.Align, memoryAt(at, s.block.Size))
		case opBool:
			e.Bool(*(*bool)(at))
		case opNarrowInt:
			e.Int64(int64(*(*int)(at)))
		case opNarrowUint:
			e.Uint64(uint64(*(*uint)(at)))
		case opString:
			e.String(*(*string)(at), s.count)
		case opTime:
			t := (*time.Time)(at)
			e.Int64(t.Unix())
			e.Uint32(uint32(t.Nanosecond()))
		case opPlaceholder:
			e.Uint8(0)
		case opNumbers:
			slice := (*sliceHeader)(at)
			if e.Length(slice.len, s.count) {
				e.writeElements(s.block.Align, memoryAt(slice.first, slice.len*s.block.Size))
			}
		case opGenerated:
			writeGenerated(e, reflect.NewAt(s.typ, at).Interface().(Message))
		default:
			s.writeNested(e, at)
		}
		if e.failedIn(s) {
			return
		}
	}
}

// writeNested writes a value that has a plan of its own inside it.
func (s *step) writeNested(e *Encoder, at unsafe.Pointer) {
	if !e.Enter() {
		return
	}
	var start Mark
	if s.delimited {
		start = e.BeginDelimited()
	}
	switch s.op {
	case opArray:
		s.elem.writeAll(e, at, s.count)
	case opSlice:
		slice := (*sliceHeader)(at)
		if e.Length(slice.len, s.count) {
			s.elem.writeAll(e, slice.first, slice.len)
		}
	case opMap:
		s.writeMap(e, reflect.NewAt(s.typ, at).Elem())
	case opOptional:
		target := *(*unsafe.Pointer)(at)
		if field, present := e.BeginOptional(uint32(s.count), target != nil); present {
			s.elem.write(e, target)
			e.EndField(field)
		}
	default:
		if target := *(*unsafe.Pointer)(at); target != nil {
			s.elem.write(e, target)
		} else {
			e.failf(ErrValue, "an element cannot be nil")
		}
	}
	e.End(start)
	e.Leave()
}

func (p *plan) writeAll(e *Encoder, first unsafe.Pointer, n int) {
	if align, ok := p.asBlock(); ok {
		e.writeElements(align, memoryAt(first, n*int(p.stride)))
		return
	}
	for i := range n {
		if p.write(e, unsafe.Add(first, uintptr(i)*p.stride)); e.FailedAt(i) {
			return
		}
	}
}

// writeMap writes entries in order of key, so that equal maps have equal samples.
func (s *step) writeMap(e *Encoder, m reflect.Value) {
	if !e.Length(m.Len(), s.count) || m.Len() == 0 {
		return
	}
	key, elem := reflect.New(s.typ.Key()), reflect.New(s.typ.Elem())
	for i, k := range sortedMapKeys(m) {
		key.Elem().Set(k)
		elem.Elem().Set(m.MapIndex(k))
		s.key.write(e, key.UnsafePointer())
		if s.elem.write(e, elem.UnsafePointer()); e.FailedAt(i) {
			return
		}
	}
}

func sortedMapKeys(m reflect.Value) []reflect.Value {
	keys := m.MapKeys()
	slices.SortFunc(keys, compareKeys)
	return keys
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	default:
		return cmp.Compare(bitsOf(a), bitsOf(b))
	}
}

var spareEncoders = sync.Pool{New: func() any { return new(Encoder) }}

// writeGenerated lends m a copy of e, since passing e itself through an interface would make every
// caller's Encoder escape to the heap.
func writeGenerated(e *Encoder, m Message) {
	lent := spareEncoders.Get().(*Encoder)
	*lent = *e
	m.WriteCDR(lent)
	*e, *lent = *lent, Encoder{}
	spareEncoders.Put(lent)
}
