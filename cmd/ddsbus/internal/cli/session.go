package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/suggest"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A session is one command's settings, and its stay on the bus.
type session struct {
	ros2       bool
	domain     int
	json       bool
	hidden     bool
	include    []string
	typeHashes []string
	partition  string
	wire       wrapper.Wire // "" for both

	cmd  *cobra.Command
	out  io.Writer
	node *wrapper.Node
}

// command completes cmd as one that joins the bus and then calls run.
func (s *session) command(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	return s.offline(cmd, func(ctx context.Context, args []string) error {
		if err := s.join(); err != nil {
			return err
		}
		defer s.node.Close()
		return interruptibly(ctx, func() error { return run(ctx, args) })
	})
}

// offline is like command, but leaves joining to run.
func (s *session) offline(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	s.cmd = cmd
	cmd.DisableFlagsInUseLine = true
	cmd.Flags().BoolVar(&s.ros2, "ros2", false, "join ROS 2's network, and use its names")
	cmd.Flags().Var(parsed[int]{&s.domain, parseDomain}, "domain", "use the DDS domain `N`, whatever the environment says")
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// Dying of a signal would leave peers waiting for this process until its lease ran out.
		signal.Ignore(syscall.SIGPIPE)
		ctx, stop := signal.NotifyContext(cmd.Context(), stopSignals()...)
		defer stop()
		context.AfterFunc(ctx, stop) // so that a second Ctrl-C ends the process at once

		s.out = cmd.OutOrStdout()
		slog.SetDefault(slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{ReplaceAttr: dropTime})))
		err := run(ctx, args)
		switch {
		case errors.Is(err, syscall.EPIPE):
			return nil
		case err != nil && ctx.Err() != nil && errors.Is(err, ctx.Err()):
			return errInterrupted
		}
		return err
	}
	return cmd
}

// stopSignals leaves SIGHUP out under nohup, since catching a signal ends its being ignored.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

var errInterrupted = errors.New("interrupted")

// windUp is how long a command may take to finish once it has been interrupted.
const windUp = 3 * time.Second

func interruptibly(ctx context.Context, run func() error) error {
	done := make(chan error, 1)
	go func() { done <- run() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(windUp):
		return errInterrupted
	}
}

// untilInterrupted is the result of a command whose usual end is Ctrl-C.
func untilInterrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func dropTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return a
}

func (s *session) nodeOptions() (opts []wrapper.NodeOption) {
	if s.ros2 {
		opts = append(opts, wrapper.WithRos2(), wrapper.WithRos2Builtins(false)) // nobody asks a hidden node
	}
	if s.cmd.Flags().Changed("domain") {
		opts = append(opts, wrapper.WithDomain(s.domain))
	}
	return opts
}

func (s *session) nodeName() string {
	name := strings.ReplaceAll(s.cmd.CommandPath(), " ", "_")
	if s.ros2 {
		return fmt.Sprintf("_%s_%d", name, os.Getpid()) // hidden and unique, as ROS 2's own tools are
	}
	return name
}

func (s *session) join() (err error) {
	s.node, err = wrapper.NewNode(s.nodeName(), s.nodeOptions()...)
	return err
}

// look returns what is on the bus.
func (s *session) look(ctx context.Context) (*topology.Topology, error) {
	owners, err := s.awaitROS(ctx)
	if err != nil {
		return nil, err
	}
	graph, err := s.node.Graph(ctx)
	for i, e := range graph.Endpoints {
		if len(e.GUIDs) > 0 && owners[e.GUIDs[0]] != "" {
			graph.Endpoints[i].Node = owners[e.GUIDs[0]]
		}
	}
	return s.arrange(graph), err
}

// awaitROS waits, in ROS 2 mode, until the programs that answer have described themselves. It
// returns the node of each DDS entity.
func (s *session) awaitROS(ctx context.Context) (owners map[string]string, err error) {
	if !s.ros2 {
		return nil, nil
	}
	if _, err := s.node.Graph(ctx); err != nil {
		return nil, err
	}
	ros, err := s.node.Ros2Graph(ctx)
	return ros.Owners, err
}

