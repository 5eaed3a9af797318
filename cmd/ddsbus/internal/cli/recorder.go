package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/internal/quote"
)

type recorder struct {
	session
	path                      string
	recordsAll, overwrites    bool
	compression               mcap.Compression
	maxFileSize, bufferSize   int64
	maxFileDuration, duration time.Duration
}

func recordCommand() *cobra.Command {
	var r recorder
	cmd := r.offline(&cobra.Command{
		Use:   "record -o FILE.mcap [--all | TOPIC_OR_SUBTREE...]",
		Short: "Record topics to an MCAP file",
		Long: `Record topics to an MCAP file, from both wires or with --ros2 from ROS 2, until Ctrl-C.

A name that ends with / is a subtree. Topics that appear later are recorded too, and so is
what durable publishers have kept. A bridged message is recorded once.

Publishers never wait for the disk. Messages that do not fit the buffer are counted,
reported at the end and noted in the file. A split recording is FILE_0.mcap, FILE_1.mcap
and so on, and each of them can be read alone.`,
		Example: `  ddsbus record -o run.mcap --all
  ddsbus record -o run.mcap robot/ room/temperature --compression zstd
  ddsbus record -o run.mcap --ros2 /scan /tf --max-file-size 2GB`,
		Args:              r.checkArguments,
		ValidArgsFunction: r.completeTopics,
	}, r.run)
	cmd.Flags().StringVarP(&r.path, "output", "o", "", "write to `FILE`")
	cmd.Flags().BoolVarP(&r.recordsAll, "all", "a", false, "record every topic")
	cmd.Flags().BoolVar(&r.overwrites, "overwrite", false, "replace an existing recording")
	choiceFlag(cmd, &r.compression, "compression", "compress with `ALGORITHM` (default none)", mcap.NoCompression, mcap.LZ4, mcap.Zstd)
	cmd.Flags().Var(parsed[int64]{&r.maxFileSize, parseSize}, "max-file-size", "split into files of at most `SIZE`, such as 500MB")
	durationFlag(cmd, &r.maxFileDuration, "max-file-duration", "split into files of at most `TIME`")
	durationFlag(cmd, &r.duration, "duration", "exit after `TIME`")
	cmd.Flags().Var(parsed[int64]{&r.bufferSize, parseSize}, "buffer-size", "let `SIZE` of messages wait for the disk (default 256MiB)")
	r.includeFlag()
	r.wireFlag()
	cobra.CheckErr(cmd.MarkFlagFilename("output", "mcap"))
	return cmd
}

func (r *recorder) checkArguments(_ *cobra.Command, topics []string) error {
	switch {
	case r.path == "":
		return errors.New("name the file with -o")
	case r.recordsAll && len(topics) > 0:
		return fmt.Errorf("--all records every topic, so leave out %q", topics[0])
	case !r.recordsAll && len(topics) == 0:
		return errors.New("name the topics, or give --all")
	}
	return nil
}

func (r *recorder) completeTopics(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return r.completeFirst(topicNames)(cmd, nil, typed)
}

var sizeUnits = map[string]float64{
	"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
}

// parseSize takes bytes, or a number with a unit such as MB or GiB.
func parseSize(text string) (int64, error) {
	lower := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "b")
	digits := strings.TrimRight(lower, "kmgti")
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if size := number * sizeUnits[lower[len(digits):]]; err == nil && size >= 1 && size < math.MaxInt64 {
		return int64(size), nil
	}
	return 0, errors.New("it must be a positive size such as 4096 (bytes), 500MB or 2GiB")
}

func (r *recorder) getOptions() []mcap.RecorderOption {
	opts := []mcap.RecorderOption{
		mcap.WithCompression(r.compression), mcap.WithMaxFileSize(r.maxFileSize), mcap.WithMaxFileDuration(r.maxFileDuration),
		mcap.WithBufferSize(int(cmp.Or(r.bufferSize, mcap.DefaultBufferSize))), mcap.WithWire(r.wire), mcap.WithIncludeDirectories(r.include...),
	}
	if r.overwrites {
		opts = append(opts, mcap.WithOverwrite())
	}
	return opts
}

