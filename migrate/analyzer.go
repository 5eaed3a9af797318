package migrate

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"slices"

	goanalysis "golang.org/x/tools/go/analysis"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// Analyzer reports each legacy handle of a package, and each other call of the legacy factory. It
// suggests no fixes, because a handle's uses may be in packages that an analyzer is not shown.
var Analyzer = &goanalysis.Analyzer{
	Name: "migrate",
	Doc:  "report uses of ddsbus's legacy API\n\nRun migrate-lint -fix to rewrite them, or mark them //migrate:ignore.",
	URL:  "https://pkg.go.dev/github.com/ddsbus/ddsbus/migrate",
	Run:  analyze,
}

func analyze(pass *goanalysis.Pass) (any, error) {
	if !reachesLegacy(pass.Pkg, map[*types.Package]bool{}) {
		return nil, nil
	}
	var files []*source.File
	for _, syntax := range pass.Files {
		name := pass.Fset.File(syntax.FileStart).Name()
		text, err := pass.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, &source.File{Name: name, Text: text, Syntax: syntax, Pkg: pass.Pkg})
	}
	program := source.NewProgram(pass.Fset, pass.TypesInfo, files)
	program.Index()
	survey := analysis.NewSurvey(program)

	var diagnostics []goanalysis.Diagnostic
	report := func(pos token.Pos, format string, args ...any) {
		diagnostics = append(diagnostics, goanalysis.Diagnostic{Pos: pos, Message: fmt.Sprintf(format, args...) + ": run migrate-lint to move it to the typed API"})
	}
	for _, h := range survey.Handles {
		if !h.Ignored {
			report(h.Creation.Pos(), "legacy %s %q", formatRole(h.Role), formatNames(h))
		}
	}
	for _, leftover := range survey.Leftovers {
		report(leftover.Node.Pos(), "legacy %s of %s", leftover.Kind, leftover.Name)
	}
	slices.SortFunc(diagnostics, func(a, b goanalysis.Diagnostic) int { return cmp.Compare(a.Pos, b.Pos) })
	for _, d := range diagnostics {
		pass.Report(d)
	}
	return nil, nil
}

func reachesLegacy(pkg *types.Package, seen map[*types.Package]bool) bool {
	seen[pkg] = true
	return slices.ContainsFunc(pkg.Imports(), func(imported *types.Package) bool {
		return imported.Path() == source.LegacyPath || !seen[imported] && reachesLegacy(imported, seen)
	})
}
