package marshal

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// An ErrorMode says what an encoding call does with the library's error.
type ErrorMode int

// The modes. Only a helper function has the last two.
const (
	ErrorReturned ErrorMode = iota // as its last result
	ErrorIgnored
	ErrorHandled // in a way of its own, such as a panic or a wrapped error
)

// An Encoding is a call that encodes Value: of a library, or of a helper function that does nothing else.
type Encoding struct {
	Call  *ast.CallExpr
	Codec Codec
	Value ast.Expr
	// Operator is "&" or "*" if the library is given the address or the target of Value.
	Operator  string
	ErrorMode ErrorMode
	// Buffer is the expression that names the buffer, for a call that writes to one.
	Buffer ast.Expr
}

// UseEncoder has the codec call the helper function, where that keeps its way of handling a failure.
// It reports whether the helper allows that.
func (e *Encoding) UseEncoder(p *source.Program) bool {
	helper := p.Callee(e.Call)
	if e.ErrorMode != ErrorHandled || !isEncoder(helper) || e.Call.Args[0] != e.Value {
		return false
	}
	e.Codec.Encoder, e.Operator = helper, ""
	if helper.Signature().Results().Len() == 2 {
		e.ErrorMode = ErrorReturned
	}
	return true
}

// isEncoder reports whether fn has a signature that adapters.EncodeWith or MustEncodeWith takes.
func isEncoder(fn *types.Func) bool {
	sig := fn.Signature()
	return sig.Recv() == nil && sig.TypeParams().Len() == 0 && sig.Params().Len() == 1
}

// wrapsCodec reports whether a function writes the codec's bytes whenever that does not fail.
func wrapsCodec(p *source.Program, fn *types.Func, codec Codec) bool {
	decl := p.FuncDecl(fn)
	if decl == nil {
		return false
	}
	inner, _ := findHelperProducer(p, decl, 0)
	return inner != nil && inner.Codec == codec
}

// ValueType returns the type of what the library is given.
func (e *Encoding) ValueType(p *source.Program) types.Type {
	t := types.Default(p.TypeOf(e.Value))
	switch e.Operator {
	case "&":
		return types.NewPointer(t)
	case "*":
		return source.Pointee(t)
	}
	return t
}

const maxHelperDepth = 4

func recognizeEncoding(p *source.Program, call *ast.CallExpr, depth int) *Encoding {
	fn := p.Callee(call)
	if inner := findMustOperand(p, call); inner != nil {
		e := recognizeEncoding(p, inner, depth)
		if e != nil {
			e.Call, e.ErrorMode = call, ErrorHandled
		}
		return e
	}
	if decl := p.FuncDecl(fn); decl != nil && depth < maxHelperDepth {
		return recognizeHelper(p, call, decl, depth+1)
	}
	if fn == nil || len(call.Args) == 0 {
		return nil
	}
	e := &Encoding{Call: call, Value: call.Args[len(call.Args)-1]}
	switch {
	case fn.Name() == "Marshal" && len(call.Args) == 1:
		e.Codec = getLibraryCodec(p, fn)
	case fn.Name() == "Encode" && source.IsFrom(fn, "encoding/gob"):
		if e.Buffer = findConstructorArgument(p, call, "encoding/gob.NewEncoder"); e.Buffer != nil {
			e.Codec = Codec{Format: Gob}
		}
	case fn.Name() == "Write" && source.IsFrom(fn, "encoding/binary") && len(call.Args) == 3:
		e.Codec, e.Buffer = getBinaryCodec(p, call.Args[1]), call.Args[0]
	case fn.Name() == "Append" && source.IsFrom(fn, "encoding/binary") && len(call.Args) == 3 && p.IsNil(call.Args[0]):
		// The codec calls Write, whose errors have other texts.
		if e.Codec = getBinaryCodec(p, call.Args[1]); e.Codec.Format == "" || e.CanFail(p) {
			return nil
		}
	}
	if _, isTuple := p.TypeOf(e.Value).(*types.Tuple); e.Codec.Format == "" || isTuple || p.IsNil(e.Value) {
		return nil
	}
	return e
}

// findMustOperand returns f() for must(f()), where must returns its first parameter and does nothing
// else unless its second is an error.
func findMustOperand(p *source.Program, call *ast.CallExpr) *ast.CallExpr {
	decl := p.FuncDecl(p.Callee(call))
	if decl == nil || !p.IsPure(call.Fun) || len(call.Args) != 1 || p.Signature(decl).Params().Len() != 2 {
		return nil
	}
	body, params := p.WithoutTestHelper(decl), p.Signature(decl).Params()
	inner, _ := call.Args[0].(*ast.CallExpr)
	if len(body) != 2 || !p.ExitsOnError(body[0], params.At(1)) {
		return nil
	}
	if ret, ok := body[1].(*ast.ReturnStmt); !ok || len(ret.Results) != 1 || p.Var(StripConversions(p, ret.Results[0])) != params.At(0) {
		return nil
	}
	return inner
}

