package analysis

import (
	"go/ast"
	"go/types"
	"iter"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/pattern"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A registrySite is a call that creates an endpoint under a name, or fetches one by its name.
type registrySite struct {
	call    *ast.CallExpr
	set     *alias.Set
	names   []pattern.Pattern
	isFetch bool
	// needsMerge says to merge the site with any creation whose name may be the same.
	needsMerge bool
	// namesakes are such creations that have not been merged with it.
	namesakes []*registrySite
}

// isCreation reports whether a call makes a handle or an endpoint, of either layer.
func isCreation(p *source.Program, call *ast.CallExpr) bool {
	fn := p.Callee(call)
	if fn == nil || fn.Signature().Results().Len() == 0 {
		return false
	}
	if source.IsFrom(fn, source.TypedPath) && strings.HasPrefix(fn.Name(), "New") {
		return getTypedRole(classifyTyped(source.Pointee(fn.Signature().Results().At(0).Type()))) != ""
	}
	return (source.IsFrom(fn, source.LegacyPath) || source.IsFrom(fn, source.TypedPath)) && strings.HasPrefix(fn.Name(), "Create")
}

// A CreationID identifies a creation in every version of a program, as no pass adds, removes or
// reorders creations.
type CreationID struct {
	File  string
	Index int
}

// IdentifyCreations returns the ID of each call that makes a handle or an endpoint.
func IdentifyCreations(p *source.Program) map[*ast.CallExpr]CreationID {
	ids, counts := map[*ast.CallExpr]CreationID{}, map[string]int{}
	for _, call := range p.CallExprs() {
		if isCreation(p, call) {
			file := p.FileAt(call.Pos()).Name
			ids[call] = CreationID{file, counts[file]}
			counts[file]++
		}
	}
	return ids
}

// joinNamesakes merges the sites that may name one entry of the registry, since Create returns the
// existing endpoint of a name. It returns the endpoints that a fetch of anyKind may find, and the
// creations of different kinds that share a constant name.
func joinNamesakes(p *source.Program, sites []*registrySite, anyKind string) (found []erasure, clashes [][2]*registrySite) {
	for a, b := range findNamesakes(p, sites) {
		isCertain := len(a.names) == 1 && len(b.names) == 1 && a.names[0].IsExact() && b.names[0].IsExact()
		switch {
		case a.set.Kind == b.set.Kind && (a.needsMerge || b.needsMerge || a.isFetch || b.isFetch || isCertain && !isInTest(p, a.call) && !isInTest(p, b.call)):
			a.set.Union(b.set)
		case a.set.Kind == b.set.Kind:
			a.namesakes, b.namesakes = append(a.namesakes, b), append(b.namesakes, a)
		case a.set.Kind == anyKind:
			found = append(found, erasure{b.set, a.set})
		case b.set.Kind == anyKind:
			found = append(found, erasure{a.set, b.set})
		case !a.isFetch && !b.isFetch && isCertain:
			clashes = append(clashes, [2]*registrySite{a, b})
		}
	}
	return found, clashes
}

func isInTest(p *source.Program, n ast.Node) bool { return p.FileAt(n.Pos()).IsTest() }

// findNamesakes yields pairs of sites that one executable may run with equal names.
func findNamesakes(p *source.Program, sites []*registrySite) iter.Seq2[*registrySite, *registrySite] {
	byPackage := map[*types.Package][]*registrySite{}
	var packages []*types.Package
	for _, site := range sites {
		pkg := p.FileAt(site.call.Pos()).Pkg
		if byPackage[pkg] == nil {
			packages = append(packages, pkg)
		}
		byPackage[pkg] = append(byPackage[pkg], site)
	}
	return func(yield func(a, b *registrySite) bool) {
		for i, file := range p.Files {
			if i > 0 && p.Files[i-1].Pkg == file.Pkg {
				continue
			}
			var linked []*registrySite
			for _, pkg := range packages {
				if !p.Imports(file.Pkg, pkg) {
					continue
				}
				isTested := pkg.Path() == strings.TrimSuffix(file.Pkg.Path(), "_test") || pkg == file.Pkg
				linked = append(linked, slices.DeleteFunc(slices.Clone(byPackage[pkg]), func(site *registrySite) bool {
					return !isTested && p.FileAt(site.call.Pos()).IsTest()
				})...)
			}
			for j, a := range linked {
				for _, b := range linked[:j] {
					if (!a.isFetch || !b.isFetch) && pattern.AnyOverlap(a.names, b.names) && !yield(b, a) {
						return
					}
				}
			}
		}
	}
}

// An erasure is a tracked value that becomes a value of a wider interface type.
type erasure struct {
	from *alias.Set
	into *alias.Set // nil if that interface is not tracked
}

// findErased returns the sets whose values may be in operand, which is nil for an interface that
// is not tracked.
func findErased(erasures []erasure, operand *alias.Set) []*alias.Set {
	reached := []*alias.Set{operand}
	for i := 0; i < len(reached); i++ {
		for _, e := range erasures {
			into := e.into
			if into != nil {
				into = into.Find()
			}
			if into == reached[i] && !slices.Contains(reached, e.from.Find()) {
				reached = append(reached, e.from.Find())
			}
		}
	}
	return reached[1:]
}

// joinAssertions merges the result of each assertion to a tracked type with the values that it may find.
func joinAssertions(p *source.Program, g *alias.Graph, erasures []erasure, classify func(types.Type) string) {
	for _, assertion := range g.Assertions {
		for _, kind := range g.KindsIn(p.TypeOf(assertion.Type)) {
			for _, erased := range findErased(erasures, getOperandSet(p, g, assertion, classify)) {
				if erased.Kind == kind {
					erased.Union(g.ExprSet(assertion.Type, kind))
				}
			}
			if classify(p.TypeOf(assertion.Operand)) == kind {
				g.ExprSet(assertion.Operand, kind).Union(g.ExprSet(assertion.Type, kind))
			}
		}
	}
}

func getOperandSet(p *source.Program, g *alias.Graph, assertion alias.Assertion, classify func(types.Type) string) *alias.Set {
	if kind := classify(p.TypeOf(assertion.Operand)); kind != "" {
		return g.ExprSet(assertion.Operand, kind)
	}
	return nil
}
