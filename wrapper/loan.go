package wrapper

import (
	"context"
	"math"
	"reflect"
	"unsafe"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/status"
)

// loanMargin is the room on each side of a loaned slice, for the encoding of the other fields.
const loanMargin = 4 << 10

// A Loan is a message that is filled where subscribers on this host will read it, so that publishing it
// copies nothing. It must end with Publish or Release. It is for one goroutine at a time.
type Loan[T any] struct {
	// Msg is the message to fill. When the loan ends, Msg becomes nil and its memory is no longer the
	// caller's: a later access may corrupt another message, or crash the program.
	Msg *T

	publisher *Publisher[T]
	format    *format[T] // of the connection that sample belongs to
	sample    bus.LoanedSample
	// loaned is the part of the loaned sample that the caller fills. It is nil if the message is on the heap.
	loaned []byte
}

// Loan returns a message to fill and publish. What length means, and what lies in shared memory, depends on T:
//
//   - A []byte has that length.
//   - In a struct with slices of numbers as fields, the last of them has that length, as Data of
//     sensor_msgs/Image does. The caller may shorten it. The other fields are zero.
//   - For any other struct, length must be 0. All of it lies in shared memory if it has only numbers,
//     arrays and structs, and Go lays them out as CDR does.
//
// That memory may hold earlier messages of this publisher, so set all of it. Where no subscriber can use shared
// memory, or the message needs a codec or an Encoding of its own, it is on the heap and Publish copies it.
//
// Loan does not wait for room, but from 1 MiB on it waits up to 35 ms for a new subscriber to map the memory.
// Its errors are NotConnected, TooLarge, and InvalidArgument for another type or a bad length.
func (p *Publisher[T]) Loan(length int) (*Loan[T], error) {
	l := &Loan[T]{publisher: p, format: p.format.selectFor(p.publisher)}
	if err := l.allocate(length); err != nil {
		return nil, p.core.RecordError(status.Wrap("loan with", p.Name(), err))
	}
	return l, nil
}

func (l *Loan[T]) allocate(length int) error {
	core, f, t := l.publisher.publisher, l.format, reflect.TypeFor[T]()
	if layout := f.getPlainLayout(); layout.sampleSize > 0 && length == 0 {
		err := core.CheckSize(layout.sampleSize)
		if err == nil && l.reserve(cdrHeaderSize, int(t.Size()), 0) {
			l.Msg = layout.getBody[T](append(l.sample.Bytes(), layout.header[:]...)[:layout.sampleSize])
		} else {
			l.Msg = new(T)
		}
		return err
	}
	l.Msg = new(T)
	slice := findLoanedSlice(l.Msg)
	switch {
	case !slice.IsValid() && t.Kind() != reflect.Struct:
		return newError(InvalidArgument, "%v is neither a struct nor a slice of bytes", t)
	case length < 0:
		return newError(InvalidArgument, "length %d is negative", length)
	case !slice.IsValid() && length > 0:
		return newError(InvalidArgument, "length is %d, and %v has no field that is a slice of numbers", length, t)
	case !slice.IsValid():
		return core.CheckSize(0)
	}
	size := min(length, math.MaxInt32) * int(slice.Type().Elem().Size())
	if err := core.CheckSize(size); err != nil {
		return err
	}
	if f.verbatim == reflect.Slice && l.reserve(0, size, 0) || f.cdr != nil && l.reserve(cdrHeaderSize+loanMargin, size, loanMargin) {
		setSlice(slice, l.loaned)
	} else {
		slice.Set(reflect.MakeSlice(slice.Type(), length, length))
	}
	return nil
}

// reserve reports whether it got size bytes of shared memory, with that much room before and after them.
func (l *Loan[T]) reserve(before, size, after int) (ok bool) {
	if l.sample, ok = l.publisher.publisher.LoanSharedSample(before + size + after); ok {
		l.loaned = l.sample.Bytes()[before : before+size]
	}
	return ok
}

// Publish sends the message, and waits and fails as [Publisher.PubMsg] does. If it succeeds, the loan ends.
// If not, the caller may try again, or must call Release. It returns InvalidArgument for a loan that has ended.
func (l *Loan[T]) Publish() error { return l.PublishContext(context.Background()) }

// PublishContext sends the message as Publish does, but waits as [Publisher.PubMsgContext] does.
func (l *Loan[T]) PublishContext(ctx context.Context) error {
	p := l.publisher
	if l.Msg == nil {
		return p.core.RecordError(status.Wrap("publish with", p.Name(), newError(InvalidArgument, "the loan has ended")))
	}
	err := p.checkPublishContext(ctx)
	if err == nil {
		err = l.send(ctx)
	}
	if err == nil {
		l.Release()
	}
	return err
}

func (l *Loan[T]) send(ctx context.Context) error {
	p, f, room := l.publisher, l.format, l.sample.Bytes()
	deliver := func(payload []byte, key [16]byte) error {
		return p.core.RecordError(l.sample.Publish(ctx, payload, key))
	}
	isLoaned := func(start unsafe.Pointer) bool { return start == unsafe.Pointer(unsafe.SliceData(l.loaned)) }
	switch {
	case l.loaned == nil:
	case f.verbatim == reflect.Slice:
		if payload := f.bytesOf(l.Msg); isLoaned(unsafe.Pointer(unsafe.SliceData(payload))) {
			return deliver(room[:len(payload)], [16]byte{})
		}
	case isLoaned(unsafe.Pointer(l.Msg)):
		var key [16]byte
		if f.keyHash != nil {
			key, _ = f.keyHash(l.Msg) // a key of numbers cannot fail
		}
		return deliver(room[:f.getPlainLayout().sampleSize], key)
	default:
		// The sample starts where the slice's elements are then in place, and copying them does nothing.
		if slice := findLoanedSlice(l.Msg); slice.IsValid() && isLoaned(slice.UnsafePointer()) {
			if offset, ok := f.findSliceOffset(*l.Msg); ok && offset <= loanMargin {
				start := cdrHeaderSize + loanMargin - offset
				return f.encode(room[start:start], l.Msg, deliver)
			}
		}
	}
	return p.format.publish(ctx, p.publisher, p.core, l.Msg)
}

// Release ends the loan without publishing. It does nothing if the loan has ended, so it can be deferred.
func (l *Loan[T]) Release() {
	l.sample.Release()
	*l = Loan[T]{publisher: l.publisher}
}
