package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/internal/publictype"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// NewTypeFetcher gives cmd the flags --ros2 and --domain. It returns a function, for cmd to call when it runs, that
// joins the bus and returns the types of running topics, services and actions.
func NewTypeFetcher(cmd *cobra.Command) func(topics, services, actions, typeHashes []string) ([]schema.Type, error) {
	s := &session{}
	var fetch func(ctx context.Context) error
	ownRun := cmd.RunE
	runOnBus := s.command(cmd, func(ctx context.Context, _ []string) error { return fetch(ctx) }).RunE
	cmd.RunE, cmd.ValidArgsFunction = ownRun, nil
	return func(topics, services, actions, typeHashes []string) (models []schema.Type, err error) {
		s.typeHashes = typeHashes
		fetch = func(ctx context.Context) error {
			types, err := s.fetchTypes(ctx, topics, services, actions)
			for _, t := range types {
				models = append(models, publictype.GetModel(t))
			}
			return err
		}
		if err := runOnBus(cmd, nil); err != nil {
			return nil, err
		}
		return models, nil
	}
}

func (s *session) fetchTypes(ctx context.Context, topics, services, actions []string) (types []*dynamic.Type, err error) {
	for _, kind := range []struct {
		noun  string
		names []string
		list  func(*topology.Topology) []*topology.Channel
		fetch func(name string) ([]*dynamic.Type, error)
	}{
		{"topic", topics, func(t *topology.Topology) []*topology.Channel { return t.Topics }, func(name string) ([]*dynamic.Type, error) {
			t, err := dynamic.FetchType(ctx, s.node, name)
			return []*dynamic.Type{t}, err
		}},
		{"service", services, func(t *topology.Topology) []*topology.Channel { return t.Services }, func(name string) ([]*dynamic.Type, error) {
			t, err := dynamic.FetchService(ctx, s.node, name, s.typeHashes...)
			return []*dynamic.Type{t.Request, t.Response}, err
		}},
		{"action", actions, (*topology.Topology).Actions, func(name string) ([]*dynamic.Type, error) {
			t, err := s.fetchAction(ctx, name)
			return []*dynamic.Type{t.Goal, t.Result, t.Feedback}, err
		}},
	} {
		for _, name := range kind.names {
			name = s.absolute(name)
			if err := s.waitForEndpoint(ctx, kind.noun, name, kind.list); err != nil {
				return nil, err
			}
			fetched, err := kind.fetch(name)
			if err != nil {
				return nil, err
			}
			types = append(types, fetched...)
		}
	}
	return types, nil
}

// endpointTimeout is how long a name whose type is requested may take to appear.
const endpointTimeout = 5 * time.Second

func (s *session) waitForEndpoint(ctx context.Context, noun, name string, list func(*topology.Topology) []*topology.Channel) error {
	ctx, cancel := context.WithTimeout(ctx, endpointTimeout)
	defer cancel()
	var known []string
	err := s.watch(ctx, func(t *topology.Topology) bool {
		known = topology.Names(list(t))
		return len(topology.Find(list(t), name).Endpoints()) == 0
	})
	if errors.Is(err, wrapper.Timeout) {
		return notFound(noun, name, known)
	}
	return err
}

// fetchAction waits for the action's other endpoints, which may be discovered after its send_goal service.
func (s *session) fetchAction(ctx context.Context, name string) (dynamic.Action, error) {
	err := s.waitForEndpoint(ctx, "service", name+topology.ActionInfix+"get_result", func(t *topology.Topology) []*topology.Channel { return t.Services })
	if err == nil {
		err = s.waitForEndpoint(ctx, "topic", name+topology.ActionInfix+"feedback", func(t *topology.Topology) []*topology.Channel { return t.Topics })
	}
	if err != nil {
		return dynamic.Action{}, err
	}
	return dynamic.FetchAction(ctx, s.node, name, s.typeHashes...)
}

func (s *session) typeHashFlag() {
	s.cmd.Flags().StringArrayVar(&s.typeHashes, "type-hash", nil, "ask the ROS 2 server for its type by the `HASH` RIHS01_..., if there is no definition on disk")
}

// joinTypeErrors returns nil if the type was fetched, and otherwise both reasons why it is unknown.
func joinTypeErrors(loadErr, fetchErr error) error {
	if fetchErr == nil {
		return nil
	}
	return fmt.Errorf("%w\n%w", loadErr, fetchErr)
}
