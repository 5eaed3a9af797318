package dynamic

import (
	"context"
	_ "embed" // for standardHashes
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/internal/status"
	buswire "github.com/ddsbus/ddsbus/internal/wire"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/typedescription"
)

// This file calls the get_type_description services of ROS 2 nodes.

const (
	// maxQueriedNodes bounds the nodes that are asked for one type.
	maxQueriedNodes = 8
	// A node gets firstReplyTimeout, and then twice as long in each further round. The call is repeated because
	// rmw_fastrtps drops a reply if it has not yet discovered the client.
	firstReplyTimeout = time.Second
	queryRoundCount   = 4
)

var typeHashPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^RIHS01_[0-9a-f]{64}$`) })

// standardHashes has a line "name hash" for each service and action of ROS 2's own packages, as Jazzy and Kilted
// define it. A hash only selects a description, which must still contain the advertised types.
//
//go:embed standardhashes.txt
var standardHashes string

// A descriptionQuery is the hashes that one node may know a type by.
type descriptionQuery struct {
	service string
	hashes  []string
	client  *wrapper.Client[typedescription.GetTypeDescription_Request, typedescription.GetTypeDescription_Response]
}

// requestStruct returns the struct with that name and hash, from the nodes of the endpoints that use it.
func (f *fetcher) requestStruct(name, hash string, users []*wrapper.EndpointInfo) (*schema.Struct, error) {
	if s := f.findReceived(name, hash); s != nil {
		return s, nil
	}
	queries, cause := f.planQueries(name, hash, users)
	defer func() {
		for _, q := range queries {
			if q.client != nil {
				q.client.Stop()
			}
		}
	}()
	for round := range queryRoundCount {
		for _, q := range queries {
			for len(q.hashes) > 0 {
				err := f.requestDescription(q, name, firstReplyTimeout<<round)
				if s := f.findReceived(name, hash); s != nil {
					return s, nil
				}
				if err := status.CheckContext(f.ctx); err != nil {
					return nil, fmt.Errorf("wait for %q: %w", q.service, err)
				}
				if errors.Is(err, wrapper.Timeout) {
					cause = fmt.Errorf("%q did not answer; its node may not be spinning", q.service)
					break
				}
				if q.hashes = q.hashes[1:]; err == nil {
					err = errors.New("the description does not contain the type")
				}
				cause = fmt.Errorf("%q: %w", q.service, err)
			}
		}
	}
	return nil, fmt.Errorf("%w: %w", ErrNotFound, cause)
}

func (f *fetcher) findReceived(name, hash string) *schema.Struct {
	for _, s := range f.received {
		if s.ROSName() == name && ros.Hash(s) == hash {
			return s
		}
	}
	return nil
}

// planQueries also returns the error to report if there are none.
func (f *fetcher) planQueries(name, hash string, users []*wrapper.EndpointInfo) (queries []*descriptionQuery, cause error) {
	cause = errors.New("none of the nodes that use it serves get_type_description")
	for _, user := range users {
		service := f.findDescriptionService(user)
		if service == "" || slices.ContainsFunc(queries, func(q *descriptionQuery) bool { return q.service == service }) {
			continue
		}
		hashes := []string{hash}
		if isServiceEndpoint(user) {
			hashes = f.listServiceHashes(name, user)
		}
		// A node logs an error for each malformed hash.
		if hashes = slices.DeleteFunc(hashes, func(h string) bool { return !typeHashPattern().MatchString(h) }); len(hashes) == 0 {
			cause = errors.New("before Lyrical, ROS 2 describes a service or an action only by its type hash, which it does not advertise: give that hash, or the definition")
		} else if queries = append(queries, &descriptionQuery{service: service, hashes: hashes}); len(queries) == maxQueriedNodes {
			break
		}
	}
	return queries, cause
}

// findDescriptionService returns the name of the service of the endpoint's node, or "".
func (f *fetcher) findDescriptionService(user *wrapper.EndpointInfo) (service string) {
	getOwner := func(e *wrapper.EndpointInfo) string {
		if len(e.GUIDs) == 0 {
			return ""
		}
		return f.owners[e.GUIDs[0]]
	}
	for i := range f.endpoints {
		e := &f.endpoints[i]
		if e.Role != wrapper.RoleServer || !e.ROS2 || e.Participant.ID != user.Participant.ID || e.TypeName() != typedescription.GetTypeDescription_Service.Name {
			continue
		}
		if getOwner(e) == getOwner(user) {
			return e.Topic
		}
		if getOwner(user) == "" { // a new endpoint is discovered before its node lists it
			service = e.Topic
		}
	}
	return service
}

// listServiceHashes returns the hashes whose descriptions may contain the named request or response of user.
// rcl looks up only the hashes of whole services and actions, and of the messages of topics.
func (f *fetcher) listServiceHashes(name string, user *wrapper.EndpointInfo) []string {
	hashes := slices.Clone(f.typeHashes)
	if parsed, isValid := ros.ParseName(name); isValid {
		prefix := parsed.Interface().String() + " "
		for line := range strings.Lines(standardHashes) {
			if hash, found := strings.CutPrefix(line, prefix); found {
				hashes = append(hashes, strings.TrimSpace(hash))
			}
		}
	}
	hashes = append(hashes, buswire.UserData(user.UserData).Get(buswire.KeyServiceTypeHash))
	if i := slices.IndexFunc(f.endpoints, func(e wrapper.EndpointInfo) bool {
		return e.Participant.ID == user.Participant.ID && e.TypeName() == user.TypeName()+ros.EventSuffix
	}); i >= 0 {
		hashes = append(hashes, f.endpoints[i].Type.Hash)
	}
	return slices.Compact(hashes)
}

// requestDescription asks for the query's first hash, and adds the structs of the reply to f.received.
func (f *fetcher) requestDescription(q *descriptionQuery, name string, timeout time.Duration) (err error) {
	if q.client == nil {
		q.client, err = wrapper.NewClient[typedescription.GetTypeDescription_Request, typedescription.GetTypeDescription_Response](
			f.node, q.service, wrapper.WithMaxMessageSize(maxDescriptionSize))
		if err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(f.ctx, timeout)
	defer cancel()
	reply, err := q.client.Request(ctx, typedescription.GetTypeDescription_Request{TypeName: name, TypeHash: q.hashes[0], IncludeTypeSources: true})
	if err != nil {
		return err
	}
	if !reply.Successful {
		return fmt.Errorf("the hash %s was refused: %.200q", q.hashes[0], reply.FailureReason)
	}
	root, err := parseTypeDescription(&reply, q.hashes[0])
	if err == nil {
		f.received = append(f.received, ros.ListDescribed(root)...)
	}
	return err
}
