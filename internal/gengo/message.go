package gengo

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
)

// A composite is a *schema.Struct or a *schema.Union.
type composite interface {
	schema.Type
	schema.Declaration
}

// message writes the methods of cdr.Message, given the statements that write and read the members.
func (f *file) message(t composite, write, read string) {
	if layout.Recursive(t) {
		const limitDepth = "if !%[1]s.Enter() {\nreturn\n}\ndefer %[1]s.Leave()\n"
		write, read = fmt.Sprintf(limitDepth, "e")+write, fmt.Sprintf(limitDepth, "d")+read
	}
	f.printf(`// CDRType describes the type: its name on the wire, its hash and its size.
func (*%[1]s) CDRType() *cdr.Type { return &typeOf%[1]s }

// AppendCDR appends the message to dst as a sample.
func (m *%[1]s) AppendCDR(dst []byte) ([]byte, error) {
	var e cdr.Encoder
	e.Start(dst, %[2]s)
	m.WriteCDR(&e)
	return e.Finish()
}

// DecodeCDR sets the message from a sample.
func (m *%[1]s) DecodeCDR(sample []byte) error {
	var d cdr.Decoder
	if d.Start(sample, %[2]s) {
		m.ReadCDR(&d)
	}
	return d.Err()
}

// SizeCDR returns the size of the message's sample, or 0 if it cannot be encoded.
func (m *%[1]s) SizeCDR() int {
	var e cdr.Encoder
	e.Measure(%[2]s)
	m.WriteCDR(&e)
	return e.Size()
}

// WriteCDR writes the message as part of a sample.
func (m *%[1]s) WriteCDR(e *cdr.Encoder) {
%[3]s}

// ReadCDR reads the message from part of a sample.
func (m *%[1]s) ReadCDR(d *cdr.Decoder) {
%[4]s}

`, f.names[t], f.cdr(formatOf(t)), write, read)
	f.describe(t)
}

// formatOf returns the name of the type's cdr.Format.
func formatOf(t schema.Type) string {
	if !layout.NeedsXCDR2(t) {
		return "XCDR1"
	}
	return [...]string{
		schema.Final: "XCDR2", schema.Appendable: "XCDR2Appendable", schema.Mutable: "XCDR2Mutable",
	}[layout.Extensibility(t)]
}

// maxDescribed limits the schemas of one run. Each type carries those of all its parts, so many types
// that share a large part would make output of quadratic size.
const maxDescribed = 64 << 20

// describe writes the type's cdr.Type.
func (f *file) describe(t composite) {
	name := t.Declared().ScopedName()
	if s, ok := t.(*schema.Struct); ok {
		name = s.DDSName()
	}
	f.printf("var typeOf%s = cdr.Type{\n", f.names[t])
	if size, bounded := layout.MaxSize(t); !bounded {
		f.printf("Class: cdr.Unbounded,\n")
	} else if layout.IsPlain(t) {
		f.printf("Class: cdr.Plain,\nMaxSize: %d,\n", size)
	} else {
		f.printf("Class: cdr.Bounded,\nMaxSize: %d,\n", size)
	}
	if layout.NeedsXCDR2(t) {
		f.printf("AlsoXCDR1: true,\n")
	}
	f.printf("TypeInfo: cdr.TypeInfo{\nName: %q,\n", name)
	if fingerprint := layout.Fingerprint(t); fingerprint != "" {
		f.printf("Layout: %q,\n", fingerprint)
	}
	if hash := ros.Hash(t); hash != "" {
		f.printf("Hash: %q,\n", hash)
	}
	if schema.IsKeyed(t) {
		f.printf("Keyed: true,\n")
	}
	if layout.NeedsXCDR2(t) {
		f.printf("XCDR2: true,\n")
	}
	description := idl.Describe(t)
	if f.described += len(description); f.described > maxDescribed {
		f.err = fmt.Errorf("with %s, the schemas that the types carry pass %d MiB; generate fewer types at once", t, maxDescribed>>20)
	}
	f.printf("Schema: %s,\n},\n}\n\n", textLiteral(description))
}

// textLiteral keeps the lines of a text if Go can quote it raw.
func textLiteral(text string) string {
	isHidden := func(r rune) bool { return !strconv.IsPrint(r) }
	if oneLine := strings.NewReplacer("\n", " ", "\t", " ").Replace(text); strconv.CanBackquote(oneLine) && !strings.ContainsFunc(oneLine, isHidden) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

func (f *file) service(s *schema.Service) {
	f.printf("%svar %s = %s[%s, %s]{\nName: %q,\nHash: %q,\n}\n\n", f.doc(s, "service"), f.names[s],
		f.use(rosmsgsPath, "Service"), f.typeName(s.Request), f.typeName(s.Response), s.ROSName(), ros.Hash(s))
}

func (f *file) action(a *schema.Action) {
	f.printf("%svar %s = %s[%s, %s, %s]{\nName: %q,\nHash: %q,\n", f.doc(a, "action"), f.names[a],
		f.use(rosmsgsPath, "Action"), f.typeName(a.Goal), f.typeName(a.Result), f.typeName(a.Feedback), a.ROSName(), ros.Hash(a))
	f.printf("SendGoalRequest: &typeOf%s,\nSendGoalResponse: &typeOf%s,\n", f.names[a.SendGoal.Request], f.names[a.SendGoal.Response])
	f.printf("GetResultRequest: &typeOf%s,\nGetResultResponse: &typeOf%s,\n", f.names[a.GetResult.Request], f.names[a.GetResult.Response])
	f.printf("FeedbackMessage: &typeOf%s,\n}\n\n", f.names[a.FeedbackMessage])
}
