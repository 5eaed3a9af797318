package analysis

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A methodFamily is the interface methods and implementations that must keep one signature.
type methodFamily []*types.Func

// findMethodFamilies groups the methods with the given names by the assignments between their types.
// Methods that one interface has together are in one family.
func findMethodFamilies(p *source.Program, isMember func(*types.Func) bool) (families map[*types.Func]methodFamily) {
	sets := disjointSets[*types.Func]{}
	var methods []*types.Func
	for t := range p.Transfers() {
		iface, _ := source.Underlying(t.To).(*types.Interface)
		if iface == nil || p.IsNil(t.Value) {
			continue
		}
		var first *types.Func
		for abstract := range iface.Methods() {
			if !isMember(abstract) {
				continue
			}
			if first == nil {
				first = abstract.Origin()
			}
			sets.union(first, abstract.Origin())
			methods = append(methods, abstract.Origin())
			// An endpoint's own methods are in no family, or all interfaces that take one would be.
			from := p.SourceType(t)
			if concrete, _, _ := types.LookupFieldOrMethod(from, false, nil, abstract.Name()); concrete != nil && !isBusType(from) {
				if concrete, ok := concrete.(*types.Func); ok {
					sets.union(first, concrete.Origin())
					methods = append(methods, concrete.Origin())
				}
			}
		}
	}
	families = map[*types.Func]methodFamily{}
	for _, family := range sets.partition(deduplicate(methods)) {
		for _, method := range family {
			families[method] = family
		}
	}
	return families
}

func isBusType(t types.Type) bool {
	return source.TypeName(t, source.LegacyPath) != "" || source.TypeName(t, source.TypedPath) != ""
}

// canChange reports whether every declaration and call of the family's methods can be edited.
func (f methodFamily) canChange(p *source.Program) bool {
	return !slices.ContainsFunc(f, func(method *types.Func) bool {
		if !p.IsFullySeen(method) || !p.IsEditable(p.Declaration(method)) || method.Signature().Results().Len() != 1 || method.Signature().Results().At(0).Name() != "" {
			return true
		}
		return slices.ContainsFunc(p.References(method), func(id *ast.Ident) bool { return p.CallOf(p.Named(id)) == nil || !p.IsEditable(id) })
	})
}

func getFuncType(p *source.Program, method *types.Func) *ast.FuncType {
	if field, ok := p.Parent(p.Declaration(method)).(*ast.Field); ok {
		return field.Type.(*ast.FuncType)
	}
	return p.Parent(p.Declaration(method)).(*ast.FuncDecl).Type
}

// addInterfaces plans the conversions of handles to the program's own interfaces. Their methods
// return an error in place of a bool, where they can change. A generated adapter implements an
// interface that the typed endpoint then does not.
func (s *Survey) addInterfaces() {
	if len(s.interfaces) == 0 {
		return
	}
	p := s.program
	families := findMethodFamilies(p, func(m *types.Func) bool { return Methods[m.Name()].ReturnsError })
	byFamily := map[*types.Func][]alias.Conversion{}
	var order []*types.Func
	for _, c := range s.interfaces {
		var key *types.Func
		for method := range c.To.Underlying().(*types.Interface).Methods() {
			if family := families[method.Origin()]; family != nil {
				key = family[0]
			}
			s.linkSignature(c.From, method)
		}
		if byFamily[key] == nil {
			order = append(order, key)
		}
		byFamily[key] = append(byFamily[key], c)
	}
	for _, key := range order {
		conversions := byFamily[key]
		isPorted := key != nil && s.canPortFamily(families[key])
		for _, c := range conversions {
			s.convertToInterface(c, isPorted)
			if isPorted {
				s.link(conversions[0].From, c.From)
			}
		}
		if isPorted {
			s.portFamily(families[key], conversions[0].From)
		}
	}
}

