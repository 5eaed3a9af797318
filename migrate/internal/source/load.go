// Package source loads whole modules into one universe of types, and answers questions about
// their syntax that do not depend on what is being migrated.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/tools/go/packages"

	"github.com/ddsbus/ddsbus/migrate/internal/parallel"
)

// Config says what to load.
type Config struct {
	Dir      string   // where the go command runs
	Patterns []string // the selected packages; the rest of their modules is loaded too
	Tags     string
	// Libraries maps an import path to those that its importers may come to import. None of them
	// is ever edited.
	Libraries map[string][]string
	// Standard are packages of the standard library that the code may come to import.
	Standard []string
}

// covers reports whether a pattern such as ./... has a file below it.
func (c Config) covers(file string) bool {
	return slices.ContainsFunc(c.Patterns, func(pattern string) bool {
		top, isTree := strings.CutSuffix(pattern, "/...")
		dir, err := filepath.Abs(filepath.Join(c.Dir, top))
		return isTree && err == nil && strings.HasPrefix(file, dir+string(filepath.Separator))
	})
}

// A Workspace is the main modules as the go command sees them. It can be type-checked many times.
type Workspace struct {
	// Manifests holds the new text of go.mod and go.sum where the libraries need more modules.
	Manifests map[string][]byte

	root, module string // of the first selected package
	fset         *token.FileSet
	listed       []*listing
	excluded     []*File // in a module's directories but not in this build
	imported     map[string]*packages.Package
}

// A listing is one package's files, its tests among them.
type listing struct {
	path      string
	goVersion string
	files     []*File
	broken    bool // it did not compile before any edit, and no selected package needs it
}

// Load lists and parses the main modules, and reads the types of what they import.
func Load(ctx context.Context, cfg Config) (*Workspace, error) {
	list := &packages.Config{
		Context: ctx, Dir: cfg.Dir, Tests: true, Fset: token.NewFileSet(),
		Mode:       packages.NeedName | packages.NeedFiles | packages.NeedModule,
		BuildFlags: []string{"-tags=" + cfg.Tags},
	}
	if cfg.Tags == "" {
		list.BuildFlags = nil // leaves GOFLAGS in force
	}
	var selected []*packages.Package
	var selecting errgroup.Group
	selecting.Go(func() (err error) {
		selected, err = listSelected(list, cfg.Patterns)
		return err
	})
	roots, others, err := listMainModules(list)
	if err := cmp.Or(selecting.Wait(), err); err != nil {
		return nil, err
	}

	w := &Workspace{fset: list.Fset, root: roots[0]}
	if module := selected[0].Module; module != nil {
		w.root, w.module = module.Dir, module.Path
	}
	byName := map[string]*File{}
	if err := errors.Join(w.add(selected, byName, true), w.add(others, byName, false)); err != nil {
		return nil, err
	}
	for _, root := range roots {
		if err := w.addExcluded(root, byName, cfg); err != nil {
			return nil, err
		}
	}
	var files []*File
	for _, l := range w.listed {
		files = append(files, l.files...)
	}
	w.parse(append(files, w.excluded...))
	for path, companions := range cfg.Libraries {
		w.leaveOut(append([]string{path}, companions...))
	}
	return w, w.loadImports(ctx, *list, cfg)
}

func listSelected(list *packages.Config, patterns []string) ([]*packages.Package, error) {
	selected, err := packages.Load(list, patterns...)
	if err != nil {
		return nil, fmt.Errorf("list packages: %w", err)
	}
	if len(selected) == 0 {
		return nil, fmt.Errorf("no packages match %s", strings.Join(patterns, " "))
	}
	for _, pkg := range selected {
		if len(pkg.Errors) > 0 && len(pkg.GoFiles) == 0 {
			return nil, errors.New(pkg.Errors[0].Msg)
		}
		if pkg.Module != nil && !pkg.Module.Main {
			return nil, fmt.Errorf("%s is not in the main module", pkg.PkgPath)
		}
	}
	return selected, nil
}

