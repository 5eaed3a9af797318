package dynamic

import (
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
)

// FormatIDL returns the type and all that it depends on as one text of OMG IDL, and the type's scoped name
// in that text. It is MCAP's "omgidl" encoding. The type that it defines has the same CDR encoding. So that
// simple parsers read it, inherited fields are repeated, a bitmask or an enum of 16 bits or fewer is an
// integer, a character that IDL does not allow in a name is an underscore, and there are no defaults.
func (t *Type) FormatIDL() (name, text string) { return idl.FormatPortable(t.node.schema) }

// FormatRos2Msg returns the .msg definitions of the type and of all that it depends on, concatenated as in
// MCAP's "ros2msg" encoding. They have no comments and no defaults. It returns false if the type is not
// ROS 2's, or has a field that a .msg file cannot express.
func (t *Type) FormatRos2Msg() (text string, ok bool) { return ros.FormatConcatenated(t.node.schema) }
