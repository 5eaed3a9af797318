package rostype

import (
	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
)

// A Type is the ROS 2 type of an endpoint's messages, requests or replies. A nil *Type stands for any other.
type Type struct {
	root        *schema.Struct
	hash        string // as advertised; "" if the endpoint has given the type another name
	hasWStrings bool
}

// New returns nil unless root, which may be nil, is a ROS 2 struct.
func New(root schema.Type, hash string) *Type {
	s, isStruct := root.(*schema.Struct)
	if !isStruct || !s.ROS {
		return nil
	}
	return &Type{root: s, hash: hash, hasWStrings: !layout.NeedsXCDR2(s) && containsWString(s)}
}

// HashService returns the hash of the service that has the two types, or "" if they are not a ROS 2 service's.
func HashService(request, reply *Type) string {
	if service := assembleService(request, reply); service != nil {
		return ros.Hash(service)
	}
	return ""
}

func assembleService(request, reply *Type) *schema.Service {
	if request == nil || reply == nil || request.hash == "" || reply.hash == "" {
		return nil
	}
	return ros.AssembleService(request.root, reply.root)
}

// EndpointTypes are the types of one endpoint. Reply is nil for a publisher or a subscriber.
type EndpointTypes struct{ Message, Reply *Type }

// FindByHash returns the message, service or action of the endpoints that has the hash, or nil.
func FindByHash(endpoints []EndpointTypes, hash string) schema.Declaration {
	partsByAction := map[ros.Name][]*schema.Struct{}
	for _, e := range endpoints {
		for _, t := range []*Type{e.Message, e.Reply} {
			if t == nil || t.hash == "" {
				continue
			}
			if t.hash == hash {
				return t.root
			}
			if name, _ := ros.ParseName(t.root.ROSName()); name.Kind == ros.Action {
				partsByAction[name.Interface()] = append(partsByAction[name.Interface()], t.root)
			}
		}
	}
	for _, e := range endpoints {
		if service := assembleService(e.Message, e.Reply); service != nil && ros.Hash(service) == hash {
			return service
		}
	}
	for _, parts := range partsByAction {
		set, err := ros.Assemble(parts...)
		if err != nil {
			continue // the node uses two versions of the action, so its parts cannot be grouped
		}
		for d := range set.All() {
			if action, ok := d.(*schema.Action); ok && ros.Hash(action) == hash {
				return action
			}
		}
	}
	return nil
}
