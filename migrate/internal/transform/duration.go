package transform

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"strconv"
	"time"

	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// formatMilliseconds returns a count of milliseconds as a time.Duration.
func (e *editor) formatMilliseconds(count operand, at ast.Node) patch.Text {
	qualify := func(name string) string { return e.qualify("time", name, at) }
	if duration := e.findDuration(count.expr); duration != nil {
		if value := e.TypeAndValue(duration).Value; value != nil && isWholeMilliseconds(value) {
			return patch.Of(duration)
		}
		return patch.Code("$.Truncate($)", e.parenthesize(duration), qualify("Millisecond"))
	}
	if value := e.TypeAndValue(count.expr).Value; value != nil {
		ms, _ := constant.Int64Val(constant.ToInt(value))
		_, isLiteral := count.expr.(*ast.BasicLit)
		switch named, _ := e.Object(count.expr).(*types.Const); {
		case ms > math.MaxInt64/int64(time.Millisecond):
			return patch.Code("100 * 365 * 24 * $", qualify("Hour")) // the legacy API's limit
		case ms <= 0 && named == nil:
			return patch.Of("0")
		case isLiteral && ms == 1000:
			return patch.Of(qualify("Second"))
		case isLiteral && ms%1000 == 0:
			return patch.Code("$*$", strconv.FormatInt(ms/1000, 10), qualify("Second"))
		case isLiteral, named != nil && named.Type() == types.Typ[types.UntypedInt]:
			return patch.Code("$*$", count.text, qualify("Millisecond"))
		}
	}
	return patch.Code("$($) * $", qualify("Duration"), count.text, qualify("Millisecond"))
}

func isWholeMilliseconds(duration constant.Value) bool {
	nanoseconds, _ := constant.Int64Val(duration)
	return nanoseconds%int64(time.Millisecond) == 0
}

// findDuration returns d for int(d.Milliseconds()) or int(d / time.Millisecond), and otherwise nil.
func (e *editor) findDuration(count ast.Expr) ast.Expr {
	conversion, ok := ast.Unparen(count).(*ast.CallExpr)
	if !ok || !e.TypeAndValue(conversion.Fun).IsType() {
		return nil
	}
	switch inner := ast.Unparen(conversion.Args[0]).(type) {
	case *ast.CallExpr:
		if e.CalleeName(inner) == "(time.Duration).Milliseconds" && source.TypeName(e.TypeOf(e.Member(inner.Fun).X), "time") != "" {
			return e.Member(inner.Fun).X
		}
	case *ast.BinaryExpr:
		if unit := e.Object(inner.Y); inner.Op == token.QUO && source.IsFrom(unit, "time") && unit.Name() == "Millisecond" {
			return inner.X
		}
	}
	return nil
}

func (e *editor) parenthesize(x ast.Expr) patch.Text {
	switch x.(type) {
	case *ast.BinaryExpr, *ast.UnaryExpr, *ast.StarExpr:
		return patch.Code("($)", x)
	}
	return patch.Of(x)
}
