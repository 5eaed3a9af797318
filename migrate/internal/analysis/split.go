package analysis

import (
	"go/ast"
	"go/constant"
	"go/token"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// planHandlerSplits gives each constant topic its own handler:
//
//	sub.SubMsg(topics.Velocity)   ->   sub.Subscribe(topics.Velocity, d.onVelocity)
func planHandlerSplits(es *Endpoints) []Unit {
	var units []Unit
	for _, e := range es.listEditable() {
		if e.role == Subscriber && len(e.creations) == 1 && !e.sharesName && e.usesOnly("Connect", "SubMsg", "Status") {
			if plan := planHandlerSplit(es.program, e); plan != nil {
				units = append(units, Unit{[]ast.Node{plan.Decl}, []Rewrite{*plan}})
			}
		}
	}
	return units
}

func planHandlerSplit(p *source.Program, e *endpoint) *SplitHandler {
	registrations := e.listRegistrations(p)
	if len(registrations) != 1 || !isPayload(registrations[0].getMessageType(p)) || p.Member(registrations[0].handler) == nil {
		return nil
	}
	fn, uses := findFunction(p, registrations[0].handler)
	plan := &SplitHandler{Creation: e.creations[0], Option: findOption(p, e.creations[0], handlerOptions...), Receiver: p.Member(registrations[0].handler).X}
	if plan.Decl, _ = fn.(*ast.FuncDecl); plan.Decl == nil || len(uses) != 1 || len(plan.Decl.Body.List) != 1 ||
		p.FileAt(plan.Decl.Pos()).Pkg != p.FileAt(plan.Creation.Pos()).Pkg || !isStable(p, plan.Receiver) || !source.IsPointer(p.Signature(fn).Recv().Type()) {
		return nil
	}
	cases := findTopicCases(p, plan)
	handled := map[string]bool{}
	for _, call := range e.listCalls(p, "SubMsg") {
		topic, ok := getConstantTopic(p, call.Args[0])
		// Subscribe, unlike SubMsg, fails if the endpoint has the subscription from an earlier creation.
		if !ok || cases[topic] == nil || handled[topic] || !followsCreation(p, plan.Creation, call) || !p.IsDiscarded(call) && !p.RunsOnce(call) ||
			!p.MeansTheSame(plan.Receiver, call.Pos()) {
			return nil
		}
		handled[topic], plan.Subscriptions = true, append(plan.Subscriptions, Subscription{call, cases[topic]})
	}
	if len(cases) < 2 || len(handled) != len(cases) {
		return nil
	}
	return plan
}

// findTopicCases returns the clauses of a switch on the topic, if that is the handler's whole body
// and each clause decodes the payload itself. A default clause never runs, if it has no others.
func findTopicCases(p *source.Program, plan *SplitHandler) map[string]*ast.CaseClause {
	params := p.Signature(plan.Decl).Params()
	plan.Switch, _ = plan.Decl.Body.List[0].(*ast.SwitchStmt)
	if plan.Switch == nil || plan.Switch.Init != nil || plan.Switch.Tag == nil || p.Text(plan.Switch.Tag) != params.At(1).Name()+".Topic" {
		return nil
	}
	cases := map[string]*ast.CaseClause{}
	for _, stmt := range plan.Switch.Body.List {
		clause := stmt.(*ast.CaseClause)
		for branch := range source.All[*ast.BranchStmt](clause) {
			if branch.Tok != token.CONTINUE {
				return nil
			}
		}
		if clause.List != nil && !slices.ContainsFunc(p.References(params.At(0)), func(id *ast.Ident) bool {
			sel, ok := p.Parent(id).(*ast.SelectorExpr)
			return ok && source.Contains(clause, id) && strings.HasPrefix(sel.Sel.Name, "Decode")
		}) {
			return nil
		}
		for _, value := range clause.List {
			topic, ok := getConstantTopic(p, value)
			if !ok {
				return nil
			}
			cases[topic] = clause
		}
	}
	return cases
}

const maxTopicLength = 255

// getConstantTopic returns the value of a constant that names one topic, and no subtree.
func getConstantTopic(p *source.Program, e ast.Expr) (string, bool) {
	value := p.TypeAndValue(e).Value
	if value == nil || value.Kind() != constant.String {
		return "", false
	}
	topic := constant.StringVal(value)
	return topic, topic != "" && !strings.HasSuffix(topic, "/") && len(topic) <= maxTopicLength
}

// followsCreation reports whether a later statement of the creation's block always makes the call.
func followsCreation(p *source.Program, creation, call *ast.CallExpr) bool {
	stmt := p.Statement(creation)
	return stmt != nil && p.AlwaysRuns(call) && slices.Contains(p.Following(stmt), p.Statement(call))
}
