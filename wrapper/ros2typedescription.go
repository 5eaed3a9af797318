package wrapper

import (
	"context"

	"github.com/ddsbus/ddsbus/internal/rostype"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/typedescription"
)

// startTypeDescriptions serves the descriptions of the types that the node's endpoints use.
func (b *ros2Builtins) startTypeDescriptions() {
	if b.isEnabled {
		b.addServer("~/get_type_description", b.describeType)
	}
}

// describeType selects the type by its hash alone, as rcl does.
func (b *ros2Builtins) describeType(
	_ context.Context, request typedescription.GetTypeDescription_Request,
) (reply typedescription.GetTypeDescription_Response, _ error) {
	found := rostype.FindByHash(b.node.core.ListROSTypes(b.fullName), request.TypeHash)
	if found == nil {
		reply.FailureReason = "no endpoint of this node has a type with that type_hash"
		return reply, nil
	}
	reply.Successful, reply.TypeDescription = true, rostype.Describe(found)
	if request.IncludeTypeSources {
		reply.TypeSources = rostype.ListSources(found)
	}
	return reply, nil
}
