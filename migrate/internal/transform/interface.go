package transform

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// introduceInterface appends the declaration to its file, so that no line moves.
func (e *editor) introduceInterface(r analysis.IntroduceInterface) {
	home, role := e.FileAt(r.Home.Pos()), string(analysis.HandleRoles[r.Kind])
	names := []string{uncapitalize(role), "bus" + role}
	if slices.ContainsFunc(r.Vars, func(v *types.Var) bool { return e.FileAt(v.Pos()).Pkg != home.Pkg }) {
		names = []string{role, "Bus" + role}
	}
	name := e.declareGlobal(r.Home, names...)
	var methods []patch.Text
	for _, method := range r.Methods {
		signature := strings.TrimPrefix(e.formatType(method.Signature(), r.Home), "func")
		methods = append(methods, patch.Of(method.Name()+strings.ReplaceAll(signature, e.qualify(source.LegacyPath, "STRING", r.Home), "string")))
	}
	e.patch.After(home.Syntax.Decls[len(home.Syntax.Decls)-1],
		patch.Code("\n// $ is the part of a $ that this package uses.\ntype $ interface {\n$\n}", name, strings.ToLower(role), name, patch.Lines(methods...)))
	for _, setUp := range r.SetUps {
		assign := setUp.Assignment
		variable := e.declareLocal(e.Parent(assign), nil, uncapitalize(e.Member(assign.Lhs[0]).Sel.Name), "api")
		e.patch.Replace(assign, patch.Code("$ := $; $ = $", variable, assign.Rhs[0], assign.Lhs[0], variable))
		for _, read := range setUp.Reads {
			e.patch.Replace(read, patch.Of(variable))
		}
	}
	for _, v := range r.Vars {
		e.redeclare(v, "", e.getQualifier(home.Pkg.Path(), home.Pkg.Name(), e.findDeclaration(v))+name)
		for _, id := range e.References(v) {
			if v.Embedded() {
				e.rename(id, name)
			}
		}
	}
}

func (e *editor) adaptInterface(r analysis.AdaptInterface) {
	base := strings.TrimPrefix(analysis.TypedName(r.Kind), "Multi")
	if named, ok := types.Unalias(r.Interface).(*types.Named); ok {
		base = named.Obj().Name()
	}
	purpose, endpoint := r.Kind+" as "+r.Interface.String(), e.formatCounterpart(r.Kind, r.Value)
	adapter := e.declareHelper(r.Value, purpose, uncapitalize(base)+"Adapter", func(name string) patch.Text {
		parts := []patch.Text{patch.Code("// $ gives a typed endpoint the methods of $.\ntype $ struct{ $ }", name, base, name, endpoint)}
		for method := range r.Interface.Underlying().(*types.Interface).Methods() {
			if !analysis.Methods[method.Name()].Unchanged {
				signature, body := e.formatForwarder(r.Kind, method, patch.Of("a."+analysis.TypedName(r.Kind)), r.ReturnsErrors, r.Value)
				parts = append(parts, patch.Code("func (a $) $$ {\n$\n}", name, method.Name(), signature, body))
			}
		}
		return patch.Join("\n\n", parts...)
	})
	if !r.KeepsNil {
		e.patch.Wrap(r.Value, adapter+"{", "}")
		return
	}
	constructor := e.declareHelper(r.Value, "nil "+purpose, "new"+capitalize(adapter), func(name string) patch.Text {
		return patch.Code("// $ returns nil for a nil endpoint.\nfunc $(endpoint $) $ {\nif endpoint == nil {\nreturn nil\n}\nreturn ${endpoint}\n}",
			name, name, endpoint, e.formatType(r.Interface, r.Value), adapter)
	})
	e.patch.Wrap(r.Value, constructor+"(", ")")
}

func (e *editor) portInterfaceMethod(r analysis.PortInterfaceMethod) {
	e.patch.Replace(r.Type.Results, patch.Of("error"))
	for _, ret := range r.Returns {
		result := ast.Unparen(ret.Results[0])
		formatFailure := func() patch.Text {
			return patch.Code("return $($)", e.qualify("errors", "New", ret), strconv.Quote(r.Name.Name+" failed"))
		}
		negation, _ := result.(*ast.UnaryExpr)
		switch value := e.TypeAndValue(result).Value; {
		case value != nil && constant.BoolVal(value):
			e.patch.Replace(ret, patch.Of("return nil"))
		case value != nil:
			e.patch.Replace(ret, formatFailure())
		case negation != nil && negation.Op == token.NOT && e.IsPure(negation):
			e.patch.Replace(ret, patch.Code("if $ {\n$\n}\nreturn nil", negation.X, formatFailure()))
		default:
			e.patch.Replace(ret, patch.Code("if $ {\nreturn nil\n}\n$", result, formatFailure()))
		}
	}
}

// typeInterface has each implementation that is no endpoint encode the message itself.
func (e *editor) typeInterface(r analysis.TypeInterface) {
	takesCodec := r.Codec.Format == ""
	rename := func(id *ast.Ident) {
		if takesCodec {
			e.rename(id, id.Name+"WithCodec")
		}
	}
	for _, view := range r.Views {
		typed := patch.Code("$.For[$]()", e.Member(view.Fun).X, e.formatType(r.Type, view))
		if !takesCodec {
			typed = patch.Code("$.ForWithCodec[$]($)", e.Member(view.Fun).X, e.formatType(r.Type, view), e.formatCodec(r.Codec, view))
		}
		e.patch.Replace(view, typed)
	}
	for _, caller := range r.Callers {
		if rename(e.CalleeIdent(caller.Call)); takesCodec {
			e.appendCodecArgument(caller)
		}
	}
	for _, param := range r.Params {
		field := e.FieldOf(param)
		list := e.Parent(field).(*ast.FieldList)
		owner := e.Parent(e.Parent(list))
		decl, _ := owner.(*ast.FuncDecl)
		encodes := decl != nil && (r.CanFail || len(e.References(param)) > 0)
		codec := getCodecName(owner)
		e.redeclare(param, "", e.formatType(r.Type, field))
		rename(e.Declaration(e.DeclaringObject(param)))
		if takesCodec {
			e.appendCodecParameter(list, codec, encodes)
		} else if encodes {
			codec = e.formatCodec(r.Codec, field)
		}
		if index := slices.IndexFunc(r.Sends, func(send *ast.CallExpr) bool { return source.Contains(owner, send) }); index >= 0 {
			e.setCodecArgument(r.Sends[index], codec)
		} else if encodes {
			e.encodeParameter(decl, param, codec)
		}
	}
}

// encodeParameter turns a parameter into a local variable that holds the encoding of a new parameter.
func (e *editor) encodeParameter(decl *ast.FuncDecl, param *types.Var, codec string) {
	message, err := e.declareLocal(decl, nil, "message", "value"), e.declareLocal(decl, nil, "err", "encodeErr")
	payload := "_"
	if len(e.References(param)) > 0 {
		payload = param.Name()
	}
	if param.Name() != "" {
		e.redeclare(param, message, "")
	}
	for _, field := range decl.Type.Params.List {
		if field.Names == nil {
			e.patch.Wrap(field, map[bool]string{true: message, false: "_"}[field == e.FieldOf(param)]+" ", "")
		}
	}
	e.prependStatements(decl.Body, patch.Code("$, $ := $($, $)\nif $ != nil {\nreturn $\n}", payload, err, e.qualifyTyped("Encode", decl), codec, message, err, err))
}
