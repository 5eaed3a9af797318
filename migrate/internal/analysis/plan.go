package analysis

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A Unit is rewrites that are applied together or not at all.
type Unit struct {
	// Anchors are nodes in the files that the unit is about. Those of a port include its creations.
	Anchors  []ast.Node
	Rewrites []Rewrite
}

// A Rewrite is one of this package's plan types. Each describes an edit that keeps behaviour.
type Rewrite any

// Rename replaces an identifier.
type Rename struct {
	Ident *ast.Ident
	Name  string
}

// Substitute replaces an expression with one of its operands.
type Substitute struct{ Expr, Operand ast.Expr }

// Remove deletes a statement.
type Remove struct{ Statement ast.Stmt }

// RetypeAsPayload changes a variable, field, parameter or result from bytes to wrapper.Payload.
type RetypeAsPayload struct{ Var *types.Var }

// ReadPayload replaces Expr with a call of a Payload's String, Bytes or Len method.
type ReadPayload struct {
	Expr, Payload ast.Expr
	Method        string
}

// RetypeChannel makes Payload the element of a channel type.
type RetypeChannel struct{ Type *ast.ChanType }

// MakePayload turns bytes into a Payload.
type MakePayload struct {
	Expr   ast.Expr
	IsZero bool
}

// DecodePayload replaces a library's decoding call with the Payload's own.
type DecodePayload struct{ *marshal.Decoding }

// FuseEncoding gives sends the value in place of its encoding, and removes the code that made that.
type FuseEncoding struct {
	*marshal.Producer
	// Snapshot says that the value must be copied where it was encoded.
	Snapshot bool
	// Send is the call whose error is now tested for the encoding failure, or nil if that test goes.
	Send *ast.CallExpr
	// Guard is err != nil || send != nil, or its negation, of which only the second test stays. It may be nil.
	Guard *ast.BinaryExpr
	// Redeclared are the variables that the removed assignment declared, and other code still needs.
	Redeclared []*types.Var
	// ClearsErr says that later code relies on the assignment having set the error to nil.
	ClearsErr bool
}

// ReturnMessage makes a function return a message in place of its encoding.
type ReturnMessage struct {
	Decl *ast.FuncDecl
	Type types.Type
	// Zeros are the empty payloads that are returned beside an error.
	Zeros []ast.Expr
	// Errors are the returned errors of encoding calls that cannot fail, and Tuples such calls that give both results.
	Errors, Tuples []ast.Expr
}

// SetCodec changes the codec of one call of a method such as PubMsg, Decode or For.
type SetCodec struct {
	Call  *ast.CallExpr
	Codec marshal.Codec
	// IsDefault says that Codec is the endpoint's, so that the call need not name it.
	IsDefault bool
}

// ReplaceCodec replaces an expression that constructs a codec.
type ReplaceCodec struct {
	Expr  ast.Expr
	Codec marshal.Codec
}

// GeneralizeForwarder makes a function that sends a parameter's bytes send a value of any type.
type GeneralizeForwarder struct {
	Decl  *ast.FuncDecl
	Param *types.Var
	// Payload is the parameter with its conversions, as an argument of Send.
	Payload ast.Expr
	Send    *ast.CallExpr
	// Codec is zero if the callers differ. The function then takes one, under a new name, and a
	// wrapper function of the old name serves the callers that have bytes.
	Codec marshal.Codec
	// Callers are those that now pass a value, each with its codec. That is zero for a caller that
	// passes on its own codec parameter.
	Callers []ForwarderCall
	// SendsDirectly says that Send is a method of an endpoint, and not another such function.
	SendsDirectly bool
}

// A ForwarderCall is a call of a generalized forwarder.
type ForwarderCall struct {
	Call  *ast.CallExpr
	Codec marshal.Codec
}

// TypeInterface has the methods of one of the program's interfaces send a value in place of bytes.
type TypeInterface struct {
	// Params are the message parameters of the interface methods and of their implementations.
	Params []*types.Var
	// Views are the calls of For, and Sends the calls in adapters, by which endpoints implement them.
	Views, Sends []*ast.CallExpr
	Type         types.Type
	// Codec is zero if the callers differ. The methods then take one, and their name ends in WithCodec.
	Codec   marshal.Codec
	Callers []ForwarderCall
	// CanFail says that every implementation must encode the message, to return the error.
	CanFail bool
}

// AddTypeParameters gives a function a type parameter for each of some parameters of interface type.
type AddTypeParameters struct {
	Decl   *ast.FuncDecl
	Params []GenericParam
}

// A GenericParam is a parameter that becomes a T, or a *T if it is the target of decoding.
type GenericParam struct {
	Var      *types.Var
	IsTarget bool
}

// A HeadDecoding is a function's only decoding of its Payload parameter, into a new variable.
type HeadDecoding struct {
	Function ast.Node // a declaration or a literal
	Param    *types.Var
	Call     *ast.CallExpr
	Target   *types.Var
	// Type is that of the parameter which replaces Param.
	Type types.Type
	// Addresses are the expressions &Target, if the new parameter is that pointer.
	Addresses []ast.Expr
}

// TypeTableHandler gives a func(Payload) error its message, and wraps its uses in wrapper.DecodeWith.
type TypeTableHandler struct {
	HeadDecoding
	Codec marshal.Codec
	// Check returns the decoding error, which DecodeWith now does.
	Check []ast.Stmt
	Uses  []ast.Expr
}

// TypeHandler gives a handler its message, and the decoding error through its second parameter.
type TypeHandler struct {
	HeadDecoding
	// Lengths are the calls of the Payload's Len.
	Lengths []ast.Expr
}

// AddOption appends WithDecodeErrors, or WithCodec if Codec is set, to a call's options.
type AddOption struct {
	Call  *ast.CallExpr
	Codec marshal.Codec
}

// SplitHandler replaces a handler that only switches on the topic with one method for each case.
type SplitHandler struct {
	Decl     *ast.FuncDecl
	Switch   *ast.SwitchStmt
	Creation *ast.CallExpr
	// Option is the creation's WithHandler, and Receiver the operand of its method value.
	Option, Receiver ast.Expr
	Subscriptions    []Subscription
}

// A Subscription is a call of SubMsg, and the case that handles its topic.
type Subscription struct {
	Call *ast.CallExpr
	Case *ast.CaseClause
}

// MergeReplyDecoding has a call decode its reply, in place of the statement after it.
type MergeReplyDecoding struct {
	Call  *ast.CallExpr
	Check *ast.IfStmt // of the call's error
	Reply *types.Var
	// Declaration is that of the target, if it must move before the call.
	Declaration ast.Stmt
	Decode      *ast.CallExpr
	// DecodeCheck is zero if the decoding error is returned.
	DecodeCheck source.ErrorCheck
}

// Specialize replaces a Multi endpoint with the endpoint of one topic and one type.
type Specialize struct {
	Role      Role
	Types     []types.Type
	TypeExprs []ast.Expr
	Creations []*ast.CallExpr
	// Topic is the constant that each of Connects now takes. It is nil for a service.
	Topic    ast.Expr
	Connects []*ast.CallExpr
	// Publishes are the calls of PubMsg, which lose their topic.
	Publishes []*ast.CallExpr
}

// ReturnReplies makes a server's handler return its reply.
type ReturnReplies struct {
	Function ast.Node
	Type     types.Type
	Replies  []*ast.CallExpr
}

// A position is an anchor that has no node of its own.
type position token.Pos

func (p position) Pos() token.Pos { return token.Pos(p) }
func (p position) End() token.Pos { return token.Pos(p) }
