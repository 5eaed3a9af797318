package mcap

import (
	"encoding/base64"

	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// deriveSchema translates the schema that c's publishers advertise to one of MCAP's encodings.
func deriveSchema(c *Channel) Schema {
	if c.Wire == wrapper.LegacyWire {
		descriptors, err := base64.StdEncoding.DecodeString(c.Type.Schema)
		if c.Type.Codec != encodingProtobuf || err != nil || len(descriptors) == 0 {
			return Schema{}
		}
		return Schema{c.Type.Name, encodingProtobuf, string(descriptors)}
	}
	// rosbag2 refuses a channel without a schema record, and takes the type from the record's name.
	name := c.Type.Name
	if c.ROS2 {
		name = wrapper.FormatRos2TypeName(name)
	}
	t, err := dynamic.ParseSchema(c.Type.Schema)
	if err != nil {
		return Schema{Name: name}
	}
	if text, ok := t.FormatRos2Msg(); ok {
		return Schema{wrapper.FormatRos2TypeName(c.Type.Name), encodingROS2Msg, text}
	}
	name, text := t.FormatIDL()
	return Schema{name, encodingOMGIDL, text}
}
