package analysis

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A binding is a value of one of the program's types that becomes an SPI.
type binding struct {
	set    *alias.Set
	value  ast.Expr
	role   Role
	method *types.Func
	// assertion is set for var _ ISubSpi = value.
	assertion *ast.ValueSpec
	// function is set for F(function), where the method of F only calls it.
	function ast.Expr
}

// addSpiArgument records the SPI that a call of Create or RegisterSpi gives to a handle.
func (s *Survey) addSpiArgument(handle *alias.Set, spi ast.Expr) {
	p := s.program
	role, kind := HandleRoles[handle.Kind], classifyLegacy(p.TypeOf(spi))
	switch {
	case p.IsNil(spi):
	case kind != "" && SpiRoles[kind] == role:
		s.link(handle, s.graph.ExprSet(spi, kind))
	case role != Publisher:
		s.bind(binding{set: handle, value: spi, role: role}, true)
	case types.NewMethodSet(p.TypeOf(spi)).Lookup(nil, "OnSubscribe") == nil:
		s.decline(handle, opaqueSpi, spi)
	}
}

func (s *Survey) addBinding(set *alias.Set, t source.Transfer) {
	switch {
	case set.Kind == ListenerKind:
	case t.Index != source.Whole:
		s.decline(set, opaqueSpi, t.Value)
	default:
		s.bind(binding{set: set, value: t.Value, role: SpiRoles[set.Kind], assertion: s.findStaticAssertion(t)}, false)
	}
}

// bind records b. isArgument says that its handler goes straight to the bus, which takes []byte too.
func (s *Survey) bind(b binding, isArgument bool) {
	p := s.program
	selection := types.NewMethodSet(p.TypeOf(b.value)).Lookup(nil, CallbackNames[b.role])
	if selection == nil {
		s.decline(b.set, opaqueSpi, b.value)
		return
	}
	b.method = selection.Obj().(*types.Func).Origin()
	if p.FileAt(b.method.Pos()) != nil {
		s.linkSignature(b.set, b.method)
	} else if b.role == Server {
		s.decline(b.set, opaqueSpi, b.value)
	}
	if b.assertion == nil {
		b.function = findAdaptedFunction(p, b, isArgument)
		s.addRewrite(b.set, b.value, nil)
		if p.IsGenerated(b.value) {
			s.decline(b.set, generated, b.value)
		}
	}
	s.bindings = append(s.bindings, b)
}

// findAdaptedFunction returns f for F(f), if the SPI method of F only passes its parameters to f,
// and f can take a handler's signature.
func findAdaptedFunction(p *source.Program, b binding, allowsBytes bool) ast.Expr {
	conversion, _ := ast.Unparen(b.value).(*ast.CallExpr)
	decl := p.FuncDecl(b.method)
	if conversion == nil || !p.TypeAndValue(conversion.Fun).IsType() || decl == nil || len(decl.Body.List) != 1 {
		return nil
	}
	stmt, _ := decl.Body.List[0].(*ast.ExprStmt)
	if stmt == nil {
		return nil
	}
	sig := b.method.Signature()
	call, _ := stmt.X.(*ast.CallExpr)
	if call == nil || p.Var(call.Fun) != sig.Recv() || len(call.Args) != sig.Params().Len() {
		return nil
	}
	for i, arg := range call.Args {
		mayConvert := allowsBytes && i == getPayloadIndex(b.role)
		if p.Var(arg) != sig.Params().At(i) && (!mayConvert || p.Var(marshal.StripConversions(p, arg)) != sig.Params().At(i)) {
			return nil
		}
	}
	function := ast.Unparen(conversion.Args[0])
	if b.role != Server && findSoleUseFunction(p, function) == nil {
		return nil
	}
	return function
}

func getPayloadIndex(role Role) int {
	if role == Subscriber {
		return 1
	}
	return 0
}

// findSoleUseFunction returns the literal or declaration that e is the only use of, or nil.
func findSoleUseFunction(p *source.Program, e ast.Expr) ast.Node {
	if lit, ok := e.(*ast.FuncLit); ok {
		return lit
	}
	if fn, ok := p.Object(e).(*types.Func); ok && canChangeSignature(p, fn) && len(p.References(fn)) == 1 && fn.Signature().TypeParams().Len() == 0 {
		return p.FuncDecl(fn)
	}
	return nil
}

func canChangeSignature(p *source.Program, fn *types.Func) bool {
	decl := p.FuncDecl(fn)
	return decl != nil && p.IsFullySeen(fn) && p.IsEditable(decl) && (decl.Recv == nil || !p.InInterface(fn))
}

