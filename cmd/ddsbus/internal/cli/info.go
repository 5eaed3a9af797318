package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/wrapper"
)

func topicInfo() *cobra.Command {
	var s session
	var verbose bool
	cmd := s.command(&cobra.Command{
		Use:               "info TOPIC",
		Short:             "Show a topic's publishers and subscribers, with their QoS",
		Args:              arguments("topic", 1),
		ValidArgsFunction: s.completeFirst(topicNames),
	}, func(ctx context.Context, args []string) error {
		t, err := s.look(ctx)
		if err != nil {
			return err
		}
		c := topology.Find(t.Topics, s.absolute(args[0]))
		switch {
		case len(c.Endpoints()) == 0:
			return notFound("topic", c.Name, topicNames(t))
		case s.json:
			return s.printJSON(map[string]any{
				"name": c.Name, "types": c.Types(), "publishers": recordsOf(c.Providers), "subscribers": recordsOf(c.Users),
			})
		}
		return s.print(describeTopic(c, verbose))
	})
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "also print the schemas that endpoints advertise")
	s.jsonFlag()
	return cmd
}

func describeTopic(c *topology.Channel, withSchemas bool) string {
	var text strings.Builder
	types := c.Types()
	if len(types) > 0 {
		fmt.Fprintf(&text, "Type: %s\n", quote.Name(strings.Join(types, ", ")))
	}
	var rows table
	var schemas []string
	for _, e := range c.Endpoints() {
		cells := []any{topology.NodeName(e), topology.Process(&e.Participant), kindText(e), settingsText(e)}
		if len(types) > 1 {
			cells = slices.Insert(cells, 3, any(topology.TypeOf(e)))
		}
		rows.add(cells...)
		if withSchemas && e.Wire == wrapper.NativeWire && e.Type.Schema != "" && !slices.Contains(schemas, e.Type.Schema) {
			schemas = append(schemas, e.Type.Schema)
		}
	}
	lines := slices.Collect(strings.Lines(indent(rows.String())))
	fmt.Fprintf(&text, "Publisher count: %d\n%s", len(c.Providers), strings.Join(lines[:len(c.Providers)], ""))
	fmt.Fprintf(&text, "Subscription count: %d\n%s", len(c.Users), strings.Join(lines[len(c.Providers):], ""))
	for _, schema := range schemas {
		fmt.Fprintf(&text, "Schema:\n%s\n", indent(quote.Lines(strings.TrimSpace(schema))))
	}
	return text.String()
}

func kindText(e *topology.Endpoint) string {
	if e.Relay {
		return string(topology.KindOf(e)) + " (bridge)"
	}
	if e.Gateway {
		return "gateway"
	}
	return string(topology.KindOf(e))
}

func nodeInfo() *cobra.Command {
	var s session
	cmd := s.command(&cobra.Command{
		Use:               "info NODE",
		Short:             "Show a node's endpoints and actions",
		Long:              "Show the endpoints and actions of every node with the given name.",
		Args:              arguments("node", 1),
		ValidArgsFunction: s.completeFirst(nodeNames),
	}, func(ctx context.Context, args []string) error {
		t, err := s.look(ctx)
		if err != nil {
			return err
		}
		var records []any
		var text strings.Builder
		for _, n := range t.Nodes {
			if n.Name != args[0] && n.Name != s.absolute(args[0]) {
				continue
			}
			actions := listActions(n.Endpoints, s.hides)
			endpoints := slices.DeleteFunc(n.Endpoints, func(e *topology.Endpoint) bool { return s.hides(e.Topic) })
			records = append(records, struct {
				Name string `json:"name"`
				processRecord
				Endpoints []endpointRecord `json:"endpoints"`
				Actions   []actionRecord   `json:"actions"`
			}{n.Name, processOf(&n.Participant), recordsOf(endpoints), actions})
			rows := endpointTable(endpoints)
			for _, a := range actions {
				rows.add("action "+a.Role, a.Name, a.Type, a.Kind)
			}
			fmt.Fprintf(&text, "%s (%s)\n%s", quote.Name(n.Name), topology.Process(&n.Participant), indent(rows.String()))
		}
		switch {
		case records == nil:
			return notFound("node", args[0], nodeNames(t))
		case s.json:
			return s.printJSON(records)
		}
		return s.print(text.String())
	})
	s.jsonFlag()
	s.hiddenFlag()
	return cmd
}

// An actionRecord is a node's server or client of one action.
type actionRecord struct {
	Role wrapper.Role  `json:"role"`
	Name string        `json:"name"`
	Type string        `json:"type"`
	Kind topology.Kind `json:"kind"`
}

// listActions returns the action servers and then the action clients that endpoints are parts of.
func listActions(endpoints []*topology.Endpoint, isHidden func(name string) bool) []actionRecord {
	actions := []actionRecord{}
	for _, role := range []wrapper.Role{wrapper.RoleServer, wrapper.RoleClient} {
		for _, e := range endpoints {
			if name, ok := strings.CutSuffix(e.Topic, topology.ActionInfix+"send_goal"); ok && e.Role == role && !isHidden(name) {
				actions = append(actions, actionRecord{role, name, topology.TypeOf(e), topology.KindOf(e)})
			}
		}
	}
	return actions
}

func endpointTable(endpoints []*topology.Endpoint) (rows table) {
	for _, role := range []wrapper.Role{wrapper.RolePublisher, wrapper.RoleSubscriber, wrapper.RoleServer, wrapper.RoleClient} {
		for _, e := range endpoints {
			if e.Role != role {
				continue
			}
			topic := e.Topic
			if e.Subtree {
				topic += "*"
			}
			rows.add(role, topic, topology.TypeOf(e), kindText(e))
		}
	}
	return rows
}
