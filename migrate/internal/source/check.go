package source

import (
	"cmp"
	"errors"
	"go/ast"
	"go/scanner"
	"go/types"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/parallel"
)

// An Error is a compiler's complaint about a file.
type Error struct {
	File *File
	Err  error // a types.Error or a *scanner.Error
}

func (e Error) Error() string { return e.Err.Error() }
func (e Error) Unwrap() error { return e.Err }

// IsUnused reports whether the error is only about an unused variable or import.
func (e Error) IsUnused() bool {
	complaint, _ := errors.AsType[types.Error](e.Err)
	return complaint.Soft && strings.Contains(complaint.Msg, "not used")
}

// Check type-checks the workspace. A package with errors is set aside with the excluded files if no
// selected package needs it. Other errors are returned beside the program.
func (w *Workspace) Check() (*Program, []Error) {
	c := &checker{workspace: w, units: map[string]*unit{}}
	for _, l := range w.listed {
		c.units[l.path] = c.newUnit(l, l.files)
	}
	c.run()
	for _, u := range c.units {
		if u.files[0].Selected {
			c.require(u)
		}
	}
	for _, u := range c.units {
		u.listing.broken = len(u.errs) > 0 && !u.required
	}
	return c.link()
}

// Recheck returns the program with new texts for some files. It leaves p as it is, and shares with
// it the packages that the texts cannot affect.
func (w *Workspace) Recheck(p *Program, texts map[string][]byte) (*Program, []Error) {
	c := &checker{workspace: w, units: maps.Clone(p.units)}
	var edited []*File
	parsed := map[string]*File{}
	for _, file := range p.Files {
		if text, ok := texts[file.Name]; ok {
			parsed[file.Name] = &File{Name: file.Name, Text: text, Selected: file.Selected}
			edited = append(edited, parsed[file.Name])
		}
	}
	w.parse(edited)
	for path := range findAffected(p, texts) {
		files := slices.Clone(p.units[path].files)
		for i, file := range files {
			files[i] = cmp.Or(parsed[file.Name], file)
		}
		c.units[path] = c.newUnit(p.units[path].listing, files)
	}
	c.run()
	next, errs := c.link()
	next.Closed = p.Closed
	return next, errs
}

type checker struct {
	workspace *Workspace
	units     map[string]*unit
}

// A unit is one version of a package.
type unit struct {
	listing  *listing
	files    []*File
	pkg      *types.Package
	info     *types.Info
	checker  *types.Checker // nil once the unit is checked
	errs     []Error
	started  bool
	required bool
}

func (c *checker) run() {
	var pending []*unit
	for _, l := range c.workspace.listed {
		if u := c.units[l.path]; u.checker != nil {
			pending = append(pending, u)
		}
	}
	for ready := c.listReady(pending); len(ready) > 0; ready = c.listReady(pending) {
		parallel.ForEach(ready, (*unit).checkOnce)
	}
	for _, u := range pending {
		u.checkOnce() // those that are left depend on an import cycle
	}
	// Tests join their package last, as two packages' tests may import each other's package.
	for _, u := range pending {
		u.checkFiles(true)
		u.checker = nil
	}
}

// listReady returns the units that are not checked yet, and import none that is not.
func (c *checker) listReady(units []*unit) []*unit {
	isUnchecked := func(path string) bool { return c.units[path] != nil && !c.units[path].started }
	return slices.DeleteFunc(slices.Clone(units), func(u *unit) bool {
		return u.started || slices.ContainsFunc(u.files, func(file *File) bool {
			return !file.IsTest() && slices.ContainsFunc(ImportPaths(file.Syntax), isUnchecked)
		})
	})
}

func (c *checker) link() (*Program, []Error) {
	var files []*File
	var errs []Error
	hidden := slices.Clone(c.workspace.excluded)
	for _, l := range c.workspace.listed {
		if u := c.units[l.path]; l.broken {
			hidden = append(hidden, u.files...)
		} else {
			files, errs = append(files, u.files...), append(errs, u.errs...)
		}
	}
	p := newProgram(c.workspace.fset, files, hidden)
	p.units = c.units
	return p, errs
}

