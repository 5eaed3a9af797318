package rosparam

import (
	"fmt"
	"slices"

	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

// A value is nil, which is "not set", or has one of the nine Go types of this file.

var typeNames = [...]string{
	"not set", "bool", "integer", "double", "string", "byte array", "bool array", "integer array", "double array", "string array",
}

// GetTypeName returns the name of one of rcl.ParameterType's constants.
func GetTypeName(code uint8) string {
	if int(code) < len(typeNames) {
		return typeNames[code]
	}
	return fmt.Sprintf("unknown type %d", code)
}

// EncodeValue returns the message of a value, which shares its memory. Any other Go type gives "not set".
func EncodeValue(value any) rcl.ParameterValue {
	switch v := value.(type) {
	case bool:
		return rcl.ParameterValue{Type: rcl.ParameterType_PARAMETER_BOOL, BoolValue: v}
	case int64:
		return rcl.ParameterValue{Type: rcl.ParameterType_PARAMETER_INTEGER, IntegerValue: v}
	case float64:
		return rcl.ParameterValue{Type: rcl.ParameterType_PARAMETER_DOUBLE, DoubleValue: v}
	case string:
		return rcl.ParameterValue{Type: rcl.ParameterType_PARAMETER_STRING, StringValue: v}
	case []byte:
		return rcl.ParameterValue{Type: rcl.ParameterType_PARAMETER_BYTE_ARRAY, ByteArrayValue: v}
	case []bool:
		return rcl.ParameterValue{Type: rcl.ParameterType_PARAMETER_BOOL_ARRAY, BoolArrayValue: v}
	case []int64:
		return rcl.ParameterValue{Type: rcl.ParameterType_PARAMETER_INTEGER_ARRAY, IntegerArrayValue: v}
	case []float64:
		return rcl.ParameterValue{Type: rcl.ParameterType_PARAMETER_DOUBLE_ARRAY, DoubleArrayValue: v}
	case []string:
		return rcl.ParameterValue{Type: rcl.ParameterType_PARAMETER_STRING_ARRAY, StringArrayValue: v}
	}
	return rcl.ParameterValue{}
}

// DecodeValue is the inverse of EncodeValue. It fails for an unknown type code.
func DecodeValue(m rcl.ParameterValue) (any, error) {
	values := [len(typeNames)]any{
		nil, m.BoolValue, m.IntegerValue, m.DoubleValue, m.StringValue,
		m.ByteArrayValue, m.BoolArrayValue, m.IntegerArrayValue, m.DoubleArrayValue, m.StringArrayValue,
	}
	if int(m.Type) >= len(values) {
		return nil, fmt.Errorf("the value has the %s", GetTypeName(m.Type))
	}
	return values[m.Type], nil
}

// GetType returns the type code of a value.
func GetType(value any) uint8 { return EncodeValue(value).Type }

func cloneValue(value any) any {
	switch v := value.(type) {
	case []byte:
		return slices.Clone(v)
	case []bool:
		return slices.Clone(v)
	case []int64:
		return slices.Clone(v)
	case []float64:
		return slices.Clone(v)
	case []string:
		return slices.Clone(v)
	}
	return value
}

// ConvertParsedValue gives a value that was parsed from text the type code, where the text may stand for either
// and nothing is lost: an integer for a double, integers for bytes, and an empty array for any array.
// It returns any other value unchanged.
func ConvertParsedValue(value any, code uint8) any {
	switch v := value.(type) {
	case int64:
		if number, isExact := convertToDouble(v); isExact && code == rcl.ParameterType_PARAMETER_DOUBLE {
			return number
		}
	case []int64:
		switch code {
		case rcl.ParameterType_PARAMETER_DOUBLE_ARRAY:
			return convertElements(v, convertToDouble)
		case rcl.ParameterType_PARAMETER_BYTE_ARRAY:
			return convertElements(v, func(n int64) (byte, bool) { return byte(n), int64(byte(n)) == n })
		}
	case []string:
		if len(v) == 0 && code >= rcl.ParameterType_PARAMETER_BYTE_ARRAY {
			if empty, err := DecodeValue(rcl.ParameterValue{Type: code}); err == nil {
				return empty
			}
		}
	}
	return value
}

func convertToDouble(n int64) (number float64, isExact bool) {
	return float64(n), -1<<53 <= n && n <= 1<<53
}

// convertElements returns integers unchanged unless each converts exactly.
func convertElements[T any](integers []int64, convert func(int64) (T, bool)) any {
	converted := make([]T, len(integers))
	for i, n := range integers {
		var isExact bool
		if converted[i], isExact = convert(n); !isExact {
			return integers
		}
	}
	return converted
}
