package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/textfile"
	"github.com/ddsbus/ddsbus/migrate/internal/pattern"
)

// A Baseline is the legacy uses that a team knows about. It counts them by package, kind and name,
// so it stays valid when code moves within a package.
type Baseline map[string]int

func baselineKey(pkg, kind, name string) string { return fmt.Sprintf("%s %s %q", pkg, kind, name) }

// formatLine marks a file whose entries are calls of Create. In a file without it, an entry is all
// the calls that one variable may hold, or a call of the helper function that makes one.
const formatLine = "# format 2"

// firstFormatKey is in the Baseline of such an earlier file. It is no valid entry.
const firstFormatKey = ""

// NewBaseline returns the baseline that accepts the findings.
func NewBaseline(findings []Finding) Baseline {
	b := Baseline{}
	for _, f := range findings {
		b[baselineKey(f.Package, f.Kind, f.Name)] += f.Uses
	}
	return b
}

// ParseBaseline reads what Baseline.String wrote. Its error names the line.
func ParseBaseline(text string) (Baseline, error) {
	b := Baseline{firstFormatKey: 1}
	text, err := textfile.Decode(text)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(text, "\n") {
		if strings.Join(strings.Fields(line), " ") == formatLine {
			delete(b, firstFormatKey)
		}
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		var pkg, kind, name string
		var uses int
		if _, err := fmt.Sscanf(line+"\n", "%s %s %q %d\n", &pkg, &kind, &name, &uses); err != nil {
			return nil, fmt.Errorf(`line %d is not of the form package kind "name" count: %w`, i+1, err)
		}
		b[baselineKey(pkg, kind, name)] += uses
	}
	return b, nil
}

// String returns one sorted line for each entry, after a comment.
func (b Baseline) String() string {
	var text strings.Builder
	text.WriteString("# Known legacy uses, written by migrate-lint -write-baseline: package, kind, name, count.\n")
	if b[firstFormatKey] == 0 {
		text.WriteString(formatLine + "\n")
	}
	for _, key := range slices.Sorted(maps.Keys(b)) {
		if key != firstFormatKey {
			fmt.Fprintf(&text, "%s %d\n", key, b[key])
		}
	}
	return text.String()
}

// New returns the findings that the baseline lacks, or that have more uses than it allows.
func (b Baseline) New(findings []Finding) []Finding {
	now := NewBaseline(findings)
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool {
		key := baselineKey(f.Package, f.Kind, f.Name)
		return now[key] <= b[key] || b[firstFormatKey] > 0 && b.coversInFirstFormat(f)
	})
}

// coversInFirstFormat needs an entry with the finding's name. That format may have counted some of
// its uses under other entries of the package, and it has no declarations.
func (b Baseline) coversInFirstFormat(f Finding) bool {
	parseNames := func(names string) (patterns []pattern.Pattern) {
		for name := range strings.SplitSeq(names, ", ") {
			patterns = append(patterns, pattern.Parse(name))
		}
		return patterns
	}
	allowed, isKnown := 0, false
	for key, useCount := range b {
		var pkg, kind, names string
		_, _ = fmt.Sscanf(key, "%s %s %q", &pkg, &kind, &names) // firstFormatKey leaves them empty
		isNamesake := pattern.AnyOverlap(parseNames(names), parseNames(f.Name))
		if kind == f.Kind && kind != "call" && kind != "file" && (isNamesake || pkg == f.Package) {
			allowed, isKnown = allowed+useCount, isKnown || isNamesake
		}
	}
	return isKnown && f.Uses <= allowed || f.Kind == "declaration"
}
