package bus

import (
	"fmt"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/status"
)

// chooseRepresentation returns what a new publisher writes. Unless its QoS says which, that is its type's
// default, or the other one if only that reaches all the readers that have been discovered.
func (s *session) chooseRepresentation() (cyclone.Representation, error) {
	kind, requested := &s.config.Type, s.config.QoS.Representation
	preferred := kind.GetRepresentation()
	switch {
	case requested == preferred:
		return preferred, nil
	case requested != cyclone.AnyRepresentation:
		return requested, status.WithCode(status.InvalidArgument, kind.OtherError)
	}
	required := map[cyclone.Representation]bool{}
	for _, e := range s.participant.Cache.ListEntities(s.names.forward) {
		if e.Kind == cyclone.KindReader && e.Type == kind.Name && s.sharesPartition(e) {
			required[e.QoS.Representation] = true
		}
	}
	if kind.OtherError == nil && required[preferred.Other()] && !required[preferred] {
		return preferred.Other(), nil
	}
	return preferred, nil
}

// getAcceptedRepresentation returns what a subscriber accepts. Unless its QoS says which, that is both, or
// only XCDR2 if it could misread XCDR1.
func (s *session) getAcceptedRepresentation() cyclone.Representation {
	if s.config.QoS.Representation == cyclone.AnyRepresentation && s.config.Type.HasAmbiguousXCDR1 {
		return cyclone.XCDR2
	}
	return s.config.QoS.Representation
}

// WritesOtherRepresentation reports whether the publisher is connected, and takes samples that are not in
// its type's default representation.
func (p *Publisher) WritesOtherRepresentation() bool {
	now := p.current.Load()
	return now != nil && now.native != nil && now.native.writesOther
}

// reportRepresentationMismatch names the fix that this end's type allows.
func (n *nativeEnd) reportRepresentationMismatch(s *session, isWriter bool) {
	ours := n.qos.Representation
	cause := fmt.Sprintf("this end accepts only %v, and the other writes %v", ours, ours.Other())
	if isWriter {
		cause = fmt.Sprintf("this end writes %v, and the other accepts only %v", ours, ours.Other())
	}
	if n.kind.OtherError != nil && ours == n.kind.GetRepresentation() && (isWriter || n.kind.HasAmbiguousXCDR1) {
		s.reportMismatch(problem.FixedRepresentation, "", fmt.Sprintf("%s; %v", cause, n.kind.OtherError))
	} else {
		s.reportMismatch(problem.RepresentationMismatch, "", cause)
	}
}

// mayMisreadNested reports whether two ddsbus ends have different numbers of fields, where XCDR1 has no
// lengths by which to skip those of a nested type.
func (n *nativeEnd) mayMisreadNested(other *cyclone.Entity, otherFields string) bool {
	written := n.qos.Representation
	if other.Kind == cyclone.KindWriter {
		written = other.QoS.Representation
	}
	return written == cyclone.XCDR1 && n.kind.NestsAppendable && otherFields != "" && len(otherFields) != len(n.kind.FieldOrder.String())
}