// run joins the bus itself, since writing the buffer may take longer than an interrupted command is given.
func (r *recorder) run(ctx context.Context, topics []string) error {
	if err := r.join(); err != nil {
		return err
	}
	defer r.node.Close()
	selection := topics
	if r.recordsAll {
		selection = []string{""}
	}
	recording, err := mcap.Record(ctx, r.node, r.path, selection, r.getOptions()...)
	if errors.Is(err, fs.ErrExist) && !r.overwrites {
		return fmt.Errorf("%w; choose another name, or give --overwrite", err)
	} else if err != nil {
		return err
	}
	r.remark("recording to %s", quote.Name(recording.Stats().Paths[0]))
	ctx, cancel := within(ctx, r.duration)
	defer cancel()
	r.showProgress(ctx, recording)
	err = recording.Close()
	r.printSummary(recording.Stats(), topics)
	if err != nil {
		return fmt.Errorf("the recording ended early: %w", err)
	}
	return nil
}

// showProgress keeps one line up to date, if standard error is a terminal, until ctx or the recording ends.
func (r *recorder) showProgress(ctx context.Context, recording *mcap.Recorder) {
	var ticks <-chan time.Time
	terminal, isFile := r.cmd.ErrOrStderr().(*os.File)
	if isFile && term.IsTerminal(int(terminal.Fd())) {
		ticks = time.Tick(250 * time.Millisecond)
		defer fmt.Fprint(terminal, "\r"+eraseLine)
	}
	for start := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-recording.Done():
			return
		case now := <-ticks:
			stats := recording.Stats()
			line := fmt.Sprintf("%v  %s  %d lost", now.Sub(start).Truncate(time.Second), describeRecorded(stats), sumCounts(stats.LostCounts))
			if columns, _, err := term.GetSize(int(terminal.Fd())); err == nil && columns > 0 {
				line = line[:min(len(line), columns-1)]
			}
			// The cursor rests at the start, so that a log line replaces this one.
			fmt.Fprint(terminal, line+eraseLine+"\r")
		}
	}
}

func sumCounts(counts map[string]uint64) (total int) {
	for _, count := range counts {
		total += int(count)
	}
	return total
}

func describeRecorded(stats mcap.RecorderStats) string {
	return fmt.Sprintf("%s of %s, %s",
		counted(sumCounts(stats.MessageCounts), "message"), counted(len(stats.MessageCounts), "topic"), bytesText(float64(stats.Size)))
}

func (r *recorder) printSummary(stats mcap.RecorderStats, topics []string) {
	location := quote.Name(stats.Paths[0])
	if len(stats.Paths) > 1 {
		location += " to " + quote.Name(stats.Paths[len(stats.Paths)-1])
	}
	r.remark("recorded %s, in %s", describeRecorded(stats), location)
	for _, topic := range slices.Sorted(maps.Keys(stats.LostCounts)) {
		name := strconv.Quote(topic)
		if topic == "" {
			name = "the legacy wire"
		}
		r.remark("lost %s of %s", counted(int(stats.LostCounts[topic]), "message"), name)
	}
	recorded := slices.Collect(maps.Keys(stats.MessageCounts))
	for _, topic := range topics {
		selection := mcap.Selection{Topics: []string{r.absolute(topic)}}
		// Outside ROS 2 mode a ROS 2 topic is selected by its DDS topic, and recorded under its ROS 2 name.
		if !slices.ContainsFunc(recorded, func(name string) bool { return selection.Matches(name) || selection.Matches("rt"+name) }) {
			r.remark("no message of %q was recorded%s", topic, didYouMean(topic, recorded))
		}
	}
}
