package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ddsbus/ddsbus/internal/suggest"
	"github.com/ddsbus/ddsbus/internal/version"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "ddsbus",
		Short:         "Tools for ddsbus programs",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "if .Runnable", "if not .HasAvailableSubCommands", 1))
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(newGenCommand(), newKeysCommand(), newCrossCommand(), newBundleCommand())
	root.AddCommand(busCommands()...)
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = knownHelpTopic
	}
	explainMistakes(root)
	return root
}

// explainMistakes has cmd, and every command below it, answer bad arguments in the same way.
func explainMistakes(cmd *cobra.Command) {
	if cmd.HasSubCommands() && !cmd.Runnable() {
		// Left alone, cobra answers a mistyped subcommand with help and status 0.
		cmd.Args, cmd.DisableFlagsInUseLine = knownCommand, true
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		// So that in "ddsbus --ros2 topic list" the flag is handed down, and does not swallow a word.
		cmd.Flags().Bool("ros2", false, "")
		cmd.Flags().Lookup("ros2").Hidden = true
	}
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return usageError(cmd, err)
			}
			return nil
		}
	}
	for _, sub := range cmd.Commands() {
		explainMistakes(sub)
	}
}

func knownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	// The first of equals is suggested, and a letter is more often missed than added: "topc".
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	if meant, ok := suggest.Closest(args[0], names); ok {
		return fmt.Errorf("unknown command %q; did you mean %q?", args[0], meant)
	}
	return fmt.Errorf("unknown command %q", args[0])
}

func knownHelpTopic(help *cobra.Command, args []string) error {
	cmd, rest, err := help.Root().Find(args)
	if err != nil || !cmd.HasSubCommands() {
		return err
	}
	return knownCommand(cmd, rest)
}

func flagError(cmd *cobra.Command, err error) error {
	if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
		err = knownCommand(cmd, cmd.Flags().Args()) // the flag is for the command that was meant
	} else if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if meant, ok := suggest.Closest(unknown.GetSpecifiedName(), names); ok {
			err = fmt.Errorf("%w; did you mean --%s?", err, meant)
		}
	}
	return usageError(cmd, err)
}

// usageError adds where to find help to a fault in the command line.
func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
}
