package analysis

import (
	"go/types"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A Role is what an endpoint does, spelt as in the typed API's type names.
type Role string

// The roles.
const (
	Publisher  Role = "Publisher"
	Subscriber Role = "Subscriber"
	Server     Role = "Server"
	Client     Role = "Client"
)

// IsService reports whether the role's Connect names a service.
func (r Role) IsService() bool { return r == Server || r == Client }

// The kinds of alias sets that are no endpoint of one role. Each is the name of its type.
const (
	BaseKind           = "IMsgBusApiBase"
	RequestContextKind = "RequestContext"
	APITypeKind        = "MBApiType"
	ContextKind        = "Context"
	ListenerKind       = "IPubSpi"
	factoryKind        = "Factory"
	endpointKind       = "Endpoint"
	payloadKind        = "Payload"
)

// HandleRoles and SpiRoles map the legacy interfaces to their roles.
var (
	HandleRoles = map[string]Role{"IPubApi": Publisher, "ISubApi": Subscriber, "IServiceServerApi": Server, "IServiceClientApi": Client}
	SpiRoles    = map[string]Role{ListenerKind: Publisher, "ISubSpi": Subscriber, "IServiceServerSpi": Server, "IServiceClientSpi": Client}
)

// CallbackNames are the methods of the SPIs that become handler functions.
var CallbackNames = map[Role]string{Subscriber: "OnRecvSubMsg", Server: "OnRequest", Client: "OnRspMsg"}

// A Method is how the typed API spells a method of the legacy handles.
type Method struct {
	// Name is "" for a method that has no effect, and is dropped.
	Name string
	// ReturnsError says that an error replaces the bool result.
	ReturnsError bool
	// Unchanged says that the name and the signature are the same.
	Unchanged bool
}

// Methods has every method of the legacy handles.
var Methods = map[string]Method{
	"Connect":           {Name: "Connect", ReturnsError: true},
	"SetHost":           {Name: "SetHost", ReturnsError: true},
	"SetDepth":          {Name: "SetDepth", ReturnsError: true},
	"PubMsg":            {Name: "PubMsg", ReturnsError: true},
	"SubMsg":            {Name: "SubMsg", ReturnsError: true},
	"UnSubMsg":          {Name: "Unsubscribe", ReturnsError: true},
	"RepMsg":            {Name: "Reply", ReturnsError: true},
	"ReqMsgSync":        {Name: "Call", ReturnsError: true},
	"ReqMsgAsync":       {Name: "CallAsync", ReturnsError: true},
	"RegisterSpi":       {Name: "SetHandler"},
	"Join":              {Name: "Done"},
	"ServerName":        {Name: "Name"},
	"Type":              {Name: "Status"},
	"GetMonitoringInfo": {Name: "Status"},
	"SetMsgExpires":     {Name: "SetLifespan"},
	"Stop":              {Name: "Stop", Unchanged: true},
	"Release":           {Name: "Release", Unchanged: true},
	"IsConnected":       {Name: "IsConnected", Unchanged: true},
	"SetNodeName":       {Name: "SetNodeName", Unchanged: true},
	"SetHighWaterMark":  {Name: "SetHighWaterMark", Unchanged: true},
	"SetDurability":     {Name: "SetDurability", Unchanged: true},
	"SetKeepAll":        {Name: "SetKeepAll", Unchanged: true},
	"SubNotify":         {Name: "SubNotify", Unchanged: true},
	"UnSubNotify":       {Name: "UnSubNotify", Unchanged: true},
	"LastError":         {Name: "LastError", Unchanged: true},
	"EnableLockFree":    {},
	"SetLoopTimeout":    {},
	"SetZMQContext":     {},
	"EnableAsync":       {},
}

// ErrorNames are the names for the error of a typed method, where err is taken.
var ErrorNames = map[string]string{
	"Connect": "connectErr", "SetHost": "hostErr", "SetDepth": "depthErr", "PubMsg": "publishErr", "SubMsg": "subscribeErr",
	"Subscribe": "subscribeErr", "Unsubscribe": "unsubscribeErr", "Reply": "replyErr", "Call": "callErr", "CallAsync": "callErr",
}

// classifyLegacy gives a type parameter the kind of its constraint.
func classifyLegacy(t types.Type) string {
	if param, ok := t.(*types.TypeParam); ok {
		t = param.Constraint()
	}
	if kind := source.TypeName(t, source.LegacyPath); kind != factoryKind {
		return kind
	}
	return ""
}

func isHandleKind(kind string) bool { return HandleRoles[kind] != "" || kind == BaseKind }