// hasEquivalentMethodValue reports whether the method value behaves as the interface value did.
// It does not if it copies a receiver that may change, or may be taken of a nil interface.
func hasEquivalentMethodValue(p *source.Program, b binding) bool {
	typ := p.TypeOf(b.value)
	_, indices, _ := types.LookupFieldOrMethod(typ, false, nil, b.method.Name())
	for _, field := range source.FieldsAt(typ, indices[:len(indices)-1]) {
		if source.IsPointer(field.Type()) || types.IsInterface(field.Type()) {
			return false
		}
	}
	if types.IsInterface(typ) {
		return false
	}
	fields, _ := source.Underlying(source.Pointee(typ)).(*types.Struct)
	isNew := source.Literal(b.value) != nil || p.Allocated(b.value) != nil
	return !source.IsPointer(typ) || source.IsPointer(b.method.Signature().Recv().Type()) || isNew || fields != nil && fields.NumFields() == 0
}

// planCallback returns the rewrites of the bindings of one method, and of the method itself if
// every use allows that.
func (s *Survey) planCallback(bindings []binding, isPorted func(*alias.Set) bool) map[*alias.Set][]Rewrite {
	p, method, role := s.program, bindings[0].method, bindings[0].role
	var direct []binding
	rewrites := map[*alias.Set][]Rewrite{}
	calls, canChange := findCallbackCalls(p, method, role)
	for _, b := range bindings {
		switch {
		case b.assertion != nil:
		case !isPorted(b.set):
			canChange = false
		case b.function != nil:
			rewrites[b.set] = append(rewrites[b.set], BindSpi{Value: b.value, Role: role, Handler: b.function})
			if role != Server {
				rewrites[b.set] = append(rewrites[b.set], PortCallback{Function: findSoleUseFunction(p, b.function), Role: role})
			}
		default:
			direct, canChange = append(direct, b), canChange && hasEquivalentMethodValue(p, b)
		}
	}
	changes := canChange && !s.assertsSpis && len(direct) > 0 && role != Server
	name := method.Name()
	if changes {
		name = chooseHandlerName(p, role, direct)
		owner := direct[0].set
		rewrites[owner] = append(rewrites[owner], PortCallback{p.FuncDecl(method), role, calls}, Rename{p.Declaration(method), name})
		for _, id := range p.References(method) {
			rewrites[owner] = append(rewrites[owner], Rename{id, name})
		}
	}
	for _, b := range direct {
		bind := BindSpi{Value: b.value, Role: role}
		if changes || role == Server && hasEquivalentMethodValue(p, b) {
			bind.Method = name
		}
		rewrites[b.set] = append(rewrites[b.set], bind)
	}
	for _, b := range bindings {
		if b.assertion != nil && isPorted(b.set) {
			rewrites[b.set] = append(rewrites[b.set], RemoveSpec{b.assertion})
		} else if b.assertion != nil && changes {
			rewrites[direct[0].set] = append(rewrites[direct[0].set], RemoveSpec{b.assertion})
		}
	}
	return rewrites
}

// findCallbackCalls returns the program's own calls of an SPI method, and whether those and the
// method can be rewritten.
func findCallbackCalls(p *source.Program, method *types.Func, role Role) ([]*ast.CallExpr, bool) {
	if !canChangeSignature(p, method) {
		return nil, false
	}
	calls, escape := p.Calls(p.FuncDecl(method))
	return calls, escape == nil && !slices.ContainsFunc(calls, func(call *ast.CallExpr) bool {
		isReordered := role == Subscriber && (len(call.Args) != 2 || !p.IsPure(call.Args[0]) && !p.IsPure(call.Args[1]))
		return isReordered || !p.IsEditable(call) || role == Client && (len(call.Args) != 3 || p.TypeAndValue(call.Args[2]).Value == nil)
	})
}

// chooseHandlerName keeps the legacy name if a receiver has a member of the new one.
func chooseHandlerName(p *source.Program, role Role, bindings []binding) string {
	method := bindings[0].method
	name := map[Role]string{Subscriber: "OnMessage", Client: "OnReply"}[role]
	receivers := []types.Type{method.Signature().Recv().Type()}
	for _, b := range bindings {
		receivers = append(receivers, p.TypeOf(b.value))
	}
	for _, id := range p.References(method) {
		receivers = append(receivers, p.TypeOf(p.Member(p.Named(id)).X))
	}
	if slices.ContainsFunc(receivers, func(t types.Type) bool { return p.HasMember(t, name, method.Pkg()) }) {
		return method.Name()
	}
	return name
}
