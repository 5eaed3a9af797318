package ros2

import "strings"

// A Channel is one of the DDS topics that stand for a ROS 2 name.
type Channel struct{ prefix, suffix string }

// The channels of a topic and of a service.
var (
	Messages = Channel{"rt", ""}
	Requests = Channel{"rq", "Request"}
	Replies  = Channel{"rr", "Reply"}
)

// DDSTopic returns the channel's DDS topic for an absolute name.
func (c Channel) DDSTopic(name string) string { return c.prefix + name + c.suffix }

// NameOf is the inverse of DDSTopic. It returns false for a DDS topic that is not ROS 2's.
func NameOf(ddsTopic string) (name string, c Channel, ok bool) {
	for _, c := range []Channel{Messages, Requests, Replies} {
		name, hasPrefix := strings.CutPrefix(ddsTopic, c.prefix)
		name, hasSuffix := strings.CutSuffix(name, c.suffix)
		if hasPrefix && hasSuffix && len(name) > 1 && name[0] == '/' {
			return name, c, true
		}
	}
	return "", Channel{}, false
}

// TypeOf returns ROS 2's name for a DDS type: "std_msgs/msg/String" for
// "std_msgs::msg::dds_::String_". Any other type keeps its name.
func TypeOf(ddsType string) string {
	scope, name, inScope := strings.Cut(ddsType, "::dds_::")
	name, marked := strings.CutSuffix(name, "_")
	if !inScope || !marked {
		return ddsType
	}
	return strings.ReplaceAll(scope, "::", "/") + "/" + name
}

// DDSType is the inverse of TypeOf. As ROS 2's tools do, it takes "std_msgs/String" for a message.
func DDSType(name string) string { return ddsType(name, "msg") }

// DDSServiceTypes returns the DDS types of a service such as "std_srvs/srv/Empty". It returns false
// for a name that is not in ROS 2's form.
func DDSServiceTypes(name string) (request, reply string, ok bool) {
	if !strings.Contains(name, "/") {
		return "", "", false
	}
	name = strings.TrimSuffix(name, "_Request")
	return ddsType(name+"_Request", "srv"), ddsType(name+"_Response", "srv"), true
}

func ddsType(name, usualKind string) string {
	switch parts := strings.Split(name, "/"); len(parts) {
	case 2:
		return parts[0] + "::" + usualKind + "::dds_::" + parts[1] + "_"
	case 3:
		return parts[0] + "::" + parts[1] + "::dds_::" + parts[2] + "_"
	}
	return name
}

// ServiceTypeOf is like TypeOf, for the service that a request's or a reply's type belongs to.
func ServiceTypeOf(ddsType string) string {
	name := TypeOf(ddsType)
	if service, ok := strings.CutSuffix(name, "_Request"); ok {
		return service
	}
	return strings.TrimSuffix(name, "_Response")
}
