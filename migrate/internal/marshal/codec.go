// Package marshal recognizes the calls that encode and decode payloads, and names the codec that
// gives the same bytes.
package marshal

import (
	"go/ast"
	"go/constant"
	"go/types"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A Format is a serialization format, spelt as its codec's Name is.
type Format string

// The formats that have a codec of their own.
const (
	Raw      Format = "raw"
	Msgpack  Format = "msgpack"
	JSON     Format = "json"
	JSONv2   Format = "json/v2"
	Gob      Format = "gob"
	Binary   Format = "binary"
	Protobuf Format = "protobuf"
)

// Constructors are the functions of package adapters that return each format's codec.
var Constructors = map[Format]string{Raw: "Raw", Msgpack: "Msgpack", JSON: "JSON", JSONv2: "JSONv2", Gob: "Gob", Binary: "Binary"}

// ProtobufLibrary is the import path of proto.Marshal.
const ProtobufLibrary = "google.golang.org/protobuf/proto"

var formatsByLibrary = map[string]Format{
	"github.com/vmihailenco/msgpack/v5": Msgpack,
	"encoding/json":                     JSON,
	"encoding/json/v2":                  JSONv2,
	ProtobufLibrary:                     Protobuf,
}

// A Codec identifies a value of wrapper.Codec. The zero value is an unknown one.
type Codec struct {
	Format Format
	// ByteOrder is a variable of encoding/binary, for Binary.
	ByteOrder string
	// Library is the import path of Marshal and Unmarshal, for a format without a codec of its own.
	Library string
	// Unchecked says that a value which cannot be encoded is sent as an empty payload.
	Unchecked bool
	// Encoder is the program's own function for encoding, which handles a failure its own way, or nil.
	Encoder *types.Func
}

// RawCodec carries strings and byte slices as they are.
var RawCodec = Codec{Format: Raw}

// ForDecoding returns the codec without what only affects encoding.
func (c Codec) ForDecoding() Codec {
	c.Unchecked, c.Encoder = false, nil
	return c
}

// ParseCodec returns the codec that an expression constructs, or the zero Codec.
func ParseCodec(p *source.Program, e ast.Expr) Codec {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok {
		if definition := p.Definition(p.Var(e)); definition != nil {
			return ParseCodec(p, definition)
		}
		return Codec{}
	}
	callee := p.CalleeName(call)
	if callee == source.ProtobufPath+".Codec" {
		return Codec{Format: Protobuf}
	}
	switch name := strings.TrimPrefix(callee, source.AdaptersPath+"."); {
	case name == callee:
	case name == "Unchecked":
		codec := ParseCodec(p, call.Args[0])
		codec.Unchecked = codec.Format != ""
		return codec
	case name == "EncodeWith", name == "MustEncodeWith":
		codec := ParseCodec(p, call.Args[0])
		if encoder, ok := p.Object(call.Args[1]).(*types.Func); ok && codec.Format != "" && isEncoder(encoder) && wrapsCodec(p, encoder, codec) {
			codec.Encoder = encoder
			return codec
		}
	case name == "Binary":
		return getBinaryCodec(p, call.Args[0])
	case name == "NewCodec" && p.TypeAndValue(call.Args[0]).Value != nil:
		codec := Codec{Format: Format(constant.StringVal(p.TypeAndValue(call.Args[0]).Value))}
		if fn, ok := p.Object(call.Args[1]).(*types.Func); ok && getLibraryCodec(p, fn).Format == codec.Format {
			return getLibraryCodec(p, fn)
		}
	case len(call.Args) == 0:
		for format, constructor := range Constructors {
			if constructor == name {
				return Codec{Format: format}
			}
		}
	}
	return Codec{}
}

func getBinaryCodec(p *source.Program, order ast.Expr) Codec {
	if definition := p.Definition(p.Var(order)); definition != nil {
		return getBinaryCodec(p, definition)
	}
	if v := p.Var(order); v != nil && source.IsFrom(v, "encoding/binary") {
		return Codec{Format: Binary, ByteOrder: v.Name()}
	}
	return Codec{}
}

// getLibraryCodec returns the codec for a library's Marshal or Unmarshal function.
func getLibraryCodec(p *source.Program, fn *types.Func) Codec {
	if fn == nil || fn.Pkg() == nil || fn.Signature().Recv() != nil || p.FileAt(fn.Pos()) != nil {
		return Codec{}
	}
	if format := formatsByLibrary[fn.Pkg().Path()]; format != "" {
		return Codec{Format: format}
	}
	if hasFunction(fn.Pkg(), "Marshal", anyType, bytesType, errorType) && hasFunction(fn.Pkg(), "Unmarshal", bytesType, anyType, errorType) {
		return Codec{Format: Format(fn.Pkg().Name()), Library: fn.Pkg().Path()}
	}
	return Codec{}
}

// hasFunction reports whether pkg has a function with these parameter and result types.
func hasFunction(pkg *types.Package, name string, expected ...types.Type) bool {
	fn, ok := pkg.Scope().Lookup(name).(*types.Func)
	if !ok || len(source.ComponentTypes(fn.Type())) != len(expected) {
		return false
	}
	for i, t := range source.ComponentTypes(fn.Type()) {
		if !types.Identical(t, expected[i]) {
			return false
		}
	}
	return true
}

var (
	anyType   = types.Universe.Lookup("any").Type()
	errorType = types.Universe.Lookup("error").Type()
	bytesType = types.NewSlice(types.Universe.Lookup("byte").Type())
)

// IsString reports whether t is string itself.
func IsString(t types.Type) bool {
	basic, ok := types.Unalias(t).(*types.Basic)
	return ok && basic.Info()&types.IsString != 0
}

// IsByteSlice reports whether t is []byte itself.
func IsByteSlice(t types.Type) bool { return t != nil && types.Identical(t, bytesType) }

// IsBytes reports whether t is string or []byte.
func IsBytes(t types.Type) bool { return IsString(t) || IsByteSlice(t) }

// StripConversions returns the operand of any conversions between strings and byte slices.
func StripConversions(p *source.Program, e ast.Expr) ast.Expr {
	for {
		call, ok := ast.Unparen(e).(*ast.CallExpr)
		if !ok || !p.TypeAndValue(call.Fun).IsType() || !IsBytes(p.TypeOf(call)) || !IsBytes(p.TypeOf(call.Args[0])) {
			return ast.Unparen(e)
		}
		e = call.Args[0]
	}
}

// AddConversions is the reverse: it returns the outermost such conversion of e, or e.
func AddConversions(p *source.Program, e ast.Expr) ast.Expr {
	for {
		call, ok := p.Parent(e).(*ast.CallExpr)
		if !ok || !p.TypeAndValue(call.Fun).IsType() || !IsBytes(p.TypeOf(call)) {
			return e
		}
		e = call
	}
}

// resolveTemporary returns the definition of a local variable that only e uses, and otherwise e.
func resolveTemporary(p *source.Program, e ast.Expr) ast.Expr {
	if v := p.Local(e); v != nil && len(p.References(v)) == 1 && p.Initializer(v) != nil && p.IsDeclaredAlone(v) && !p.Repeats(e, v.Pos()) {
		return ast.Unparen(p.Initializer(v))
	}
	return ast.Unparen(e)
}

// findConstructorArgument returns x if the receiver of call is constructor(x), and otherwise nil.
func findConstructorArgument(p *source.Program, call *ast.CallExpr, constructor string) ast.Expr {
	if sel := p.Member(call.Fun); sel != nil {
		if inner, ok := resolveTemporary(p, sel.X).(*ast.CallExpr); ok && p.CalleeName(inner) == constructor {
			return inner.Args[0]
		}
	}
	return nil
}
