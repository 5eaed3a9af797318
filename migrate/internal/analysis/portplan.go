package analysis

import (
	"go/ast"
	"go/types"
)

// RemoveSpec deletes a declaration such as var _ ISubSpi = (*T)(nil).
type RemoveSpec struct{ Spec *ast.ValueSpec }

// PortType replaces a legacy type with its counterpart.
type PortType struct {
	Expr ast.Expr
	Kind string
}

// PortConstant replaces a constant of MBApiType.
type PortConstant struct {
	Expr ast.Expr
	Role Role
}

// PortCreation replaces a call of one of the Create functions.
type PortCreation struct {
	Call *ast.CallExpr
	Role Role
	Spi  ast.Expr // nil if there is none
}

// PortFetch replaces a call of Get.
type PortFetch struct {
	Call *ast.CallExpr
	Kind string
}

// PortNameCheck replaces the comparison of a new handle with nil, which tests for a name clash.
type PortNameCheck struct {
	Comparison *ast.BinaryExpr
	Handle     ast.Expr
}

// PortFactoryCall replaces or drops a use of a factory method that involves no handle.
type PortFactoryCall struct{ Selector *ast.SelectorExpr }

// PortCall replaces a call of a legacy method.
type PortCall struct {
	Selector *ast.SelectorExpr
	// Call is nil for a method value, which becomes a function literal.
	Call *ast.CallExpr
	// Kind is "" for a method of the program, which keeps its name and parameters.
	Kind string
	// Embedded says that the handle is an embedded field, which the call must name.
	Embedded bool
	Result   BoolResult
}

// A BoolResult is how the code uses a bool that becomes an error.
type BoolResult struct {
	// Expr is the call with the negations around it, and nil if the result is discarded.
	Expr    ast.Expr
	Negated bool
	// Branch has Expr as its whole condition, and can declare the error. It may be nil.
	Branch *ast.IfStmt
	// LastErrors are the calls of LastError that can only return that error.
	LastErrors []ast.Expr
	// Assertion is the name of testify's True or False, if Expr is its argument.
	Assertion *ast.Ident
}

// PortCallback gives a function the signature of a handler.
type PortCallback struct {
	Function ast.Node // a declaration or a literal
	Role     Role
	// Calls are the direct calls of Function.
	Calls []*ast.CallExpr
}

// BindSpi turns an SPI into a handler: Handler if that is set, or else its method value. With
// neither, a generated function adapts it.
type BindSpi struct {
	Value   ast.Expr
	Role    Role
	Handler ast.Expr
	Method  string
}

// WrapEndpoint converts a typed endpoint to an interface value that is nil if the endpoint is:
// to wrapper.Endpoint or, if Legacy is set, to IMsgBusApiBase.
type WrapEndpoint struct {
	Value  ast.Expr
	Legacy bool
}

// AdaptInterface wraps a typed endpoint in a generated type, which has the legacy methods that one
// of the program's interfaces asks for.
type AdaptInterface struct {
	Value     ast.Expr
	Kind      string
	Interface types.Type
	// KeepsNil says that a nil endpoint must give a nil interface value.
	KeepsNil bool
	// ReturnsErrors says that the interface's methods return an error where the legacy ones return a bool.
	ReturnsErrors bool
}

// PortInterfaceMethod makes a method of the program return an error in place of a bool.
type PortInterfaceMethod struct {
	Name *ast.Ident
	Type *ast.FuncType
	// Returns are the return statements of an implementation, other than those that return such a method's result.
	Returns []*ast.ReturnStmt
}

// ViewPublisher gives a publisher a PubMsg method that is not generic, to satisfy an interface.
type ViewPublisher struct{ Value ast.Expr }

// IntroduceInterface declares an interface with some of a legacy handle's methods, for the variables
// that may hold a mock or a decorator.
type IntroduceInterface struct {
	Kind    string
	Methods []*types.Func
	Vars    []*types.Var
	// Home is a node in the file that gets the declaration.
	Home   ast.Node
	SetUps []SetUp
}

// A SetUp is the assignment of a new handle to a field, and the reads that take it from a new variable instead.
type SetUp struct {
	Assignment *ast.AssignStmt
	Reads      []ast.Expr
}
