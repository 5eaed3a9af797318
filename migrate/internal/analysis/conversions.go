package analysis

import (
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

func (s *Survey) joinErasedValues() {
	for _, c := range s.graph.Conversions {
		if c.From != nil && types.IsInterface(c.To) && !s.isLegacyArgument(c) {
			s.erasures = append(s.erasures, erasure{c.From, c.Into})
		}
	}
	joinAssertions(s.program, s.graph, s.erasures, classifyLegacy)
}

// isLegacyArgument reports whether the value goes to the legacy package, whose calls are ported as a whole.
func (s *Survey) isLegacyArgument(c alias.Conversion) bool {
	call, ok := c.Target.(*ast.CallExpr)
	return ok && source.IsFrom(s.program.Callee(call), source.LegacyPath)
}

func (s *Survey) addConversions() {
	for _, c := range s.graph.Conversions {
		switch {
		case s.isLegacyArgument(c):
		case c.From == nil && SpiRoles[c.Into.Kind] != "":
			s.addBinding(c.Into, c.Transfer)
		case c.From == nil && c.Into.Kind == APITypeKind:
			s.decline(c.Into, noCounterpart, c.Value)
		case c.From == nil && s.findStaticAssertion(c.Transfer) != nil:
			s.addRewrite(c.Into, c.Value, RemoveSpec{s.findStaticAssertion(c.Transfer)})
		case c.From == nil:
			s.decline(c.Into, foreignImplementation, c.Value)
			s.mocks = append(s.mocks, c)
			for _, field := range listEmbedded(s.program.SourceType(c.Transfer), c.Into.Kind) {
				s.link(c.Into, s.graph.ObjectSet(field, c.Into.Kind))
			}
		case c.Into != nil && c.Into.Kind == BaseKind && c.Index == source.Whole:
			s.widenings = append(s.widenings, c)
		case c.Into != nil:
			s.link(c.From, c.Into)
		default:
			s.addErasure(c)
		}
	}
}

// findStaticAssertion returns the declaration var _ I = value that t belongs to, or nil.
func (s *Survey) findStaticAssertion(t source.Transfer) *ast.ValueSpec {
	if spec, ok := s.program.Parent(t.Value).(*ast.ValueSpec); ok && len(spec.Names) == 1 && source.IsBlank(spec.Names[0]) && s.program.IsPure(t.Value) {
		return spec
	}
	return nil
}

var integerVerb = regexp.MustCompile(`%[^a-zA-Z%]*[bcdoxXT]|%#v`)

// addErasure records a conversion to a type that is not the legacy package's.
func (s *Survey) addErasure(c alias.Conversion) {
	p := s.program
	iface, _ := source.Underlying(c.To).(*types.Interface)
	call, _ := c.Target.(*ast.CallExpr)
	isPrinted := call != nil && p.OnlyPrints(call)
	switch kind := c.From.Kind; {
	case kind == APITypeKind:
		if iface == nil || !iface.Empty() || call == nil || hasIntegerVerbFor(p, call, c.Value) {
			s.decline(c.From, noCounterpart, c.Value)
		}
	case kind == ListenerKind:
	case SpiRoles[kind] != "":
		s.decline(c.From, opaqueSpi, c.Value)
	case iface == nil, isPrinted && kind != ContextKind:
		s.decline(c.From, escapes, c.Value)
	case !iface.Empty():
		s.interfaces = append(s.interfaces, c)
	case isHandleKind(classifyLegacy(p.SourceType(c.Transfer))) && c.Var != nil && s.nilTested[c.Var] && mayBeNil(p, c.Value):
		s.addRewrite(c.From, c.Value, WrapEndpoint{Value: c.Value})
	case call != nil && p.FileAt(c.Var.Pos()) == nil && p.Callee(call) != nil && p.Callee(call).Name() == "Nil":
		s.nilTested[c.From.Find()] = true
	}
}

var formatVerb = regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z]`)

// hasIntegerVerbFor reports whether a constant format string among the arguments shows the number
// or the type of value.
func hasIntegerVerbFor(p *source.Program, call *ast.CallExpr, value ast.Expr) bool {
	index := slices.Index(call.Args, value)
	for i, arg := range call.Args[:max(index, 0)] {
		if format := p.TypeAndValue(arg).Value; format != nil && format.Kind() == constant.String {
			verbs := formatVerb.FindAllString(constant.StringVal(format), -1)
			if index-i <= len(verbs) && integerVerb.MatchString(verbs[index-i-1]) {
				return true
			}
		}
	}
	return false
}

// mayBeNil is false for a creation, and for a variable or field that an earlier statement of the
// function has assigned one to, if nothing else is ever assigned to it.
func mayBeNil(p *source.Program, e ast.Expr) bool {
	isNew := func(e ast.Expr) bool {
		call, ok := ast.Unparen(e).(*ast.CallExpr)
		return ok && isCreation(p, call)
	}
	v := p.Var(e)
	if v == nil || !p.IsPure(e) || slices.ContainsFunc(p.Stores(v), func(t source.Transfer) bool { return !isNew(t.Value) }) {
		return !isNew(e)
	}
	return !slices.ContainsFunc(p.Stores(v), func(t source.Transfer) bool {
		stmt := p.Statement(t.Value)
		return stmt != nil && p.AlwaysRuns(t.Value) && t.Target != nil && p.Text(t.Target) == p.Text(e) && source.Within(p.Following(stmt), e)
	})
}

// addAssertions declines the handles for which a type assertion would have another outcome.
func (s *Survey) addAssertions() {
	p := s.program
	for _, assertion := range s.graph.Assertions {
		target := p.TypeOf(assertion.Type)
		iface, _ := source.Underlying(target).(*types.Interface)
		operand, kind := getOperandSet(p, s.graph, assertion, classifyLegacy), classifyLegacy(target)
		if operand != nil && CallbackNames[SpiRoles[operand.Kind]] != "" {
			s.decline(operand, opaqueSpi, assertion.Type)
		}
		if CallbackNames[SpiRoles[kind]] != "" {
			s.decline(s.graph.ExprSet(assertion.Type, kind), opaqueSpi, assertion.Type)
			s.assertsSpis = true
		}
		if iface == nil || iface.Empty() {
			continue
		}
		candidates := findErased(s.erasures, operand)
		if operand != nil {
			s.nilTested[operand], candidates = true, append(candidates, operand)
		}
		for _, set := range candidates {
			switch {
			case !isHandleKind(set.Kind):
			case isHandleKind(kind):
				if set == operand || kind == BaseKind || kind == set.Kind {
					s.link(set, s.graph.ExprSet(assertion.Type, kind))
				}
			case !isUnchangedInterface(iface) && isLegacyInterface(iface):
				s.decline(set, escapes, assertion.Type)
			case isLegacyInterface(iface) && operand != nil:
				s.link(set, operand)
			}
		}
		if isHandleKind(kind) && operand == nil {
			s.assertedInterfaces = append(s.assertedInterfaces, p.TypeOf(assertion.Operand))
		}
	}
}

// isLegacyInterface reports whether a legacy handle may have all methods of iface.
func isLegacyInterface(iface *types.Interface) bool {
	return !slices.ContainsFunc(slices.Collect(iface.Methods()), func(m *types.Func) bool {
		_, ok := Methods[m.Name()]
		return !ok
	})
}

// isUnchangedInterface reports whether the typed endpoints satisfy iface wherever the legacy ones do.
func isUnchangedInterface(iface *types.Interface) bool {
	return !slices.ContainsFunc(slices.Collect(iface.Methods()), func(m *types.Func) bool { return !Methods[m.Name()].Unchanged })
}
