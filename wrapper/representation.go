package wrapper

import (
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A Representation is the version of CDR that an endpoint on the native wire writes or accepts. A
// publisher writes one, and DDS connects it only to subscribers that accept it.
type Representation uint8

const (
	// AutoRepresentation makes a subscriber accept both versions. A publisher writes its type's default,
	// or the other version if only that reaches the subscribers that are running when it connects.
	// docs/interop.md has the defaults.
	AutoRepresentation Representation = iota
	// XCDR1 is the only version that a Fast DDS subscriber accepts by default.
	XCDR1
	// XCDR2 is the only version that Cyclone DDS 0.10 has for a type with an optional, appendable or
	// mutable part.
	XCDR2
)

// String returns "auto", "XCDR1" or "XCDR2", or "Representation(N)" for an invalid value.
func (r Representation) String() string {
	return formatEnum("Representation", uint8(r), "auto", "XCDR1", "XCDR2")
}

// WithRepresentation sets the version of CDR that a publisher, a server or a client writes, or the only one
// that a subscriber accepts. The default is AutoRepresentation. The legacy wire ignores it. Connect returns
// InvalidArgument, with the cause, if the type cannot be written in that version.
func WithRepresentation(r Representation) Option {
	return func(s *settings) { s.QoS.Representation = cyclone.Representation(r) }
}

// A versionedEncoding can write either version of CDR.
type versionedEncoding[T any] interface {
	Appender(v cdr.Version) (func(dst []byte, msg *T) ([]byte, error), error)
}

// useRepresentations gives f and kind the type's default representation, or the required one, and f.other
// the other one. root is nil if the type has no schema.
func (f *format[T]) useRepresentations(encoding Encoding[T], root schema.Type, required cyclone.Representation, kind *discovery.Type) error {
	if root != nil {
		kind.NestsAppendable, kind.HasAmbiguousXCDR1 = layout.NestsAppendable(root), layout.HasAmbiguousXCDR1(root)
	}
	own := kind.GetRepresentation()
	appendOther, err := f.append, errors.New("its Encoding has no Appender method")
	if versioned, ok := encoding.(versionedEncoding[T]); ok {
		appendOther, err = versioned.Appender(cdr.Version(own.Other()))
	}
	if err != nil {
		kind.OtherError = fmt.Errorf("%s can be written only in %v: %w", kind.Name, own, err)
		if required == own.Other() {
			return kind.OtherError
		}
		return nil
	}
	// XCDR1 reaches the default readers of both Fast DDS and Cyclone 11. Beside Cyclone 0.10 neither does.
	prefersXCDR1 := kind.XCDR2 && !cyclone.IsVersion010 && (root == nil || layout.ReachesCyclone11InXCDR1(root))
	if required == own.Other() || required == cyclone.AnyRepresentation && prefersXCDR1 {
		f.append, appendOther, kind.XCDR2 = appendOther, f.append, !kind.XCDR2
	}
	f.other = &format[T]{append: appendOther, keyHash: f.keyHash, cdr: f.cdr}
	f.other.prepare()
	return nil
}

// selectFor returns f, or f.other if publisher has chosen the other representation.
func (f *format[T]) selectFor(publisher *bus.Publisher) *format[T] {
	if f.other != nil && publisher.WritesOtherRepresentation() {
		return f.other
	}
	return f
}
