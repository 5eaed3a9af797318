package patch

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ddsbus/ddsbus/migrate/internal/parallel"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A Set is the edits to one program.
type Set struct {
	program   *source.Program
	edits     map[ast.Node]*edit
	imports   map[*source.File][]Import
	touched   map[*source.File][]ast.Node // the keys of edits
	discarded map[*ast.Comment]bool
	err       error
}

// An Import is an import to add. Name is empty if it is the package's own.
type Import struct{ Name, Path string }

type edit struct {
	before, after []Text
	// prefix and suffix go around the node or its replacement.
	prefix, suffix Text
	replacement    Text
	replaced       bool
	dropsComments  bool
}

// NewSet returns an empty set of edits to an indexed program.
func NewSet(program *source.Program) *Set {
	return &Set{
		program:   program,
		edits:     map[ast.Node]*edit{},
		imports:   map[*source.File][]Import{},
		touched:   map[*source.File][]ast.Node{},
		discarded: map[*ast.Comment]bool{},
	}
}

func (s *Set) edit(n ast.Node) *edit {
	if s.edits[n] == nil {
		s.edits[n] = &edit{}
		file := s.program.FileAt(n.Pos())
		s.touched[file] = append(s.touched[file], n)
	}
	return s.edits[n]
}

// Replace puts text in n's place. The text may quote n itself. Comments within n that nothing
// quotes move to the line before.
func (s *Set) Replace(n ast.Node, text Text) {
	e := s.edit(n)
	if e.replaced && (text != nil || e.replacement != nil) {
		s.err = fmt.Errorf("%s: two rewrites of the same code", s.program.Position(n.Pos()))
	}
	e.replacement, e.replaced = text, true
}

// Wrap puts text on either side of n, or of its replacement. A later call wraps an earlier one.
func (s *Set) Wrap(n ast.Node, prefix, suffix any) {
	e := s.edit(n)
	e.prefix, e.suffix = Code("$$", prefix, e.prefix), Code("$$", e.suffix, suffix)
}

// Discard lets the edits around a comment lose it.
func (s *Set) Discard(comment *ast.Comment) { s.discarded[comment] = true }

// Remove deletes n, and the line if nothing else is on it. Its comments stay.
func (s *Set) Remove(n ast.Node) { s.Replace(n, nil) }

// Erase deletes a declaration, field or import together with its comments.
func (s *Set) Erase(n ast.Node) {
	s.Remove(n)
	s.edit(n).dropsComments = true
}

// EraseSpec erases a spec, and its declaration with the last one.
func (s *Set) EraseSpec(spec ast.Spec) {
	s.Erase(spec)
	if decl := s.program.Parent(spec).(*ast.GenDecl); !slices.ContainsFunc(decl.Specs, func(other ast.Spec) bool { return !s.IsRemoved(other) }) {
		s.Erase(decl)
	}
}

// RemoveSpec removes a spec, and its declaration with the last one. Their comments stay.
func (s *Set) RemoveSpec(spec ast.Spec) {
	s.Remove(spec)
	if decl := s.program.Parent(spec).(*ast.GenDecl); !slices.ContainsFunc(decl.Specs, func(other ast.Spec) bool { return !s.IsRemoved(other) }) {
		s.Remove(decl)
	}
}

// IsReplaced reports whether n has been replaced or removed.
func (s *Set) IsReplaced(n ast.Node) bool { return s.edits[n] != nil && s.edits[n].replaced }

// IsRemoved reports whether n has been removed.
func (s *Set) IsRemoved(n ast.Node) bool { return s.IsReplaced(n) && s.edits[n].replacement == nil }

// Before adds a line before a statement or declaration, wherever that moves.
func (s *Set) Before(n ast.Node, text Text) { s.edit(n).before = append(s.edit(n).before, text) }

// After adds a line after a statement or declaration, wherever that moves.
func (s *Set) After(n ast.Node, text Text) { s.edit(n).after = append(s.edit(n).after, text) }

// Import adds an import to a file if the file is edited.
func (s *Set) Import(file *source.File, imp Import) {
	if !slices.Contains(s.imports[file], imp) {
		s.imports[file] = append(s.imports[file], imp)
	}
}

// Imports returns the imports added to a file so far.
func (s *Set) Imports(file *source.File) []Import { return s.imports[file] }

// Apply returns the text of each edited file, by name. It is not formatted.
func (s *Set) Apply() (map[string][]byte, error) {
	if s.err != nil {
		return nil, s.err
	}
	files := slices.Collect(maps.Keys(s.touched))
	render := func(files []*source.File) map[*source.File]string {
		byFile := map[*source.File]string{}
		for i, text := range parallel.Map(files, s.render) {
			byFile[files[i]] = text
		}
		return byFile
	}
	edited := render(files)
	maps.Copy(edited, render(slices.DeleteFunc(slices.Clone(files), func(file *source.File) bool { return !s.dropImports(file, edited[file]) })))

	var mutex sync.Mutex
	texts := map[string][]byte{}
	return texts, errors.Join(parallel.Map(files, func(file *source.File) error {
		text, err := addImports(file.Name, []byte(edited[file]), s.imports[file])
		mutex.Lock()
		defer mutex.Unlock()
		texts[file.Name] = text
		return err
	})...)
}

// dropImports erases the imports of libraries that the edited text plainly has no use for, which
// saves asking the type checker about them.
func (s *Set) dropImports(file *source.File, edited string) (dropped bool) {
	for _, spec := range file.Syntax.Imports {
		name := s.program.PkgNameOf(spec)
		if name == nil || name.Name() == "_" || name.Name() == "." || name.Name() == "C" || s.IsReplaced(spec) ||
			strings.Contains(edited, name.Name()+".") || s.program.FileAt(firstObject(name.Imported())) != nil {
			continue
		}
		if dropped = true; !s.replaceImport(file, spec) {
			s.RemoveSpec(spec)
		}
	}
	return dropped
}

// replaceImport gives an import's place in its group to the new imports from the same repository.
func (s *Set) replaceImport(file *source.File, spec *ast.ImportSpec) bool {
	const repositoryElements = 3
	repository := func(path string) string {
		elements := strings.Split(path, "/")
		return strings.Join(elements[:min(len(elements), repositoryElements)], "/")
	}
	var heirs []Text
	for _, imp := range s.imports[file] {
		if repository(imp.Path) == repository(s.program.PkgNameOf(spec).Imported().Path()) {
			heirs = append(heirs, Code("$ $", imp.Name, strconv.Quote(imp.Path)))
		}
	}
	if heirs == nil || !s.program.Parent(spec).(*ast.GenDecl).Lparen.IsValid() {
		return false
	}
	s.Replace(spec, Lines(heirs...))
	return true
}

// firstObject returns the position of something that a package declares.
func firstObject(pkg *types.Package) token.Pos {
	if names := pkg.Scope().Names(); len(names) > 0 {
		return pkg.Scope().Lookup(names[0]).Pos()
	}
	return token.NoPos
}