// watch calls see with what is on the bus, and again after each change, until it returns false.
func (s *session) watch(ctx context.Context, see func(*topology.Topology) bool) error {
	return s.node.WatchGraph(ctx, func(graph wrapper.Graph) bool { return see(s.arrange(graph)) })
}

// arrange leaves out this process's endpoints, and those that are not the session's business.
func (s *session) arrange(graph wrapper.Graph) *topology.Topology {
	endpoints := slices.DeleteFunc(graph.Endpoints, func(e wrapper.EndpointInfo) bool {
		election := e.Relay && strings.HasPrefix(e.Topic, "ddsbus/bridge/")
		return e.Participant.Self || e.Observer || election || s.ros2 && !e.ROS2 || s.wire != "" && e.Wire != s.wire
	})
	for i, e := range endpoints {
		// Outside ROS 2 mode, only its DDS topic reaches a ROS 2 endpoint.
		if e.ROS2 && !s.ros2 {
			if endpoints[i].Topic = e.DDSTopic; topology.OfService(&e) {
				endpoints[i].Topic = strings.TrimSuffix(e.DDSTopic, "Request")
			}
		}
	}
	return topology.New(endpoints)
}

// absolute returns a name as the graph has it.
func (s *session) absolute(name string) string {
	if s.ros2 && !strings.HasPrefix(name, "/") {
		return "/" + name
	}
	return name
}

// hides reports whether listings leave a name out.
func (s *session) hides(name string) bool { return !s.hidden && topology.Hidden(name, s.ros2) }

func (s *session) shown(channels []*topology.Channel) []*topology.Channel {
	return slices.DeleteFunc(slices.Clone(channels), func(c *topology.Channel) bool { return s.hides(c.Name) })
}

// remark tells the user something that is no part of the result.
func (s *session) remark(format string, args ...any) {
	fmt.Fprintln(s.cmd.ErrOrStderr(), quote.Lines(fmt.Sprintf(format, args...)))
}

// remarkSoon says what a wait is for, unless the timer is stopped before the user could wonder.
func (s *session) remarkSoon(format string, args ...any) *time.Timer {
	delay := 300 * time.Millisecond
	if s.ros2 {
		delay = 1500 * time.Millisecond // Fast DDS takes a second to answer a newcomer
	}
	return time.AfterFunc(delay, func() { s.remark(format, args...) })
}

// await calls see with what is on the bus until it returns true. Meanwhile it says what it is
// waiting for, and which of the names was perhaps meant.
func (s *session) await(ctx context.Context, what, name string, names func(*topology.Topology) []string, see func(*topology.Topology) bool) error {
	var waiting *time.Timer
	err := s.watch(ctx, func(t *topology.Topology) bool {
		if waiting == nil {
			waiting = s.remarkSoon("waiting for %s of %q%s", what, name, didYouMean(name, names(t)))
		}
		return !see(t)
	})
	if waiting != nil {
		waiting.Stop()
	}
	return err
}

// terminal returns the size of the terminal that the output goes to, if it does.
func (s *session) terminal() (columns, rows int, ok bool) {
	if file, isFile := s.out.(*os.File); isFile {
		columns, rows, err := term.GetSize(int(file.Fd()))
		return columns, rows, err == nil
	}
	return 0, 0, false
}

// didYouMean returns a question to add to a message about a name that is not among the known ones.
func didYouMean(name string, known []string) string {
	if meant, ok := suggest.Closest(name, known); ok {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return ""
}

// notFound is the error for a name that is not on the bus.
func notFound(what, name string, known []string) error {
	hint := didYouMean(name, known)
	if hint == "" {
		hint = `; "ddsbus doctor" shows whom this process can hear`
	}
	return fmt.Errorf("there is no %s %q%s", what, name, hint)
}
