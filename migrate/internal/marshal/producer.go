package marshal

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A Producer is the statements that make a payload:
//
//	data, err := json.Marshal(value) // Assignment
//	if err != nil { ... }            // Check
//	payload := string(data)          // one of Declarations
type Producer struct {
	Encoding
	source.ErrorCheck
	// Declarations are those of the buffer, the encoder, and the variables that copy the payload.
	Declarations []ast.Stmt
	// Reads are the uses of the payload, with their conversions.
	Reads []ast.Expr
}

// Statements returns all listed statements that only serve to make the payload.
func (pr *Producer) Statements() []ast.Stmt {
	all := slices.Concat(pr.Declarations, []ast.Stmt{pr.Statement, pr.Check})
	return slices.Compact(slices.DeleteFunc(all, func(s ast.Stmt) bool { return s == nil }))
}

// FindProducer returns the code that makes the payload e, or nil if that is not one Encoding.
func FindProducer(p *source.Program, e ast.Expr) *Producer { return findProducer(p, e, 0) }

func findProducer(p *source.Program, e ast.Expr, depth int) *Producer {
	operand := StripConversions(p, e)
	if call, ok := operand.(*ast.CallExpr); ok {
		if buffer := findBuffer(p, call); buffer != nil {
			return findBufferProducer(p, buffer, depth)
		}
		if encoding := recognizeEncoding(p, call, depth); encoding != nil && encoding.Buffer == nil {
			return &Producer{Encoding: *encoding, Reads: []ast.Expr{AddConversions(p, operand)}}
		}
		return nil
	}
	v := p.Local(operand)
	if v == nil || p.Owner(v) != nil {
		return nil
	}
	store, reads := p.FindReachingStore(operand.(*ast.Ident))
	if store == nil {
		return nil
	}
	call, _ := StripConversions(p, store.Value).(*ast.CallExpr)
	if call == nil || findBuffer(p, call) != nil {
		return findProducer(p, store.Value, depth)
	}
	encoding := recognizeEncoding(p, call, depth)
	if encoding == nil || encoding.Buffer != nil || store.Index > 0 {
		return nil
	}
	pr := &Producer{Encoding: *encoding}
	check, ok := p.FindErrorCheck(AddConversions(p, call))
	pr.ErrorCheck = check
	for _, id := range reads {
		pr.addRead(p, id)
	}
	if !ok {
		return nil
	}
	return pr
}

// addRead follows the payload into a variable that only copies it.
func (pr *Producer) addRead(p *source.Program, e ast.Expr) {
	e = AddConversions(p, e)
	copied := p.Defines(e)
	if copied == nil || !source.IsLocal(copied) || !p.IsReadOnly(copied) || !IsBytes(copied.Type()) || !p.IsDeclaredAlone(copied) {
		pr.Reads = append(pr.Reads, e)
		return
	}
	pr.Declarations = append(pr.Declarations, p.Statement(e))
	for _, id := range p.References(copied) {
		pr.addRead(p, id)
	}
}

// findBuffer returns b for b.String() or b.Bytes(), where b is a local buffer.
func findBuffer(p *source.Program, call *ast.CallExpr) *types.Var {
	if slices.Contains([]string{"(*bytes.Buffer).String", "(*bytes.Buffer).Bytes", "(*strings.Builder).String"}, p.CalleeName(call)) {
		return p.Local(p.Member(call.Fun).X)
	}
	return nil
}

// findBufferProducer accepts a new buffer that one encoding call writes, before anything reads it.
func findBufferProducer(p *source.Program, buffer *types.Var, depth int) *Producer {
	if !p.IsDeclaredAlone(buffer) || !p.StartsAsZero(buffer) {
		return nil
	}
	declaration := p.Statement(p.Declaration(buffer))
	var pr *Producer
	for _, id := range p.References(buffer) {
		if sel, ok := p.Parent(id).(*ast.SelectorExpr); ok && pr != nil && p.CallOf(sel) != nil && findBuffer(p, p.CallOf(sel)) != nil {
			if _, later := p.Gap(pr.Statement, id); later == nil && !source.Contains(pr.Success, id) {
				return nil
			}
			pr.addRead(p, p.CallOf(sel))
			continue
		}
		if pr != nil {
			return nil
		}
		if pr = findBufferWriter(p, id, depth); pr == nil || p.Repeats(pr.Call, buffer.Pos()) {
			return nil
		}
	}
	pr.Declarations = append(pr.Declarations, declaration)
	return pr
}

func findBufferWriter(p *source.Program, buffer *ast.Ident, depth int) *Producer {
	stmt := p.Statement(buffer)
	var declarations []ast.Stmt
	// In "encoder := gob.NewEncoder(&buffer)" the call comes later.
	if assign, ok := stmt.(*ast.AssignStmt); ok {
		if encoder := p.Defines(assign.Rhs[0]); encoder != nil && source.TypeName(source.Pointee(encoder.Type()), "encoding/gob") != "" && len(p.References(encoder)) == 1 {
			declarations, stmt = []ast.Stmt{stmt}, p.Statement(p.References(encoder)[0])
		}
	}
	for call := range source.All[*ast.CallExpr](stmt) {
		encoding := recognizeEncoding(p, call, depth)
		if encoding == nil || encoding.Buffer != ast.Expr(buffer) && (encoding.Buffer == nil || source.Addressed(encoding.Buffer) != ast.Expr(buffer)) {
			continue
		}
		if check, ok := p.FindErrorCheck(call); ok {
			return &Producer{Encoding: *encoding, ErrorCheck: check, Declarations: declarations}
		}
	}
	return nil
}
