package analysis

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// PlanMockInterfaces gives the code that accepts a mock of a legacy interface a small interface of
// its own. The result is still on the legacy API, and has the same lines, but it can be ported.
func (s *Survey) PlanMockInterfaces(selection Selection) []Unit {
	selected := map[*alias.Set]bool{}
	for i, h := range s.Handles {
		selected[h.set] = selected[h.set] || selection.Handles[i]
	}
	seeds := map[*alias.Set][]alias.Conversion{}
	var sets []*alias.Set
	for _, c := range s.mocks {
		set := c.Into.Find()
		seeds[set], sets = append(seeds[set], c), append(sets, set)
	}
	var units []Unit
	for _, set := range deduplicate(sets) {
		isSelected, isCreated := selected[set]
		if !isCreated {
			isSelected = selection.Leftovers && s.program.FileAt(seeds[set][0].Value.Pos()).Selected
		}
		if facts := s.getFacts(set); !isSelected || facts.ignored || HandleRoles[set.Kind] == "" {
			continue
		}
		if plan := s.planMockInterface(set, seeds[set]); plan != nil {
			units = append(units, Unit{[]ast.Node{plan.Home}, []Rewrite{*plan}})
		}
	}
	return units
}

// listEmbedded returns the fields by which a struct embeds a legacy interface.
func listEmbedded(t types.Type, kind string) []*types.Var {
	_, indices, _ := types.LookupFieldOrMethod(t, true, nil, kind)
	if path := source.FieldsAt(t, indices); len(path) > 0 && path[len(path)-1].Embedded() {
		return path[len(path)-1:]
	}
	return nil
}

// planMockInterface follows the mocks through variables, and fails where they go anywhere else.
func (s *Survey) planMockInterface(set *alias.Set, seeds []alias.Conversion) *IntroduceInterface {
	p, plan := s.program, &IntroduceInterface{Kind: set.Kind}
	for _, c := range seeds {
		plan.Vars = append(append(plan.Vars, c.Var), listEmbedded(p.SourceType(c.Transfer), set.Kind)...)
	}
	for i := 0; i < len(plan.Vars); i++ {
		v := plan.Vars[i]
		if slices.Index(plan.Vars, v) < i {
			continue
		}
		if v == nil || classifyLegacy(v.Type()) != set.Kind || !p.IsFullySeen(p.DeclaringObject(v)) || !p.IsEditable(position(v.Pos())) {
			return nil
		}
		reads, ok := listReads(p, v)
		for _, read := range separateSetUp(p, plan, v, reads) {
			if sel, isSelected := p.Parent(read).(*ast.SelectorExpr); isSelected {
				plan.Methods = append(plan.Methods, p.Object(sel).(*types.Func))
			} else if operand, _ := p.NilComparison(p.Parent(read)); operand == nil {
				for _, t := range p.TransfersOf(read) {
					if classifyLegacy(p.SourceType(t)) == set.Kind && classifyLegacy(t.To) != "" && !slices.Contains(plan.Vars, t.Var) {
						plan.Vars = append(plan.Vars, t.Var)
					}
				}
			}
		}
		if !ok {
			return nil
		}
		for _, sel := range s.getFacts(s.graph.ObjectSet(v, set.Kind)).uses {
			if v.Embedded() && len(p.Selection(sel).Index()) > 1 {
				plan.Methods = append(plan.Methods, p.Object(sel).(*types.Func))
			}
		}
	}
	plan.Vars, plan.Methods = deduplicate(plan.Vars), deduplicate(plan.Methods)
	for _, candidate := range plan.Vars {
		home := p.FileAt(candidate.Pos())
		if !slices.ContainsFunc(plan.Vars, func(v *types.Var) bool {
			file := p.FileAt(v.Pos())
			return !p.Imports(file.Pkg, home.Pkg) || home.IsTest() && (!file.IsTest() || file.Pkg != home.Pkg)
		}) {
			plan.Home = position(candidate.Pos())
			return plan
		}
	}
	return nil
}

// separateSetUp finds the reads of a field that follow the assignment of a new handle to it, and so
// cannot see a mock. It returns the other reads.
func separateSetUp(p *source.Program, plan *IntroduceInterface, field *types.Var, reads []ast.Expr) []ast.Expr {
	stores := slices.DeleteFunc(slices.Clone(p.Stores(field)), func(t source.Transfer) bool {
		_, inLiteral := t.Target.(*ast.CompositeLit)
		return inLiteral || isInTest(p, t.Value)
	})
	if !field.IsField() || field.Embedded() || len(stores) != 1 {
		return reads
	}
	creation, _ := stores[0].Value.(*ast.CallExpr)
	assign, _ := p.Parent(stores[0].Value).(*ast.AssignStmt)
	if creation == nil || !isCreation(p, creation) || assign == nil || len(assign.Lhs) != 1 || !p.IsListed(assign) || p.Member(assign.Lhs[0]) == nil || !isStable(p, p.Member(assign.Lhs[0]).X) {
		return reads
	}
	setUp := SetUp{Assignment: assign}
	reads = slices.DeleteFunc(reads, func(read ast.Expr) bool {
		follows := p.Text(read) == p.Text(assign.Lhs[0]) && p.Function(read) == p.Function(assign) && source.Within(p.Following(assign), read)
		if follows {
			setUp.Reads = append(setUp.Reads, read)
		}
		return follows
	})
	if setUp.Reads != nil {
		plan.SetUps = append(plan.SetUps, setUp)
	}
	return reads
}

// listReads returns the expressions that read a variable, which for a result are the calls.
func listReads(p *source.Program, v *types.Var) (reads []ast.Expr, complete bool) {
	for _, id := range p.Reads(v) {
		if pair, ok := p.Parent(id).(*ast.KeyValueExpr); !ok || pair.Key != ast.Expr(id) {
			reads = append(reads, p.Named(id))
		}
	}
	if v.Kind() != types.ResultVar && v.Kind() != types.ParamVar {
		return reads, true
	}
	if p.Owner(v) == nil {
		return nil, false
	}
	calls, escape := p.Calls(p.Owner(v))
	for _, call := range calls {
		if v.Kind() == types.ResultVar {
			reads = append(reads, call)
		}
	}
	return reads, escape == nil
}
