package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/wrapper"
)

func (s *session) jsonFlag() { s.cmd.Flags().BoolVar(&s.json, "json", false, "print JSON") }

func (s *session) hiddenFlag() {
	s.cmd.Flags().BoolVarP(&s.hidden, "all", "a", false, "include the parts of actions, and the names that ROS 2 hides")
}

func (s *session) includeFlag() {
	s.cmd.Flags().StringArrayVarP(&s.include, "include", "I", nil, "seek types in the folder `PATH` before AMENT_PREFIX_PATH; may be repeated")
	cobra.CheckErr(s.cmd.MarkFlagDirname("include"))
}

func (s *session) partitionFlag() {
	s.cmd.Flags().StringVar(&s.partition, "partition", "", "send in the partition `NAME`")
}

func (s *session) wireFlag() {
	choiceFlag(s.cmd, &s.wire, "wire", "use only one `WIRE`", wrapper.LegacyWire, wrapper.NativeWire)
}

// A parsed is a flag's value with a parser of its own.
type parsed[T comparable] struct {
	value *T
	parse func(string) (T, error)
}

func (p parsed[T]) Type() string { return "value" }

// String is empty for the zero value, so that help shows no default.
func (p parsed[T]) String() string {
	if *p.value == *new(T) {
		return ""
	}
	return fmt.Sprint(*p.value)
}

func (p parsed[T]) Set(text string) (err error) {
	*p.value, err = p.parse(text)
	return err
}

func choiceFlag[T ~string](cmd *cobra.Command, value *T, name, usage string, choices ...T) {
	words := texts(choices)
	list := strings.Join(words, " or ")
	cmd.Flags().Var(parsed[T]{value, func(text string) (T, error) {
		if !slices.Contains(words, text) {
			return "", errors.New("it must be " + list)
		}
		return T(text), nil
	}}, name, usage+": "+list)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func texts[T ~string](values []T) []string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = string(v)
	}
	return words
}

func countFlag(cmd *cobra.Command, value *int, name, short, usage string) {
	cmd.Flags().VarP(parsed[int]{value, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 {
			return 0, errors.New("it must be a whole number, and not negative")
		}
		return n, nil
	}}, name, short, usage)
}

// durationFlag takes "1.5" as seconds, as ros2 does, and also "1500ms".
func durationFlag(cmd *cobra.Command, value *time.Duration, name, usage string) {
	cmd.Flags().Var(parsed[time.Duration]{value, func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(text)
		if err != nil {
			d, err = time.ParseDuration(text + "s")
		}
		if err != nil || d < 0 {
			return 0, errors.New("it must be a time such as 2.5 (seconds) or 300ms")
		}
		return d, nil
	}}, name, usage)
}

func parseDomain(text string) (int, error) {
	const highest = 232 // above it, RTPS's ports do not fit in 16 bits
	domain, err := strconv.Atoi(text)
	if err != nil || domain < 0 || domain > highest {
		return 0, fmt.Errorf("it must be a number from 0 to %d", highest)
	}
	return domain, nil
}

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(text, 64)
	if err != nil || !(rate >= 1e-6) || math.IsInf(rate, 0) {
		return 0, errors.New("it must be a positive number")
	}
	return rate, nil
}

// within is context.WithTimeout, for a timeout of which zero is none.
func within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

// arguments checks for a first argument, which is named, and at most so many in all.
func arguments(first string, most int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return errors.New("name the " + first)
		case len(args) > most && most > 2:
			return fmt.Errorf("unexpected argument %q; put the values in quotes", args[most])
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q", args[most])
		}
		return nil
	}
}

// completeWait bounds how long a press of Tab may take.
const completeWait = 3 * time.Second

// completeFirst completes a command's first argument with names from the bus.
func (s *session) completeFirst(names func(*topology.Topology) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 || s.join() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer s.node.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), completeWait)
		defer cancel()
		t, err := s.look(ctx)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return slices.DeleteFunc(slices.Compact(names(t)), func(name string) bool {
			// Completion scripts pass names through the shell, so only plain ones are offered.
			plain := quote.Printable(name) && !strings.ContainsAny(name, " !\"#$&'()*;<>?[\\]^`{|}~")
			return !plain || !strings.HasPrefix(name, typed) || s.hides(name)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

func topicNames(t *topology.Topology) []string   { return topology.Names(t.Topics) }
func serviceNames(t *topology.Topology) []string { return topology.Names(t.Services) }
func actionNames(t *topology.Topology) []string  { return topology.Names(t.Actions()) }

func nodeNames(t *topology.Topology) (names []string) {
	for _, n := range t.Nodes {
		names = append(names, n.Name)
	}
	return names
}
