package zmq

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ddsbus/ddsbus/internal/quote"
)

// A SocketType is the role of the gateway's own socket in a route.
type SocketType string

// The socket types.
const (
	Sub SocketType = "sub" // receives topics from ZeroMQ publishers
	Pub SocketType = "pub" // sends topics to ZeroMQ subscribers
	Req SocketType = "req" // calls a ZeroMQ server
	Rep SocketType = "rep" // serves ZeroMQ clients
)

func (s SocketType) carriesTopics() bool { return s == Sub || s == Pub }

const (
	maxRouteCount = 256
	maxTopicCount = 1024 // of one route
	maxNameSize   = 512

	defaultTimeout = time.Minute
)

// A Route joins one ZeroMQ endpoint to topics or to a service on the legacy wire.
type Route struct {
	Socket SocketType
	// Exactly one of Bind and Connect is set, to tcp://HOST:PORT or ipc://PATH.
	Bind, Connect string
	// Topics is for Sub and Pub. "" or a name that ends in "/" takes every topic below it.
	Topics []string
	// Framing is for Sub and Pub. Nil means [MultipartFraming].
	Framing Framing
	// Service is for Req and Rep.
	Service string
	// Timeout is for Rep: the deadline of each call on the bus, since a ZeroMQ request has none.
	// Zero means one minute.
	Timeout time.Duration
}

// Name identifies the route in logs, as in "sub connect tcp://127.0.0.1:5555".
func (r Route) Name() string {
	key, endpoint := r.getEndpoint()
	return fmt.Sprintf("%s %s %s", r.Socket, key, quote.Name(endpoint))
}

