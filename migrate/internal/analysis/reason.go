package analysis

import "go/token"

// A Reason is a cause for declining a handle, with what a person can do about it.
type Reason struct {
	Code   string // stable, for scripts and for looking up in the guide
	Text   string
	Advice string
}

// A Diagnostic is the position and the reason that keep a handle on the legacy API.
type Diagnostic struct {
	*Reason
	Pos    token.Pos
	Detail string
}

// Reasons lists every reason for declining.
var Reasons []*Reason

func addReason(code, text, advice string) *Reason {
	Reasons = append(Reasons, &Reason{code, text, advice})
	return Reasons[len(Reasons)-1]
}

var (
	exported = addReason("exported",
		"other modules may use it",
		"pass -closed if no other module imports this one, or unexport it")
	excluded = addReason("excluded",
		"a file that is not in this build may use it",
		"run again with the -tags, GOOS or GOARCH that include the file, or move the use to a function in a file that is always built")
	notBuilt = addReason("not-built",
		"the file is not in this build, or its package does not compile",
		"run again with the -tags, GOOS or GOARCH that include it")
	generated = addReason("generated",
		"it is used in a generated file",
		"have the generated code call a function in a file of your own, and move the use there")
	foreignImplementation = addReason("foreign-implementation",
		"a mock or a decorator of the legacy interface stands in for it, and goes beyond plain variables",
		"where the code accepts both, declare an interface of your own with the methods that it calls, and use that in place of the legacy one")
	escapes = addReason("escapes",
		"this use depends on its dynamic type, or hides what is called",
		"keep it in a variable of its own interface type, and call its methods and the factory's directly")
	opaqueSpi = addReason("opaque-spi",
		"its SPI is used as something other than a callback",
		"pass the SPI as a value of a concrete type or of the SPI's interface, and do not embed or assert that interface")
	nameClash = addReason("name-clash",
		"a handle of another kind has the same name, and the code may test for the nil that this gives",
		"give each its own name")
	noCounterpart = addReason("no-counterpart",
		"it uses an MBApiType as a number",
		"compare it with the constants, or use its String method")
	sideEffect = addReason("side-effect",
		"an operand with a side effect would be dropped, repeated or reordered",
		"assign each operand to a variable first")
	linked = addReason("linked",
		"it shares variables or possibly a name with a handle that stays on the legacy API",
		"migrate that handle in the same run")

	// DoesNotCompile is the reason for a handle whose rewrite the type checker rejects.
	DoesNotCompile = addReason("does-not-compile",
		"the rewritten code would not compile",
		"remove the cause that the compiler names, and run again")
)
