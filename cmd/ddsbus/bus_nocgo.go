//go:build !cgo

package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// busCommands stand in for those that need Cyclone DDS, to say why they are missing.
func busCommands() (commands []*cobra.Command) {
	for _, name := range []string{"topic", "service", "node", "action", "param", "doctor", "graph", "top", "bridge", "recording", "record", "replay"} {
		commands = append(commands, &cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error {
				return newNoCgoError(name)
			},
		})
	}
	return commands
}

// newTypeFetcher accepts the flags of the real one, so that the error names the cause.
func newTypeFetcher(cmd *cobra.Command) typeFetcher {
	cmd.Flags().Bool("ros2", false, "join ROS 2's network (needs cgo)")
	cmd.Flags().String("domain", "", "use the DDS domain `N` (needs cgo)")
	return func(_, _, _, _ []string) ([]schema.Type, error) { return nil, newNoCgoError("gen --from-...") }
}

func newNoCgoError(command string) error {
	return fmt.Errorf("%q needs Cyclone DDS, and this program was built without cgo; install it again with CGO_ENABLED=1", command)
}
