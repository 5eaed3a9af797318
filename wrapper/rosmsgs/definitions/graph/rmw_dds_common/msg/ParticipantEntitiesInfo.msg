# All the nodes of one DDS participant. It is published on ros_discovery_info whenever they change.

Gid gid  # the participant's
NodeEntitiesInfo[] node_entities_info_seq
