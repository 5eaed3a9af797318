package transform

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// An operand is an argument of a legacy call. expr is nil for a parameter of generated code.
type operand struct {
	text patch.Text
	expr ast.Expr
}

// formatCall returns the typed API's expression for a legacy call. A bool result has become an error.
func (e *editor) formatCall(kind, method string, recv patch.Text, args []operand, at ast.Node) patch.Text {
	var texts []patch.Text
	for _, arg := range args {
		texts = append(texts, arg.text)
	}
	name := analysis.Methods[method].Name
	switch method {
	case "Join":
		return patch.Code("<-$.Done()", recv)
	case "Type":
		return patch.Code("$.Status().Role", recv)
	case "GetMonitoringInfo":
		return patch.Code("$.Status().String()", recv)
	case "String":
		return patch.Code("string($)", recv)
	case "OnRecvSubMsg":
		return patch.Code("$($, $)", recv, texts[1], e.formatInfo(args[0].expr))
	case "OnRequest":
		return patch.Code("$($)", recv, patch.Join(", ", texts...))
	case "SetMsgExpires":
		texts[0] = e.formatMilliseconds(args[0], at)
	case "RepMsg":
		texts[0], texts[1] = texts[1], texts[0]
	case "ReqMsgSync":
		if texts[2] = e.formatMilliseconds(args[2], at); e.IsNil(args[1].expr) {
			texts[1] = patch.Code("new($)", e.qualifyTyped("Payload", at))
		}
	case "RegisterSpi":
		if analysis.HandleRoles[kind] == analysis.Publisher {
			name = "SetListener"
		} else if e.IsNil(args[0].expr) {
			name += "[" + e.qualifyTyped("Payload", at) + "]"
		}
	}
	return patch.Code("$.$($)", recv, name, patch.Join(", ", texts...))
}

// formatInfo returns a MessageInfo with the topic.
func (e *editor) formatInfo(topic ast.Expr) patch.Text {
	if name := e.infoNames[e.Var(topic)]; name != "" {
		return patch.Of(name)
	}
	return patch.Code("${Topic: $}", e.qualifyTyped("MessageInfo", topic), topic)
}

func (e *editor) portCall(r analysis.PortCall) {
	method, recv := r.Selector.Sel.Name, patch.Of(r.Selector.X)
	if r.Embedded {
		recv = patch.Code("$.$", recv, analysis.TypedName(r.Kind))
	}
	known, isHandleMethod := analysis.Methods[method]
	switch {
	case r.Call == nil:
		signature, body := e.formatForwarder(r.Kind, e.Object(r.Selector).(*types.Func), recv, false, r.Selector)
		e.patch.Replace(r.Selector, patch.Code("func$ { $ }", signature, body))
		return
	case isHandleMethod && known.Name == "":
		e.dropCall(r.Call)
		return
	case r.Kind == "", known.Name == method && !r.Embedded: // the call keeps its layout
	case method == "Join" && e.IsPostponed(r.Call):
		e.patch.Replace(r.Call, e.formatPostponedJoin(r.Selector.X, recv))
	default:
		var args []operand
		for _, arg := range r.Call.Args {
			args = append(args, operand{patch.Of(arg), arg})
		}
		e.patch.Replace(r.Call, e.formatCall(r.Kind, method, recv, args, r.Call))
		if _, isStatement := e.Parent(r.Call).(*ast.ExprStmt); isStatement && (method == "Type" || method == "String") {
			e.patch.Wrap(r.Call, "_ = ", "")
		}
	}
	if r.Result.Expr != nil {
		e.portBoolResult(r.Call, r.Result, analysis.ErrorNames[known.Name])
	}
}

// formatPostponedJoin evaluates the receiver at once, as a defer or go statement does.
func (e *editor) formatPostponedJoin(x ast.Expr, recv patch.Text) patch.Text {
	if v := e.Local(x); v != nil && e.IsReadOnly(v) {
		return patch.Code("func() { <-$.Done() }()", recv)
	}
	return patch.Code("func(endpoint $) { <-endpoint.Done() }($)", e.qualifyTyped("Endpoint", x), recv)
}

