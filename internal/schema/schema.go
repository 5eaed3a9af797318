// Package schema is the one model of message types. The IDL and ROS 2 parsers build it, and the Go
// emitter, the dynamic codec, the IDL writer and the type hash read it.
//
// A model is resolved: every reference is a pointer to its declaration, every constant expression
// is a [Value] that fits its type, and every member has its id. It is not changed once loaded, so
// goroutines may share it. Types may be recursive, but only through a [Sequence], a [Map], or a
// field that is optional or external.
package schema

import (
	"iter"
	"slices"
	"strings"
)

// A Set is the result of one load: the files that were asked for and all that they depend on.
type Set struct {
	Files []*File // each after the files that it depends on
	// Warnings are *[Error] values about text that was read, but perhaps not as its author meant.
	Warnings []error
}

// All yields the declarations of every file, in order.
func (s *Set) All() iter.Seq[Declaration] {
	return func(yield func(Declaration) bool) {
		for _, file := range s.Files {
			for _, d := range file.Decls {
				if !yield(d) {
					return
				}
			}
		}
	}
}

// Nested returns the structs that some type of the set holds or inherits from.
func (s *Set) Nested() map[*Struct]bool {
	nested := map[*Struct]bool{}
	var visit func(Type)
	visit = func(t Type) {
		for _, part := range Parts(t) {
			switch part := part.(type) {
			case *Struct:
				nested[part] = true
			case Array, Sequence, Map:
				visit(part)
			}
		}
	}
	for d := range s.All() {
		if t, ok := d.(Type); ok {
			visit(t)
		}
	}
	return nested
}

// A File holds what one source file declares.
type File struct {
	Path      string
	Requested bool          // named by the user, rather than found as a dependency
	Decls     []Declaration // in source order; the structs of a service or action come before it
}

// A Declaration is a *[Struct], *[Union], *[Enum], *[Bitmask], *[Typedef], *[Const], *[Service] or
// *[Action].
type Declaration interface {
	Declared() *Decl
}

// Decl is what every declaration has.
type Decl struct {
	// Scope lists the enclosing modules, outermost first. For ROS 2 it is the package and then
	// "msg", "srv" or "action".
	Scope []string
	Name  string // as written, less the underscore that escapes an IDL identifier
	Doc   string // the source's comment, without comment marks; lines end in "\n", but for the last
	Pos   Pos
}

// Declared returns d, and makes every type that embeds Decl a [Declaration].
func (d *Decl) Declared() *Decl { return d }

// ScopedName returns the name in IDL's form, such as "std_msgs::msg::String".
func (d *Decl) ScopedName() string { return d.join("::") }

// ROSName returns the name in ROS 2's form, such as "std_msgs/msg/String".
func (d *Decl) ROSName() string { return d.join("/") }

func (d *Decl) join(separator string) string {
	return strings.Join(append(slices.Clip(d.Scope), d.Name), separator)
}

// A Const is a named constant.
type Const struct {
	Decl
	Type  Type // a Primitive, String, *Enum or *Bitmask, or a *Typedef of one
	Value Value
}

// A Service is a ROS 2 service. Its structs are named <Name>_Request and <Name>_Response.
type Service struct {
	Decl
	Request, Response *Struct
}

// An Action is a ROS 2 action, with the types that ROS 2 derives from it. Each is named
// <Name>_<field>, such as Fibonacci_Goal and Fibonacci_SendGoal. They all appear in [File.Decls].
type Action struct {
	Decl
	Goal, Result, Feedback *Struct
	SendGoal, GetResult    *Service
	FeedbackMessage        *Struct
}
