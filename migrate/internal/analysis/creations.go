package analysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/pattern"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// findSites returns the creations of different kinds that share a constant name.
func (s *Survey) findSites() (clashes [][2]*registrySite) {
	p := s.program
	for _, call := range p.CallExprs() {
		fn, kind := p.Callee(call), classifyLegacy(p.TypeOf(call))
		if source.IsFrom(fn, source.LegacyPath) && isHandleKind(kind) && fn.Name() != "FromEndpoint" {
			isFetch := fn.Name() == "Get" || kind == BaseKind
			s.sites = append(s.sites, &registrySite{call: call, set: s.graph.ExprSet(call, kind), names: pattern.Evaluate(p, call.Args[0]), isFetch: isFetch})
		}
	}
	s.erasures, clashes = joinNamesakes(p, s.sites, BaseKind)
	return clashes
}

func (s *Survey) addSites(clashes [][2]*registrySite) {
	p := s.program
	for _, site := range s.sites {
		if _, isGeneric := p.TypeOf(site.call).(*types.TypeParam); isGeneric && !site.isFetch || site.set.Kind == BaseKind && p.Callee(site.call).Name() != "Get" {
			s.decline(site.set, escapes, site.call)
		}
		for _, namesake := range site.namesakes {
			s.link(site.set, namesake.set) // neither layer's Create returns what the other has made
		}
		s.checkFactoryOperand(site)
		s.checkHiddenNamesakes(site)
		if site.isFetch {
			s.addRewrite(site.set, site.call, PortFetch{site.call, site.set.Kind})
			for _, found := range findErased(s.erasures, site.set.Find()) {
				s.link(site.set, found) // each layer's Get finds only its own
			}
			continue
		}
		creation := PortCreation{Call: site.call, Role: HandleRoles[site.set.Kind]}
		if args := site.call.Args; len(args) > 2 || site.call.Ellipsis.IsValid() {
			s.decline(site.set, opaqueSpi, site.call)
		} else if len(args) == 2 && !p.IsNil(args[1]) {
			creation.Spi = args[1]
			s.addSpiArgument(site.set, args[1])
		}
		s.addRewrite(site.set, site.call, creation)
		if comparison, handle := findNameCheck(p, site.call); comparison != nil {
			s.addRewrite(site.set, comparison, PortNameCheck{comparison, handle})
		}
	}
	for _, pair := range clashes {
		for i, site := range pair {
			if comparison, _ := findNameCheck(p, site.call); comparison == nil && s.nilTested[site.set.Find()] {
				s.decline(site.set, nameClash, pair[1-i].call)
			}
		}
	}
}

func (s *Survey) checkFactoryOperand(site *registrySite) {
	_, isTuple := s.program.TypeOf(site.call.Args[0]).(*types.Tuple)
	if sel := s.program.Member(site.call.Fun); isTuple || sel != nil && !s.program.IsPure(sel.X) {
		s.decline(site.set, sideEffect, site.call)
	}
}

// findNameCheck returns the comparison with nil of a creation, or of the variable that it has just
// been assigned to.
func findNameCheck(p *source.Program, creation *ast.CallExpr) (*ast.BinaryExpr, ast.Expr) {
	if operand, _ := p.NilComparison(p.Parent(creation)); operand != nil {
		return p.Parent(creation).(*ast.BinaryExpr), operand
	}
	assign, ok := p.Parent(creation).(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 {
		return nil, nil
	}
	branch, ok := p.Parent(assign).(*ast.IfStmt)
	if !ok {
		if branch, ok = p.Next(assign).(*ast.IfStmt); !ok || branch.Init != nil {
			return nil, nil
		}
	}
	for cond := ast.Unparen(branch.Cond); ; {
		comparison, ok := cond.(*ast.BinaryExpr)
		if !ok {
			return nil, nil
		}
		if operand, _ := p.NilComparison(comparison); operand != nil && p.Text(operand) == p.Text(assign.Lhs[0]) {
			return comparison, operand
		}
		cond = ast.Unparen(comparison.X)
	}
}

// checkHiddenNamesakes declines a site if a file outside the build may use its name.
func (s *Survey) checkHiddenNamesakes(site *registrySite) {
	p := s.program
	for _, file := range p.Hidden {
		if findLegacyImport(file.Syntax) == nil || !p.MayLink(file, p.FileAt(site.call.Pos())) {
			continue
		}
		for call := range source.All[*ast.CallExpr](file.Syntax) {
			fun := p.Text(call.Fun)
			fetches := strings.Contains(fun, "Get[") || strings.HasSuffix(fun, "Factory.Get")
			creates := strings.Contains(fun, "Create[") || strings.Contains(fun, ".Create") && strings.HasSuffix(fun, "Api")
			if len(call.Args) == 0 || !fetches && !creates {
				continue
			}
			name := pattern.Any
			if lit, ok := call.Args[0].(*ast.BasicLit); ok && lit.Kind == token.STRING {
				text, _ := strconv.Unquote(lit.Value)
				name = pattern.Pattern{text}
			}
			if slices.ContainsFunc(site.names, name.Overlaps) {
				s.decline(site.set, excluded, call)
			}
		}
	}
}

// addFactoryReference records a use of a function or a factory method that returns no handle.
func (s *Survey) addFactoryReference(ref ast.Expr, fn *types.Func) {
	p := s.program
	call, leftover := p.CallOf(ref), Leftover{Node: ref, Kind: "call", Name: fn.Name()}
	for _, kind := range s.graph.KindsIn(p.TypeOf(ref)) {
		switch {
		case call == nil:
			s.decline(s.graph.ExprSet(ref, kind), escapes, ref)
		case kind == ContextKind:
			s.addRewrite(s.graph.ExprSet(call, kind), call, PortFactoryCall{p.Member(ref)})
			return
		case fn.Name() == "FromEndpoint":
			s.addRewrite(s.graph.ExprSet(call, kind), call, Substitute{call, call.Args[0]})
			if mayBeNil(p, call.Args[0]) {
				s.addRewrite(s.graph.ExprSet(call, kind), call, WrapEndpoint{Value: call})
			}
			return
		default:
			return
		}
	}
	switch sel := p.Member(ref); {
	case p.IsIgnored(ref):
		return
	case p.IsGenerated(ref):
		leftover.Diagnostic = &Diagnostic{Reason: generated, Pos: ref.Pos()}
	case sel == nil || call == nil && (fn.Name() == "InitRuntime" || len(s.graph.KindsIn(fn.Type())) > 0):
		leftover.Diagnostic = &Diagnostic{Reason: escapes, Pos: ref.Pos()}
	case !p.IsPure(sel.X) || fn.Name() == "InitRuntime" && !p.IsPure(call.Args[0]) && !p.IsDiscarded(call):
		leftover.Diagnostic = &Diagnostic{Reason: sideEffect, Pos: ref.Pos()}
	}
	s.Leftovers = append(s.Leftovers, leftover)
}
