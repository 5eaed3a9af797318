package payload

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/textformat"
)

// The tags of the msgpack types that YAML lacks. An extension's tag ends in its type, as in !ext7.
const (
	float32Tag   = "!f32"
	extensionTag = "!ext"
	timestampTag = "!!timestamp"
)

// readDocument reads the YAML that a user wrote. No document is an empty mapping.
func readDocument(text string) (*yaml.Node, error) {
	root, err := textformat.ReadYAML(text)
	if err != nil || root == nil {
		return &yaml.Node{Kind: yaml.MappingNode}, err
	}
	return root, checkStructure(root, 0)
}

// checkStructure refuses aliases, repeated keys and keys that have no value.
func checkStructure(n *yaml.Node, depth int) error {
	switch {
	case depth > maxDepth:
		return errTooDeep
	case n.Kind == yaml.AliasNode:
		return fmt.Errorf("line %d has the alias *%s; write its value out", n.Line, n.Value)
	}
	type keyIdentity struct{ tag, text string }
	seen := map[keyIdentity]bool{}
	for i, child := range n.Content {
		if err := checkStructure(child, depth+1); err != nil {
			return err
		}
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			continue
		}
		identity := keyIdentity{child.ShortTag(), child.Value}
		switch value := n.Content[i+1]; {
		case child.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: a key is a list or a mapping; remove the extra brackets", child.Line)
		case textformat.IsYAMLPlain(value) && value.Value == "":
			if typo := textformat.DescribeTypo(child.Value, false); typo != "" {
				return newValueError(child, "has no value: %s", typo)
			}
			return newValueError(child, `has no value: write "name: value", with null or '' for an empty one`)
		case seen[identity]:
			return newValueError(child, "is given twice")
		}
		seen[identity] = true
	}
	return nil
}

func newValueError(n *yaml.Node, format string, args ...any) error {
	subject := map[yaml.Kind]string{yaml.SequenceNode: "a list", yaml.MappingNode: "a mapping"}[n.Kind]
	if subject == "" {
		subject = fmt.Sprintf("%.40q", n.Value)
	}
	return fmt.Errorf("line %d: %s %s", n.Line, subject, fmt.Sprintf(format, args...))
}

// convertNode returns n as the root of a [Value] in the format f, which has no schema. key is the key
// whose value n is, or nil.
func (f Format) convertNode(n, key *yaml.Node) (_ any, err error) {
	switch {
	case textformat.IsYAMLPlain(n):
		return f.convertPlain(n, key != nil && key.Line == n.Line)
	case n.Kind == yaml.ScalarNode:
		return convertTagged(n)
	}
	items := make([]any, len(n.Content))
	for i, child := range n.Content {
		switch {
		case n.Kind == yaml.SequenceNode:
			items[i], err = f.convertNode(child, nil)
		case i%2 == 1:
			items[i], err = f.convertNode(child, n.Content[i-1])
		case textformat.IsYAMLPlain(child) && isAmbiguousWord(child.Value):
			items[i] = child.Value // a field may be named "on"
		default:
			items[i], err = f.convertNode(child, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	if n.Kind == yaml.SequenceNode {
		return items, nil
	}
	return objectOf(items), nil
}

// isAmbiguousWord reports whether text is a boolean or a float to a field of that type, as "on" and "nan"
// are, and a string in YAML 1.2.
func isAmbiguousWord(text string) bool {
	switch strings.ToLower(text) {
	case "yes", "no", "on", "off", "nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity":
		return true
	}
	return false
}

// convertPlain gives an unquoted scalar the type that its text suggests.
func (f Format) convertPlain(n *yaml.Node, followsKey bool) (any, error) {
	text := n.Value
	if textformat.IsYAMLNull(n) {
		return nil, nil
	}
	if isAmbiguousWord(text) {
		return nil, newValueError(n, "is ambiguous without a type: write true, false, .nan or .inf, or put a string in quotes")
	}
	if value, ok := textformat.ParseBool(text); ok {
		return value, nil
	}
	number, err := parseNumber(text)
	switch {
	case err == nil:
		return number, nil
	case errors.Is(err, strconv.ErrRange) && f == JSON && json.Valid([]byte(text)):
		return json.Number(text), nil
	case errors.Is(err, strconv.ErrRange):
		return nil, newValueError(n, "does not fit in 64 bits; put a string in quotes")
	}
	if typo := textformat.DescribeTypo(text, followsKey); typo != "" {
		return nil, newValueError(n, "would be sent as a string: %s; or put the string in quotes", typo)
	}
	return text, nil
}

// parseNumber returns an int64, a uint64 or a float64. Its errors are those of package strconv.
func parseNumber(text string) (any, error) {
	if strings.Contains(text, ".") {
		return textformat.ParseFloat(text, 64)
	}
	bits, isNegative, err := textformat.ParseInteger(text)
	switch {
	case errors.Is(err, strconv.ErrSyntax) && strings.ContainsAny(text, "eE"):
		return textformat.ParseFloat(text, 64)
	case isNegative:
		return int64(bits), err
	}
	return bits, err
}

// convertTagged converts a scalar that has a tag or quotes.
func convertTagged(n *yaml.Node) (value any, err error) {
	tag := n.ShortTag()
	switch tag {
	case "!!str":
		return n.Value, nil
	case "!!null":
		return nil, nil
	case "!!binary":
		value, err = textformat.DecodeBase64(n)
	case "!!bool":
		value, err = strconv.ParseBool(n.Value)
	case "!!int":
		value, err = parseNumber(n.Value)
	case "!!float":
		value, err = textformat.ParseFloat(n.Value, 64)
	case float32Tag:
		var wide float64
		wide, err = textformat.ParseFloat(n.Value, 32)
		value = float32(wide)
	case timestampTag:
		var instant time.Time
		err = n.Decode(&instant)
		value = instant
	default:
		extensionType, typeErr := strconv.ParseInt(strings.TrimPrefix(tag, extensionTag), 10, 8)
		if typeErr != nil {
			return nil, newValueError(n, "has the unknown tag %.40q", tag)
		}
		var data []byte
		data, err = textformat.DecodeBase64(n)
		value = extension{int8(extensionType), data}
	}
	if err != nil {
		return nil, newValueError(n, "is not a value of %s", tag)
	}
	return value, nil
}
