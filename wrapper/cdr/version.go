package cdr

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/ddsbus/ddsbus/internal/layout"
)

// A Version is one of the two versions of CDR, which DDS calls data representations.
type Version uint8

const (
	// Version1 is XCDR1.
	Version1 Version = 1
	// Version2 is XCDR2.
	Version2 Version = 2
)

// In returns the format in version v of a type whose own format is f.
func (f Format) In(v Version) Format {
	switch {
	case v == Version2 && f == XCDR1:
		return XCDR2
	case v == Version2:
		return f
	case f == XCDR2Mutable:
		return xcdr1Mutable
	}
	return XCDR1
}

// FinishAs is [Encoder.Finish] for a sample that was started with f.In of either version. If an appendable
// type is in XCDR1, a reader takes the end of the sample for the end of its members. So such a sample is
// padded to a multiple of 4 bytes, and its header counts the padding.
func (e *Encoder) FinishAs(f Format) ([]byte, error) {
	if f == XCDR2Appendable && !e.xcdr2 {
		size := len(e.buf)
		e.next(4, 0)
		e.buf[e.start+paddingIndex] = byte(len(e.buf) - size)
	}
	return e.Finish()
}

var errGeneratedWithoutXCDR1 = errors.New(`its generated code writes only XCDR2, so run "ddsbus gen" again`)

// Appender returns a function like [Codec.Append] that writes version v. The error wraps [ErrUnsupported],
// and says why the type has no form in that version.
func (c *Codec[T]) Appender(v Version) (func(dst []byte, msg *T) ([]byte, error), error) {
	if c.info.XCDR2 == (v == Version2) {
		return c.Append, nil
	}
	root, err := describe(c.message)
	if err != nil {
		return nil, err
	}
	if v != Version2 {
		if err = layout.CheckXCDR1(root); err == nil && c.lacksXCDR1 {
			err = errGeneratedWithoutXCDR1
		}
		if err != nil {
			return nil, fmt.Errorf("%w in XCDR1: %w", ErrUnsupported, err)
		}
	}
	own := Format(layout.GetFormat(root))
	return func(dst []byte, msg *T) ([]byte, error) {
		p := c.address(msg)
		if p == nil {
			return dst, errNilMessage
		}
		var e Encoder
		if e.Start(dst, own.In(v)); c.plan != nil {
			c.plan.write(&e, p)
		} else {
			writeGenerated(&e, reflect.NewAt(c.message, p).Interface().(Message))
		}
		return e.FinishAs(own)
	}, nil
}
