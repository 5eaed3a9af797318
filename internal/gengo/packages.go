package gengo

import (
	"go/token"
	"go/types"
	"math"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
)

// A goPackage is one folder of output.
type goPackage struct {
	dir       string // "" for the output folder itself
	name      string
	idents    namespace
	fileNames namespace
}

// depth returns how many modules the package's folder stands for.
func (p *goPackage) depth() int {
	if p.dir == "" {
		return 0
	}
	return strings.Count(p.dir, "/") + 1
}

// modulesOf splits a declaration's scope into the modules that become folders and the rest. The
// messages, services and actions of a ROS 2 package share one folder.
func modulesOf(d schema.Declaration) (folders, rest []string) {
	scope := d.Declared().Scope
	if len(scope) >= 2 && ros.IsKind(scope[1]) {
		return scope[:1], slices.DeleteFunc(slices.Clone(scope[2:]), func(s string) bool { return s == "dds_" })
	}
	return scope, nil
}

// place gives every declaration its package.
func (g *generator) place(sources []*schema.File) {
	dirs := map[schema.Declaration]string{}
	for _, source := range sources {
		for _, d := range source.Decls {
			dirs[d] = ""
			if folders, _ := modulesOf(d); !g.Flat {
				for _, folder := range folders {
					dirs[d] = path.Join(dirs[d], folderName(folder))
				}
			}
		}
	}
	g.breakCycles(dirs)

	packages := map[string]*goPackage{}
	for d, dir := range dirs {
		if packages[dir] == nil {
			name := path.Base(dir)
			if dir == "" {
				name = packageName(g.Package)
			}
			packages[dir] = &goPackage{dir: dir, name: name, idents: namespace{}, fileNames: namespace{}}
		}
		g.homes[d] = packages[dir]
	}
}

// breakCycles moves modules that use each other, which IDL allows and Go does not, into the nearest
// folder that encloses them all.
func (g *generator) breakCycles(dirs map[schema.Declaration]string) {
	// A move can close a new cycle, but only among folders nearer the top.
	for {
		moves := map[string]string{}
		for _, tangle := range tangles(g.importGraph(dirs)) {
			common := enclosingFolder(tangle)
			for _, dir := range tangle {
				moves[dir] = common
			}
		}
		if len(moves) == 0 {
			return
		}
		for d, dir := range dirs {
			if common, ok := moves[dir]; ok {
				dirs[d] = common
			}
		}
	}
}

func enclosingFolder(dirs []string) string {
	common := dirs[0]
	for _, dir := range dirs {
		for common != "" && !strings.HasPrefix(dir+"/", common+"/") {
			common = common[:max(strings.LastIndexByte(common, '/'), 0)]
		}
	}
	return common
}

type graph map[string]map[string]bool

func (g *generator) importGraph(dirs map[schema.Declaration]string) graph {
	imports := graph{}
	for d, dir := range dirs {
		for _, used := range mentions(d) {
			if other := dirs[used]; other != dir && !g.provided[used] {
				if imports[dir] == nil {
					imports[dir] = map[string]bool{}
				}
				imports[dir][other] = true
			}
		}
	}
	return imports
}

// mentions returns the declarations that the Go code for d may name.
func mentions(d schema.Declaration) []schema.Declaration {
	var named []schema.Declaration
	seen := map[schema.Declaration]bool{}
	var visit func(t schema.Type)
	visitParts := func(t schema.Type) {
		for _, part := range schema.Parts(t) {
			visit(part)
		}
	}
	visit = func(t schema.Type) {
		if d, ok := t.(schema.Declaration); ok {
			if seen[d] {
				return
			}
			named, seen[d] = append(named, d), true
			if _, isAlias := t.(*schema.Typedef); !isAlias {
				return
			}
		}
		visitParts(t)
	}
	switch d := d.(type) {
	case *schema.Const:
		visit(d.Type)
	case *schema.Struct:
		for _, f := range d.AllFields() {
			visit(f.Type)
		}
	case schema.Type:
		visitParts(d)
	}
	return named
}

// tangles returns the largest sets of two or more nodes that all lead to each other. It is Tarjan's
// algorithm for strongly connected components.
func tangles(edges graph) [][]string {
	const done = math.MaxInt
	var found [][]string
	var stack []string
	places := map[string]int{} // on the stack, or done
	var search func(node string) (lowest int)
	search = func(node string) int {
		if place, seen := places[node]; seen {
			return place
		}
		place := len(stack)
		places[node], stack = place, append(stack, node)
		lowest := place
		for next := range edges[node] {
			lowest = min(lowest, search(next))
		}
		if lowest < place {
			return lowest
		}
		component := slices.Clone(stack[place:])
		stack = stack[:place]
		for _, member := range component {
			places[member] = done
		}
		if len(component) > 1 {
			found = append(found, component)
		}
		return done
	}
	for node := range edges {
		search(node)
	}
	return found
}

// packageName makes text a name that a package may have.
func packageName(text string) string {
	name := identifier(text)
	if name == "" || !token.IsIdentifier(name[:1]) {
		name = "x" + name
	}
	if token.IsKeyword(name) {
		name += "_"
	}
	return name
}

// specialFolders are names to which the go command gives a meaning.
var specialFolders = []string{"main", "init", "internal", "vendor", "testdata", "documentation"}

// folderName returns the name of a module's folder and package.
func folderName(moduleName string) string {
	name := packageName(strings.ToLower(moduleName))
	if slices.Contains(specialFolders, name) || types.Universe.Lookup(name) != nil || module.CheckImportPath(name) != nil {
		name += "_"
	}
	return name
}
