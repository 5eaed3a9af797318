package bus

import (
	"sync"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/rostype"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file chooses the form of ROS 2's wstrings by peer. It does nothing for a type that has none.

// getWStringForm returns the form that a reader or writer uses. Only rmw_cyclonedds from Lyrical on has
// CompactUnits, and nothing advertises that. But the same release added sertypehash to every service endpoint, and a
// node creates its services before its topics. For a ROS 2 program without services, ROS_DISTRO decides.
func (s *session) getWStringForm(e *cyclone.Entity) rostype.WStringForm {
	if e.GUID.Vendor() != cyclone.VendorCyclone || wire.UserData(e.QoS.UserData).IsDDSBus() {
		return rostype.WideUnits
	}
	isServiceEnd := func(other *cyclone.Entity) bool {
		userData := wire.UserData(other.QoS.UserData)
		return other.GUID.Prefix() == e.GUID.Prefix() && userData.Get(wire.KeyService)+userData.Get(wire.KeyClient) != ""
	}
	cache, serviceEnds := s.participant.Cache, []*cyclone.Entity{e}
	if !isServiceEnd(e) {
		serviceEnds = cache.FindEntities(isServiceEnd)
	}
	var isLyrical bool
	if len(serviceEnds) > 0 {
		isLyrical = wire.UserData(serviceEnds[0].QoS.UserData).Get(wire.KeyServiceTypeHash) != ""
	} else if owner := cache.GetPeer(e.GUID.Prefix()); owner != nil && !owner.IsDDSBus {
		isLyrical = owner.UserData.Get(wire.KeyEnclave) != "" && ros2.IsLyricalOrLater()
	}
	if isLyrical {
		return rostype.CompactUnits
	}
	return rostype.WideUnits
}

// A wstringEncoder converts a writer's samples to the form of its matched readers. A nil one changes nothing.
type wstringEncoder struct {
	session *session
	kind    *rostype.Type

	mu           sync.Mutex
	formByReader map[cyclone.Handle]rostype.WStringForm // but for those that read both
	readerCounts [2]int                                 // by form
	hasWritten   bool                                   // a sample that depends on the form
	lastForm     rostype.WStringForm                    // of that sample, and for as long as no reader needs either
}

func newWStringEncoder(s *session, kind *rostype.Type) *wstringEncoder {
	if !kind.HasWStrings() {
		return nil
	}
	e := &wstringEncoder{session: s, kind: kind, formByReader: map[cyclone.Handle]rostype.WStringForm{}}
	if ros2.IsLyricalOrLater() && ros2.SelectsCyclone() && s.names.rosNode != nil && s.config.Role == discovery.RolePublisher {
		e.lastForm = rostype.CompactUnits // for the history of late joiners
	}
	return e
}

func (e *wstringEncoder) setReader(reader *cyclone.Entity, isPresent bool) {
	if e == nil || wire.UserData(reader.QoS.UserData).Get(wire.KeyWStringForms) != "" {
		return
	}
	form := rostype.WideUnits
	if isPresent {
		form = e.session.getWStringForm(reader)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if previous, isKnown := e.formByReader[reader.Handle]; isKnown {
		e.readerCounts[previous]--
		delete(e.formByReader, reader.Handle)
	}
	if !isPresent {
		return
	}
	e.formByReader[reader.Handle] = form
	e.readerCounts[form]++
	if reader.QoS.Durable && e.hasWritten && form != e.lastForm {
		e.session.Report(problem.WStringHistory, "", "the subscriber is "+reader.GUID.String())
	}
}

var errMixedWStringForms = status.Errorf(status.Incompatible,
	"the message has a wstring, which rmw_cyclonedds from Lyrical on encodes differently from every other peer, "+
		"and both kinds are matched, so one would misread it: use one RMW and distribution for all of them")

func (e *wstringEncoder) encode(sample []byte) (_ []byte, isConverted bool, err error) {
	if e == nil {
		return sample, false, nil
	}
	compact, isDifferent, err := e.kind.ToCompactUnits(sample)
	e.mu.Lock()
	defer e.mu.Unlock()
	switch needsWide, needsCompact := e.readerCounts[rostype.WideUnits] > 0, e.readerCounts[rostype.CompactUnits] > 0; {
	case err != nil && needsCompact:
		return nil, false, status.WithCode(status.EncodeError, err)
	case !isDifferent:
		return sample, false, nil
	case needsWide && needsCompact:
		return nil, false, errMixedWStringForms
	case needsWide:
		e.lastForm = rostype.WideUnits
	case needsCompact:
		e.lastForm = rostype.CompactUnits
	}
	if e.hasWritten = true; e.lastForm == rostype.CompactUnits {
		return compact, true, nil
	}
	return sample, false, nil
}

// A wstringDecoder converts a subscriber's samples from the form of their writers.
type wstringDecoder struct {
	session *session
	kind    *rostype.Type

	mu sync.Mutex
	// compactPeers keeps a participant after its writer has gone, since its samples may still be queued.
	compactPeers collection.Recent[cyclone.Prefix, struct{}]
}

// installWStringDecoder returns the function that is to hear of the subscriber's writers, or nil if it needs none.
// The key functions of kind, which get samples before the handler does, are replaced too.
func (s *session) installWStringDecoder(kind *discovery.Type) (onWriter func(*cyclone.Entity, bool)) {
	if !kind.ROS.HasWStrings() {
		return nil
	}
	d, handle := &wstringDecoder{session: s, kind: kind.ROS}, s.consumer.Handle
	s.consumer.Handle = func(topic string, sample []byte) { handle(topic, d.decode(sample)) }
	if getKey := kind.KeyOf; getKey != nil {
		kind.KeyOf = func(sample []byte) ([16]byte, error) { return getKey(d.kind.ToWideUnits(sample, rostype.WideUnits)) }
	}
	if kind.Keys != nil {
		kind.Keys = wstringKeyCodec{kind.Keys, kind.ROS}
	}
	return d.onWriter
}

func (d *wstringDecoder) onWriter(writer *cyclone.Entity, isPresent bool) {
	if isPresent && d.session.getWStringForm(writer) == rostype.CompactUnits {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.compactPeers.Put(writer.GUID.Prefix(), struct{}{})
	}
}

func (d *wstringDecoder) decode(sample []byte) []byte {
	form := rostype.WideUnits
	d.mu.Lock()
	if d.compactPeers.Contains(cyclone.GUID(d.session.consumer.GetOrigin().Publisher).Prefix()) {
		form = rostype.CompactUnits
	}
	d.mu.Unlock()
	return d.kind.ToWideUnits(sample, form)
}

type wstringKeyCodec struct {
	discovery.KeyCodec
	kind *rostype.Type
}

func (c wstringKeyCodec) ExtractKey(sample []byte) ([]byte, error) {
	return c.KeyCodec.ExtractKey(c.kind.ToWideUnits(sample, rostype.WideUnits))
}

// decodeCallWStrings converts a request or a reply from the form of its writer.
func (s *session) decodeCallWStrings(kind *discovery.Type, sample []byte, writer *cyclone.Entity) []byte {
	if !kind.ROS.HasWStrings() {
		return sample
	}
	return kind.ROS.ToWideUnits(sample, s.getWStringForm(writer))
}

// decodeRequestWStrings converts a request, and notes the form that its reply needs.
func (n *nativeServer) decodeRequestWStrings(r *Request, writer *cyclone.Entity) {
	r.Data = n.decodeCallWStrings(&n.config.Type, r.Data, writer)
	r.needsCompactWStrings = n.config.ReplyType.ROS.HasWStrings() && n.getWStringForm(writer) == rostype.CompactUnits
}

// encodeReplyWStrings converts a reply to the form of its client.
func (r *Request) encodeReplyWStrings(sample []byte) ([]byte, error) {
	if !r.needsCompactWStrings {
		return sample, nil
	}
	compact, _, err := r.caller.server.config.ReplyType.ROS.ToCompactUnits(sample)
	return compact, status.WithCode(status.EncodeError, err)
}
