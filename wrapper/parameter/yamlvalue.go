package parameter

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/rosparam"
)

// ParseValue parses text as the value of a -p argument, for a parameter of type expected. NotSet accepts any type.
// For String, text is the value itself unless it starts with a quote or "!!str", and for StringArray each element
// is a string with or without quotes. The error is InvalidArgument.
func ParseValue(text string, expected Type) (any, error) {
	if expected == String && !strings.HasPrefix(text, "'") && !strings.HasPrefix(text, `"`) && !strings.HasPrefix(text, "!!str ") {
		return text, nil
	}
	root, err := parseValueRoot(text)
	if err != nil {
		return nil, wrapInvalidArgument(err)
	}
	if expected == StringArray {
		for _, element := range root.Content {
			element.Style |= yaml.SingleQuotedStyle
		}
	}
	value, err := decodeValue(root)
	if err != nil {
		return nil, wrapInvalidArgument(err)
	}
	if value = rosparam.ConvertParsedValue(value, uint8(expected)); expected != NotSet && TypeOf(value) != expected {
		return nil, wrapInvalidArgument(fmt.Errorf("the type of %.200q is %v, not %v", text, TypeOf(value), expected))
	}
	return value, nil
}

var errNoValue = errors.New(`there is no value; write "" for an empty string`)

func parseValueText(text string) (any, error) {
	root, err := parseValueRoot(text)
	if err != nil {
		return nil, err
	}
	return decodeValue(root)
}

func parseValueRoot(text string) (*yaml.Node, error) {
	roots, err := parseDocuments(text)
	switch {
	case err != nil:
		return nil, err
	case len(roots) == 0:
		return nil, errNoValue
	case len(roots) > 1:
		return nil, errors.New("the value has more than one YAML document")
	}
	return roots[0], nil
}

// parseDocuments returns the root of each YAML document that is not empty.
func parseDocuments(text string) (roots []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) == 1 && !isEmpty(document.Content[0]) {
			roots = append(roots, document.Content[0])
		}
	}
}

func isEmpty(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0 }

var errAlias = errors.New("ROS 2 does not support YAML aliases")

func decodeValue(n *yaml.Node) (any, error) {
	if n.Kind != yaml.SequenceNode {
		return decodeScalar(n)
	}
	elements, elementType := make([]any, len(n.Content)), NotSet
	for i, child := range n.Content {
		var err error
		if elements[i], err = decodeScalar(child); err != nil {
			return nil, fmt.Errorf("element %d: %w", i, err)
		}
		if elementType == NotSet || elementType == Integer && TypeOf(elements[i]) == Double {
			elementType = TypeOf(elements[i])
		}
	}
	switch elementType {
	case Bool:
		return convertElements[bool](elements)
	case Integer:
		return convertElements[int64](elements)
	case Double:
		return convertElements[float64](elements)
	case ByteArray: // "ros2 param dump" writes each byte as a binary scalar
		parts, err := convertElements[[]byte](elements)
		return slices.Concat(parts...), err
	}
	return convertElements[string](elements)
}

func convertElements[T Value](elements []any) ([]T, error) {
	converted := make([]T, len(elements))
	for i, element := range elements {
		var err error
		if converted[i], err = convertValue[T](rosparam.ConvertParsedValue(element, uint8(TypeOf(converted[i])))); err != nil {
			return nil, fmt.Errorf("an array's elements must have one type: element %d: %w; put a string in quotes", i, err)
		}
	}
	return converted, nil
}

// decodeScalar ignores the tags that YAML infers, and like rcl all explicit ones but !!str. !!binary is an addition.
func decodeScalar(n *yaml.Node) (any, error) {
	isTagged := n.Style&yaml.TaggedStyle != 0
	switch {
	case n.Kind == yaml.AliasNode:
		return nil, errAlias
	case n.Kind != yaml.ScalarNode:
		return nil, errors.New("a value must be a scalar or an array of scalars; put a string in quotes")
	case isEmpty(n):
		return nil, errNoValue
	case isTagged && n.Tag == "!!binary":
		return base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), ""))
	case isTagged && n.Tag == "!!str", n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return n.Value, nil
	}
	return rosparam.ParsePlainScalar(n.Value), nil
}

// FormatValue returns a [Value] as one line of printable YAML, which ParseValue reads back. Anything else gives "null".
func FormatValue(value any) string {
	switch v := widenInt(value).(type) {
	case bool, int64:
		return fmt.Sprint(v)
	case float64:
		return formatDouble(v)
	case string:
		return formatString(v)
	case []byte:
		if len(v) == 0 {
			return "!!binary ''"
		}
		return string(quote.AppendYAMLBinary(nil, v))
	case []bool:
		return formatArray(v)
	case []int64:
		return formatArray(v)
	case []float64:
		return formatArray(v)
	case []string:
		return formatArray(v)
	}
	return "null"
}

func formatArray[T Value](elements []T) string {
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = FormatValue(element)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// formatDouble always writes a decimal point, without which "ros2 param load" takes 1e+21 for a string.
func formatDouble(number float64) string {
	switch {
	case math.IsNaN(number):
		return ".nan"
	case math.IsInf(number, 1):
		return ".inf"
	case math.IsInf(number, -1):
		return "-.inf"
	}
	mantissa, exponent, hasExponent := strings.Cut(strconv.FormatFloat(number, 'g', -1, 64), "e")
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	if hasExponent {
		return mantissa + "e" + exponent
	}
	return mantissa
}

func formatString(text string) string {
	scalar := string(quote.AppendYAML(nil, text))
	// A comma would end an array's element, and rcl takes nan(1) for a double.
	if scalar == text && strings.ContainsAny(text, ",(") {
		return "'" + text + "'"
	}
	return scalar
}
