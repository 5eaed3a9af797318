package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/adapters/mcap"
)

// A recordingOpener holds the flag of the commands that read recordings.
type recordingOpener struct{ maxChunkMiB int }

func (o *recordingOpener) addFlag(cmd *cobra.Command) {
	o.maxChunkMiB = mcap.DefaultMaxChunkSize >> 20
	countFlag(cmd, &o.maxChunkMiB, "max-chunk-size", "", "refuse a chunk of more than `N` MiB")
}

func (o *recordingOpener) open(path string) (*mcap.Reader, error) {
	return mcap.Open(path, mcap.WithMaxChunkSize(min(o.maxChunkMiB, 1<<20)<<20))
}

// fileCommand completes cmd as one that only reads files, so that a signal may end it at once.
func (s *session) fileCommand(cmd *cobra.Command, run func(args []string) error) *cobra.Command {
	s.cmd, cmd.DisableFlagsInUseLine = cmd, true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s.out = cmd.OutOrStdout()
		return run(args)
	}
	return cmd
}

func getRecordedTopics(summary mcap.Summary) (names []string) {
	for _, channel := range summary.Channels {
		if channel.MessageCount > 0 {
			names = append(names, channel.Topic)
		}
	}
	return names
}

var errUnreadable = errors.New("a part of the input cannot be read")

// A damageReporter prints the first errors of reading a recording as they occur, and counts the rest.
type damageReporter struct {
	session *session
	count   int
}

func (r *damageReporter) report(err error) {
	const maxPrintedCount = 10
	if r.count++; r.count <= maxPrintedCount {
		r.session.remark("%v", err)
	}
}

func (r *damageReporter) getError() error {
	if r.count == 0 {
		return nil
	}
	return fmt.Errorf("%w (%s)", errUnreadable, counted(r.count, "error"))
}
