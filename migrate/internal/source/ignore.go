package source

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

const ignoreDirective = "//migrate:ignore"

// A span is the part of a file that an ignore directive covers.
type span struct{ from, to token.Pos }

// IsIgnored reports whether an ignore directive covers the start of n.
func (p *Program) IsIgnored(n ast.Node) bool {
	file := p.FileAt(n.Pos())
	spans, ok := p.ignored[file]
	if !ok {
		spans = p.findIgnoredSpans(file.Syntax)
		p.ignored[file] = spans
	}
	return slices.ContainsFunc(spans, func(s span) bool { return s.from <= n.Pos() && n.Pos() < s.to })
}

// findIgnoredSpans returns what the directives cover: the file if one comes before the package
// clause, its line if it follows code, and else the next declaration, statement or field.
func (p *Program) findIgnoredSpans(file *ast.File) []span {
	var spans []span
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if fields := strings.Fields(comment.Text); fields[0] != ignoreDirective {
				continue
			}
			lineStart := p.Fset.File(comment.Pos()).LineStart(p.Position(comment.Pos()).Line)
			switch {
			case comment.Pos() < file.Package:
				spans = append(spans, span{file.FileStart, file.FileEnd})
			case strings.TrimSpace(p.Between(lineStart, comment.Pos())) != "":
				spans = append(spans, span{lineStart, comment.Pos()})
			default:
				spans = append(spans, findNextNode(file, group.End()))
			}
		}
	}
	return spans
}

func findNextNode(file *ast.File, after token.Pos) span {
	for n := range ast.Preorder(file) {
		if n.Pos() > after {
			return span{n.Pos(), n.End()}
		}
	}
	return span{}
}

// IsEditable reports whether the tool may change n.
func (p *Program) IsEditable(n ast.Node) bool { return !p.IsGenerated(n) && !p.IsIgnored(n) }
