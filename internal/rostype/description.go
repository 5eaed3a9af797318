// Package rostype has what ROS 2's protocols need to know of an endpoint's type: its description, the
// hash of its service, and the two encodings of its wstrings.
package rostype

import (
	"math"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/typedescription"
)

// Describe returns the description of a ROS 2 *schema.Struct, *schema.Service or *schema.Action.
func Describe(d schema.Declaration) typedescription.TypeDescription {
	var all []typedescription.IndividualTypeDescription
	for _, s := range ros.ListDescribed(d) {
		described := typedescription.IndividualTypeDescription{TypeName: s.ROSName()}
		for _, f := range ros.ListDescribedFields(s) {
			described.Fields = append(described.Fields, typedescription.Field{
				Name: f.Name, Type: typedescription.FieldType(ros.DescribeType(f.Type)), DefaultValue: formatDefault(f.Default),
			})
		}
		all = append(all, described)
	}
	return typedescription.TypeDescription{TypeDescription: all[0], ReferencedTypeDescriptions: all[1:]}
}

// ListSources returns an entry for each type in the description of d. None has any text, since neither
// generated code nor an advertised schema keeps its source file.
func ListSources(d schema.Declaration) (sources []typedescription.TypeSource) {
	for _, s := range ros.ListDescribed(d) {
		source := typedescription.TypeSource{TypeName: s.ROSName(), Encoding: "dynamic"}
		if name, _ := ros.ParseName(source.TypeName); name != name.Interface() {
			source.Encoding = "implicit"
		}
		sources = append(sources, source)
	}
	return sources
}

// formatDefault returns what Python's str does, since rosidl fills default_value with that.
func formatDefault(value schema.Value) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	}
	return formatPythonValue(value)
}

// formatPythonValue returns what Python's repr does. A list is a tuple.
func formatPythonValue(value schema.Value) string {
	switch value := value.(type) {
	case bool:
		if value {
			return "True"
		}
		return "False"
	case int64:
		return strconv.FormatInt(value, 10)
	case uint64:
		return strconv.FormatUint(value, 10)
	case float64:
		return formatPythonFloat(value)
	case string:
		quoted := strconv.Quote(value)
		if strings.Contains(value, "'") && !strings.Contains(value, `"`) {
			return quoted
		}
		return "'" + singleQuoter.Replace(quoted[1:len(quoted)-1]) + "'"
	case []schema.Value:
		elements := make([]string, len(value))
		for i, element := range value {
			elements[i] = formatPythonValue(element)
		}
		if len(elements) == 1 {
			return "(" + elements[0] + ",)"
		}
		return "(" + strings.Join(elements, ", ") + ")"
	}
	return ""
}

// singleQuoter converts the escapes of a string in double quotes to those of one in single quotes.
var singleQuoter = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`)

func formatPythonFloat(value float64) string {
	magnitude := math.Abs(value)
	if value != 0 && !(magnitude >= 1e-4 && magnitude < 1e16) {
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(value, 'e', -1, 64), "+"))
	}
	text := strconv.FormatFloat(value, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
