package transform

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// portCallbackSignature turns (topic, msg) into (msg, info), and (msg, id, ok) into (msg, id, err).
func (e *editor) portCallbackSignature(r analysis.PortCallback) {
	params, list := e.Signature(r.Function).Params(), getFuncType(r.Function).Params
	getName := func(index int) string { return cmp.Or(params.At(index).Name(), "_") }
	formatPayload := func(index int) string {
		if marshal.IsByteSlice(params.At(index).Type()) {
			return getName(index) + " []byte"
		}
		return getName(index) + " string"
	}
	if r.Role == analysis.Subscriber {
		topic, info := params.At(0), "_"
		if len(e.References(topic)) > 0 {
			info = e.declareLocal(r.Function, []*types.Var{topic}, "info", "messageInfo")
			e.portTopicParameter(r.Function, topic, info)
		}
		e.patch.Replace(list, patch.Code("($, $ $)", formatPayload(1), info, e.qualifyTyped("MessageInfo", list)))
		return
	}
	ok, err := params.At(2), "_"
	if len(e.References(ok)) > 0 {
		err = e.declareLocal(r.Function, []*types.Var{ok}, "err", "callErr")
		e.portOkParameter(r.Function, ok, err)
	}
	e.patch.Replace(list, patch.Code("($, $ uint64, $ error)", formatPayload(0), getName(1), err))
}

func (e *editor) portTopicParameter(fn ast.Node, topic *types.Var, info string) {
	if !e.IsReadOnly(topic) {
		e.prependStatements(source.Body(fn), patch.Code("$ := $.Topic", topic.Name(), info))
		return
	}
	e.infoNames[topic] = info
	for _, id := range e.References(topic) {
		e.patch.Replace(id, patch.Of(info+".Topic"))
	}
}

func (e *editor) portOkParameter(fn ast.Node, ok *types.Var, err string) {
	if !e.IsReadOnly(ok) {
		e.prependStatements(source.Body(fn), patch.Code("$ := $ == nil", ok.Name(), err))
		return
	}
	for _, id := range e.References(ok) {
		switch parent := e.Parent(id).(type) {
		case *ast.UnaryExpr:
			e.patch.Replace(parent, patch.Of(err+" != nil"))
			continue
		case *ast.BinaryExpr:
			if parent.Op == token.EQL || parent.Op == token.NEQ {
				e.patch.Wrap(id, "(", ")")
			}
		}
		e.patch.Replace(id, patch.Of(err+" == nil"))
	}
}

func (e *editor) portCallbackCalls(r analysis.PortCallback) {
	for _, call := range r.Calls {
		switch {
		case r.Role == analysis.Subscriber:
			e.replaceCall(call, patch.Of(call.Args[1]), e.formatInfo(call.Args[0]))
		case constant.BoolVal(e.TypeAndValue(call.Args[2]).Value):
			e.patch.Replace(call.Args[2], patch.Of("nil"))
		default:
			e.patch.Replace(call.Args[2], patch.Of(e.qualifyTyped("Timeout", call)))
		}
	}
}

func (e *editor) bindSpi(r analysis.BindSpi) {
	switch {
	case r.Handler != nil:
		e.patch.Replace(r.Value, patch.Of(r.Handler))
	case r.Method != "":
		e.appendSelector(r.Value, r.Method)
	default:
		name := e.declareHelper(r.Value, analysis.CallbackNames[r.Role], "new"+string(r.Role)+"Handler", func(name string) patch.Text {
			return e.formatSpiAdapter(name, r.Role, r.Value)
		})
		e.patch.Wrap(r.Value, name+"(", ")")
	}
}

func (e *editor) formatSpiAdapter(name string, role analysis.Role, at ast.Node) patch.Text {
	method, handler := "OnRspMsg(msg string, id uint64, ok bool)", "func(msg string, id uint64, err error) { spi.OnRspMsg(msg, id, err == nil) }"
	switch role {
	case analysis.Subscriber:
		method, handler = "OnRecvSubMsg(topic, msg string)", "func(msg string, info "+e.qualifyTyped("MessageInfo", at)+") { spi.OnRecvSubMsg(info.Topic, msg) }"
	case analysis.Server:
		method, handler = "OnRequest(msg string, call *"+e.qualifyTyped("Call", at)+")", "spi.OnRequest"
	}
	return patch.Code("// $ returns a handler that calls spi, or nil if spi is nil.\nfunc $(spi interface{ $ }) $ {\nif spi == nil {\nreturn nil\n}\nreturn $\n}",
		name, name, method, e.formatHandlerType(role, at), handler)
}
