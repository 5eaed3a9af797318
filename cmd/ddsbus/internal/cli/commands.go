// Package cli holds the commands of ddsbus that join a bus. They use only the library's public API.
//
// Results go to standard output and remarks to standard error. Whatever came from the network passes
// through package quote on its way to either.
package cli

import "github.com/spf13/cobra"

// Commands returns the top-level commands.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		group("topic", "List, watch and publish topics",
			topicList(), topicInfo(), topicEcho(), topicPub(), topicHz(), topicBw()),
		group("service", "List and call services", serviceList(), serviceCall()),
		group("node", "List nodes and their endpoints", nodeList(), nodeInfo()),
		group("action", "List actions and send goals", actionList(), actionSend()),
		paramGroup(),
		group("recording", "Inspect and compare recordings", recordingInfoCommand(), recordingDiffCommand()),
		doctorCommand(), graphCommand(), topCommand(), bridgeCommand(), recordCommand(), replayCommand(),
	}
}

func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	cmd.AddCommand(commands...)
	return cmd
}
