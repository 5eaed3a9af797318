package bus

import (
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/rostype"
)

// ListROSTypes returns the types of the endpoints of the ROS 2 node with that full name.
func (n *Node) ListROSTypes(fullName string) (types []rostype.EndpointTypes) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for s := range n.sessions {
		if node := s.names.rosNode; node != nil && ros2.FullName(node.Namespace, node.Name) == fullName {
			types = append(types, rostype.EndpointTypes{Message: s.config.Type.ROS, Reply: s.config.ReplyType.ROS})
		}
	}
	return types
}
