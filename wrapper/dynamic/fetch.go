package dynamic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ddsbus/ddsbus/internal/publictype"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper"
)

func init() { publictype.GetModel = func(t any) schema.Type { return t.(*Type).node.schema } }

// FetchType returns the type of a topic that is in use, and reads no files. A ddsbus endpoint advertises its
// type. A ROS 2 node, from Iron on, is asked through its get_type_description service, for which n must be a ROS 2
// node. The reply must have the advertised hash, at most 1 MiB and at most 1024 types.
//
// It waits for discovery as [wrapper.Node.Ros2Graph] does, but not for the topic to appear, and up to 15 seconds
// for each node that does not answer. The error wraps [ErrNotFound] if the topic has no endpoint, or none that
// describes its type, and [ErrWrongType] if it has several types. It is Timeout or Canceled if ctx ends first.
func FetchType(ctx context.Context, n *wrapper.Node, topic string) (*Type, error) {
	f := newFetcher(ctx, n, nil)
	t := f.fetchTopic(topic)
	return t, f.err
}

// FetchService returns the types of a service that is in use, as [FetchType] does those of a topic.
//
// Before Lyrical, a ROS 2 node describes a service only when given the hash of the whole service, which it does not
// advertise. The hashes of ROS 2's own services are built in. For another, give its "RIHS01_..." hash in
// typeHashes. That is not needed if the service has introspection turned on, or a ddsbus endpoint.
func FetchService(ctx context.Context, n *wrapper.Node, service string, typeHashes ...string) (Service, error) {
	f := newFetcher(ctx, n, typeHashes)
	s := f.fetchService(service)
	return s, f.err
}

// FetchAction returns the types of an action that is in use, as [FetchService] does those of a service. A hash in
// typeHashes is that of the whole action.
func FetchAction(ctx context.Context, n *wrapper.Node, action string, typeHashes ...string) (Action, error) {
	f := newFetcher(ctx, n, typeHashes)
	a := Action{
		SendGoal:        f.fetchService(action + ros2.ActionInfix + "send_goal"),
		GetResult:       f.fetchService(action + ros2.ActionInfix + "get_result"),
		FeedbackMessage: f.fetchTopic(action + ros2.ActionInfix + "feedback"),
	}
	getSection := func(whole *Type, fieldName string) *Type {
		if f.err != nil {
			return nil
		}
		for _, field := range whole.Fields() {
			if field.Name == fieldName && field.Message != nil {
				return field.Message
			}
		}
		f.err = fmt.Errorf("%w: %q has no field %s, so %q is not an action", ErrWrongType, whole, fieldName, action)
		return nil
	}
	a.Goal, a.Result = getSection(a.SendGoal.Request, "goal"), getSection(a.GetResult.Response, "result")
	a.Feedback = getSection(a.FeedbackMessage, "feedback")
	return a, f.err
}

// FetchAdvertisedType returns the type that an endpoint in a [wrapper.Graph] advertises, as [FetchType] does
// that of a topic. It asks the nodes that use the type on any topic or service. If advertised has only a Name,
// which may be in ROS 2's form, the endpoints of that type must agree on its hash.
func FetchAdvertisedType(ctx context.Context, n *wrapper.Node, advertised wrapper.MessageType) (*Type, error) {
	if advertised.Schema != "" {
		return ParseSchema(advertised.Schema)
	}
	advertised.Name = ros2.DDSType(advertised.Name)
	f := newFetcher(ctx, n, nil)
	t := f.fetchAdvertised(advertised)
	return t, f.err
}

// A fetcher gets types by one snapshot of the graph. After an error its methods do nothing.
type fetcher struct {
	ctx        context.Context
	node       *wrapper.Node
	typeHashes []string
	isROS      bool
	endpoints  []wrapper.EndpointInfo // on the native wire
	owners     map[string]string
	received   []*schema.Struct // from all replies so far
	err        error
}

func newFetcher(ctx context.Context, n *wrapper.Node, typeHashes []string) *fetcher {
	f := &fetcher{ctx: ctx, node: n, typeHashes: typeHashes}
	if i := slices.IndexFunc(typeHashes, func(hash string) bool { return !typeHashPattern().MatchString(hash) }); i >= 0 {
		f.err = fmt.Errorf("%w: the type hash %q is not RIHS01_ and 64 hexadecimal digits", wrapper.InvalidArgument, typeHashes[i])
		return f
	}
	rosGraph, err := n.Ros2Graph(ctx)
	if f.isROS, f.owners = err == nil, rosGraph.Owners; err != nil && !errors.Is(err, wrapper.InvalidArgument) {
		f.err = err
		return f
	}
	var graph wrapper.Graph
	graph, f.err = n.Graph(ctx)
	f.endpoints = slices.DeleteFunc(graph.Endpoints, func(e wrapper.EndpointInfo) bool { return e.Wire != wrapper.NativeWire || e.Subtree })
	return f
}