// linkSignature links a handle with the legacy types in the signature of a method that it implements.
func (s *Survey) linkSignature(set *alias.Set, method *types.Func) {
	for _, v := range source.SignatureVariables(method.Signature()) {
		for _, kind := range s.graph.KindsIn(v.Type()) {
			s.link(set, s.graph.ObjectSet(v, kind))
		}
	}
}

func (s *Survey) needsNilCheck(c alias.Conversion) bool {
	return s.nilTested[c.To.String()] && mayBeNil(s.program, c.Value) && s.findStaticAssertion(c.Transfer) == nil
}

func (s *Survey) isAssertedBack(c alias.Conversion) bool {
	return slices.ContainsFunc(s.assertedInterfaces, func(t types.Type) bool { return types.Identical(t, c.To) })
}

// convertToInterface has the typed endpoint implement an interface: as it is, through a view, or
// through an adapter. returnsErrors says that the interface's bool results become errors.
func (s *Survey) convertToInterface(c alias.Conversion, returnsErrors bool) {
	p := s.program
	adapter := AdaptInterface{Value: c.Value, Kind: c.From.Kind, Interface: c.To, KeepsNil: s.needsNilCheck(c), ReturnsErrors: returnsErrors}
	needsAdapter := adapter.KeepsNil || slices.ContainsFunc(slices.Collect(c.To.Underlying().(*types.Interface).Methods()), func(method *types.Func) bool {
		m := Methods[method.Name()]
		return !m.Unchanged && (!returnsErrors || m.Name != method.Name())
	})
	var rewrite Rewrite = ViewPublisher{c.Value}
	switch spec := s.findStaticAssertion(c.Transfer); {
	case !needsAdapter && !p.HasMember(c.To, "PubMsg", nil):
		return
	case spec != nil:
		s.addRewrite(c.From, spec, RemoveSpec{spec})
		return
	case needsAdapter:
		rewrite = adapter
	}
	if c.Index != source.Whole || !isHandleKind(c.From.Kind) || s.isAssertedBack(c) || adapter.KeepsNil && !p.CanWriteType(c.To, c.Value.Pos()) {
		s.decline(c.From, escapes, c.Value)
	}
	s.addRewrite(c.From, c.Value, rewrite)
}

// canPortFamily also refuses an interface that is asserted, since more types than before might have its methods.
func (s *Survey) canPortFamily(family methodFamily) bool {
	p := s.program
	return family.canChange(p) && !slices.ContainsFunc(s.graph.Assertions, func(assertion alias.Assertion) bool {
		iface, _ := source.Underlying(p.TypeOf(assertion.Type)).(*types.Interface)
		return iface != nil && slices.ContainsFunc(slices.Collect(iface.Methods()), func(m *types.Func) bool { return slices.Contains(family, m) })
	})
}

func (s *Survey) portFamily(family methodFamily, set *alias.Set) {
	p := s.program
	forwarded := map[*ast.CallExpr]bool{}
	for _, method := range family {
		port := PortInterfaceMethod{Name: p.Declaration(method), Type: getFuncType(p, method)}
		if decl := p.FuncDecl(method); decl != nil {
			for ret := range source.All[*ast.ReturnStmt](decl) {
				if p.Function(ret) != decl {
					continue
				}
				if call, ok := ret.Results[0].(*ast.CallExpr); ok && slices.Contains(family, p.Callee(call)) {
					forwarded[call] = true
				} else {
					port.Returns = append(port.Returns, ret)
				}
			}
		}
		s.addRewrite(set, port.Name, port)
	}
	for _, method := range family {
		for _, id := range p.References(method) {
			call := p.CallOf(p.Named(id))
			s.getFacts(set).uses = append(s.getFacts(set).uses, p.Member(call.Fun))
			result := findBoolResult(p, call, !forwarded[call])
			result.LastErrors = nil // a mock's LastError need not be the error that it now returns
			s.addRewrite(set, call, PortCall{Selector: p.Member(call.Fun), Call: call, Result: result})
		}
	}
}
