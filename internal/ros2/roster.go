package ros2

import (
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/gid16"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/gid24"
)

// RosterTopic is the durable DDS topic on which each participant publishes its Roster.
const RosterTopic = "ros_discovery_info"

// RosterType describes that topic's type. Its name is the same in both forms.
func RosterType() cdr.TypeInfo { return new(gid16.ParticipantEntitiesInfo).CDRType().TypeInfo }

// A Form is a layout of the Roster. ROS 2 changed it without changing the type's name.
type Form uint8

// The forms.
const (
	LongGIDs  Form = iota // up to Humble: 8 zero bytes follow each GUID
	ShortGIDs             // from Iron on
)

// A GUID identifies a DDS participant, reader or writer.
type GUID = [16]byte

// A Roster lists the nodes of one DDS participant.
type Roster struct {
	Participant GUID
	Nodes       []RosterNode
}

// A RosterNode is a node with its DDS readers and writers.
type RosterNode struct {
	Namespace, Name  string
	Readers, Writers []GUID
}

// Add lists a reader or a writer. The last byte of its GUID says which it is.
func (n *RosterNode) Add(guid GUID) {
	const readerBit = 0x04
	if guid[len(guid)-1]&readerBit != 0 {
		n.Readers = append(n.Readers, guid)
	} else {
		n.Writers = append(n.Writers, guid)
	}
}

// Encode returns the roster as a sample.
func (r Roster) Encode(form Form) ([]byte, error) {
	if form == ShortGIDs {
		gid := func(g GUID) gid16.Gid { return gid16.Gid{Data: g} }
		info := gid16.ParticipantEntitiesInfo{Gid: gid(r.Participant)}
		for _, n := range r.Nodes {
			info.NodeEntitiesInfoSeq = append(info.NodeEntitiesInfoSeq, gid16.NodeEntitiesInfo{
				NodeNamespace: n.Namespace, NodeName: n.Name, ReaderGidSeq: convert(n.Readers, gid), WriterGidSeq: convert(n.Writers, gid),
			})
		}
		return info.AppendCDR(nil)
	}
	gid := func(g GUID) (long gid24.Gid) {
		copy(long.Data[:], g[:])
		return long
	}
	info := gid24.ParticipantEntitiesInfo{Gid: gid(r.Participant)}
	for _, n := range r.Nodes {
		info.NodeEntitiesInfoSeq = append(info.NodeEntitiesInfoSeq, gid24.NodeEntitiesInfo{
			NodeNamespace: n.Namespace, NodeName: n.Name, ReaderGidSeq: convert(n.Readers, gid), WriterGidSeq: convert(n.Writers, gid),
		})
	}
	return info.AppendCDR(nil)
}

// DecodeRoster reads a sample of either form.
func DecodeRoster(sample []byte) (Roster, Form, error) {
	// After the first GUID the long form has 8 zeros and a count of nodes. The short form has the
	// count there, and ends if that is zero.
	const afterGUID = 4 + len(GUID{})
	if len(sample) >= afterGUID+8+4 && [8]byte(sample[afterGUID:]) == [8]byte{} {
		var info gid24.ParticipantEntitiesInfo
		err := info.DecodeCDR(sample)
		guid := func(g gid24.Gid) GUID { return GUID(g.Data[:]) }
		return Roster{guid(info.Gid), convert(info.NodeEntitiesInfoSeq, func(n gid24.NodeEntitiesInfo) RosterNode {
			return RosterNode{n.NodeNamespace, n.NodeName, convert(n.ReaderGidSeq, guid), convert(n.WriterGidSeq, guid)}
		})}, LongGIDs, err
	}
	var info gid16.ParticipantEntitiesInfo
	err := info.DecodeCDR(sample)
	guid := func(g gid16.Gid) GUID { return g.Data }
	return Roster{guid(info.Gid), convert(info.NodeEntitiesInfoSeq, func(n gid16.NodeEntitiesInfo) RosterNode {
		return RosterNode{n.NodeNamespace, n.NodeName, convert(n.ReaderGidSeq, guid), convert(n.WriterGidSeq, guid)}
	})}, ShortGIDs, err
}

func convert[From, To any](from []From, each func(From) To) (to []To) {
	for _, v := range from {
		to = append(to, each(v))
	}
	return to
}
