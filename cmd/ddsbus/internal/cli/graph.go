package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
)

func graphCommand() *cobra.Command {
	var s session
	format := "mermaid"
	cmd := s.command(&cobra.Command{
		Use:   "graph",
		Short: "Draw the nodes, topics and services as Mermaid or DOT",
		Long: `Draw the nodes, topics and services as Mermaid or DOT.

Each endpoint is an arrow, marked "legacy" (dotted), "typed on legacy wire" (thin)
or "native" (thick), so the drawing shows how far a migration has come.`,
		Example: `  ddsbus graph > bus.mmd
  ddsbus graph --format dot | dot -Tsvg > bus.svg`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, _ []string) error {
		t, err := s.look(ctx)
		if err != nil {
			return err
		}
		t.Topics, t.Services = s.shown(t.Topics), s.shown(t.Services)
		switch {
		case s.json:
			var endpoints []*topology.Endpoint
			for _, n := range t.Nodes {
				endpoints = append(endpoints, n.Endpoints...)
			}
			for _, route := range t.GatewayRoutes {
				endpoints = append(endpoints, route.Announcement)
			}
			return s.printJSON(recordsOf(slices.DeleteFunc(endpoints, func(e *topology.Endpoint) bool { return s.hides(e.Topic) })))
		case format == "dot":
			return s.print(t.DOT())
		}
		return s.print(t.Mermaid())
	})
	choiceFlag(cmd, &format, "format", "draw in `LANGUAGE`", "mermaid", "dot")
	s.jsonFlag()
	s.hiddenFlag()
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	return cmd
}
