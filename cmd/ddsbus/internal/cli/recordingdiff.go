package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/recordingdiff"
	"github.com/ddsbus/ddsbus/internal/quote"
)

// An incompleteComparison is any failure of diff but a difference. As with diff(1), its exit status is 2.
type incompleteComparison struct{ error }

func (incompleteComparison) GetExitStatus() int { return 2 }
func (e incompleteComparison) Unwrap() error    { return e.error }

type recordingDiff struct {
	session
	opener  recordingOpener
	options recordingdiff.Options
	ignored []string
	damage  damageReporter
}

func recordingDiffCommand() *cobra.Command {
	var d recordingDiff
	cmd := d.fileCommand(&cobra.Command{
		Use:   "diff A B [TOPIC_OR_SUBTREE...]",
		Short: "Compare two recordings by the values of their messages",
		Long: `Compare two recordings topic by topic: the first message with the first, and so on.

Messages are compared by decoded value, so a topic may have moved from msgpack to CDR.
The times at which they were sent and received are not compared.

The exit status is 0 if all is equal and 1 if something differs. It is 2 if something
could not be compared: a damaged file, a message without a schema, or recorded losses.`,
		Example: `  ddsbus recording diff before.mcap after.mcap
  ddsbus recording diff before.mcap after.mcap robot/ --exclude robot/log
  ddsbus recording diff before.mcap after.mcap --ignore stamp --ignore robot/pose:header.seq`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return incompleteComparison{errors.New("name two recordings")}
			}
			return nil
		},
	}, d.run)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return incompleteComparison{cmd.Parent().FlagErrorFunc()(cmd, err)}
	})
	cmd.Flags().StringSliceVar(&d.ignored, "ignore", nil, "ignore `[TOPIC:]FIELD` at any depth, such as stamp or header.stamp; may be repeated")
	cmd.Flags().StringArrayVarP(&d.options.Excluded, "exclude", "x", nil, "leave out a `TOPIC` or a subtree; may be repeated")
	d.options.MaxDifferenceCount = 5
	countFlag(cmd, &d.options.MaxDifferenceCount, "count", "n", "print the first `COUNT` differences of each topic")
	d.jsonFlag()
	d.opener.addFlag(cmd)
	return cmd
}

func (d *recordingDiff) run(args []string) error {
	differentCount, err := d.compare([2]string(args), args[2:])
	switch {
	case err != nil:
		return incompleteComparison{err}
	case differentCount > 0:
		return fmt.Errorf("the recordings differ in %s", counted(differentCount, "topic"))
	}
	return nil
}

func (d *recordingDiff) compare(paths [2]string, topics []string) (differentCount int, err error) {
	d.damage.session = &d.session
	d.options.Topics, d.options.ReportDamage = topics, d.damage.report
	if d.options.Ignored, err = parseIgnoredFields(d.ignored); err != nil {
		return 0, err
	}
	var readers [2]*mcap.Reader
	for side, path := range paths {
		if readers[side], err = d.opener.open(path); err != nil {
			return 0, err
		}
		defer readers[side].Close()
	}
	// Decoding makes much garbage beside a small heap, which would be collected every few thousand messages.
	gcBallast := make([]byte, 16<<20)
	result := recordingdiff.Compare(readers, d.options)
	runtime.KeepAlive(gcBallast)
	for _, topic := range result.Topics {
		if topic.DifferentCount > 0 || topic.MessageCounts[0] != topic.MessageCounts[1] {
			differentCount++
		}
	}
	problem := d.findProblems(result, paths)
	if err := d.printResult(result.Topics, differentCount == 0 && problem == nil); err != nil {
		return 0, err
	}
	for i, ignored := range d.options.Ignored {
		if differentCount > 0 && !ignored.HasMatched {
			d.remark("--ignore %q matches no field of the messages that differ", d.ignored[i])
		}
	}
	return differentCount, problem
}

func parseIgnoredFields(texts []string) (fields []recordingdiff.IgnoredField, err error) {
	for _, text := range texts {
		topic, field, hasTopic := strings.CutLast(text, ":")
		if !hasTopic {
			topic, field = "", text
		}
		pattern, err := payload.ParseFieldPattern(strings.TrimSpace(field))
		if err != nil {
			return nil, fmt.Errorf("--ignore %q: %w", text, err)
		}
		fields = append(fields, recordingdiff.IgnoredField{Topic: strings.TrimSpace(topic), FieldPattern: pattern})
	}
	return fields, nil
}

// findProblems returns the reasons why a lack of differences would not show that the recordings are equal.
func (d *recordingDiff) findProblems(result recordingdiff.Result, paths [2]string) error {
	problems := []error{d.damage.getError()}
	var names []string
	for _, topic := range result.Topics {
		if names = append(names, topic.Topic); topic.UncomparedCount > 0 {
			problems = append(problems, fmt.Errorf("cannot compare %s of %q: %s", counted(int(topic.UncomparedCount), "message"), topic.Topic, topic.Problem))
		}
	}
	var recordedNames []string
	for side, summary := range result.Summaries {
		recordedNames = append(recordedNames, getRecordedTopics(summary)...)
		for _, loss := range summary.Losses {
			if d.options.Selects(loss.Topic) || slices.ContainsFunc(names, mcap.Selection{Topics: []string{loss.Topic}}.Matches) {
				problems = append(problems, fmt.Errorf("%s lacks %s of %q, which its recorder lost", paths[side], counted(int(loss.Count), "message"), loss.Topic))
			}
		}
	}
	for _, name := range d.options.Topics {
		if !slices.ContainsFunc(names, mcap.Selection{Topics: []string{name}}.Matches) {
			problems = append(problems, fmt.Errorf("there is no message of %q to compare%s", name, didYouMean(name, recordedNames)))
		}
	}
	if len(names) == 0 && len(d.options.Topics) == 0 {
		problems = append(problems, errors.New("there is no message to compare"))
	}
	return errors.Join(problems...)
}

func (d *recordingDiff) printResult(topics []*recordingdiff.TopicResult, isEqual bool) error {
	if d.json {
		return d.printJSON(struct {
			IsEqual bool                         `json:"equal"`
			Topics  []*recordingdiff.TopicResult `json:"topics"`
		}{isEqual, append([]*recordingdiff.TopicResult{}, topics...)})
	}
	if len(topics) == 0 {
		return nil
	}
	rows := table{{"TOPIC", "A", "B", "RESULT"}}
	var details strings.Builder
	for _, t := range topics {
		rows.add(t.Topic, fmt.Sprint(t.MessageCounts[0], " ", t.Encodings[0]), fmt.Sprint(t.MessageCounts[1], " ", t.Encodings[1]), describeTopicResult(t))
		if len(t.Differences) > 0 {
			fmt.Fprintf(&details, "\n%s\n", quote.Name(t.Topic))
		}
		for _, difference := range t.Differences {
			fmt.Fprintf(&details, "  message %d: %s: %s != %s\n", difference.MessageNumber, cmp.Or(difference.Field, "payload"), difference.A, difference.B)
		}
	}
	return d.print(rows.String() + details.String())
}

func describeTopicResult(t *recordingdiff.TopicResult) string {
	if t.IsEqual() {
		return "equal"
	}
	pairCount := min(t.MessageCounts[0], t.MessageCounts[1])
	var parts []string
	for i, count := range []uint64{t.DifferentCount, t.MessageCounts[0] - pairCount, t.MessageCounts[1] - pairCount, t.UncomparedCount} {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", []string{"different", "only in A", "only in B", "not compared"}[i]))
		}
	}
	return strings.Join(parts, ", ")
}
