package transform

import (
	"cmp"
	"go/ast"
	"go/constant"
	"slices"
	"strings"
	"unicode"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
)

func (e *editor) splitHandler(r analysis.SplitHandler) {
	e.replaceCall(r.Creation, quoteAll(slices.DeleteFunc(slices.Clone(r.Creation.Args), func(arg ast.Expr) bool { return arg == r.Option }))...)
	names := map[*ast.CaseClause]string{}
	var methods []patch.Text
	start := r.Switch.Body.Lbrace
	for i, stmt := range r.Switch.Body.List {
		clause, limit := stmt.(*ast.CaseClause), r.Switch.Body.Rbrace
		if i+1 < len(r.Switch.Body.List) {
			limit = r.Switch.Body.List[i+1].Pos()
		}
		// A comment belongs to the clause whose last line it is on, and otherwise to the next one.
		comments, end := quoteAll(e.CommentsBetween(start, clause.Pos())), limit
		for _, comment := range slices.Backward(e.CommentsBetween(clause.End(), limit)) {
			if e.Position(comment.Pos()).Line > e.Position(clause.End()).Line {
				end = comment.Pos()
			}
		}
		if start = end; clause.List != nil {
			names[clause] = e.declareSibling(r.Decl, []ast.Expr{r.Receiver}, "on"+e.nameTopic(clause.List[0]))
			method := patch.Code("func $ $$ {$}", e.Text(r.Decl.Recv), names[clause], e.Text(r.Decl.Type.Params), patch.Range(clause, clause.Colon+1, end))
			methods = append(methods, patch.Lines(append(comments, method)...))
		}
	}
	if doc := r.Decl.Doc; doc != nil && len(doc.List) == 1 && strings.HasPrefix(doc.List[0].Text, "// "+r.Decl.Name.Name+" ") {
		e.patch.Discard(doc.List[0])
	}
	e.patch.Replace(r.Decl, patch.Join("\n\n", methods...))
	for _, s := range r.Subscriptions {
		e.rename(e.Member(s.Call.Fun).Sel, "Subscribe")
		e.replaceCall(s.Call, patch.Of(s.Call.Args[0]), patch.Of(e.Text(r.Receiver)+"."+names[s.Case]))
	}
}

// nameTopic returns a capitalized word for a constant topic.
func (e *editor) nameTopic(topic ast.Expr) string {
	text := constant.StringVal(e.TypeAndValue(topic).Value)
	if named := e.Object(topic); named != nil {
		text = strings.NewReplacer("Topic", "", "topic", "", "TOPIC", "").Replace(named.Name())
	}
	name := ""
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if word == strings.ToUpper(word) {
			word = strings.ToLower(word)
		}
		name += capitalize(word)
	}
	return cmp.Or(name, "Topic")
}
