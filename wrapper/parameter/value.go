package parameter

import (
	"fmt"

	"github.com/ddsbus/ddsbus/internal/rosparam"
)

// Value is the Go types that a parameter can have. An int is ROS 2's 64-bit integer, so where a value is returned
// as an any, an integer is an int64.
type Value interface {
	bool | int | int64 | float64 | string | []byte | []bool | []int64 | []float64 | []string
}

// A Type is one of ROS 2's parameter types, with its code in rcl_interfaces/msg/ParameterType.
type Type uint8

// The types. A value of NotSet is nil.
const (
	NotSet Type = iota
	Bool
	Integer
	Double
	String
	ByteArray
	BoolArray
	IntegerArray
	DoubleArray
	StringArray
)

// String returns the type's name, such as "double array".
func (t Type) String() string { return rosparam.GetTypeName(uint8(t)) }

// TypeOf returns the type of value, which is NotSet unless it is a [Value].
func TypeOf(value any) Type { return Type(rosparam.GetType(widenInt(value))) }

func widenInt(value any) any {
	if n, isInt := value.(int); isInt {
		return int64(n)
	}
	return value
}

// convertValue returns a stored value as a T.
func convertValue[T Value](value any) (T, error) {
	var result T
	if _, isInt := any(result).(int); isInt {
		if n, isInteger := value.(int64); isInteger {
			if int64(int(n)) != n {
				return result, fmt.Errorf("%d does not fit in an int", n)
			}
			value = int(n)
		}
	}
	result, ok := value.(T)
	if !ok {
		return result, fmt.Errorf("its type is %v, not %v", TypeOf(value), TypeOf(result))
	}
	return result, nil
}

// checkGoType refuses a value that would otherwise be taken for NotSet.
func checkGoType(name string, value any) error {
	if TypeOf(value) == NotSet {
		return newParameterError(name, fmt.Errorf("the Go type %T is not a parameter.Value", value))
	}
	return nil
}
