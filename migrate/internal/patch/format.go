package patch

import (
	"bytes"
	goformat "go/format"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/imports"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

var (
	byteOrderMark = []byte("\ufeff")
	lf, crlf      = []byte("\n"), []byte("\r\n")
)

// Format formats a file's new text, with the line endings and the byte order mark of its original.
func Format(original, edited []byte) ([]byte, error) {
	text, err := goformat.Source(bytes.ReplaceAll(edited, crlf, lf))
	if err != nil {
		return nil, err
	}
	if 2*bytes.Count(original, crlf) > bytes.Count(original, lf) {
		text = bytes.ReplaceAll(text, lf, crlf)
	}
	if bytes.HasPrefix(original, byteOrderMark) {
		text = append(bytes.Clone(byteOrderMark), text...)
	}
	return text, nil
}

// addImports works on just the head of the file, and sorts the new imports into their groups.
func addImports(name string, text []byte, added []Import) ([]byte, error) {
	if len(added) == 0 {
		return text, nil
	}
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, name, text, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	end := fset.Position(syntax.End()).Offset
	end += bytes.IndexByte(text[end:], '\n') + 1
	if syntax, err = parser.ParseFile(fset, name, text[:end], parser.ParseComments); err != nil {
		return nil, err
	}
	// Regrouping would also move the imports that were there, so it is only for a new kind of group.
	isStandard := func(path string) bool { return !strings.Contains(path, ".") }
	existing := source.ImportPaths(syntax)
	needsGroup := slices.ContainsFunc(added, func(imp Import) bool {
		return !slices.ContainsFunc(existing, func(path string) bool { return isStandard(path) == isStandard(imp.Path) })
	})
	for _, imp := range added {
		astutil.AddNamedImport(fset, syntax, imp.Name, imp.Path)
	}
	var printed bytes.Buffer
	if err := goformat.Node(&printed, fset, syntax); err != nil {
		return nil, err
	}
	if !needsGroup {
		return append(printed.Bytes(), text[end:]...), nil
	}
	head, err := imports.Process(name, printed.Bytes(), &imports.Options{FormatOnly: true, Comments: true, TabIndent: true, TabWidth: 8})
	return append(head, text[end:]...), err
}
