package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/action"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

type send struct {
	session
	timeout  time.Duration
	feedback bool
}

func actionSend() *cobra.Command {
	s := send{timeout: 5 * time.Second}
	cmd := s.command(&cobra.Command{
		Use:     "send ACTION [TYPE] [GOAL]",
		Aliases: []string{"send_goal"},
		Short:   "Send a goal, and print its result",
		Long: `Send a goal, and print its result. Ctrl-C cancels the goal.

GOAL is YAML, or "-" to read it from standard input. Without TYPE the type is the
server's. It exits with status 1 unless the goal succeeds.`,
		Example:           `  ddsbus action send --ros2 /fibonacci example_interfaces/action/Fibonacci '{order: 5}' --feedback`,
		Args:              arguments("action", 3),
		ValidArgsFunction: s.completeFirst(actionNames),
	}, s.run)
	cmd.Flags().BoolVarP(&s.feedback, "feedback", "f", false, "print the server's feedback too")
	durationFlag(cmd, &s.timeout, "timeout", "wait up to `TIME` for a server to accept the goal")
	s.jsonFlag()
	s.partitionFlag()
	s.includeFlag()
	s.typeHashFlag()
	return cmd
}

// cancelWait is how long an interrupted command waits for its goal to end. It is less than windUp.
const cancelWait = 2 * time.Second

func (s *send) run(ctx context.Context, args []string) error {
	kind, values, err := s.typeAndValues(args[1:])
	if err != nil {
		return err
	}
	accepting, cancel := within(ctx, s.timeout)
	defer cancel()
	c, err := s.awaitProvider(accepting, "action", args[0], (*topology.Topology).Actions)
	if err != nil {
		return err
	}
	t, err := s.findAction(accepting, kind, c)
	if err != nil {
		return err
	}
	goals, err := parseNativeMessages(t.Goal, values)
	if err != nil {
		return err
	}
	client, err := action.NewDynamicClient(s.node, c.Name, t, wrapper.WithPartition(s.partition))
	if err != nil {
		return err
	}
	defer client.Stop()

	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	var onFeedback func(dynamic.Message)
	if s.feedback {
		onFeedback = func(m dynamic.Message) {
			if err := s.printSection("feedback", m, ""); err != nil {
				abandon(err)
			}
		}
	}
	goal, err := client.Send(accepting, goals[0](), onFeedback)
	if err != nil {
		return err
	}
	s.remark("goal %v accepted", goal.ID())
	return s.finish(ctx, goal)
}

// finish prints the goal's result. If ctx ends first, it cancels the goal.
func (s *send) finish(ctx context.Context, goal *action.Goal[dynamic.Message]) error {
	result, err := goal.Result(ctx)
	if ctx.Err() != nil {
		s.remark("canceling the goal")
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelWait)
		defer cancel()
		if err = goal.Cancel(ctx); err == nil {
			result, err = goal.Result(ctx)
		}
	}
	status := action.Succeeded
	switch {
	case errors.Is(err, action.ErrAborted):
		status = action.Aborted
	case errors.Is(err, action.ErrCanceled):
		status = action.Canceled
	case err != nil:
		return err
	}
	return cmp.Or(err, s.printSection("result", result, status.String()))
}

// printSection prints a message under a key, with the goal's status unless that is empty.
func (s *send) printSection(key string, m dynamic.Message, status string) error {
	if s.json {
		record := map[string]any{key: m}
		if status != "" {
			record["status"] = status
		}
		return s.printJSON(record)
	}
	text := key + ":\n" + indent(string(m.AppendShortYAML(nil, s.lengthLimit())))
	if status == "" {
		return s.print(text + "---\n")
	}
	return s.print(text + "status: " + status + "\n")
}

// findAction returns the type of an action's server: from its schemas if it is ddsbus, else from files, else
// from its node.
func (s *send) findAction(ctx context.Context, kind string, c *topology.Channel) (t dynamic.Action, err error) {
	server := c.Providers[0]
	if kind != "" && !hasType(server, kind) {
		return t, fmt.Errorf("the server of %q has the type %q, not %q", c.Name, topology.TypeOf(server), kind)
	}
	if server.Type.Schema != "" {
		return s.fetchAction(ctx, c.Name)
	}
	if t, err = dynamic.FindAction(topology.TypeOf(server), s.include...); err == nil {
		err = t.SendGoal.Request.CheckHash(server.Type.Hash)
	}
	if err == nil {
		return t, nil
	}
	t, fetchErr := s.fetchAction(ctx, c.Name)
	return t, joinTypeErrors(err, fetchErr)
}
