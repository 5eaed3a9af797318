package migrate

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// An outcome is what a migration does with the original program.
type outcome struct {
	workspace *source.Workspace
	program   *source.Program
	ids       map[*ast.CallExpr]analysis.CreationID
	survey    *analysis.Survey
	selection analysis.Selection
	port      *analysis.PortPlan
	// before and after are the typed endpoints of the original program, and of the rewritten one.
	before, after []analysis.Summary
}

const overflowNote = "a msgpack integer that does not fit its field is now a decoding error, where Unmarshal truncated it"

func (o *outcome) getPosition(pos token.Pos) Position {
	p := o.program.Position(pos)
	return Position{p.Filename, p.Line, p.Column}
}

// indexSummaries returns what each of the original creations becomes.
func (o *outcome) indexSummaries() map[analysis.CreationID]analysis.Summary {
	byID := map[analysis.CreationID]analysis.Summary{}
	for _, summary := range o.after {
		byID[summary.ID] = summary
	}
	return byID
}

func (o *outcome) isListed(index int) bool {
	return (o.selection.Handles[index] || o.port.Ported[index]) && !o.survey.Handles[index].Ignored
}

func (o *outcome) listFindings() []Finding {
	var findings []Finding
	summaries := o.indexSummaries()
	for i, h := range o.survey.Handles {
		if o.isListed(i) {
			findings = append(findings, o.describeHandle(h, o.port.Diagnostics[i], summaries[o.ids[h.Creation]]))
		}
	}
	for i, leftover := range o.survey.Leftovers {
		file := o.program.FileAt(leftover.Node.Pos())
		if !file.Selected || !o.selection.Leftovers {
			continue
		}
		f := Finding{Position: o.getPosition(leftover.Node.Pos()), Kind: leftover.Kind, Name: leftover.Name, Status: Mapped, Uses: 1}
		if diagnostic := o.port.LeftoverDiagnostics[i]; diagnostic != nil {
			f.Status, f.Blocker = Declined, o.describeDiagnostic(diagnostic)
		}
		if leftover.Kind == "file" {
			f.Name, f.Package = filepath.Base(file.Name), o.workspace.ImportPath(filepath.Dir(file.Name))
		} else {
			f.Package = file.Pkg.Path()
		}
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return a.Position.compare(b.Position) })
	return findings
}

func (o *outcome) describeHandle(h analysis.Handle, diagnostic *analysis.Diagnostic, summary analysis.Summary) Finding {
	f := Finding{
		Position: o.getPosition(h.Creation.Pos()), Package: o.program.FileAt(h.Creation.Pos()).Pkg.Path(),
		Kind: formatRole(h.Role), Name: formatNames(h), Status: Typed, Uses: h.UseCount,
	}
	if diagnostic != nil {
		f.Status, f.Blocker, summary.Ends = Declined, o.describeDiagnostic(diagnostic), listLegacyEnds(h)
	}
	for _, end := range summary.Ends {
		f.Ends = append(f.Ends, describeEnd(h.Role, end))
	}
	for _, reason := range summary.RawReasons {
		f.Status, f.Notes = Raw, append(f.Notes, Note{f.Position, "carried as bytes: " + reason})
	}
	if slices.ContainsFunc(summary.Ends, func(end analysis.End) bool {
		return mayOverflow(end.Reply) && h.Role == analysis.Client || mayOverflow(end.Request) && (h.Role == analysis.Subscriber || h.Role == analysis.Server)
	}) {
		f.Notes = append(f.Notes, Note{f.Position, overflowNote})
	}
	return f
}

// mayOverflow reports whether a message may be msgpack with an integer narrower than int64.
func mayOverflow(m analysis.Message) bool {
	if m.Format != marshal.Msgpack {
		return false
	}
	for part := range source.ReachableTypes(m.Type) {
		basic, ok := part.Underlying().(*types.Basic)
		if types.IsInterface(part) || ok && basic.Info()&types.IsInteger != 0 && basic.Kind() != types.Int && basic.Kind() != types.Int64 {
			return true
		}
	}
	return false
}

// exportsBytes reports whether other modules may call a function that takes or returns bytes.
func exportsBytes(p *source.Program) bool {
	for n := range p.Nodes() {
		if decl, ok := n.(*ast.FuncDecl); ok && decl.Name.IsExported() && p.IsEditable(decl) && p.IsPublic(p.DefinedObject(decl.Name)) &&
			slices.ContainsFunc(source.ComponentTypes(p.Signature(decl)), marshal.IsBytes) {
			return true
		}
	}
	return false
}

func listLegacyEnds(h analysis.Handle) []analysis.End {
	var ends []analysis.End
	for _, topic := range h.Topics {
		ends = append(ends, analysis.End{Topic: topic})
	}
	return ends
}

func (o *outcome) describeDiagnostic(d *analysis.Diagnostic) *Blocker {
	b := &Blocker{Position: o.getPosition(d.Pos), Code: d.Code, Reason: d.Text, Advice: d.Advice}
	if d.Detail != "" {
		b.Reason += ": " + d.Detail
	}
	return b
}

func formatNames(h analysis.Handle) string {
	return cmp.Or(strings.Join(h.Names, ", "), h.Variable, "*")
}

func formatRole(role analysis.Role) string { return strings.ToLower(string(role)) }

func describeEnd(role analysis.Role, end analysis.End) End {
	described := End{Topic: end.Topic, Message: describeMessage(end.Request)}
	if role.IsService() {
		described.Reply = new(describeMessage(end.Reply))
	}
	return described
}

func describeMessage(m analysis.Message) Message {
	if m.Type == nil {
		return Message{Codec: string(m.Format)}
	}
	return Message{Type: types.TypeString(m.Type, (*types.Package).Name), Codec: string(m.Format)}
}
