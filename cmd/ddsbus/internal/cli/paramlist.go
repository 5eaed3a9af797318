package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/wrapper/parameter"
)

// A paramListing is the command "param list".
type paramListing struct {
	paramCommand
	verbose bool
}

// A paramRecord is one parameter of a listing. Only a table and JSON have the fields after Name.
type paramRecord struct {
	Node        string `json:"node"`
	Name        string `json:"name"`
	Type        string `json:"type"`
	Value       any    `json:"value"`
	Constraints string `json:"constraints,omitempty"`
	Description string `json:"description,omitempty"`
	valueText   string
}

func paramList() *cobra.Command {
	var l paramListing
	cmd := l.command(&cobra.Command{
		Use: "list [NODE]", Aliases: []string{"ls"}, Short: "List the parameters of a node, or of every node", Args: cobra.MaximumNArgs(1),
	}, l.run)
	cmd.Flags().BoolVarP(&l.verbose, "verbose", "v", false, "print a table with each type, value, constraint and description")
	l.jsonFlag()
	cmd.Flags().BoolVarP(&l.hidden, "all", "a", false, "include the nodes that ROS 2 hides")
	return cmd
}

// maxConcurrentNodes bounds how many nodes a listing asks at once. Each takes a client's endpoints.
const maxConcurrentNodes = 16

// run prints what the nodes that answer have, also if another fails.
func (l *paramListing) run(ctx context.Context, args []string) error {
	var nodes []string
	if len(args) == 1 {
		nodes = []string{l.absolute(args[0])}
	} else if t, err := l.look(ctx); err != nil {
		return err
	} else {
		nodes = slices.DeleteFunc(listParameterNodes(t), l.hides)
	}
	records, errs := make([][]paramRecord, len(nodes)), make([]error, len(nodes))
	var requests errgroup.Group
	requests.SetLimit(maxConcurrentNodes)
	for i, node := range nodes {
		requests.Go(func() error {
			errs[i] = l.runWithClient(ctx, node, nil, func(ctx context.Context, client *parameter.Client, _ []string) (err error) {
				records[i], err = l.fetchRecords(ctx, client, node)
				return err
			})
			return nil
		})
	}
	_ = requests.Wait() // the errors are in errs
	if len(args) == 1 && errs[0] != nil {
		return errs[0]
	}
	return errors.Join(errors.Join(errs...), l.printRecords(slices.Concat(records...), len(args) == 0))
}

func (l *paramListing) fetchRecords(ctx context.Context, client *parameter.Client, node string) ([]paramRecord, error) {
	names, err := client.List(ctx)
	if err != nil {
		return nil, err
	}
	records := make([]paramRecord, len(names))
	for i, name := range names {
		records[i].Node, records[i].Name = node, name
	}
	if !l.verbose && !l.json {
		return records, nil
	}
	values, err := client.GetValues(ctx, names...)
	if err != nil {
		return nil, err
	}
	descriptors, err := client.Describe(ctx, names...)
	for i, d := range descriptors {
		r, value := &records[i], values[d.Name]
		r.Type, r.Constraints, r.Description = d.Type.String(), formatConstraints(d), d.Description
		r.Value, r.valueText = convertToJSON(value), parameter.FormatValue(value)
	}
	return records, err
}

func formatConstraints(d parameter.Descriptor) string {
	var parts []string
	if d.IsReadOnly {
		parts = append(parts, "read-only")
	}
	if r := d.Range; r != nil && r.Step != nil {
		parts = append(parts, fmt.Sprintf("%v to %v in steps of %v", r.Minimum, r.Maximum, r.Step))
	} else if r != nil {
		parts = append(parts, fmt.Sprintf("%v to %v", r.Minimum, r.Maximum))
	}
	if d.ConstraintDescription != "" {
		parts = append(parts, d.ConstraintDescription)
	}
	return strings.Join(parts, "; ")
}

// maxValueWidth is how many characters of a value a table shows.
const maxValueWidth = 40

func (l *paramListing) printRecords(records []paramRecord, showsNodes bool) error {
	if l.json {
		return l.printJSON(append([]paramRecord{}, records...))
	}
	if l.verbose {
		rows := table{{"NODE", "PARAMETER", "TYPE", "VALUE", "CONSTRAINTS", "DESCRIPTION"}}
		for _, r := range records {
			value := fmt.Sprintf("%.*s", maxValueWidth, r.valueText)
			if value != r.valueText {
				value += "..."
			}
			rows.add(r.Node, r.Name, r.Type, value, r.Constraints, r.Description)
		}
		return l.print(rows.String())
	}
	var text strings.Builder
	for i, r := range records {
		if showsNodes && (i == 0 || r.Node != records[i-1].Node) {
			text.WriteString(quote.Name(r.Node) + ":\n")
		}
		if showsNodes {
			text.WriteString("  ")
		}
		text.WriteString(quote.Name(r.Name) + "\n")
	}
	return l.print(text.String())
}
