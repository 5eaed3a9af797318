// Package transform turns the plans of package analysis into edits. It chooses names and spellings,
// and never whether to rewrite.
package transform

import (
	"fmt"
	"go/ast"
	"go/types"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// An editor collects the edits to one version of a program.
type editor struct {
	*source.Program
	patch *patch.Set
	// taken holds the names that these edits declare.
	taken map[scopedName]bool
	// declarations are applied last, since several variables may share one field or spec.
	declarations map[*types.Var]declaration
	// helpers are the names of the generated declarations, by what they are for.
	helpers map[helperKey]string
	// infoNames maps the topic parameter of a ported SPI method to the MessageInfo that replaces it.
	infoNames map[*types.Var]string
}

// Apply returns the new text of each file that the units edit, by name.
func Apply(p *source.Program, units []analysis.Unit) (map[string][]byte, error) {
	e := &editor{
		Program: p, patch: patch.NewSet(p), taken: map[scopedName]bool{},
		declarations: map[*types.Var]declaration{}, helpers: map[helperKey]string{}, infoNames: map[*types.Var]string{},
	}
	// The calls in a callback refer to its new parameters.
	for _, unit := range units {
		for _, rewrite := range unit.Rewrites {
			if callback, ok := rewrite.(analysis.PortCallback); ok {
				e.portCallbackSignature(callback)
			}
		}
	}
	for _, unit := range units {
		for _, rewrite := range unit.Rewrites {
			if !e.applyPort(rewrite) && !e.applyImprovement(rewrite) {
				return nil, fmt.Errorf("no edit for a %T", rewrite)
			}
		}
	}
	e.applyDeclarations()
	return e.patch.Apply()
}

func (e *editor) applyPort(rewrite analysis.Rewrite) bool {
	switch r := rewrite.(type) {
	case analysis.Rename:
		e.rename(r.Ident, r.Name)
	case analysis.RemoveSpec:
		e.patch.EraseSpec(r.Spec)
	case analysis.PortType:
		e.portType(r)
	case analysis.PortConstant:
		e.patch.Replace(r.Expr, patch.Of(e.qualifyTyped("Role"+string(r.Role), r.Expr)))
	case analysis.PortCreation:
		e.portCreation(r)
	case analysis.PortFetch:
		e.portFetch(r)
	case analysis.PortNameCheck:
		e.portNameCheck(r)
	case analysis.PortFactoryCall:
		e.portFactoryCall(r.Selector)
	case analysis.PortCall:
		e.portCall(r)
	case analysis.PortCallback:
		e.portCallbackCalls(r)
	case analysis.BindSpi:
		e.bindSpi(r)
	case analysis.WrapEndpoint:
		e.wrapEndpoint(r)
	case analysis.AdaptInterface:
		e.adaptInterface(r)
	case analysis.PortInterfaceMethod:
		e.portInterfaceMethod(r)
	case analysis.IntroduceInterface:
		e.introduceInterface(r)
	case analysis.ViewPublisher:
		e.appendSelector(r.Value, "For[string]()")
	default:
		return false
	}
	return true
}

func (e *editor) applyImprovement(rewrite analysis.Rewrite) bool {
	switch r := rewrite.(type) {
	case analysis.Substitute:
		if r.Expr != r.Operand {
			e.patch.Replace(r.Expr, patch.Of(r.Operand))
		}
	case analysis.Remove:
		e.patch.Remove(r.Statement)
	case analysis.RetypeAsPayload:
		e.retypeAsPayload(r.Var)
	case analysis.RetypeChannel:
		e.patch.Replace(r.Type.Value, patch.Of(e.qualifyTyped("Payload", r.Type)))
	case analysis.ReadPayload:
		e.patch.Replace(r.Expr, patch.Code("$.$()", e.parenthesize(r.Payload), r.Method))
	case analysis.MakePayload:
		e.makePayload(r)
	case analysis.DecodePayload:
		e.patch.Replace(r.Call, patch.Code("$.DecodeWithCodec($, $)", e.parenthesize(r.Data), r.Target, e.formatCodec(r.Codec, r.Call)))
	case analysis.FuseEncoding:
		e.fuseEncoding(r)
	case analysis.ReturnMessage:
		e.returnMessage(r)
	case analysis.SetCodec:
		e.setCodec(r)
	case analysis.ReplaceCodec:
		e.patch.Replace(r.Expr, patch.Of(e.formatCodec(r.Codec, r.Expr)))
	case analysis.GeneralizeForwarder:
		e.generalizeForwarder(r)
	case analysis.TypeInterface:
		e.typeInterface(r)
	case analysis.AddTypeParameters:
		e.addTypeParameters(r)
	case analysis.TypeTableHandler:
		e.typeTableHandler(r)
	case analysis.TypeHandler:
		e.typeHandler(r)
	case analysis.AddOption:
		e.addOption(r)
	case analysis.SplitHandler:
		e.splitHandler(r)
	case analysis.MergeReplyDecoding:
		e.mergeReplyDecoding(r)
	case analysis.Specialize:
		e.specialize(r)
	case analysis.ReturnReplies:
		e.returnReplies(r)
	default:
		return false
	}
	return true
}

// replaceCall gives a call new arguments, and keeps its function.
func (e *editor) replaceCall(call *ast.CallExpr, args ...patch.Text) {
	e.patch.Replace(call, patch.Code("$($)", call.Fun, patch.Join(", ", args...)))
}

// appendSelector turns x into x.suffix.
func (e *editor) appendSelector(x ast.Expr, suffix string) {
	switch x.(type) {
	case *ast.UnaryExpr, *ast.StarExpr:
		e.patch.Wrap(x, "(", ")")
	}
	e.patch.Wrap(x, "", "."+suffix)
}

func quoteAll[N ast.Node](nodes []N) []patch.Text {
	var texts []patch.Text
	for _, n := range nodes {
		texts = append(texts, patch.Of(n))
	}
	return texts
}

// overrideVariable returns the overrides that rename a variable within one quotation.
func (e *editor) overrideVariable(v *types.Var, name string) patch.Overrides {
	overrides := patch.Overrides{}
	for _, id := range e.References(v) {
		overrides[id] = patch.Of(name)
	}
	return overrides
}