// String returns the route as an entry of a route file, on one line of printable characters.
// It omits the framing if that is the default or is not one of this package's.
func (r Route) String() string {
	key, endpoint := r.getEndpoint()
	fields := []string{"socket: " + string(r.Socket), key + ": " + formatScalar(endpoint)}
	if r.Socket.carriesTopics() {
		topics := make([]string, len(r.Topics))
		for i, topic := range r.Topics {
			topics[i] = formatScalar(topic)
		}
		fields = append(fields, "topics: ["+strings.Join(topics, ", ")+"]")
	} else {
		fields = append(fields, "service: "+formatScalar(r.Service))
	}
	switch framing := r.Framing.(type) {
	case PrefixFraming:
		fields = append(fields, "framing: prefix", "separator: "+formatScalar(framing.Separator))
	case PayloadFraming:
		fields = append(fields, "framing: payload")
	}
	if r.Timeout != 0 {
		fields = append(fields, "timeout: "+r.Timeout.String())
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// formatScalar always quotes, because a comma or a bracket ends a plain scalar in a flow collection.
func formatScalar(text string) string {
	if utf8.ValidString(text) {
		return strconv.Quote(text) // YAML has all of Go's escapes
	}
	return string(quote.AppendYAMLBinary(nil, []byte(text)))
}

// getEndpoint returns "bind" or "connect", and that field's value.
func (r Route) getEndpoint() (key, endpoint string) {
	if r.Bind != "" {
		return "bind", r.Bind
	}
	return "connect", r.Connect
}

func (r Route) parseAddress() (address, error) {
	return parseAddress(cmp.Or(r.Bind, r.Connect), r.Bind != "")
}

// A keyError is an invalid value of one key of a route, so that the parser can report its line.
type keyError struct {
	key   string
	cause error
}

func (e *keyError) Error() string { return e.cause.Error() }

func keyErrorf(key, format string, args ...any) error {
	return &keyError{key, fmt.Errorf(format, args...)}
}

// validate checks the route alone, and against the valid routes that precede it.
func (r Route) validate(previous []Route) error {
	switch {
	case len(previous) == maxRouteCount:
		return fmt.Errorf("there are more than %d routes", maxRouteCount)
	case r.Socket == "":
		return errors.New("the route needs socket: sub, pub, req or rep")
	case !slices.Contains([]SocketType{Sub, Pub, Req, Rep}, r.Socket):
		return keyErrorf("socket", "socket is %q; it is the gateway's own end, and must be sub, pub, req or rep", r.Socket)
	case r.Bind == "" && r.Connect == "":
		return errors.New("the route needs bind or connect")
	case r.Bind != "" && r.Connect != "":
		return keyErrorf("connect", "the route has both bind and connect; write a route for each")
	}
	key, _ := r.getEndpoint()
	own, err := r.parseAddress()
	if err != nil {
		return &keyError{key, err}
	}
	validateNames := r.validateService
	if r.Socket.carriesTopics() {
		validateNames = r.validateTopics
	}
	if err := validateNames(); err != nil {
		return err
	}
	for i, other := range previous {
		if theirs, _ := other.parseAddress(); theirs.canonicalize() != own.canonicalize() {
			continue
		}
		if conflict := r.findConflict(other); conflict != "" {
			return keyErrorf(key, "route %d %s", i+1, conflict)
		}
	}
	return nil
}

// findConflict describes why other, which has the same address, cannot run beside r, or returns "".
func (r Route) findConflict(other Route) string {
	switch {
	case r.Bind != "" && other.Bind != "":
		return "binds the same address"
	case r.Bind != "" || other.Bind != "":
		return "has the same address, so the gateway would connect to itself"
	case r.Socket != other.Socket:
		return fmt.Sprintf("connects a %s socket to the same address, and one peer cannot serve both", other.Socket)
	case r.Socket == Rep:
		return "serves the same peer, so each request would go to either service"
	}
	if common := topicSet(r.Topics).intersect(other.Topics); len(common) > 0 {
		return fmt.Sprintf("carries %q over the same address, so its messages would be repeated", common[0])
	}
	return ""
}

func (r Route) validateService() error {
	switch {
	case r.Topics != nil:
		return keyErrorf("topics", "a %s route has a service, not topics", r.Socket)
	case r.Framing != nil:
		return keyErrorf("framing", "a %s route has no framing: a request or a reply is one frame", r.Socket)
	case r.Service == "":
		return keyErrorf("service", "a %s route needs service", r.Socket)
	case len(r.Service) > maxNameSize:
		return keyErrorf("service", "service has %d bytes, and the limit is %d", len(r.Service), maxNameSize)
	case r.Timeout != 0 && r.Socket != Rep:
		return keyErrorf("timeout", "timeout is only for a rep route; a req route uses each caller's deadline")
	case r.Timeout < 0:
		return keyErrorf("timeout", "timeout is %v, and must be positive", r.Timeout)
	}
	return nil
}

func (r Route) validateTopics() error {
	switch {
	case r.Service != "":
		return keyErrorf("service", "a %s route has topics, not a service", r.Socket)
	case r.Timeout != 0:
		return keyErrorf("timeout", "timeout is only for a rep route")
	case len(r.Topics) == 0:
		return keyErrorf("topics", `a %s route needs topics; [""] takes every topic`, r.Socket)
	case len(r.Topics) > maxTopicCount:
		return keyErrorf("topics", "the route has more than %d topics; use a subtree", maxTopicCount)
	}
	for _, topic := range r.Topics {
		if err := validateTopic(topic); err != nil {
			return &keyError{"topics", err}
		}
	}
	switch framing := r.Framing.(type) {
	case PrefixFraming:
		if framing.Separator == "" || strings.Contains(framing.Separator, "/") || len(framing.Separator) > maxNameSize {
			return keyErrorf("separator", `separator is %.40q, and must be 1 to %d bytes without "/"`, framing.Separator, maxNameSize)
		}
		for _, topic := range r.Topics {
			if _, err := framing.Encode(nil, topic, nil); err != nil {
				return &keyError{"topics", err}
			}
		}
	case PayloadFraming:
		if isSubtree(framing.Topic) || !slices.Equal(r.Topics, []string{framing.Topic}) {
			return keyErrorf("topics", "the payload framing carries no topic name, so topics must be one topic, and not a subtree")
		}
	}
	return nil
}

func validateTopic(topic string) error {
	if len(topic) > maxNameSize {
		return fmt.Errorf("a topic has %d bytes, and the limit is %d", len(topic), maxNameSize)
	}
	if subtree := parentSubtree(topic); slices.Contains([]string{"*", "**"}, topic[len(subtree):]) {
		return fmt.Errorf("topics has no wildcards; in place of %q, write %q", topic, subtree)
	}
	return nil
}
