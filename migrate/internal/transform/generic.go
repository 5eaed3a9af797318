package transform

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

func (e *editor) addTypeParameters(r analysis.AddTypeParameters) {
	var declared []string
	for i, param := range r.Params {
		name := "T"
		if len(r.Params) > 1 && param.IsTarget {
			name = "Resp"
		} else if len(r.Params) > 1 {
			name = "Req"
		}
		name = e.declareLocal(r.Decl, nil, name, "M")
		typ, constraint := name, e.Text(e.FieldOf(param.Var).Type)
		if param.Var.Type().Underlying().(*types.Interface).Empty() {
			constraint = "any"
		}
		if param.IsTarget {
			typ = "*" + name
		}
		if i > 0 {
			declared[i-1] = strings.TrimSuffix(declared[i-1], " "+constraint)
		}
		declared = append(declared, name+" "+constraint)
		e.redeclare(param.Var, "", typ)
	}
	e.appendTypeParameters(r.Decl, declared)
}

// bytesSuffix matches the end of a name that would be wrong for a function of any type.
var bytesSuffix = regexp.MustCompile(`\B(Bytes|Raw|String|Payload)$`)

func (e *editor) generalizeForwarder(r analysis.GeneralizeForwarder) {
	typeParam := e.declareLocal(r.Decl, nil, "T", "M")
	e.appendTypeParameters(r.Decl, []string{typeParam + " any"})
	e.redeclare(r.Param, "", typeParam)
	if _, isConversion := r.Payload.(*ast.CallExpr); isConversion {
		e.patch.Replace(r.Payload, patch.Of(r.Param.Name()))
	}

	takesCodec, name := r.Codec.Format == "", r.Decl.Name.Name
	if takesCodec || bytesSuffix.MatchString(name) {
		name = e.nameGenericForwarder(r, takesCodec)
	}
	for _, caller := range r.Callers {
		e.rename(e.CalleeIdent(caller.Call), name)
		if takesCodec {
			e.appendCodecArgument(caller)
		}
	}
	if !takesCodec {
		e.rename(r.Decl.Name, name)
		return
	}
	e.appendCodecParameter(r.Decl.Type.Params, getCodecName(r.Decl), true)
	if r.SendsDirectly {
		e.setCodecArgument(r.Send, getCodecName(r.Decl))
	}
	e.patch.Replace(r.Decl.Name, patch.Of(name))
	e.patch.Before(r.Decl, e.formatBytesWrapper(r.Decl, name))
}

func (e *editor) appendCodecParameter(params *ast.FieldList, name string, needsName bool) {
	last := params.List[len(params.List)-1]
	if last.Names == nil && !needsName {
		name = ""
	}
	e.patch.Wrap(last, "", ", "+name+" "+e.qualifyTyped("Codec", last))
}

func (e *editor) appendCodecArgument(caller analysis.ForwarderCall) {
	var codec string
	if caller.Codec.Format == "" {
		codec = getCodecName(e.Function(caller.Call))
	} else {
		codec = e.formatCodec(caller.Codec, caller.Call)
	}
	e.replaceCall(caller.Call, append(quoteAll(caller.Call.Args), patch.Of(codec))...)
}

func (e *editor) nameGenericForwarder(r analysis.GeneralizeForwarder, takesCodec bool) string {
	name := bytesSuffix.ReplaceAllString(r.Decl.Name.Name, "") + map[bool]string{true: "WithCodec", false: "Message"}[takesCodec]
	var users []ast.Expr
	isLocal := true
	for _, caller := range r.Callers {
		isLocal = isLocal && e.FileAt(caller.Call.Pos()).Pkg == e.FileAt(r.Decl.Pos()).Pkg
		if sel := e.Member(caller.Call.Fun); sel != nil {
			users = append(users, sel.X)
		}
	}
	if takesCodec && isLocal {
		name = uncapitalize(name)
	}
	return e.declareSibling(r.Decl, users, name)
}

// getCodecName returns the name of a forwarder's new parameter.
func getCodecName(fn ast.Node) string {
	return pickName(func(name string) bool { return !source.UsesName(fn, name) }, "codec", "messageCodec")
}

// formatBytesWrapper returns a function with decl's signature that calls its generic twin. It takes
// over decl's comment, which precedes it.
func (e *editor) formatBytesWrapper(decl *ast.FuncDecl, twin string) patch.Text {
	sig := e.Signature(decl)
	var args []string
	for param := range sig.Params().Variables() {
		if args = append(args, param.Name()); !token.IsIdentifier(param.Name()) || param.Name() == "_" {
			args[len(args)-1] = e.formatZero(param.Type(), decl)
		}
	}
	call := twin + "(" + strings.Join(args, ", ") + ", " + e.qualify(source.AdaptersPath, "Raw", decl) + "())"
	if sig.Recv() != nil {
		call = sig.Recv().Name() + "." + call
	}
	if sig.Results().Len() > 0 {
		call = "return " + call
	}
	return patch.Code("${\n$\n}\n\n// $ sends a message of any type, which $ encodes.", e.Between(decl.Pos(), decl.Body.Pos()), call, twin, getCodecName(decl))
}
