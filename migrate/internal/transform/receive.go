package transform

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

func (e *editor) retypeAsPayload(v *types.Var) {
	if spec, ok := e.Parent(e.Declaration(v)).(*ast.ValueSpec); e.FieldOf(v) != nil || ok && spec.Type != nil {
		typ := e.qualifyTyped("Payload", e.findDeclaration(v))
		if source.IsPointer(v.Type()) {
			typ = "*" + typ
		}
		e.redeclare(v, "", typ)
	}
}

func (e *editor) makePayload(r analysis.MakePayload) {
	if r.IsZero {
		e.patch.Replace(r.Expr, patch.Of(e.qualifyTyped("Payload", r.Expr)+"{}"))
		return
	}
	if operand := marshal.StripConversions(e.Program, r.Expr); operand != r.Expr && marshal.IsString(e.TypeOf(operand)) {
		e.patch.Replace(r.Expr, patch.Of(operand))
	} else if e.IsNil(r.Expr) {
		e.patch.Replace(r.Expr, patch.Of(`""`))
	} else if !marshal.IsString(e.TypeOf(r.Expr)) {
		e.patch.Wrap(r.Expr, "string(", ")")
	}
	e.patch.Wrap(r.Expr, e.qualifyTyped("NewPayload", r.Expr)+"(", ", "+e.formatCodec(marshal.RawCodec, r.Expr)+")")
}

// moveTargetToParameter gives a function the variable that it decoded into, in place of its Payload.
func (e *editor) moveTargetToParameter(head analysis.HeadDecoding) {
	declaration, name := e.Statement(e.Declaration(head.Target)), head.Target.Name()
	if head.Addresses == nil && !types.Identical(head.Type, head.Target.Type()) {
		name = e.declareLocal(head.Function, []*types.Var{head.Param}, "message", "value")
		e.patch.Replace(declaration, patch.Code("$ := &$", head.Target.Name(), name))
	} else {
		e.patch.Remove(declaration)
	}
	for _, address := range head.Addresses {
		e.patch.Replace(address, patch.Of(name))
	}
	e.redeclare(head.Param, name, e.formatType(head.Type, source.Body(head.Function)))
}

func (e *editor) typeTableHandler(r analysis.TypeTableHandler) {
	e.moveTargetToParameter(r.HeadDecoding)
	for _, stmt := range r.Check {
		e.patch.Remove(stmt)
	}
	for _, use := range r.Uses {
		e.patch.Wrap(use, e.qualifyTyped("DecodeWith", use)+"("+e.formatCodec(r.Codec, use)+", ", ")")
	}
}

func (e *editor) typeHandler(r analysis.TypeHandler) {
	e.moveTargetToParameter(r.HeadDecoding)
	check, isChecked := e.FindErrorCheck(r.Call)
	isIgnored := isChecked && check.Err == nil
	second := e.Signature(r.Function).Params().At(1)
	info := second.Name()
	if info == "_" && (!isIgnored || len(r.Lengths) > 0) {
		info = e.declareLocal(r.Function, nil, map[bool]string{true: "call", false: "info"}[source.IsPointer(second.Type())])
		e.redeclare(second, info, "")
	}
	for _, length := range r.Lengths {
		e.patch.Replace(length, patch.Of(info+".Size"))
	}
	switch {
	case isIgnored:
		e.patch.Remove(check.Assignment)
	case isChecked && !source.IsPointer(second.Type()) && e.isInlinable(check, second):
		for _, id := range e.References(check.Err) {
			e.patch.Replace(id, patch.Of(info+".Err"))
		}
		e.patch.Remove(check.Assignment)
	default:
		e.patch.Replace(r.Call, patch.Of(info+".Err"))
	}
}

// isInlinable reports whether the error's variable only names the decoding error, where info is visible.
func (e *editor) isInlinable(check source.ErrorCheck, info *types.Var) bool {
	return source.Contains(check.Assignment, e.Declaration(check.Err)) && e.IsReadOnly(check.Err) &&
		!slices.ContainsFunc(e.References(check.Err), func(id *ast.Ident) bool { return info.Name() != "_" && e.Lookup(info.Name(), id.Pos()) != info })
}

func (e *editor) addOption(r analysis.AddOption) {
	option := patch.Of(e.qualifyTyped("WithDecodeErrors", r.Call) + "()")
	if r.Codec.Format != "" {
		option = e.formatCodecOption(r.Codec, r.Call)
	}
	e.patch.Wrap(r.Call.Args[1], "", patch.Code(", $", option))
}

func (e *editor) mergeReplyDecoding(r analysis.MergeReplyDecoding) {
	if r.Declaration != nil {
		e.patch.Before(r.Check, patch.Of(e.Text(r.Declaration)))
		e.patch.Remove(r.Declaration)
	}
	e.patch.Remove(e.Statement(e.Declaration(r.Reply)))
	e.patch.Replace(r.Call.Args[1], patch.Of(r.Decode.Args[0]))

	check, _ := e.FindErrorCheck(r.Call)
	decodeCause := patch.Code("$($)", e.qualifyTyped("DecodeCause", r.Call), check.Err.Name())
	decode := r.DecodeCheck
	var test patch.Text
	switch {
	case decode.Check == nil:
		cause := e.declareLocal(e.Statement(r.Decode), nil, "cause")
		e.patch.Replace(r.Decode, patch.Of("nil"))
		test = patch.Code("if $ := $; $ != nil {\nreturn $\n}", cause, decodeCause, cause, cause)
	case e.isSameCode(decode.Failure, check.Failure, decode.Err, check.Err):
	case e.Mentions(decode.Failure, decode.Err):
		cause := e.declareLocal(decode.Failure, nil, "cause")
		test = patch.Code("if $ := $; $ != nil $", cause, decodeCause, cause, patch.Of(decode.Failure).With(e.overrideVariable(decode.Err, cause)))
	default:
		test = patch.Code("if $ != nil $", decodeCause, decode.Failure)
	}
	if decode.Check != nil {
		e.patch.Remove(decode.Check)
	}
	if test != nil {
		e.prependStatements(r.Check.Body, test)
	}
}
