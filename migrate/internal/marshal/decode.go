package marshal

import (
	"go/ast"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A Decoding is a library call that decodes Data into Target, and returns an error.
type Decoding struct {
	Call  *ast.CallExpr
	Codec Codec
	// Data has no conversions around it.
	Data, Target ast.Expr
	// Temporaries declare the variables that hold the reader and the decoder.
	Temporaries []ast.Stmt
}

// RecognizeDecoding returns nil unless call is a Decoding.
func RecognizeDecoding(p *source.Program, call *ast.CallExpr) *Decoding {
	fn := p.Callee(call)
	if fn == nil || len(call.Args) == 0 {
		return nil
	}
	d := &Decoding{Call: call, Target: call.Args[len(call.Args)-1]}
	switch {
	case fn.Name() == "Unmarshal" && len(call.Args) == 2:
		d.Codec, d.Data = getLibraryCodec(p, fn), call.Args[0]
	case fn.Name() == "Decode" && source.IsFrom(fn, "encoding/gob"):
		d.Codec, d.Data = Codec{Format: Gob}, findReaderData(p, findConstructorArgument(p, call, "encoding/gob.NewDecoder"))
	case fn.Name() == "Read" && source.IsFrom(fn, "encoding/binary") && len(call.Args) == 3:
		d.Codec, d.Data = getBinaryCodec(p, call.Args[1]), findReaderData(p, call.Args[0])
	}
	if d.Codec.Format == "" || d.Data == nil {
		return nil
	}
	d.Data = StripConversions(p, d.Data)
	for user := ast.Node(call); !source.Contains(user, d.Data); user = d.Temporaries[len(d.Temporaries)-1] {
		for id := range source.All[*ast.Ident](user) {
			if v := p.Local(id); v != nil && p.UsedObject(id) != nil && !source.Contains(d.Target, id) && resolveTemporary(p, id) != ast.Expr(id) {
				d.Temporaries = append(d.Temporaries, p.Statement(p.Declaration(v)))
				break
			}
		}
	}
	if v := p.Local(d.Data); d.Temporaries != nil && (v == nil || !p.MeansTheSame(d.Data, call.Pos()) || len(p.Stores(v)) > 1 && !p.IsReadOnly(v)) {
		return nil
	}
	return d
}

var readerConstructors = []string{"strings.NewReader", "bytes.NewReader", "bytes.NewBuffer", "bytes.NewBufferString"}

func findReaderData(p *source.Program, reader ast.Expr) ast.Expr {
	if reader == nil {
		return nil
	}
	if call, ok := resolveTemporary(p, reader).(*ast.CallExpr); ok && slices.Contains(readerConstructors, p.CalleeName(call)) {
		return call.Args[0]
	}
	return nil
}
