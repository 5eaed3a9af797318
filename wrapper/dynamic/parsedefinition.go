package dynamic

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/internal/textfile"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// ParseIDL returns the struct or union of a scoped name, such as "module::Type", from one self-contained
// text of OMG IDL. That is MCAP's "omgidl" encoding. The text may come from anyone: it cannot include
// files, and it has at most 8 MiB.
func ParseIDL(name, text string) (*Type, error) {
	text, err := decodeDefinition(text)
	if err != nil {
		return nil, err
	}
	parser := idl.NewParser(nil)
	declarations, err := parser.Parse("schema", text)
	if err == nil {
		err = parser.Finish()
	}
	var checker schema.Checker
	for i := 0; i < len(declarations) && err == nil; i++ {
		err = checker.Check(declarations[i])
	}
	if err != nil {
		return nil, err
	}
	return (&Schema{&schema.Set{Files: []*schema.File{{Decls: declarations}}}}).Type(name)
}

// definitionDelimiter precedes each definition of a concatenation, and has its language and its name.
var definitionDelimiter = regexp.MustCompile(`(?m)^={3,}[ \t]*\n(MSG|SRV|ACTION|IDL):[ \t]*(\S+)[ \t]*$\n?`)

// interfaceSeparator divides the sections of a service or an action.
var interfaceSeparator = regexp.MustCompile(`(?m)^[ \t]*---[ \t]*(#.*)?$`)

// ParseRos2Definitions returns the type of a name such as "std_msgs/msg/String" from its definition and
// those of its dependencies, concatenated as in MCAP's "ros2msg" or "ros2idl" encoding. The text may come
// from anyone: no file is read, and it has at most 8 MiB.
func ParseRos2Definitions(name, text string) (*Type, error) {
	text, err := decodeDefinition(text)
	if err != nil {
		return nil, err
	}
	root, err := parseRos2Name(name)
	if err != nil {
		return nil, err
	}
	texts, err := splitDefinitions(text)
	if err != nil {
		return nil, err
	}
	// The first definition has no delimiter. That of a type such as X_Feedback is X's, or the type's alone.
	first, isIDL := texts[""], texts[root.Interface().String()+".idl"] != ""
	delete(texts, "")
	loadedName := root
	switch interfacePath := root.Interface().String() + "." + root.Kind; {
	case isIDL || texts[interfacePath] != "" && strings.TrimSpace(first) == "":
	case root.Kind != ros.Msg && interfaceSeparator.MatchString(first):
		texts[interfacePath] = first
	default:
		loadedName.Kind = ros.Msg
		texts[loadedName.String()+".msg"] = first
	}
	set, err := load.Texts(texts)
	if err != nil {
		return nil, err
	}
	declaration, err := (&Schema{set}).lookup(loadedName.String(), ros.Msg)
	if err == nil && loadedName != root {
		declaration.Declared().Scope = []string{root.Package, root.Kind}
	}
	return asType(declaration, err)
}

func decodeDefinition(text string) (string, error) {
	if len(text) > schema.MaxFileSize {
		return "", fmt.Errorf("%w: the schema is larger than %d MiB", cdr.ErrLimit, schema.MaxFileSize>>20)
	}
	return textfile.Decode(text)
}

// parseRos2Name also takes the name of a message without its kind, as in "std_msgs/String".
func parseRos2Name(name string) (ros.Name, error) {
	fullName := name
	if strings.Count(name, "/") == 1 {
		fullName = strings.Replace(name, "/", "/msg/", 1)
	}
	parsed, ok := ros.ParseName(fullName)
	if !ok {
		return parsed, fmt.Errorf("%.80q is not the name of a ROS 2 type, such as std_msgs/msg/String", name)
	}
	return parsed, nil
}

// splitDefinitions returns each definition by its path, and under "" the text before the first delimiter.
// Some recorders repeat a definition.
func splitDefinitions(text string) (map[string]string, error) {
	texts, path, start := map[string]string{}, "", 0
	for _, match := range definitionDelimiter.FindAllStringSubmatchIndex(text, -1) {
		name, err := parseRos2Name(text[match[4]:match[5]])
		if err != nil {
			return nil, err
		}
		extension := name.Kind
		if text[match[2]:match[3]] == "IDL" {
			extension = "idl"
		}
		texts[path] = text[start:match[0]]
		path, start = name.Interface().String()+"."+extension, match[1]
	}
	texts[path] = text[start:]
	return texts, nil
}
