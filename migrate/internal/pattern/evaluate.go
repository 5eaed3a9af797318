package pattern

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

const (
	maxDepth        = 12
	maxAlternatives = 64
	maxSteps        = 4096
)

// Evaluate returns patterns that together match every value of e.
func Evaluate(p *source.Program, e ast.Expr) []Pattern {
	return (&evaluator{Program: p}).evaluate(e, nil, 0)
}

// EvaluateForReport is Evaluate without the values that only tests supply, and without the zero
// value of a field that is assigned. stack holds the calls that lead to e, innermost first.
func EvaluateForReport(p *source.Program, e ast.Expr, stack []*ast.CallExpr) []Pattern {
	return (&evaluator{Program: p, forReport: true, inTest: p.FileAt(e.Pos()).IsTest()}).evaluate(e, stack, 0)
}

type evaluator struct {
	*source.Program
	forReport, inTest bool
	stepCount         int
}

var unknown = []Pattern{Any}

func (ev *evaluator) evaluate(e ast.Expr, stack []*ast.CallExpr, depth int) []Pattern {
	if ev.stepCount++; e == nil || depth > maxDepth || ev.stepCount > maxSteps {
		return unknown
	}
	e = ast.Unparen(e)
	if value := ev.TypeAndValue(e).Value; value != nil && value.Kind() == constant.String {
		return []Pattern{{constant.StringVal(value)}}
	}
	if !isString(ev.TypeOf(e)) {
		return unknown
	}
	switch e := e.(type) {
	case *ast.BinaryExpr:
		return multiply(ev.evaluate(e.X, stack, depth), ev.evaluate(e.Y, stack, depth))
	case *ast.CallExpr:
		return ev.evaluateCall(e, stack, depth+1)
	}
	if v := ev.Var(e); v != nil {
		return ev.evaluateVariable(v, stack, depth+1)
	}
	return unknown
}

func isString(t types.Type) bool {
	basic, ok := source.Underlying(t).(*types.Basic)
	return ok && basic.Info()&types.IsString != 0
}

func multiply(left, right []Pattern) []Pattern {
	if len(left)*len(right) > maxAlternatives {
		return unknown
	}
	var product []Pattern
	for _, a := range left {
		for _, b := range right {
			product = append(product, a.concat(b))
		}
	}
	return product
}

var formatVerb = regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z%]`)

func (ev *evaluator) evaluateCall(call *ast.CallExpr, stack []*ast.CallExpr, depth int) []Pattern {
	if ev.TypeAndValue(call.Fun).IsType() {
		return ev.evaluate(call.Args[0], stack, depth)
	}
	if result := ev.SoleResult(ev.Callee(call)); result != nil {
		return ev.evaluate(result, slices.Concat([]*ast.CallExpr{call}, stack), depth)
	}
	if ev.CalleeName(call) == "fmt.Sprint" && len(call.Args) > 0 && ev.TypeAndValue(call.Args[0]).Value != nil {
		return multiply(ev.evaluate(call.Args[0], stack, depth), unknown)
	}
	if ev.CalleeName(call) != "fmt.Sprintf" || ev.TypeAndValue(call.Args[0]).Value == nil || call.Ellipsis.IsValid() {
		return unknown
	}
	format := constant.StringVal(ev.TypeAndValue(call.Args[0]).Value)
	verbs, literals := formatVerb.FindAllString(format, -1), formatVerb.Split(format, -1)
	if len(verbs) != len(call.Args)-1 || strings.Contains(format, "%%") || strings.ContainsAny(strings.Join(verbs, ""), "[*") {
		return unknown
	}
	result := []Pattern{{literals[0]}}
	for i, verb := range verbs {
		operand := unknown
		if arg := call.Args[i+1]; (verb == "%s" || verb == "%v") && types.NewMethodSet(ev.TypeOf(arg)).Len() == 0 {
			operand = ev.evaluate(arg, stack, depth)
		}
		result = multiply(multiply(result, operand), []Pattern{{literals[i+1]}})
	}
	return result
}

func (ev *evaluator) evaluateVariable(v *types.Var, stack []*ast.CallExpr, depth int) []Pattern {
	if owner := ev.Owner(v); owner != nil {
		if !ev.IsReadOnly(v) {
			return unknown
		}
		if decl, ok := owner.(*ast.FuncDecl); ok && len(stack) > 0 && ev.FuncDecl(ev.Callee(stack[0])) == decl {
			return ev.evaluate(ev.Argument(stack[0], v), stack[1:], depth)
		}
		calls, complete := ev.AllCalls(owner)
		if !complete {
			return unknown
		}
		var values []ast.Expr
		for _, call := range calls {
			values = append(values, ev.Argument(call, v))
		}
		return ev.evaluateAll(values, nil, depth)
	}
	if definition := ev.Definition(v); definition != nil && source.IsLocal(v) {
		return ev.evaluate(definition, stack, depth)
	}
	if v.IsField() {
		return ev.evaluateField(v, depth)
	}
	// A package-level variable may also be set by the linker's -X flag.
	return ev.evaluateAll(ev.findElements(v), stack, depth)
}

// evaluateField gives up on an exported field, which reflection may set.
func (ev *evaluator) evaluateField(field *types.Var, depth int) []Pattern {
	if field.Exported() || !ev.IsFullySeen(field) {
		return unknown
	}
	for _, id := range ev.References(field) {
		access, target := ev.AccessOf(id)
		if assign, ok := ev.Parent(target).(*ast.AssignStmt); access == source.Address || access == source.Write && (!ok || assign.Tok != token.ASSIGN) {
			return unknown
		}
	}
	var values []ast.Expr
	for _, store := range ev.Stores(field) {
		values = append(values, store.Value)
	}
	patterns := ev.evaluateAll(values, nil, depth)
	if ev.forReport {
		return patterns
	}
	return append(slices.Clip(patterns), Pattern{""})
}

// findElements returns the elements of the literal that the loop variable v ranges over, or nil.
func (ev *evaluator) findElements(v *types.Var) []ast.Expr {
	id := ev.Declaration(v)
	if loop, ok := ev.Parent(id).(*ast.RangeStmt); ok && loop.Value == ast.Expr(id) && ev.IsReadOnly(v) {
		if lit, ok := loop.X.(*ast.CompositeLit); ok {
			return lit.Elts
		}
	}
	return nil
}

func (ev *evaluator) evaluateAll(values []ast.Expr, stack []*ast.CallExpr, depth int) []Pattern {
	var patterns []Pattern
	for _, value := range values {
		if value == nil || !ev.forReport || ev.inTest || !ev.FileAt(value.Pos()).IsTest() {
			patterns = append(patterns, ev.evaluate(value, stack, depth)...)
		}
	}
	if len(patterns) == 0 || len(patterns) > maxAlternatives {
		return unknown
	}
	return patterns
}
