// Package problem names what can go wrong away from any call that could return an error, and logs it.
package problem

import "log/slog"

// A Kind is one kind of problem.
type Kind uint8

// The kinds, each with its log level, its text and its fix.
var (
	BacklogFull = define(slog.LevelWarn, "the backlog is full, so the oldest messages are dropped",
		"make the handler faster, raise the backlog, or use keep-all on both ends")
	DepthExceeded = define(slog.LevelInfo, "newer messages replaced unhandled ones, which are dropped",
		"if every message matters, leave the subscriber's depth and reliability at their defaults")
	HandlerLag = define(slog.LevelWarn, "the handler is more than a second behind",
		"make the handler faster, or call SetDepth on the subscriber to get only the newest messages")
	Expired = define(slog.LevelInfo, "messages expired before they were handled, and are dropped",
		"make the handler faster, or raise the lifespan")
	CallExpired = define(slog.LevelWarn, "calls passed their deadline before they were handled, and are not run",
		"make the handler faster, raise its concurrency, or give calls a longer timeout")
	Gap = define(slog.LevelWarn, "messages were dropped while this process was stalled or cut off",
		"use keep-all on both ends, or raise the publisher's backlog")
	StalledReceiver = define(slog.LevelWarn, "a receiver is not taking messages, so the oldest are dropped",
		"check whether its process is frozen, dead or cut off")
	Unflushed = define(slog.LevelWarn, "stopped before every receiver had acknowledged",
		"check whether its process is frozen, dead or cut off")
	Write  = define(slog.LevelError, "Cyclone DDS refused a write", "see the cause")
	Decode = define(slog.LevelWarn, "cannot decode a message",
		"give both ends the same type and codec")
	TooLarge = define(slog.LevelWarn, "refused a message that is too large",
		"raise the size limit with WithMaxMessageSize, or send less")
	NoHandler   = define(slog.LevelWarn, "there is no handler, so messages are dropped", "set one before Connect")
	Panic       = define(slog.LevelError, "a callback panicked", "fix the callback")
	QoSMismatch = define(slog.LevelWarn, "QoS mismatch: the two ends do not connect",
		"have the publisher offer at least what the subscriber asks for")
	RepresentationMismatch = define(slog.LevelWarn, "QoS mismatch in data representation: the two ends do not connect",
		"pass the other end's representation to WithRepresentation")
	FixedRepresentation = define(slog.LevelWarn, "QoS mismatch in data representation: the two ends do not connect",
		"set this end's representation in the other end's data representation QoS")
	OwnershipMismatch = define(slog.LevelWarn, "QoS mismatch in ownership: the two ends do not connect",
		"use WithExclusiveOwnership on both ends or on neither")
	IgnoredDisposal = define(slog.LevelInfo, "a publisher disposed an instance, and the handler is not told",
		"if that matters, give the subscriber WithInstanceStates")
	NoHistory = define(slog.LevelWarn, "QoS mismatch: a durable subscriber gets only new messages from a volatile publisher",
		"call SetDurability on the publisher too")
	TypeMismatch = define(slog.LevelWarn, "type mismatch: the two ends do not connect",
		"use one type on both ends, or give them one name with WithTypeName")
	LayoutMismatch = define(slog.LevelWarn, "layout mismatch: the two ends' types have one name and different fields",
		"build both ends from the same definition")
	CodecMismatch = define(slog.LevelWarn, "codec mismatch: the two ends encode differently",
		"pass the same codec to WithCodec on both ends")
	WireMismatch = define(slog.LevelWarn, "wire mismatch: one end is on the legacy wire and the other on the native wire",
		"use WithCodec on both ends or on neither, or run adapters.Bridge")
	NearMiss = define(slog.LevelWarn, "near miss: ZeroMQ would have matched this subscription by prefix",
		`subscribe to the whole topic, or end the subscription with "/" to get all topics below it`)
	DeadlineMissed   = define(slog.LevelWarn, "no message within the deadline", "publish more often, or raise the deadline")
	DuplicateServers = define(slog.LevelWarn, "duplicate servers: on the native wire each of them runs every request",
		"stop all but one, or give them different names")
	Overloaded = define(slog.LevelWarn, "the server is overloaded, and refuses requests",
		"make the handler faster, or raise its concurrency or backlog")
	UnreportedFailure = define(slog.LevelWarn, "a call failed, and its client is not ddsbus, so it will time out",
		"report failures to such clients in a field of the reply")
	HeaderlessClient = define(slog.LevelError, "this server cannot answer a client whose requests have no header, so they are not run",
		"see the cause, or run the client with RMW_IMPLEMENTATION=rmw_cyclonedds_cpp")
	WStringHistory = define(slog.LevelError, "a new subscriber misreads the history, whose wstrings are in the form of another RMW",
		"publish the message again, or start the publisher with the subscriber's ROS_DISTRO and RMW_IMPLEMENTATION")
	SubtreeTopic     = define(slog.LevelWarn, "a subtree cannot subscribe to a topic below it", "see the cause")
	IgnoredSetting   = define(slog.LevelWarn, "a setting is ignored", "give valid settings, before Connect")
	DiscoveryTimeout = define(slog.LevelWarn, "discovery timed out, so some subscribers may miss the first messages",
		"check whether a process on this domain is stopped or has another keystore, or call WaitForSubscribers")
	NoSharedMemory = define(slog.LevelInfo, "cannot set up shared memory, so large messages are copied through DDS", "see the cause")
)

// maxKindCount bounds the number of kinds, so that a Limiter counts them in an array.
const maxKindCount = 40

type description struct {
	level     slog.Level
	text, fix string
}

// descriptions is indexed by Kind. Only the initialization of the package writes it.
var descriptions []description

func define(level slog.Level, text, fix string) Kind {
	descriptions = append(descriptions, description{level, text, fix})
	return Kind(len(descriptions) - 1)
}

// IsIncompatibleQoS reports whether DDS keeps two ends apart because of their QoS.
func (k Kind) IsIncompatibleQoS() bool {
	return k == QoSMismatch || k == RepresentationMismatch || k == FixedRepresentation || k == OwnershipMismatch
}

func (k Kind) String() string { return descriptions[k].text }

// A Reporter counts and logs an endpoint's problems. Its methods do not block, and may be called under
// any lock. An empty topic stands for the endpoint's own.
type Reporter interface {
	Report(kind Kind, topic, cause string)
	ReportDrop(kind Kind, messageCount int, topic, cause string)
}
