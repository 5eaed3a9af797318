package cli

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/wrapper"
)

type replay struct {
	session
	opener           recordingOpener
	rate             float64
	start, keepAlive time.Duration
	loop, clock, lan bool
	renames          renameFlag
	peers            []string
}

func replayCommand() *cobra.Command {
	r := replay{rate: 1}
	cmd := r.offline(&cobra.Command{
		Use:   "replay FILE.mcap [TOPIC_OR_SUBTREE...]",
		Short: "Publish a recording with its order and timing",
		Long: `Publish a recording with its order and timing.

Each topic has its recorded wire, type and QoS. FILE.mcap may also be a split recording or
a rosbag2 directory. A subtree ends with "/".

A recording may hold commands, so replay stays on this host, whatever the environment says,
unless --lan or --peers is given. That holds for ROS 2 topics too.`,
		Example: `  ddsbus replay run.mcap
  ddsbus replay run.mcap robot/ --start 90 --rate 0.5 --rename robot/:=old/
  ddsbus replay rosbag2_2026_05_04-10_15_00 --clock --lan`,
		Args: arguments("recording", math.MaxInt),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return []string{"mcap"}, cobra.ShellCompDirectiveFilterFileExt
		},
	}, r.run)
	flags := cmd.Flags()
	flags.Lookup("ros2").Usage = `give each name a leading "/"; ROS 2 topics are played without this flag too`
	flags.VarP(parsed[float64]{&r.rate, parseRate}, "rate", "r", "play `X` times as fast")
	durationFlag(cmd, &r.start, "start", "start `TIME` into the recording, with what was latched by then")
	flags.BoolVarP(&r.loop, "loop", "l", false, "start again after the last message, until Ctrl-C")
	flags.Var(&r.renames, "rename", "publish a topic or a subtree under another name, as `FROM:=TO`; may be repeated")
	flags.BoolVar(&r.clock, "clock", false, "publish the recording's time on /clock, for nodes with use_sim_time")
	durationFlag(cmd, &r.keepAlive, "keep-alive", "stay for `TIME` after the last message, for late joiners")
	flags.BoolVar(&r.lan, "lan", false, "publish to the local network too")
	flags.StringSliceVar(&r.peers, "peers", nil, "publish to these `HOSTS` too, separated by commas")
	r.opener.addFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("loop", "keep-alive")
	return cmd
}

func (r *replay) run(ctx context.Context, args []string) error {
	reader, err := r.opener.open(args[0])
	if err != nil {
		return err
	}
	defer reader.Close()
	player, err := mcap.NewPlayer(ctx, reader, r.getPlayerOptions(args[1:])...)
	if err != nil {
		return err
	}
	defer player.Close()
	if r.lan || len(r.peers) > 0 {
		r.remark("replaying to this host and the network")
	} else {
		r.remark("replaying to this host only; --lan or --peers reaches others")
	}
	err = player.Play(ctx)
	r.remark("published %s", counted(int(player.PublishedCount()), "message"))
	if r.loop {
		return untilInterrupted(err)
	}
	if player.PublishedCount() > 0 {
		sleep(ctx, r.keepAlive)
	}
	return err
}

func (r *replay) getPlayerOptions(topics []string) []mcap.PlayerOption {
	opts := []mcap.PlayerOption{mcap.WithRate(r.rate), mcap.WithStartOffset(r.start)}
	for _, name := range topics {
		opts = append(opts, mcap.WithPlayedTopics(r.absolute(name)))
	}
	for _, rule := range r.renames {
		opts = append(opts, mcap.WithRename(r.absolute(rule.from), r.absolute(rule.to)))
	}
	if r.loop {
		opts = append(opts, mcap.WithLoop())
	}
	if r.clock {
		opts = append(opts, mcap.WithClock())
	}
	if r.lan {
		opts = append(opts, mcap.WithNodeOptions(wrapper.WithLAN()))
	}
	if r.cmd.Flags().Changed("domain") {
		opts = append(opts, mcap.WithNodeOptions(wrapper.WithDomain(r.domain)))
	}
	return append(opts, mcap.WithNodeOptions(wrapper.WithPeers(r.peers...)))
}

// A renameFlag collects the rules of --rename.
type renameFlag []struct{ from, to string }

func (*renameFlag) Type() string   { return "rule" }
func (*renameFlag) String() string { return "" }

func (f *renameFlag) Set(text string) error {
	from, to, ok := strings.Cut(text, ":=")
	if !ok {
		return errors.New("it must have the form FROM:=TO")
	}
	*f = append(*f, struct{ from, to string }{from, to})
	return nil
}
