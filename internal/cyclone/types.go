package cyclone

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"time"

	"github.com/ddsbus/ddsbus/internal/publicerror"
)

// This file has the types that need no cgo, which nocgo.go shares.

// A GUID identifies a DDS entity everywhere.
type GUID [16]byte

// A Prefix is the part of a GUID that all entities of one participant share.
type Prefix [12]byte

// Prefix returns the GUID's first twelve bytes.
func (g GUID) Prefix() Prefix { return Prefix(g[:12]) }

// A Vendor is the RTPS id of a DDS implementation.
type Vendor uint16

// The vendors that ddsbus treats differently.
const (
	VendorFastDDS Vendor = 0x010f
	VendorCyclone Vendor = 0x0110
)

// Vendor returns the GUID's first two bytes. They name its vendor, unless DDS Security made it.
func (g GUID) Vendor() Vendor { return Vendor(g[0])<<8 | Vendor(g[1]) }

func (g GUID) String() string   { return hex.EncodeToString(g[:]) }
func (p Prefix) String() string { return hex.EncodeToString(p[:]) }

// A Handle identifies a discovered entity within this process, until it is lost.
type Handle uint64

// Kind says what a discovered entity is.
type Kind int

// An Entity is a participant, writer or reader that discovery found, in this process or another.
type Entity struct {
	Kind   Kind
	Handle Handle
	GUID   GUID
	Topic  string
	Type   string
	QoS    QoS // a participant has only UserData
	// HasFlatKeys says that a keyed reader or writer runs on Cyclone 0.10, whose key samples have a form of
	// their own. Only 0.10 can tell.
	HasFlatKeys bool
}

// A Watcher hears of entities as they come and go. An entity whose QoS changes is found again.
type Watcher interface {
	Found(*Entity)
	Lost(Kind, Handle)
}

// An Identity names a sample by its writer and its place, from 1, among all that has written.
type Identity struct {
	Writer GUID
	Seq    uint64
}

// The inline QoS parameters that have a related sample identity. Fast DDS knows only its own before 2.10,
// then writes both, and from 2.14 on takes only the standard one from Cyclone.
const (
	pidRelated, pidFastDDSRelated = 0x0083, 0x800f
	pidSentinel                   = 0x0001
	identitySize                  = 24
)

// A RequestIdentity is how an rmw_fastrtps client recognizes the reply to a request.
type RequestIdentity struct {
	Reader      GUID   // the client's reply reader
	Seq         uint64 // of the request, in its writer
	parameterID uint16 // the one that the client reads
}

// InlineQoSSize is what RequestIdentity.AppendInlineQoS appends. With it a fragment still fits its packet.
const InlineQoSSize = 36

// AppendInlineQoS appends the parameter list of the request's reply, in this machine's byte order.
func (r RequestIdentity) AppendInlineQoS(b []byte) []byte {
	// Cyclone discards a sample with an unknown must-understand parameter (RTPS 2.5, 9.6.2.2.1), and Fast DDS
	// does not. So clients that expect a header never decode this reply.
	const pidMustUnderstand = 0xfdb5
	order := binary.NativeEndian
	appendHeader := func(b []byte, id, size uint16) []byte { return order.AppendUint16(order.AppendUint16(b, id), size) }
	b = append(appendHeader(b, r.parameterID, identitySize), r.Reader[:]...)
	b = order.AppendUint32(order.AppendUint32(b, uint32(r.Seq>>32)), uint32(r.Seq))
	return appendHeader(appendHeader(b, pidMustUnderstand, 0), pidSentinel, 0)
}

// QoS is the part of DDS's QoS that ddsbus uses. A zero duration is infinite.
type QoS struct {
	Reliable  bool
	Durable   bool // transient-local or stronger
	KeepAll   bool
	Depth     int // of the history unless KeepAll, and of what a late joiner gets
	Deadline  time.Duration
	Lifespan  time.Duration
	Lease     time.Duration // of liveliness
	Manual    bool          // liveliness is asserted by writing, not by the participant
	Partition string        // a discovered endpoint's several partitions are joined by commas
	UserData  string

	Representation Representation // a writer's AnyRepresentation is XCDR1
	Exclusive      bool           // its ownership
	Strength       int32          // of an exclusive writer
	MinSeparation  time.Duration  // of a reader's time-based filter, which zero turns off
}

