package ros

import "github.com/ddsbus/ddsbus/internal/schema"

// EventSuffix follows a service's name in that of its event message.
const EventSuffix = "_Event"

// Event returns the message <Name>_Event, with which ROS 2 records the calls of a service. Its first field is a
// service_msgs/msg/ServiceEventInfo. Each call makes both anew, and neither is in a [schema.File].
func Event(s *schema.Service) *schema.Struct {
	stamp := newStruct(timeName.decl("", s.Pos), member{"sec", schema.Int32}, member{"nanosec", schema.Uint32})
	// An advertised schema would rename a second struct of the same name, and so change the hash.
	for _, d := range schema.Reachable(s.Request, s.Response) {
		if used, ok := d.(*schema.Struct); ok && used.ROSName() == stamp.ROSName() && formatStruct(used) == formatStruct(stamp) {
			stamp = used
		}
	}
	info := newStruct(Name{"service_msgs", Msg, "ServiceEventInfo"}.decl("", s.Pos),
		member{"event_type", schema.Uint8},
		member{"stamp", stamp},
		member{"client_gid", schema.Array{Elem: schema.Uint8, Len: 16}},
		member{"sequence_number", schema.Int64})
	return newStruct(schema.Decl{Scope: s.Scope, Name: s.Name + EventSuffix, Pos: s.Pos},
		member{"info", info},
		member{"request", schema.Sequence{Elem: s.Request, Bound: 1}},
		member{"response", schema.Sequence{Elem: s.Response, Bound: 1}})
}
