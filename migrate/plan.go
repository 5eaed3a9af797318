package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
	"github.com/ddsbus/ddsbus/migrate/internal/tidy"
)

// Options say what to migrate.
type Options struct {
	// Dir is where the go command runs. The default is the current directory.
	Dir string
	// Patterns select the packages whose handles are migrated. Their uses are followed, and edited,
	// throughout the module.
	Patterns []string
	// Tags is a comma-separated list of build tags.
	Tags string
	// Closed says that no other module imports this one, so that its exported API may change.
	Closed bool
	// Handles and Topics narrow the selection, if they are not empty, to the handles with one of
	// these names and one of these topics or services. They are patterns as for path.Match. A
	// handle's names are the one given to Create and that of its variable.
	Handles, Topics []string
}

// A Result is what a migration would do. Nothing is written before Write is called.
type Result struct {
	// Findings are the legacy uses in the selection, in source order.
	Findings []Finding
	// Changes are the files' new texts, by name. Together they have passed the type checker.
	Changes []Change
	// Report covers the whole module, as it is before the changes.
	Report Report
	// MayNeedClosed says that a payload stays bytes, and that an exported function which takes or
	// returns bytes had to keep its signature because Options.Closed is false.
	MayNeedClosed bool

	// skipped holds the compiler's complaints about improvements that were left out for them.
	skipped []error
}

// A CompileError holds the compiler's complaints about the code as it was found.
type CompileError struct{ Errors []error }

func (e *CompileError) Error() string { return errors.Join(e.Errors...).Error() }

// Plan finds the legacy uses of the selected packages, and rewrites in memory those that it can.
// It returns a *CompileError if those packages, or ones that they import, do not compile.
func Plan(ctx context.Context, opts Options) (*Result, error) {
	for _, pattern := range slices.Concat(opts.Handles, opts.Topics) {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%q: %w", pattern, err)
		}
	}
	workspace, original, err := load(ctx, opts)
	if err != nil {
		return nil, err
	}
	m := &migration{workspace, version{program: original, texts: map[string][]byte{}}}
	result := &Result{}
	skip := func(_ analysis.Unit, rejected *rejection) {
		result.skipped = append(result.skipped, rejected.err)
	}
	survey, selection := opts.survey(original)
	if m.apply(ctx, survey.PlanMockInterfaces(selection), skip) {
		survey, selection = opts.survey(m.current.program)
	}
	program := m.current.program
	port, err := m.port(ctx, survey, selection)
	if err != nil {
		return nil, err
	}

	// The passes work on what has just been ported, and on what an earlier run left as bytes.
	o := &outcome{workspace: workspace, program: program, survey: survey, selection: selection, port: port, ids: analysis.IdentifyCreations(program)}
	editable := map[analysis.CreationID]bool{}
	for i, h := range survey.Handles {
		editable[o.ids[h.Creation]] = port.Ported[i]
	}
	if len(o.ids) > len(survey.Handles) {
		o.before = analysis.Summarize(program)
	}
	for _, summary := range o.before {
		editable[summary.ID] = len(summary.RawReasons) > 0 && program.FileAt(summary.Creation.Pos()).Selected && opts.selects(summary.Names, listTopics(summary.Ends))
	}
	m.improve(ctx, editable, skip)
	o.after = analysis.Summarize(m.current.program)
	if err := errors.Join(ctx.Err(), m.tidy(tidy.FindUsed(original), func(file *source.File) bool { return file.Selected && !opts.isFiltered() })); err != nil {
		return nil, err
	}
	result.Findings, result.Report = o.listFindings(), o.buildReport()
	result.MayNeedClosed = slices.ContainsFunc(result.Findings, func(f Finding) bool { return f.Status == Raw }) && exportsBytes(program)
	result.Changes, err = listChanges(workspace, original, m.current.texts)
	return result, err
}

func load(ctx context.Context, opts Options) (*source.Workspace, *source.Program, error) {
	typed := []string{source.TypedPath, source.AdaptersPath}
	workspace, err := source.Load(ctx, source.Config{
		Dir: opts.Dir, Patterns: opts.Patterns, Tags: opts.Tags,
		Libraries: map[string][]string{source.LegacyPath: typed, source.AdaptersPath: typed, marshal.ProtobufLibrary: {source.ProtobufPath}},
		Standard:  []string{"context", "errors", "time"},
	})
	if err != nil {
		return nil, nil, err
	}
	program, errs := workspace.Check()
	if len(errs) > 0 {
		compileErr := &CompileError{}
		for _, e := range errs {
			compileErr.Errors = append(compileErr.Errors, e.Err)
		}
		return nil, nil, compileErr
	}
	program.Closed = opts.Closed
	program.Index()
	return workspace, program, nil
}

func (o Options) survey(program *source.Program) (*analysis.Survey, analysis.Selection) {
	survey, selection := analysis.NewSurvey(program), analysis.Selection{Leftovers: !o.isFiltered()}
	for _, h := range survey.Handles {
		selection.Handles = append(selection.Handles, program.FileAt(h.Creation.Pos()).Selected && o.selects(append(h.Names, h.Variable), h.Topics))
	}
	return survey, selection
}

func (o Options) isFiltered() bool { return len(o.Handles)+len(o.Topics) > 0 }

func (o Options) selects(names, topics []string) bool {
	return matchesAny(o.Handles, names...) && matchesAny(o.Topics, topics...)
}

func listTopics(ends []analysis.End) []string {
	var topics []string
	for _, end := range ends {
		topics = append(topics, end.Topic)
	}
	return topics
}

func matchesAny(patterns []string, names ...string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matches, _ := path.Match(pattern, name) // Plan has checked the pattern.
			return matches || pattern == name
		})
	})
}

func listChanges(workspace *source.Workspace, original *source.Program, texts map[string][]byte) ([]Change, error) {
	var changes []Change
	for _, file := range original.Files {
		if text, ok := texts[file.Name]; ok {
			changes = append(changes, Change{Path: file.Name, Before: file.Text, After: text})
		}
	}
	var formatting errgroup.Group
	formatting.SetLimit(runtime.GOMAXPROCS(0))
	for i := range changes {
		formatting.Go(func() (err error) {
			changes[i].After, err = patch.Format(changes[i].Before, changes[i].After)
			return err
		})
	}
	if err := formatting.Wait(); err != nil || len(changes) == 0 {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(workspace.Manifests)) {
		before, err := os.ReadFile(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if after := workspace.Manifests[name]; !bytes.Equal(before, after) {
			changes = append(changes, Change{Path: name, Before: before, After: after})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, nil
}
