package gengo

import (
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
)

// rosmsgsHashes lists the messages of package rosmsgs. Importing it instead would make the
// generator depend on its own output.
var rosmsgsHashes = map[string]string{
	"builtin_interfaces/msg/Time":         "RIHS01_b106235e25a4c5ed35098aa0a61a3ee9c9b18d197f398b0e4206cea9acf9c197",
	"unique_identifier_msgs/msg/UUID":     "RIHS01_1b8e8aca958cbea28fe6ef60bf6c19b683c97a9ef60bb34752067d0f2f7ab437",
	"service_msgs/msg/ServiceEventInfo":   "RIHS01_41bcbbe07a75c9b52bc96bfd5c24d7f0fc0a08c0cb7921b3373c5732345a6f45",
	"action_msgs/srv/CancelGoal_Event":    "RIHS01_178f81615ce6be41ad328211d7a56b08b00e73f41f0b8aec256b2f3ff97a5e7e",
	"action_msgs/msg/GoalInfo":            "RIHS01_6398fe763154554353930716b225947f93b672f0fb2e49fdd01bb7a7e37933e9",
	"action_msgs/msg/GoalStatus":          "RIHS01_32f4cfd717735d17657e1178f24431c1ce996c878c515230f6c5b3476819dbb9",
	"action_msgs/msg/GoalStatusArray":     "RIHS01_6c1684b00f177d37438febe6e709fc4e2b0d4248dca4854946f9ed8b30cda83e",
	"action_msgs/srv/CancelGoal_Request":  "RIHS01_3d3c84653c1f96918086887e1dcb236faec88b81a5b14fd4cf4840065bcdf8af",
	"action_msgs/srv/CancelGoal_Response": "RIHS01_35e682cf3f510e83c70a82a4aac888496dedee56773bf9d8e5e0aa81f9e1c960",
}

// inRosmsgs reports whether package rosmsgs has exactly this type. One that only shares its name
// is generated like any other.
func inRosmsgs(d schema.Declaration) bool {
	hash, ok := rosmsgsHashes[d.Declared().ROSName()]
	return ok && hash == ros.Hash(d)
}
