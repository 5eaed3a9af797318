package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/internal/rosparam"
	"github.com/ddsbus/ddsbus/wrapper/parameter"
)

// A paramCommand is one of the commands of "ddsbus param".
type paramCommand struct {
	session
	timeout time.Duration
}

// A paramAction is what a command does with the node that its first argument names. args are the others.
type paramAction func(ctx context.Context, client *parameter.Client, args []string) error

func (p *paramCommand) command(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	p.timeout = 5 * time.Second
	cmd.ValidArgsFunction = p.completeFirst(listParameterNodes)
	p.session.command(cmd, run)
	durationFlag(cmd, &p.timeout, "timeout", "wait up to `TIME` for a node and its replies")
	// Only ROS 2 nodes have parameter services, so --ros2 is accepted and implied.
	p.ros2 = true
	cobra.CheckErr(cmd.Flags().MarkHidden("ros2"))
	return cmd
}

// nodeCommand is like command, for one that addresses a single node.
func (p *paramCommand) nodeCommand(cmd *cobra.Command, act paramAction) *cobra.Command {
	return p.command(cmd, func(ctx context.Context, args []string) error {
		return p.runWithClient(ctx, p.absolute(args[0]), args[1:], act)
	})
}

// listParameterNodes returns the nodes that offer the parameter services, sorted.
func listParameterNodes(t *topology.Topology) (names []string) {
	for _, service := range t.Services {
		if name, ok := strings.CutSuffix(service.Name, "/"+rosparam.ListService); ok && len(service.Providers) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (p *paramCommand) runWithClient(ctx context.Context, nodeName string, args []string, act paramAction) error {
	ctx, cancel := within(ctx, p.timeout)
	defer cancel()
	client, err := parameter.NewClient(p.node, nodeName)
	if err != nil {
		return err
	}
	defer client.Stop()
	var knownNodes []string
	serverCount := 0
	err = p.await(ctx, "the parameter services", nodeName, listParameterNodes, func(t *topology.Topology) bool {
		knownNodes, serverCount = listParameterNodes(t), len(topology.Find(t.Services, nodeName+"/"+rosparam.ListService).Providers)
		return serverCount > 0
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return notFound("node with parameter services called", nodeName, knownNodes)
	} else if err != nil {
		return err
	}
	if serverCount > 1 {
		p.remark("%d nodes are called %q: each gets the request, and the first reply counts", serverCount, nodeName)
	}
	return act(ctx, client, args)
}

// requireArguments checks for exactly the named arguments.
func requireArguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return errors.New("name the " + names[len(args)])
		}
		return arguments(names[0], len(names))(cmd, args)
	}
}

// suggestParameter adds the closest name to an error about a parameter that is not declared.
func suggestParameter(ctx context.Context, client *parameter.Client, name string, err error) error {
	if !errors.Is(err, parameter.ErrNotDeclared) {
		return err
	}
	names, _ := client.List(ctx) // without them there is only no suggestion
	if slices.Contains(names, name) {
		return fmt.Errorf("the parameter %q is not set", name)
	}
	return fmt.Errorf("the node has no parameter %q%s", name, didYouMean(name, names))
}

func paramGet() *cobra.Command {
	var p paramCommand
	cmd := p.nodeCommand(&cobra.Command{
		Use: "get NODE NAME", Short: "Print a parameter's value", Args: requireArguments("node", "parameter"),
		Example: "  ddsbus param get /driver max_speed",
	}, func(ctx context.Context, client *parameter.Client, args []string) error {
		name := args[0]
		values, err := client.GetValues(ctx, name)
		switch value := values[name]; {
		case err != nil:
			return err
		case value == nil:
			return suggestParameter(ctx, client, name, parameter.ErrNotDeclared)
		case p.json:
			return p.printJSON(map[string]any{"name": name, "type": parameter.TypeOf(value).String(), "value": convertToJSON(value)})
		default:
			return p.print(parameter.FormatValue(value) + "\n")
		}
	})
	p.jsonFlag()
	return cmd
}

// convertToJSON replaces the doubles that JSON lacks with their YAML text, and a nil array with an empty one.
func convertToJSON(value any) any {
	switch v := value.(type) {
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return parameter.FormatValue(v)
		}
	case []float64:
		elements := make([]any, len(v))
		for i, element := range v {
			elements[i] = convertToJSON(element)
		}
		return elements
	case []byte:
		return append([]byte{}, v...)
	case []bool:
		return append([]bool{}, v...)
	case []int64:
		return append([]int64{}, v...)
	case []string:
		return append([]string{}, v...)
	}
	return value
}

func paramSet() *cobra.Command {
	var p paramCommand
	cmd := p.nodeCommand(&cobra.Command{
		Use: "set NODE NAME VALUE", Short: "Set a parameter",
		Long: `Set a parameter. VALUE is YAML, as after -p, and is read as the parameter's type.
It exits with status 1 and the node's reason if the node refuses.`,
		Example: "  ddsbus param set /driver max_speed 0.25\n  ddsbus param set /driver pid.gains '[1, -0.5]'",
		// Flags end at NODE so that a VALUE of -1 is not one, and resume after VALUE.
		Args: func(cmd *cobra.Command, args []string) error {
			const count = 3
			if len(args) > count {
				if err := cmd.Flags().Parse(args[count:]); err != nil {
					return err
				}
				args = slices.Concat(args[:count], cmd.Flags().Args())
			}
			return requireArguments("node", "parameter", "value")(cmd, args)
		},
	}, func(ctx context.Context, client *parameter.Client, args []string) error {
		name := args[0]
		descriptors, err := client.Describe(ctx, name)
		expectedType := parameter.NotSet
		switch {
		case errors.Is(err, parameter.ErrNotDeclared): // a node may accept names that it has not declared
		case err != nil:
			return err
		case !descriptors[0].IsDynamicallyTyped:
			expectedType = descriptors[0].Type
		}
		value, parseErr := parameter.ParseValue(args[1], expectedType)
		if parseErr != nil {
			return parseErr
		}
		setErr := client.Set(ctx, name, value)
		if err != nil && errors.Is(setErr, parameter.ErrRejected) {
			return suggestParameter(ctx, client, name, err)
		}
		return setErr
	})
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func paramDump() *cobra.Command {
	var p paramCommand
	return p.nodeCommand(&cobra.Command{
		Use: "dump NODE", Short: "Print a node's parameters as a file for --params-file", Args: requireArguments("node"),
		Example: "  ddsbus param dump /driver > driver.yaml",
	}, func(ctx context.Context, client *parameter.Client, _ []string) error {
		file, err := client.Dump(ctx)
		if err != nil {
			return err
		}
		return p.print(string(file))
	})
}

func paramGroup() *cobra.Command {
	return group("param", "List, get, set and dump the parameters of ROS 2 nodes", paramList(), paramGet(), paramSet(), paramDump())
}