// A Representation is the version of CDR that a writer writes, or that a reader accepts.
type Representation uint8

// The representations.
const (
	AnyRepresentation Representation = iota
	XCDR1
	XCDR2
)

// Other returns XCDR2 for XCDR1, and the reverse.
func (r Representation) Other() Representation { return XCDR1 + XCDR2 - r }

func (r Representation) String() string { return [...]string{"any", "XCDR1", "XCDR2"}[min(r, XCDR2)] }

// The names that Listener.Incompatible gives to the policies with fixes of their own.
const (
	PolicyRepresentation = "data representation"
	PolicyOwnership      = "ownership"
)

// A Change is the set of what a sample does to its instance, and of what it has in place of a message.
type Change uint8

// The bits of a Change.
const (
	Dispose Change = 1 << iota
	Unregister
	KeyOnly  // the sample is a key sample
	HashOnly // with KeyOnly: it is only the key hash
	// HasInlineQoS says that a written sample ends with the result of RequestIdentity.AppendInlineQoS, which is
	// sent as its inline QoS. Readers on Cyclone acknowledge such a sample and discard it. It needs a
	// topic without a key, and Internals.CheckFastDDSClients must have passed.
	HasInlineQoS
)

// A Topic is a DDS topic's name and type.
type Topic struct {
	Name  string
	Type  string
	Keyed bool
	// KeySize is the size of the largest serialized key, or 0 if that is unknown. Above 16, Sample.Key
	// is the key's MD5, and otherwise the key padded with zeros.
	KeySize uint32
}

// A Listener hears what happens to a reader or writer, from before its constructor returns until
// Close returns. Any field may be nil, except a reader's Sample.
type Listener struct {
	// Sample may be called from several threads at once, but for one writer only in order.
	Sample       func(Arrival)
	Matched      func(peer Handle)
	Unmatched    func(peer Handle)
	Incompatible func(policy string)
	// Liveliness gives a reader the state of its writers, and tells a writer that it lost its own.
	Liveliness func(alive, notAlive int)
	// WriterNotAlive tells a reader of a writer that has lost its liveliness.
	WriterNotAlive func(writer Handle)
	// TakesKeys has Sample called for KeyOnly samples too.
	TakesKeys bool
}

// A Sample is a range of a batch's bytes, to be written as one DDS sample.
type Sample struct {
	Stamp  int64 // the source timestamp, in Unix nanoseconds
	Offset uint32
	Size   uint32
	Key    [16]byte // the RTPS key hash, on a keyed topic
	// Page splits a key's history in the writer's cache: a keep-last writer keeps Depth samples
	// for each key and page. Readers never see it. See also SharedPage.
	Page uint32
	// IsLoaned says that the bytes are a LoanedSample's, and that this sample is all of them.
	IsLoaned bool
	Change   Change
}

// ErrClosed is returned by a write to a closed Writer.
var ErrClosed = errors.New("the writer is closed")

// An Error is a failed call to Cyclone.
type Error struct {
	Op         string
	Code       int    // the DDS return code, which is negative
	Diagnostic string // what Cyclone logged during the call, if anything
}

func (e *Error) Error() string {
	text := e.Op + ": " + describeCode(e.Code)
	if e.Diagnostic != "" {
		text += ": " + e.Diagnostic
	}
	return text
}

// Unwrap returns the equal *wrapper.CycloneError.
func (e *Error) Unwrap() error { return publicerror.Convert(e) }

// HasKey reports whether a reader's or a writer's topic has a key. RTPS puts that in the entity kind.
func (g GUID) HasKey() bool {
	const keyedWriter, keyedReader = 0x02, 0x07
	kind := g[len(g)-1] & 0x3f
	return kind == keyedWriter || kind == keyedReader
}