// findHelperProducer accepts a function that does nothing but to return an encoding.
func findHelperProducer(p *source.Program, decl *ast.FuncDecl, depth int) (*Producer, *ast.ReturnStmt) {
	body := p.WithoutTestHelper(decl)
	if len(body) == 0 {
		return nil, nil
	}
	ret, ok := body[len(body)-1].(*ast.ReturnStmt)
	if !ok || len(ret.Results) == 0 || len(ret.Results) > 2 || !IsBytes(p.Signature(decl).Results().At(0).Type()) {
		return nil, nil
	}
	inner := findProducer(p, ret.Results[0], depth)
	if inner == nil || len(inner.Reads) != 1 || inner.Success != nil ||
		slices.ContainsFunc(body[:len(body)-1], func(s ast.Stmt) bool { return !slices.Contains(inner.Statements(), s) }) ||
		len(ret.Results) == 2 && !p.IsNil(ret.Results[1]) && (inner.Err == nil || p.Var(ret.Results[1]) != inner.Err) {
		return nil, nil
	}
	return inner, ret
}

// recognizeHelper accepts a function that returns the encoding of a parameter or its receiver.
func recognizeHelper(p *source.Program, call *ast.CallExpr, decl *ast.FuncDecl, depth int) *Encoding {
	inner, ret := findHelperProducer(p, decl, depth)
	if inner == nil {
		return nil
	}
	e := &Encoding{Call: call, Codec: inner.Codec, Operator: inner.Operator, ErrorMode: getHelperErrorMode(p, inner, ret)}
	value := inner.Value
	if operand := source.Addressed(value); operand != nil && e.Operator == "" {
		value, e.Operator = operand, "&"
	}
	if param := p.Local(value); param != nil && p.Owner(param) == decl {
		e.Value = p.Argument(call, param)
		if e.Value != nil && adaptArgument(p, e, param) && hasOnlyEffect(p, call, e.Value) {
			return e
		}
	}
	return nil
}

func getHelperErrorMode(p *source.Program, inner *Producer, ret *ast.ReturnStmt) ErrorMode {
	returnsErr := func(ret *ast.ReturnStmt) bool { return len(ret.Results) == 2 && p.Var(ret.Results[1]) == inner.Err }
	switch {
	case inner.ErrorMode != ErrorReturned, inner.Assignment == nil:
		return inner.ErrorMode
	case inner.Err == nil:
		return ErrorIgnored
	case inner.Check == nil && returnsErr(ret):
		return ErrorReturned
	}
	if failure := source.Branch(inner.Failure); len(failure) == 1 {
		if ret, ok := failure[0].(*ast.ReturnStmt); ok && returnsErr(ret) {
			return ErrorReturned
		}
	}
	return ErrorHandled
}

// adaptArgument makes e.Operator apply to the argument, where it applied to the parameter.
func adaptArgument(p *source.Program, e *Encoding, param *types.Var) bool {
	declared, actual := param.Type(), types.Default(p.TypeOf(e.Value))
	_, isTypeParam := declared.(*types.TypeParam)
	switch {
	case p.IsNil(e.Value):
		return false
	case isTypeParam:
		declared = p.TransferOf(e.Value).To
	case types.IsInterface(declared):
		return e.Operator == ""
	}
	switch {
	case declared != nil && types.Identical(declared, actual):
		return e.Operator != "&" || p.Var(e.Value) != nil || source.Literal(e.Value) == ast.Unparen(e.Value)
	case e.Operator != "" || declared == nil || !types.Identical(source.Pointee(declared), source.Pointee(actual)):
		return false
	case source.IsPointer(declared):
		e.Operator = "&"
	default:
		e.Operator = "*"
	}
	return true
}

// hasOnlyEffect reports whether all operands of call but value can be dropped.
func hasOnlyEffect(p *source.Program, call *ast.CallExpr, value ast.Expr) bool {
	operands := call.Args
	if sel := p.Member(call.Fun); sel != nil {
		operands = append([]ast.Expr{sel.X}, operands...)
	}
	return !slices.ContainsFunc(operands, func(e ast.Expr) bool { return e != value && !p.IsPure(e) })
}
