// Command migrate-lint moves code from ddsbus's legacy API to its typed one.
//
// Usage:
//
//	migrate-lint [flags] [packages]
//	go vet -vettool=$(which migrate-lint) [packages]
//
// docs/migration.md describes the rewrites, the flags and the exit codes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/ddsbus/ddsbus/internal/version"
	"github.com/ddsbus/ddsbus/migrate"
)

const (
	exitClean  = 0
	exitLegacy = 1
	exitFailed = 2
)

const usage = `migrate-lint moves code from package datacenter to package wrapper.

Usage: migrate-lint [flags] [packages]

Without -fix it changes nothing, and lists each legacy handle with what -fix would do.
Exit status: 0 if no legacy use is left or -fix has succeeded, 1 if some are left, 2 on an error.

Flags:
`

func main() {
	if isVetProtocol(os.Args[1:]) {
		unitchecker.Main(migrate.Analyzer)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300) // most of the heap is syntax and types that stay alive, and marking them is slow
	}
	os.Exit(run(context.Background(), "", os.Args[1:], os.Stdout, os.Stderr))
}

// isVetProtocol reports whether go vet is the caller.
func isVetProtocol(args []string) bool {
	return slices.Contains(args, "-V=full") || slices.Contains(args, "-flags") ||
		len(args) > 0 && strings.HasSuffix(args[len(args)-1], "vet.cfg")
}

type command struct {
	migrate.Options
	fix, diff, json, report, version bool
	baseline, writeBaseline          string
}

func run(ctx context.Context, dir string, args []string, stdout, stderr io.Writer) int {
	cmd := command{Dir: dir}
	flags := cmd.flags(stderr)
	for len(args) > 0 { // Flags may also follow packages.
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			return exitClean
		} else if err != nil {
			return exitFailed
		}
		if args = flags.Args(); len(args) > 0 {
			cmd.Patterns, args = append(cmd.Patterns, args[0]), args[1:]
		}
	}
	if cmd.version {
		fmt.Fprintln(stdout, "migrate-lint", version.String())
		return exitClean
	}
	status, err := cmd.run(ctx, stdout, stderr)
	if err != nil {
		fmt.Fprintln(stderr, "migrate-lint:", err)
		return exitFailed
	}
	return status
}

func (c *command) flags(stderr io.Writer) *flag.FlagSet {
	flags := flag.NewFlagSet("migrate-lint", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	list := func(into *[]string) func(string) error {
		return func(value string) error {
			*into = append(*into, strings.Split(value, ",")...)
			return nil
		}
	}
	flags.BoolVar(&c.fix, "fix", false, "rewrite the files")
	flags.BoolVar(&c.diff, "diff", false, "print the rewrite as a unified diff, and write nothing even with -fix")
	flags.BoolVar(&c.json, "json", false, "print JSON")
	flags.BoolVar(&c.report, "report", false, "print progress by package, and the ends of each topic and service")
	flags.StringVar(&c.Tags, "tags", "", "comma-separated build `tags`")
	flags.BoolVar(&c.Closed, "closed", false, "no other module imports this one, so exported API may change")
	flags.Func("handle", "only the handles with these `names`, comma-separated; * is a wildcard", list(&c.Handles))
	flags.Func("topic", "only the handles with these `topics` or services, comma-separated; * is a wildcard", list(&c.Topics))
	flags.StringVar(&c.baseline, "baseline", "", "report only the legacy uses that this `file` does not list")
	flags.StringVar(&c.writeBaseline, "write-baseline", "", "list the legacy uses that are left in this `file`")
	flags.BoolVar(&c.version, "version", false, "print the version")
	return flags
}

func (c *command) run(ctx context.Context, stdout, stderr io.Writer) (status int, err error) {
	known, err := c.readBaseline()
	if err != nil {
		return 0, err
	}
	result, err := migrate.Plan(ctx, c.Options)
	if _, ok := errors.AsType[*migrate.CompileError](err); ok {
		return 0, fmt.Errorf("the code does not compile:\n%w", err)
	} else if err != nil {
		return 0, err
	}

	fixes, left := c.fix && !c.diff, result.Findings
	if fixes {
		if err := result.Write(); err != nil {
			return 0, fmt.Errorf("nothing was written: %w", err)
		}
		left = slices.DeleteFunc(slices.Clone(left), func(f migrate.Finding) bool { return f.Status != migrate.Declined })
	} else {
		result.Findings = known.New(result.Findings)
	}
	if c.writeBaseline != "" {
		if err := os.WriteFile(c.writeBaseline, []byte(migrate.NewBaseline(left).String()), 0o644); err != nil {
			return 0, err
		}
	}
	if fixes && c.report {
		after, err := migrate.Plan(ctx, c.Options)
		if err != nil {
			return 0, err
		}
		result.Report = after.Report
	}

	out, err := newPrinter(c.Dir, stdout, fixes)
	if err != nil {
		return 0, err
	}
	if err := c.print(out, stderr, result); err != nil {
		return 0, err
	}
	if fixes || c.writeBaseline != "" || len(result.Findings) == 0 {
		return exitClean, nil
	}
	return exitLegacy, nil
}

func (c *command) readBaseline() (migrate.Baseline, error) {
	if c.baseline == "" {
		return nil, nil
	}
	text, err := os.ReadFile(c.baseline)
	if err != nil {
		return nil, err
	}
	known, err := migrate.ParseBaseline(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.baseline, err)
	}
	return known, nil
}

func (c *command) print(out printer, stderr io.Writer, result *migrate.Result) error {
	if c.json {
		return out.json(result, c.diff, c.report)
	}
	if c.diff {
		out.diff(result.Changes)
		out.w = stderr // so that the output can be given to patch
	}
	if c.report {
		return out.report(result.Report)
	}
	if c.baseline == "" || out.fixed || len(result.Findings) > 0 {
		out.findings(result)
	}
	return nil
}