// newInfo returns empty tables for about textSize bytes of source. Growing them would take a fifth of
// the type checker's time.
func newInfo(textSize int) *types.Info {
	const bytesPerExpr, bytesPerUse, bytesPerDefinition = 12, 16, 80
	return &types.Info{
		Types:        make(map[ast.Expr]types.TypeAndValue, textSize/bytesPerExpr),
		Uses:         make(map[*ast.Ident]types.Object, textSize/bytesPerUse),
		Defs:         make(map[*ast.Ident]types.Object, textSize/bytesPerDefinition),
		Implicits:    map[ast.Node]types.Object{},
		Selections:   map[*ast.SelectorExpr]*types.Selection{},
		Scopes:       map[ast.Node]*types.Scope{},
		Instances:    map[*ast.Ident]types.Instance{},
		FileVersions: map[*ast.File]string{},
	}
}

// findAffected returns the packages that have one of the files, or import such a package at any depth.
func findAffected(p *Program, changed map[string][]byte) map[string]bool {
	importers, affected := map[string][]string{}, map[string]bool{}
	var queue []string
	for _, file := range p.Files {
		for _, path := range ImportPaths(file.Syntax) {
			importers[path] = append(importers[path], file.Pkg.Path())
		}
		if changed[file.Name] != nil {
			queue = append(queue, file.Pkg.Path())
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if path := queue[0]; !affected[path] {
			affected[path] = true
			queue = append(queue, importers[path]...)
		}
	}
	return affected
}

func (c *checker) newUnit(l *listing, files []*File) *unit {
	u := &unit{listing: l, pkg: types.NewPackage(l.path, ""), info: new(types.Info)}
	for _, original := range files {
		file := *original
		file.Pkg, file.info, file.index = u.pkg, u.info, nil
		u.files = append(u.files, &file)
		if list, ok := errors.AsType[scanner.ErrorList](file.parseErr); ok {
			u.errs = append(u.errs, Error{&file, list[0]})
		}
	}
	parses := len(u.errs) == 0
	u.checker = types.NewChecker(&types.Config{
		Importer:    c,
		GoVersion:   l.goVersion,
		FakeImportC: true,
		Sizes:       types.SizesFor("gc", runtime.GOARCH),
		Error: func(err error) {
			if typeErr, ok := errors.AsType[types.Error](err); ok && parses {
				at := slices.IndexFunc(u.files, func(f *File) bool { return f.contains(typeErr.Pos) })
				u.errs = append(u.errs, Error{u.files[max(at, 0)], err})
			}
		},
	}, c.workspace.fset, u.pkg, u.info)
	return u
}

func (u *unit) checkOnce() {
	if !u.started {
		u.started = true
		*u.info = *newInfo(countBytes(u.files))
		u.checkFiles(false)
	}
}

func (u *unit) checkFiles(tests bool) {
	var syntax []*ast.File
	for _, file := range u.files {
		if file.IsTest() == tests {
			syntax = append(syntax, file.Syntax)
		}
	}
	if len(syntax) > 0 {
		_ = u.checker.Files(syntax) // Config.Error has seen every error.
	}
}

// Import implements types.Importer.
func (c *checker) Import(path string) (*types.Package, error) {
	u := c.units[path]
	if u == nil {
		return c.workspace.importedTypes(path)
	}
	if u.started && !u.pkg.Complete() {
		return nil, errors.New("import cycle not allowed")
	}
	u.checkOnce()
	return u.pkg, nil
}

func (c *checker) require(u *unit) {
	if u == nil || u.required {
		return
	}
	u.required = true
	for _, imported := range u.pkg.Imports() {
		c.require(c.units[imported.Path()])
	}
}
