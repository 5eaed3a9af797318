package ros

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// FormatConcatenated returns the .msg text of root, and then that of each type that it uses, after a
// delimiter with its name. It returns false if .msg files cannot express one of them.
func FormatConcatenated(root schema.Type) (string, bool) {
	var text strings.Builder
	for _, declaration := range slices.Backward(schema.Reachable(root)) {
		s, ok := declaration.(*schema.Struct)
		if !ok || !s.ROS || len(s.Scope) != 2 || s.Base != nil || s.Extensibility != schema.Final {
			return "", false
		}
		if s != root {
			fmt.Fprintf(&text, "%s\nMSG: %s\n", strings.Repeat("=", 80), formatReference(s))
		}
		for _, field := range s.Fields {
			typeName, ok := formatFieldType(field.Type)
			if !ok || field.Optional || !schema.IsIdentifier(field.Name) {
				return "", false
			}
			fmt.Fprintf(&text, "%s %s\n", typeName, field.Name)
		}
		if !schema.IsIdentifier(s.Scope[0]) || !IsKind(s.Scope[1]) || !schema.IsIdentifier(s.Name) {
			return "", false
		}
		if len(s.Fields) == 0 {
			text.WriteString("\n") // to MCAP, a schema without data is a missing one
		}
	}
	return text.String(), true
}

// formatReference leaves out the kind, as a .msg file does.
func formatReference(s *schema.Struct) string {
	if len(s.Scope) == 2 && s.Scope[1] == Msg {
		return s.Scope[0] + "/" + s.Name
	}
	return s.ROSName()
}

func formatFieldType(t schema.Type) (string, bool) {
	suffix := ""
	switch container := t.(type) {
	case schema.Array:
		t, suffix = container.Elem, fmt.Sprintf("[%d]", container.Len)
	case schema.Sequence:
		t, suffix = container.Elem, "["+formatBound(container.Bound)+"]"
	}
	if s, ok := t.(*schema.Struct); ok {
		return formatReference(s) + suffix, true
	}
	if s, ok := t.(schema.String); ok {
		t, suffix = schema.String{Charset: s.Charset}, formatBound(s.Bound)+suffix
	}
	for name, builtin := range builtinTypes {
		if builtin == t && name != "char" { // which is another name for uint8
			return name + suffix, true
		}
	}
	return "", false
}

func formatBound(bound int) string {
	if bound == 0 {
		return ""
	}
	return fmt.Sprint("<=", bound)
}
