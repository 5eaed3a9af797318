package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/ddsbus/ddsbus/migrate"
)

type printer struct {
	w     io.Writer
	dir   string // paths are shown relative to it
	fixed bool
}

func newPrinter(dir string, w io.Writer, fixed bool) (printer, error) {
	dir, err := filepath.Abs(dir)
	return printer{w, dir, fixed}, err
}

func (p printer) path(name string) string {
	if relative, err := filepath.Rel(p.dir, name); err == nil {
		return filepath.ToSlash(relative)
	}
	return name
}

func (p printer) at(pos migrate.Position) string {
	pos.File = plain(p.path(pos.File))
	return pos.String()
}

// plain escapes what a terminal would act on.
func plain(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func (p printer) diff(changes []migrate.Change) {
	for _, c := range changes {
		fmt.Fprint(p.w, c.Diff(p.path(c.Path)))
	}
}

// findings lists every finding, or after a fix just those that need a look.
func (p printer) findings(result *migrate.Result) {
	counts := map[migrate.Status]int{}
	for _, f := range result.Findings {
		counts[f.Status]++
		if p.fixed && f.Blocker == nil && len(f.Notes) == 0 {
			continue
		}
		fmt.Fprintf(p.w, "%s: legacy %s %q %s\n", p.at(f.Position), f.Kind, f.Name, p.outcome(f))
		if b := f.Blocker; b != nil {
			fmt.Fprintf(p.w, "\t%s: %s [%s]\n\tto do: %s\n", p.at(b.Position), plain(b.Reason), b.Code, b.Advice)
		}
		for _, note := range f.Notes {
			fmt.Fprintf(p.w, "\t%s: %s\n", p.at(note.Position), note.Text)
		}
	}
	if len(result.Findings) == 0 && len(result.Changes) == 0 {
		return
	}
	if result.MayNeedClosed {
		fmt.Fprintln(p.w, "exported functions keep their signatures: if no other module imports this one, -closed may type more payloads")
	}
	summary := fmt.Sprintf("%d typed, %d raw, %d declined", counts[migrate.Typed], counts[migrate.Raw], counts[migrate.Declined])
	switch {
	case p.fixed:
		fmt.Fprintf(p.w, "%s; %s rewritten\n", summary, plural(len(result.Changes), "file"))
		p.remindOfVendoring(result.Changes)
	case len(result.Changes) > 0:
		fmt.Fprintf(p.w, "%s; -fix would rewrite %s\n", summary, plural(len(result.Changes), "file"))
	default:
		fmt.Fprintln(p.w, summary)
	}
}

func (p printer) outcome(f migrate.Finding) string {
	if f.Status == migrate.Declined {
		return "stays"
	}
	var ends []string
	for _, end := range f.Ends {
		ends = append(ends, fmt.Sprintf("%q as %s", end.Topic, plain(end.Types())))
	}
	outcome := "can migrate"
	if p.fixed {
		outcome = "has migrated"
	}
	if len(ends) == 0 {
		return outcome
	}
	return outcome + ": " + strings.Join(ends, ", ")
}

// remindOfVendoring speaks up if the new imports are missing from a vendor directory.
func (p printer) remindOfVendoring(changes []migrate.Change) {
	if len(changes) == 0 {
		return
	}
	for dir := filepath.Dir(changes[0].Path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if list, err := os.ReadFile(filepath.Join(dir, "vendor", "modules.txt")); err == nil {
			if !slices.Contains(strings.Fields(string(list)), "github.com/ddsbus/ddsbus/adapters") {
				fmt.Fprintln(p.w, `run "go mod vendor" to add the typed API to the vendor directory`)
			}
			return
		}
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (p printer) report(report migrate.Report) error {
	table := tabwriter.NewWriter(p.w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PACKAGE\tDONE\tTYPED ENDPOINTS\tRAW ENDPOINTS\tCAN MIGRATE\tAS BYTES\tDECLINED\tSKIPPED")
	for _, pkg := range report.Packages {
		all := pkg.Migrated + pkg.MigratedRaw + pkg.Typed + pkg.Raw + pkg.Declined + pkg.Skipped
		fmt.Fprintf(table, "%s\t%d%%\t%d\t%d\t%d\t%d\t%d\t%d\n", pkg.Package, 100*pkg.Migrated/all, pkg.Migrated, pkg.MigratedRaw, pkg.Typed, pkg.Raw, pkg.Declined, pkg.Skipped)
	}
	for _, topic := range report.Topics {
		kind, remark := "topic", ""
		if topic.Service {
			kind = "service"
		}
		if topic.Disagree {
			remark = ": its ends disagree on the type"
		} else if topic.Ready {
			remark = ": ready for the native wire"
		} else if len(topic.OrderedWith) > 0 {
			remark = fmt.Sprintf(": in order with %q, which the native wire would not keep", topic.OrderedWith)
		}
		fmt.Fprintf(table, "\n%s %q%s\n", kind, topic.Name, remark)
		for _, end := range topic.Ends {
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", end.Kind, end.Layer, plain(end.Types()), p.at(end.Position))
		}
	}
	return table.Flush()
}

func (p printer) json(result *migrate.Result, withDiff, withReport bool) error {
	type file struct {
		Path string `json:"path"`
		Diff string `json:"diff,omitempty"`
	}
	out := struct {
		Findings []migrate.Finding `json:"findings"`
		Files    []file            `json:"files"`
		Written  bool              `json:"written"`
		Report   *migrate.Report   `json:"report,omitempty"`
	}{Findings: append([]migrate.Finding{}, result.Findings...), Files: []file{}, Written: p.fixed}
	for _, c := range result.Changes {
		f := file{Path: c.Path}
		if withDiff {
			f.Diff = c.Diff(p.path(c.Path))
		}
		out.Files = append(out.Files, f)
	}
	if withReport {
		out.Report = &result.Report
	}
	encoder := json.NewEncoder(p.w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(out)
}
