package discovery

import (
	"encoding/base64"
	"strings"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/rostype"
)

// An Advert tells other participants that an endpoint uses a topic or service. It is how the legacy
// wire's ends find each other, and how tools learn about both wires. It does not change.
type Advert struct {
	Role     Role           `json:"role"`
	Wire     Wire           `json:"wire"`
	Layer    Layer          `json:"layer"`
	Topic    AnyBytes       `json:"topic"`
	Subtree  bool           `json:"subtree,omitempty"` // it subscribes to every topic that starts with Topic
	Endpoint uint32         `json:"endpoint"`
	Inbox    uint32         `json:"inbox"`
	Since    int64          `json:"since"` // when it connected, in Unix microseconds
	Name     string         `json:"name,omitempty"`
	Node     string         `json:"node,omitempty"`
	Type     Type           `json:"type,omitzero"`
	Reply    Type           `json:"reply,omitzero"`
	QoS      qos.QoS        `json:"qos"`
	Relay    bool           `json:"relay,omitempty"`
	Observer bool           `json:"observer,omitempty"`
	Gateway  bool           `json:"gateway,omitempty"`
	Host     netconfig.Host `json:"host,omitzero"`
	GUIDs    []string       `json:"guids,omitempty"` // of its DDS readers and writers, on the native wire
	// Deadlines says that a server on the legacy wire reads a timeout in a request's header.
	Deadlines bool `json:"deadlines,omitempty"`

	Peer *peer.Peer `json:"-"` // set in one that has been received
}

// AnyBytes is a string that need not be UTF-8, so JSON carries it in base64.
type AnyBytes string

// MarshalText implements encoding.TextMarshaler.
func (b AnyBytes) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(b)), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *AnyBytes) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	*b = AnyBytes(raw)
	return err
}

func (a *Advert) isLegacySubscription() bool { return a.Role == RoleSubscriber && a.Wire == LegacyWire }

// Covers reports whether the advert is for the topic, or for a subtree that holds it.
func (a *Advert) Covers(topic string) bool {
	return string(a.Topic) == topic || a.Subtree && strings.HasPrefix(topic, string(a.Topic))
}

// Listens reports whether SetHost gives an endpoint with that role its own address.
func (r Role) Listens() bool { return r == RolePublisher || r == RoleServer }

// Matches reports whether two native types are the same on the wire.
func (t *Type) Matches(other *Type) bool {
	return t.Name == other.Name && t.Layout == other.Layout && t.Schema == other.Schema && (t.KeyOf == nil) == (other.KeyOf == nil)
}

// A Role is what an endpoint does.
type Role string

// The roles.
const (
	RolePublisher  Role = "publisher"
	RoleSubscriber Role = "subscriber"
	RoleServer     Role = "server"
	RoleClient     Role = "client"
)

var oppositeRoles = map[Role]Role{
	RolePublisher:  RoleSubscriber,
	RoleSubscriber: RolePublisher,
	RoleServer:     RoleClient,
	RoleClient:     RoleServer,
}

// Opposite is the role of the endpoints that r talks to.
func (r Role) Opposite() Role { return oppositeRoles[r] }

// A Wire is a way of carrying messages over DDS.
type Wire string

// The wires.
const (
	NativeWire Wire = "native"
	LegacyWire Wire = "legacy"
)

// A Layer is the public API that an endpoint was made through.
type Layer string

// The layers.
const (
	TypedLayer  Layer = "typed"
	LegacyLayer Layer = "legacy"
)

// A Type describes an endpoint's messages.
type Type struct {
	Name   string `json:"name,omitempty"`   // the DDS type, or on the legacy wire the Go type
	Codec  string `json:"codec,omitempty"`  // on the legacy wire
	Layout string `json:"layout,omitempty"` // native ends that both have one must have the same
	Hash   string `json:"hash,omitempty"`   // ROS 2's type hash
	Schema string `json:"schema,omitempty"`
	GoType string `json:"gotype,omitempty"` // package gotype's description, for tools
	XCDR2  bool   `json:"xcdr2,omitempty"`
	// KeyOf returns a sample's key hash. It is nil unless the type has a key.
	KeyOf func(sample []byte) ([16]byte, error) `json:"-"`
	// FieldOrder is nil unless the type is native and has a schema.
	FieldOrder FieldOrder `json:"-"`
	// Keys is nil unless the type has a key that can be sent alone.
	Keys KeyCodec `json:"-"`
	// ROS is nil unless the type is ROS 2's, and has a schema.
	ROS *rostype.Type `json:"-"`
	// OtherError says why the type can be written only in the representation that XCDR2 names, or is nil.
	OtherError error `json:"-"`
	// These are the results of the functions of package layout.
	NestsAppendable, HasAmbiguousXCDR1 bool `json:"-"`
	// KeySize is the size of the largest serialized key, or 0 if that is unknown.
	KeySize uint32 `json:"-"`
	// Verbatim says that the handler keeps the bytes it is given. Otherwise it only borrows them.
	Verbatim bool `json:"-"`
}

// GetRepresentation returns what the type is written in by default.
func (t *Type) GetRepresentation() cyclone.Representation {
	if t.XCDR2 {
		return cyclone.XCDR2
	}
	return cyclone.XCDR1
}

// A KeyCodec is a *keysample.Codec that can also take the key from a message's sample.
type KeyCodec interface {
	ExtractKey(sample []byte) ([]byte, error)
	Encode(key []byte, isXCDR2, isFlat bool) ([]byte, error)
	Decode(keySample []byte, isFlat bool) (key []byte, hash [16]byte, err error)
	HashInXCDR1(key []byte) ([16]byte, error)
	Expand(key []byte) ([]byte, error)
}

// A FieldOrder is a *layout.FieldOrder, which programs on the legacy wire need not link.
type FieldOrder interface {
	String() string
	FindMovedField(encodedOrder string) string
}
