package patch

import (
	"cmp"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// gone marks where a node was removed, until its line is tidied. Go source cannot contain it.
const gone = "\x00"

var withoutMarks = strings.NewReplacer(gone+",", "", gone+";", "", gone, "")

type renderer struct {
	*Set
	out       strings.Builder
	comments  []*ast.Comment
	copied    map[*ast.Comment]bool
	reached   map[ast.Node]bool // edited nodes that appear in the output
	expanding map[ast.Node]bool
	enclosing map[ast.Node]bool // the ancestors of edited nodes
	strays    map[ast.Node][]*ast.Comment
	trailing  map[ast.Node]*ast.Comment // to write before the lines that are added after a node
}

// render runs twice: the first run shows which comments the edits would lose. It does not change s.
func (s *Set) render(file *source.File) string {
	r := &renderer{
		Set:       s,
		copied:    map[*ast.Comment]bool{},
		reached:   map[ast.Node]bool{},
		expanding: map[ast.Node]bool{},
		enclosing: map[ast.Node]bool{},
		strays:    map[ast.Node][]*ast.Comment{},
		trailing:  map[ast.Node]*ast.Comment{},
	}
	for _, edited := range s.touched[file] {
		for n := range s.program.Above(edited) {
			r.enclosing[n] = true
		}
	}
	for _, group := range file.Syntax.Comments {
		r.comments = append(r.comments, group.List...)
	}
	r.within(file.Syntax, file.Syntax.FileStart, file.Syntax.FileEnd, nil)
	if r.findStrays(file.Syntax) {
		r.out.Reset()
		r.within(file.Syntax, file.Syntax.FileStart, file.Syntax.FileEnd, nil)
	}
	return dropEmptiedLines(r.out.String())
}

// findStrays gives each lost comment to the statement or declaration whose edit lost it.
func (r *renderer) findStrays(file *ast.File) bool {
	for _, comment := range r.comments {
		if r.copied[comment] || r.discarded[comment] {
			continue
		}
		var loser ast.Node
		ast.Inspect(file, func(n ast.Node) bool {
			if n == nil || n != file && (comment.Pos() < r.start(n) || comment.End() > r.end(n)) {
				return false
			}
			if r.reached[n] && r.IsReplaced(n) {
				loser = n
			}
			return true
		})
		if loser == nil || r.edits[loser].dropsComments {
			continue
		}
		for r.program.Parent(loser) != file && !r.program.IsListed(loser) {
			loser = r.program.Parent(loser)
		}
		r.strays[loser] = append(r.strays[loser], comment)
	}
	return len(r.strays) > 0
}

// findEdit returns the edit of n, or nil. A node that only receives stray comments has an empty one.
func (r *renderer) findEdit(n ast.Node) *edit {
	if e := r.edits[n]; e != nil || r.strays[n] == nil {
		return e
	}
	return &edit{}
}

// start and end take in the comments of a node that is erased, or of a function that is replaced.
func (r *renderer) start(n ast.Node) token.Pos {
	if doc, _ := attachedComments(n); doc != nil && r.takesComments(n) {
		return doc.Pos()
	}
	return n.Pos()
}

func (r *renderer) end(n ast.Node) token.Pos {
	if _, line := attachedComments(n); line != nil && r.takesComments(n) {
		return line.End()
	}
	return n.End()
}

func (r *renderer) takesComments(n ast.Node) bool {
	_, isFunc := n.(*ast.FuncDecl)
	return r.IsReplaced(n) && (isFunc || r.edits[n].dropsComments)
}

func attachedComments(n ast.Node) (doc, line *ast.CommentGroup) {
	switch n := n.(type) {
	case *ast.FuncDecl:
		return n.Doc, nil
	case *ast.GenDecl:
		return n.Doc, nil
	case *ast.Field:
		return n.Doc, n.Comment
	case *ast.ImportSpec:
		return n.Doc, n.Comment
	case *ast.TypeSpec:
		return n.Doc, n.Comment
	case *ast.ValueSpec:
		return n.Doc, n.Comment
	}
	return nil, nil
}

func (r *renderer) text(text Text, overrides Overrides) {
	for _, p := range text {
		switch {
		case p.from.IsValid():
			r.out.WriteString(gone)
			r.within(p.node, p.from, p.to, overrides)
			r.out.WriteString(gone)
		case p.node != nil:
			r.node(p.node, overrides)
		case p.overrides != nil:
			merged := maps.Clone(p.overrides)
			maps.Copy(merged, overrides)
			r.text(p.nested, merged)
		default:
			r.out.WriteString(p.literal)
			r.text(p.nested, overrides)
		}
	}
}

func (r *renderer) node(n ast.Node, overrides Overrides) {
	override, overridden := overrides[n]
	e := r.findEdit(n)
	if comment, ok := n.(*ast.Comment); ok {
		r.copied[comment] = true
	}
	if r.expanding[n] || e == nil && !overridden {
		r.within(n, n.Pos(), n.End(), overrides)
		return
	}
	r.reached[n] = true
	r.expanding[n] = true
	defer delete(r.expanding, n)
	if overridden {
		if override == nil {
			r.out.WriteString(gone)
		}
		r.text(override, overrides)
		return
	}

	for _, comment := range r.strays[n] {
		r.out.WriteString(comment.Text + "\n")
	}
	if _, isDecl := n.(ast.Decl); isDecl && len(r.strays[n]) > 0 {
		r.out.WriteString("\n")
	}
	for _, line := range e.before {
		r.text(line, overrides)
		r.out.WriteString("\n")
	}
	r.text(e.prefix, overrides)
	switch {
	case !e.replaced:
		r.within(n, n.Pos(), n.End(), overrides)
	case e.replacement == nil:
		r.out.WriteString(gone)
	default:
		r.text(e.replacement, overrides)
	}
	r.text(e.suffix, overrides)
	if comment := r.trailing[n]; comment != nil {
		r.copy(n.End(), comment.End())
	}
	for _, line := range e.after {
		r.out.WriteString("\n")
		r.text(line, overrides)
	}
}

// within copies the source between two positions in root, with the edits to root's descendants.
func (r *renderer) within(root ast.Node, from, to token.Pos, overrides Overrides) {
	var edited []ast.Node
	ast.Inspect(root, func(n ast.Node) bool {
		if _, overridden := overrides[n]; n == root || !overridden && r.findEdit(n) == nil {
			return len(overrides) > 0 || r.enclosing[n]
		}
		if n.Pos() >= from {
			edited = append(edited, n)
		}
		return false
	})
	slices.SortFunc(edited, func(a, b ast.Node) int { return cmp.Compare(a.Pos(), b.Pos()) })
	for _, n := range edited {
		r.copy(from, r.start(n))
		from = r.end(n)
		if _, overridden := overrides[n]; !overridden && len(r.findEdit(n).after) > 0 {
			if comment := r.commentAfter(from); comment != nil && comment.End() <= to {
				r.trailing[n], from = comment, comment.End()
			}
		}
		r.node(n, overrides)
		delete(r.trailing, n)
	}
	r.copy(from, to)
}

// commentAfter returns the comment that follows pos on its line, with no code between, or nil.
func (r *renderer) commentAfter(pos token.Pos) *ast.Comment {
	if at := r.firstCommentFrom(pos); at < len(r.comments) && strings.Trim(r.program.Between(pos, r.comments[at].Pos()), " \t") == "" {
		return r.comments[at]
	}
	return nil
}

func (r *renderer) firstCommentFrom(pos token.Pos) int {
	at, _ := slices.BinarySearchFunc(r.comments, pos, func(c *ast.Comment, pos token.Pos) int { return cmp.Compare(c.Pos(), pos) })
	return at
}

func (r *renderer) copy(from, to token.Pos) {
	if from >= to {
		return
	}
	r.out.WriteString(r.program.Between(from, to))
	for at := r.firstCommentFrom(from); at < len(r.comments) && r.comments[at].Pos() < to; at++ {
		r.copied[r.comments[at]] = true
	}
}

// dropEmptiedLines removes the lines that only held removed code, and a blank line that this
// would leave at the start or the end of a block.
func dropEmptiedLines(text string) string {
	var kept []string
	emptied := false
	for line := range strings.Lines(text) {
		rest := line
		if strings.Contains(line, gone) {
			rest = withoutMarks.Replace(line)
		}
		content, previous := strings.TrimSpace(rest), ""
		if len(kept) > 0 {
			previous = strings.TrimSpace(kept[len(kept)-1])
		}
		switch {
		case content == "" && rest != line:
			emptied = true
			continue
		case emptied && content == "" && (strings.HasSuffix(previous, "{") || strings.HasSuffix(previous, "(")):
			continue
		case emptied && previous == "" && (content == "}" || content == ")"):
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, rest)
		emptied = false
	}
	return strings.Join(kept, "")
}