// portBoolResult compares the call's error with nil, wherever the code tested its bool.
func (e *editor) portBoolResult(call *ast.CallExpr, result analysis.BoolResult, errorName string) {
	operator := getNilOperator(result.Negated)
	switch parent, _ := e.Parent(result.Expr).(*ast.BinaryExpr); {
	case result.Branch != nil:
		name := e.declareLocal(result.Branch, nil, "err", errorName)
		if result.Branch.Init != nil {
			e.patch.Replace(result.Branch.Init, patch.Code("$ := $", name, call))
			e.patch.Replace(result.Branch.Cond, patch.Code("$ $ nil", name, operator))
		} else {
			e.replaceAround(result.Branch.Cond, call, name+" := ", "; "+name+" "+operator+" nil")
		}
		for _, lastError := range result.LastErrors {
			e.patch.Replace(lastError, patch.Of(name))
		}
	case result.Assertion != nil:
		isSuccess := strings.HasPrefix(result.Assertion.Name, "True") != result.Negated
		name := map[bool]string{true: "NoError", false: "Error"}[isSuccess]
		e.rename(result.Assertion, strings.NewReplacer("True", name, "False", name).Replace(result.Assertion.Name))
		e.replaceAround(result.Expr, call, "", "")
	case parent != nil && (parent.Op == token.EQL || parent.Op == token.NEQ):
		e.replaceAround(result.Expr, call, "(", " "+operator+" nil)")
	default:
		e.replaceAround(result.Expr, call, "", " "+operator+" nil")
	}
}

// replaceAround replaces outer with inner, which may be the same node, between two texts.
func (e *editor) replaceAround(outer, inner ast.Expr, prefix, suffix string) {
	if outer != inner {
		e.patch.Replace(outer, patch.Of(inner))
	}
	e.patch.Wrap(outer, prefix, suffix)
}

// formatForwarder returns the signature of a legacy method, and a body that makes the typed call.
// returnsError replaces a bool result with the error.
func (e *editor) formatForwarder(kind string, method *types.Func, recv patch.Text, returnsError bool, at ast.Node) (signature, body patch.Text) {
	formatType := func(t types.Type) string {
		star, target := "", types.Unalias(source.Pointee(t))
		if source.IsPointer(t) {
			star = "*"
		}
		if legacy := source.TypeName(target, source.LegacyPath); legacy != "" {
			return star + e.formatCounterpart(legacy, at)
		}
		return star + e.formatType(target, at)
	}
	var params []patch.Text
	var args []operand
	for i, name := range parameterNames[method.Name()] {
		name = pickName(func(name string) bool { return !strings.HasPrefix(e.Text(at), name+".") }, name)
		params = append(params, patch.Code("$ $", name, formatType(method.Signature().Params().At(i).Type())))
		args = append(args, operand{text: patch.Of(name)})
	}
	signature = patch.Code("($)", patch.Join(", ", params...))
	known := analysis.Methods[method.Name()]
	if known.Name == "" {
		return signature, patch.Of("")
	}
	body = e.formatCall(kind, method.Name(), recv, args, at)
	if known.ReturnsError && returnsError {
		return patch.Code("$ error", signature), patch.Code("return $", body)
	}
	if known.ReturnsError {
		body = patch.Code("$ == nil", body)
	}
	if results := method.Signature().Results(); results.Len() > 0 {
		return patch.Code("$ $", signature, formatType(results.At(0).Type())), patch.Code("return $", body)
	}
	return signature, body
}

var parameterNames = map[string][]string{
	"Connect": {"address"}, "SetHost": {"ip", "port"}, "SetDepth": {"depth"}, "PubMsg": {"topic", "msg"}, "SubMsg": {"topic"},
	"UnSubMsg": {"topic"}, "RepMsg": {"reply", "call"}, "ReqMsgSync": {"request", "reply", "timeoutMs"}, "ReqMsgAsync": {"request", "id"},
	"RegisterSpi": {"handler"}, "SetMsgExpires": {"ms"}, "SetLoopTimeout": {"ms"}, "SetZMQContext": {"zmq"}, "EnableAsync": {"enable"},
}
