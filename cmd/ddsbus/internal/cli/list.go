package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
)

func topicList() *cobra.Command {
	return channelList("topic", "publishers", "subscribers", func(t *topology.Topology) []*topology.Channel { return t.Topics })
}

func serviceList() *cobra.Command {
	return channelList("service", "servers", "clients", func(t *topology.Topology) []*topology.Channel { return t.Services })
}

func actionList() *cobra.Command {
	return channelList("action", "servers", "clients", (*topology.Topology).Actions)
}

// A listing prints a table on a terminal, and only the names to a script, as ros2 does.
type listing struct {
	session
	verbose, showTypes bool

	table   table // starts with its heading
	records []any
}

func (l *listing) command(noun string, fill func(*topology.Topology)) *cobra.Command {
	cmd := l.session.command(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the " + noun + "s",
		Long:    "List the " + noun + "s: as a table on a terminal, and otherwise one name a line.",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, _ []string) error {
		t, err := l.look(ctx)
		if err != nil {
			return err
		}
		l.records = []any{}
		fill(t)
		return l.show(noun)
	})
	cmd.Flags().BoolVarP(&l.verbose, "verbose", "v", false, "print the table, even to a file or a pipe")
	l.jsonFlag()
	l.hiddenFlag()
	l.wireFlag()
	return cmd
}

func (l *listing) show(noun string) error {
	_, _, onTerminal := l.terminal()
	switch {
	case l.json:
		return l.printJSON(l.records)
	case len(l.records) == 0 && onTerminal:
		l.remark(`no %ss; "ddsbus doctor" shows whom this process can hear`, noun)
		return nil
	case l.verbose || onTerminal && !l.showTypes:
		return l.print(l.table.String())
	}
	var text strings.Builder
	for _, row := range l.table[1:] {
		if text.WriteString(row[0]); l.showTypes {
			text.WriteString(" [" + row[1] + "]")
		}
		text.WriteByte('\n')
	}
	return l.print(text.String())
}

func channelList(noun, providers, users string, pick func(*topology.Topology) []*topology.Channel) *cobra.Command {
	var l listing
	cmd := l.command(noun, func(t *topology.Topology) {
		l.table.add(strings.ToUpper(noun), "TYPE", strings.ToUpper(providers), strings.ToUpper(users), "KIND")
		for _, c := range l.shown(pick(t)) {
			types, kinds := c.Types(), topology.KindsOf(c.Endpoints())
			l.table.add(c.Name, strings.Join(types, ", "), len(c.Providers), len(c.Users), strings.Join(texts(kinds), ", "))
			l.records = append(l.records, map[string]any{
				"name": c.Name, "types": types, "kinds": kinds, providers: len(c.Providers), users: len(c.Users),
			})
		}
	})
	cmd.Flags().BoolVarP(&l.showTypes, "show-types", "t", false, "print each name with its types, as ros2 does")
	return cmd
}

func nodeList() *cobra.Command {
	var l listing
	return l.command("node", func(t *topology.Topology) {
		l.table.add("NODE", "PROCESS", "ENDPOINTS", "KIND")
		for _, n := range t.Nodes {
			if l.hides(n.Name) {
				continue
			}
			kinds := topology.KindsOf(n.Endpoints)
			l.table.add(n.Name, topology.Process(&n.Participant), len(n.Endpoints), strings.Join(texts(kinds), ", "))
			l.records = append(l.records, struct {
				Name string `json:"name"`
				processRecord
				Endpoints int             `json:"endpoints"`
				Kinds     []topology.Kind `json:"kinds"`
			}{n.Name, processOf(&n.Participant), len(n.Endpoints), kinds})
		}
	})
}
