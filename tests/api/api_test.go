package api

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var publicPackages = []string{
	"adapters", "adapters/mcap", "adapters/protobuf", "compat/datacenter", "ddsbustest", "metrics",
	"wrapper", "wrapper/action", "wrapper/cdr", "wrapper/dynamic", "wrapper/parameter", "wrapper/rostime",
}

// A publicPackage holds what go doc shows of a package.
type publicPackage struct {
	*doc.Package
	t               *testing.T
	positions       *token.FileSet
	internalImports map[string]bool // by package name
}

func loadPackage(t *testing.T, directory string) *publicPackage {
	p := &publicPackage{t: t, positions: token.NewFileSet(), internalImports: map[string]bool{}}
	names, err := filepath.Glob(filepath.Join("../..", directory, "*.go"))
	require.NoError(t, err)
	require.NotEmpty(t, names)
	var files []*ast.File
	for _, name := range names {
		file, err := parser.ParseFile(p.positions, name, nil, parser.ParseComments)
		require.NoError(t, err)
		files = append(files, file)
	}
	p.Package, err = doc.NewFromFiles(p.positions, files, directory)
	require.NoError(t, err)
	for _, imported := range p.Imports {
		if strings.Contains(imported, "/internal/") {
			p.internalImports[path.Base(imported)] = true
		}
	}
	return p
}

func (p *publicPackage) checkNoInternalType(declaration ast.Node) {
	for node := range ast.Preorder(declaration) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if qualifier, ok := selector.X.(*ast.Ident); ok && p.internalImports[qualifier.Name] {
				p.t.Errorf("%v: %s.%s is internal", p.positions.Position(node.Pos()), qualifier, selector.Sel)
			}
		}
	}
}

func (p *publicPackage) checkFunctions(functions []*doc.Func) {
	for _, function := range functions {
		p.checkNoInternalType(function.Decl.Type)
		if function.Doc == "" {
			p.t.Errorf("%v: %s has no comment", p.positions.Position(function.Decl.Pos()), function.Name)
		}
	}
}

func (p *publicPackage) checkFields(declaration ast.Node) {
	for node := range ast.Preorder(declaration) {
		structType, ok := node.(*ast.StructType)
		if !ok {
			continue
		}
		for _, field := range structType.Fields.List {
			if field.Doc == nil && field.Comment == nil {
				p.t.Errorf("%v: field %v has no comment", p.positions.Position(field.Pos()), field.Names)
			}
		}
	}
}

func TestPublicDeclarationsHaveCommentsAndNoInternalTypes(t *testing.T) {
	for _, directory := range publicPackages {
		t.Run(directory, func(t *testing.T) {
			p := loadPackage(t, directory)
			p.checkFunctions(p.Funcs)
			for _, declared := range p.Types {
				p.checkNoInternalType(declared.Decl)
				p.checkFields(declared.Decl)
				p.checkFunctions(declared.Funcs)
				p.checkFunctions(declared.Methods)
			}
		})
	}
}