func (f *fetcher) fetchTopic(name string) *Type {
	return f.fetchAdvertised(f.findEndpoint(name, false).Type)
}

func (f *fetcher) fetchService(name string) Service {
	e := f.findEndpoint(name, true)
	return Service{f.fetchAdvertised(e.Type), f.fetchAdvertised(e.Reply)}
}

func isServiceEndpoint(e *wrapper.EndpointInfo) bool {
	return e.Role == wrapper.RoleServer || e.Role == wrapper.RoleClient
}

// findEndpoint returns an endpoint of the topic or service. It prefers a publisher or a server, and then one
// with a hash.
func (f *fetcher) findEndpoint(name string, isService bool) (best wrapper.EndpointInfo) {
	resolve, noun := f.node.ResolveRos2Topic, "topic"
	if isService {
		resolve, noun = f.node.ResolveRos2Service, "service"
	}
	if f.err == nil && f.isROS {
		name, f.err = resolve(name)
	}
	if f.err != nil {
		return best
	}
	var providers, users []wrapper.EndpointInfo
	for _, e := range f.endpoints {
		switch {
		case e.Topic != name && (f.isROS || e.DDSTopic != name) || isServiceEndpoint(&e) != isService:
		case e.Role == wrapper.RolePublisher || e.Role == wrapper.RoleServer:
			providers = append(providers, e)
		default:
			users = append(users, e)
		}
	}
	if providers == nil {
		providers = users
	}
	if providers == nil {
		f.err = fmt.Errorf("the %s %q was %w on the native wire", noun, name, ErrNotFound)
		return best
	}
	best = providers[0]
	for _, e := range providers {
		if e.Type.Name != best.Type.Name || areDifferent(e.Type.Hash, best.Type.Hash) || areDifferent(e.Reply.Hash, best.Reply.Hash) {
			f.err = fmt.Errorf("%w: the %s %q has different types, named %q and %q", ErrWrongType, noun, name, best.TypeName(), e.TypeName())
		}
		if best.Type.Hash == "" && (e.Type.Hash != "" || best.Type.Schema == "") {
			best = e
		}
	}
	return best
}

// areDifferent reports whether both hashes are known, and differ.
func areDifferent(hash, other string) bool { return hash != "" && other != "" && hash != other }

func (f *fetcher) fetchAdvertised(advertised wrapper.MessageType) (t *Type) {
	if f.err == nil {
		if t, f.err = f.resolveType(advertised); f.err != nil {
			f.err = fmt.Errorf("fetch the type %q: %w", ros2.TypeOf(advertised.Name), f.err)
		}
	}
	return t
}

func (f *fetcher) resolveType(advertised wrapper.MessageType) (*Type, error) {
	if advertised.Schema != "" {
		return ParseSchema(advertised.Schema)
	}
	var users []*wrapper.EndpointInfo
	var schemas []string
	hash := advertised.Hash
	for i := range f.endpoints {
		for _, used := range []wrapper.MessageType{f.endpoints[i].Type, f.endpoints[i].Reply} {
			if used.Name != advertised.Name || areDifferent(used.Hash, advertised.Hash) {
				continue
			}
			if areDifferent(used.Hash, hash) {
				return nil, fmt.Errorf("%w: it is in use with the hashes %.80q and %.80q", ErrWrongType, hash, used.Hash)
			}
			if hash = cmp.Or(hash, used.Hash); used.Schema != "" {
				schemas = append(schemas, used.Schema)
			} else if used.Hash != "" && !f.endpoints[i].Observer {
				users = append(users, &f.endpoints[i])
			}
		}
	}
	for _, text := range schemas {
		if t, err := ParseSchema(text); err == nil && (hash == "" || t.Info().Hash == hash) {
			return t, nil
		}
	}
	switch {
	case len(users) == 0:
		return nil, fmt.Errorf("%w: no endpoint advertises its schema, or its hash as ROS 2 does from Iron on", ErrNotFound)
	case !f.isROS:
		return nil, fmt.Errorf("%w: only a ROS 2 node can request its description", ErrNotFound)
	}
	s, err := f.requestStruct(ros2.TypeOf(advertised.Name), hash, users)
	if err == nil && advertised.Keyed && !schema.IsKeyed(s) {
		err = fmt.Errorf("%w: the type has a key, and the node sent no source that declares it", ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	return newPlanner().message(s), nil
}