// listMainModules returns the directories of the main modules, and all their packages.
func listMainModules(list *packages.Config) (roots []string, pkgs []*packages.Package, err error) {
	out, err := goCommand(list.Context, list.Dir, "list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return nil, nil, err
	}
	if roots = strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }); len(roots) == 0 {
		return nil, nil, errors.New("no go.mod here or in a parent directory")
	}
	var patterns []string
	for _, root := range roots {
		patterns = append(patterns, filepath.Join(root, "..."))
	}
	if pkgs, err = packages.Load(list, patterns...); err != nil {
		return nil, nil, fmt.Errorf("list the module's packages: %w", err)
	}
	return roots, pkgs, nil
}

// add merges each package with its test variant, so that an object has one identity.
func (w *Workspace) add(pkgs []*packages.Package, byName map[string]*File, selected bool) error {
	byPath := map[string]*listing{}
	for _, pkg := range pkgs {
		if pkg.Name == "main" && strings.HasSuffix(pkg.ID, ".test") {
			continue
		}
		for _, name := range pkg.GoFiles {
			if byName[name] != nil {
				continue
			}
			file, err := readFile(name)
			if err != nil {
				return err
			}
			file.Selected = selected
			byName[name] = file
			l := byPath[pkg.PkgPath]
			if l == nil {
				l = &listing{path: pkg.PkgPath}
				if pkg.Module != nil && pkg.Module.GoVersion != "" {
					l.goVersion = "go" + pkg.Module.GoVersion
				}
				byPath[l.path] = l
				w.listed = append(w.listed, l)
			}
			l.files = append(l.files, file)
		}
	}
	return nil
}

// addExcluded finds the files that build constraints leave out. The go command does not list a
// directory that has only such files.
func (w *Workspace) addExcluded(root string, byName map[string]*File, cfg Config) error {
	selectedDirs := map[string]bool{}
	for name, file := range byName {
		if file.Selected {
			selectedDirs[filepath.Dir(name)] = true
		}
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return nil //nolint:nilerr // The go command cannot build what cannot be read either.
		}
		name := entry.Name()
		ignored := name[0] == '.' || name[0] == '_'
		if entry.IsDir() {
			_, err := os.Stat(filepath.Join(path, "go.mod"))
			if ignored || name == "testdata" || name == "vendor" || err == nil {
				return filepath.SkipDir
			}
			return nil
		}
		if ignored || filepath.Ext(name) != ".go" || byName[path] != nil {
			return nil
		}
		file, err := readFile(path)
		if err != nil {
			return err
		}
		file.Selected = selectedDirs[filepath.Dir(path)] || cfg.covers(path)
		w.excluded = append(w.excluded, file)
		return nil
	})
}

func readFile(name string) (*File, error) {
	text, err := os.ReadFile(name)
	return &File{Name: name, Text: text}, err
}

// parse parses the files in parallel. Their positions still follow their order, so that whatever is
// sorted by position is repeatable.
func (w *Workspace) parse(files []*File) {
	bases, base := map[*File]int{}, w.fset.Base()+1
	for _, file := range files {
		bases[file], base = base, base+len(file.Text)+1
	}
	w.fset.AddExistingFiles(parallel.Map(files, func(file *File) *token.File {
		fset := token.NewFileSet()
		fset.AddFile("", bases[file]-1, 0) // The parser puts its file right after this one.
		file.Syntax, file.parseErr = parser.ParseFile(fset, file.Name, file.Text, parser.ParseComments|parser.SkipObjectResolution)
		return fset.File(file.Syntax.FileStart)
	})...)
}

// leaveOut turns the libraries, and what they import, into dependencies if a main module has them.
func (w *Workspace) leaveOut(paths []string) {
	for _, path := range paths {
		var imports []string
		w.listed = slices.DeleteFunc(w.listed, func(l *listing) bool {
			for _, file := range l.files {
				if l.path == path && !file.IsTest() {
					imports = append(imports, ImportPaths(file.Syntax)...)
				}
			}
			return l.path == path || l.path == path+"_test"
		})
		w.leaveOut(imports)
	}
}

// ImportPath returns the path of the package in a directory of the main module.
func (w *Workspace) ImportPath(dir string) string {
	return w.module + filepath.ToSlash(strings.TrimPrefix(dir, w.root))
}

// ImportPaths returns the paths that a file imports.
func ImportPaths(file *ast.File) []string {
	var paths []string
	for _, spec := range file.Imports {
		if path, err := strconv.Unquote(spec.Path.Value); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}
