package marshal

import (
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// encodingMethods are the methods by which a type encodes itself.
var encodingMethods = map[Format][]string{
	Msgpack: {"EncodeMsgpack", "MarshalMsgpack", "MarshalBinary", "MarshalText"},
	JSON:    {"MarshalJSON", "MarshalJSONTo", "MarshalText", "AppendText"},
	JSONv2:  {"MarshalJSON", "MarshalJSONTo", "MarshalText", "AppendText"},
	Gob:     {"GobEncode", "MarshalBinary", "MarshalText"},
}

// CanFail reports whether the library may refuse some value that this call gives it.
func (e *Encoding) CanFail(p *source.Program) bool {
	values, complete := p.FindConcreteValues(e.Value)
	if !complete || (e.Codec.Format == Binary || e.Codec.Format == Gob) && p.ReceivesNil(e.Value) {
		return true
	}
	return slices.ContainsFunc(values, func(value source.Value) bool {
		// For a nil pointer, encoding/binary returns an error. Gob and the operator * panic instead.
		if e.Codec.Format == Binary && e.Operator != "*" && mayBeNilPointer(p, value) {
			return true
		}
		if value.Expr != nil && e.Codec.Format == JSON {
			return canJSONLiteralFail(p, value.Expr, value.Type)
		}
		return e.Codec.canFail(value.Type, nil)
	})
}

func mayBeNilPointer(p *source.Program, value source.Value) bool {
	return source.IsPointer(value.Type) && (value.Expr == nil || source.Addressed(value.Expr) == nil && p.Allocated(value.Expr) == nil)
}

// canJSONLiteralFail sees that constants and integers are finite.
func canJSONLiteralFail(p *source.Program, e ast.Expr, t types.Type) bool {
	codec := Codec{Format: JSON}
	if !codec.canFail(t, nil) {
		return false
	}
	if codec.hasEncodingMethod(t) {
		return true
	}
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && p.TypeAndValue(call.Fun).IsType() {
		basic, ok := source.Underlying(p.TypeOf(call.Args[0])).(*types.Basic)
		return !ok || basic.Info()&types.IsInteger == 0 || !isFloat(t)
	}
	lit := source.Literal(e)
	if lit == nil {
		return p.TypeAndValue(e).Value == nil || !isFloat(t)
	}
	fields, ok := source.Underlying(source.Pointee(t)).(*types.Struct)
	if !ok || codec.hasBadField(fields, func(t types.Type) bool { return !isFloat(t) && codec.canFail(t, nil) || codec.hasEncodingMethod(t) }) {
		return true
	}
	return slices.ContainsFunc(lit.Elts, func(element ast.Expr) bool {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			element = pair.Value
		}
		return canJSONLiteralFail(p, element, p.TypeOf(element))
	})
}

func isFloat(t types.Type) bool {
	basic, ok := source.Underlying(t).(*types.Basic)
	return ok && basic.Info()&types.IsFloat != 0
}

func (c Codec) canFail(t types.Type, within []types.Type) bool {
	switch {
	case c.Library != "", slices.Contains(within, t): // a recursive type may hold a cycle
		return true
	case c.Format == Protobuf:
		return canProtobufFail(t, nil)
	case source.TypeName(t, "time") == "Time":
		return c.Format != Msgpack
	case source.TypeName(t, "time") == "Duration" && c.Format == JSONv2, c.hasEncodingMethod(t):
		return true
	}
	within = append(within, t)
	canPartFail := func(part types.Type) bool { return c.canFail(part, within) }
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return c.canBasicFail(t)
	case *types.Struct:
		return c.hasBadField(t, canPartFail)
	case *types.Array:
		return canPartFail(t.Elem())
	case *types.Slice:
		return c.Format == Binary && len(within) > 1 || canPartFail(t.Elem())
	case *types.Pointer:
		return c.Format == Binary && len(within) > 1 || c.Format == Gob && len(within) > 1 || canPartFail(t.Elem())
	case *types.Map:
		key, ok := t.Key().Underlying().(*types.Basic)
		return c.Format == Binary || !ok || key.Info()&(types.IsString|types.IsInteger) == 0 || canPartFail(t.Key()) || canPartFail(t.Elem())
	}
	return true
}

func (c Codec) canBasicFail(t *types.Basic) bool {
	switch {
	case t.Info()&types.IsFloat != 0:
		return c.Format == JSON || c.Format == JSONv2 // NaN and the infinities
	case t.Info()&types.IsString != 0:
		return c.Format == JSONv2 || c.Format == Binary
	case t.Kind() == types.Int, t.Kind() == types.Uint:
		return c.Format == Binary
	}
	return t.Info()&(types.IsInteger|types.IsBoolean) == 0 || t.Kind() == types.Uintptr
}

func (c Codec) hasBadField(t *types.Struct, canFail func(types.Type) bool) bool {
	exportedCount := 0
	for i := range t.NumFields() {
		field, tag := t.Field(i), reflect.StructTag(t.Tag(i)).Get(strings.TrimSuffix(string(c.Format), "/v2"))
		isEncoded := (field.Exported() || field.Embedded()) && tag != "-" || c.Format == Binary
		// Go 1.27 refuses a whole struct for a format option.
		if strings.Contains(tag, ",format:") || c.Format == JSONv2 && tag != "" || isEncoded && canFail(field.Type()) {
			return true
		}
		if field.Exported() {
			exportedCount++
		}
	}
	return exportedCount == 0 && t.NumFields() > 0 && (c.Format == Gob || c.Format == JSONv2)
}

// canProtobufFail looks for a string, which must be UTF-8, and for a required field.
func canProtobufFail(t types.Type, within []types.Type) bool {
	if slices.Contains(within, t) {
		return true
	}
	within = append(within, t)
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Info()&types.IsString != 0
	case *types.Struct:
		for i := range t.NumFields() {
			tag := t.Tag(i)
			if t.Field(i).Name() == "extensionFields" || strings.Contains(tag, ",req,") || strings.Contains(tag, "protobuf") && canProtobufFail(t.Field(i).Type(), within) {
				return true
			}
		}
		return false
	case *types.Interface:
		return true
	}
	return slices.ContainsFunc(source.ComponentTypes(t.Underlying()), func(part types.Type) bool { return canProtobufFail(part, within) })
}

func (c Codec) hasEncodingMethod(t types.Type) bool {
	return slices.ContainsFunc(encodingMethods[c.Format], func(name string) bool {
		method, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		return method != nil
	})
}

// RunsProgramCode reports whether encoding or decoding a t may call a method that the program declares.
func RunsProgramCode(p *source.Program, t types.Type) bool {
	for part := range source.ReachableTypes(t) {
		named, ok := part.(*types.Named)
		if !ok || p.FileAt(named.Obj().Pos()) == nil {
			continue
		}
		for method := range named.Methods() {
			if isCodecMethod(method.Name()) {
				return true
			}
		}
	}
	return false
}

// isCodecMethod reports whether a marshalling library may call a method of that name.
func isCodecMethod(name string) bool {
	for _, prefix := range []string{"Marshal", "Unmarshal", "Gob", "Append"} {
		if strings.HasPrefix(name, prefix) && name != prefix {
			return true
		}
	}
	return strings.HasSuffix(name, "codeMsgpack") || name == "IsZero"
}

// IsImplicitMethod reports whether a library may find a method of that name in an interface value.
func IsImplicitMethod(name string) bool {
	return isCodecMethod(name) || slices.Contains([]string{"String", "Error", "Format", "Write", "Read"}, name)
}
