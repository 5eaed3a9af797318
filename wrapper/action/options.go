package action

import (
	"fmt"
	"reflect"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

// A ServerOption is a setting of a Server. A bad one makes NewServer return wrapper.InvalidArgument.
type ServerOption func(*serverSettings)

type serverSettings struct {
	limits
	accept, acceptCancel any // each a func(G) bool
	endpoint             []wrapper.Option
}

// limits bound what a server holds.
type limits struct {
	maxGoals      int
	keepResults   time.Duration // from the end of a goal
	keepDelivered time.Duration // from when a client first has the result, if that is sooner
	keepUnasked   time.Duration // from the start of a goal, beyond maxEnded
}

// WithAccept lets accept decide which goals run. By default all do. It is called for one goal at a
// time, while the client waits.
func WithAccept[G any](accept func(goal G) bool) ServerOption {
	return func(s *serverSettings) { s.accept = accept }
}

// WithAcceptCancel lets accept decide which goals a client may cancel. By default that is all.
func WithAcceptCancel[G any](accept func(goal G) bool) ServerOption {
	return func(s *serverSettings) { s.acceptCancel = accept }
}

// WithMaxGoals rejects goals while n are running. The default is 1000.
func WithMaxGoals(n int) ServerOption { return func(s *serverSettings) { s.maxGoals = n } }

// WithResultTimeout sets how long after a goal has ended its result is kept, for any client to ask
// for. The default is Humble's 15 minutes, cut to ten seconds once a client has the result. In either
// case only the last 1000 are kept, but that a goal's client always has ten seconds to ask.
func WithResultTimeout(d time.Duration) ServerOption {
	return func(s *serverSettings) { s.keepResults, s.keepDelivered = d, d }
}

// WithEndpointOptions applies options, such as wrapper.WithPartition, to each of the server's
// topics and services.
func WithEndpointOptions(opts ...wrapper.Option) ServerOption {
	return func(s *serverSettings) { s.endpoint = append(s.endpoint, opts...) }
}

func newServerSettings(opts []ServerOption) (serverSettings, error) {
	s := serverSettings{maxGoals: 1000, keepResults: 15 * time.Minute, keepDelivered: 10 * time.Second, keepUnasked: 10 * time.Second}
	for _, opt := range opts {
		opt(&s)
	}
	if s.maxGoals < 1 || s.keepResults <= 0 {
		return s, fmt.Errorf("%w: the most goals, %d, and the result timeout, %v, must be above zero", wrapper.InvalidArgument, s.maxGoals, s.keepResults)
	}
	return s, nil
}

// predicate returns the function that an option was given, or one that is always true.
func predicate[G any](option string, given any) (func(G) bool, error) {
	f, ok := given.(func(G) bool)
	switch {
	case given != nil && !ok:
		return nil, fmt.Errorf("%w: %s was given a %T, and goals are of type %v", wrapper.InvalidArgument, option, given, reflect.TypeFor[G]())
	case f == nil:
		return func(G) bool { return true }, nil
	}
	return f, nil
}
