package wrapper

import (
	"time"

	"github.com/ddsbus/ddsbus/internal/rosparam"
)

// declarationTimeout is how long a new node has to declare its parameters before unused overrides are logged.
const declarationTimeout = 5 * time.Second

// newParameterStore returns the parameters of the ROS 2 node called fullName.
func (n *Node) newParameterStore(fullName string) (*rosparam.Store, error) {
	store, err := rosparam.NewStore(fullName, n.core.GetROSSettings().Overrides)
	if err != nil {
		return nil, newError(InvalidArgument, "%w", err)
	}
	return store, nil
}

// reportUnusedOverrides logs the overrides that store has not used, after declarationTimeout or at an earlier stop.
func (n *Node) reportUnusedOverrides(store *rosparam.Store, fullName string) (stop func()) {
	if len(n.core.GetROSSettings().Overrides) == 0 {
		return func() {}
	}
	report := func() {
		undeclaredNames, otherTargets := store.ListUnusedOverrides()
		if len(undeclaredNames) > 0 {
			n.Logger().Warn("ddsbus: these parameters have overrides, but the node has not declared them", "node", fullName, "parameters", undeclaredNames)
		}
		if len(otherTargets) > 0 {
			n.Logger().Warn("ddsbus: these ROS 2 arguments have no parameters for this node", "node", fullName, "arguments", otherTargets)
		}
	}
	timer := time.AfterFunc(declarationTimeout, report)
	return func() {
		if timer.Stop() {
			report()
		}
	}
}
