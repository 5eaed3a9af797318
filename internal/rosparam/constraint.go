package rosparam

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

// A Declaration describes a parameter.
type Declaration struct {
	rcl.ParameterDescriptor
	// Default is nil for a parameter that needs an override.
	Default any
	// Validate may be nil. It gets only values that satisfy the descriptor.
	Validate func(value any) error
}

// check returns why the parameter cannot have value.
func (d *Declaration) check(value any) error {
	if code := GetType(value); code != d.Type {
		return fmt.Errorf("its type is %s, and the value's is %s", GetTypeName(d.Type), GetTypeName(code))
	}
	var err error
	switch v := value.(type) {
	case int64:
		err = checkIntegers(d.IntegerRange, v)
	case []int64:
		err = checkIntegers(d.IntegerRange, v...)
	case float64:
		err = checkDoubles(d.FloatingPointRange, v)
	case []float64:
		err = checkDoubles(d.FloatingPointRange, v...)
	case string:
		err = checkStrings(v)
	case []string:
		err = checkStrings(v...)
	}
	if err != nil || d.Validate == nil {
		return err
	}
	return d.Validate(cloneValue(value))
}

func checkIntegers(ranges []rcl.IntegerRange, values ...int64) error {
	for _, r := range ranges {
		for _, v := range values {
			if v < r.FromValue || v > r.ToValue {
				return newRangeError(v, r.FromValue, r.ToValue)
			}
			if r.Step != 0 && v != r.ToValue && uint64(v-r.FromValue)%r.Step != 0 {
				return newStepError(v, r.FromValue, r.Step)
			}
		}
	}
	return nil
}

func checkDoubles(ranges []rcl.FloatingPointRange, values ...float64) error {
	for _, r := range ranges {
		for _, v := range values {
			if !(r.FromValue <= v && v <= r.ToValue) { // NaN too
				return newRangeError(v, r.FromValue, r.ToValue)
			}
			if r.Step == 0 || v == r.ToValue {
				continue
			}
			// Decimal steps such as 0.1 are not exact, and the error grows with the magnitudes.
			tolerance := 1e-9*r.Step + 1e-14*max(math.Abs(v), math.Abs(r.FromValue))
			if math.Abs(math.Remainder(v-r.FromValue, r.Step)) > tolerance {
				return newStepError(v, r.FromValue, r.Step)
			}
		}
	}
	return nil
}

func newRangeError(value, from, to any) error {
	return fmt.Errorf("%v is outside the range from %v to %v", value, from, to)
}

func newStepError(value, from, step any) error {
	return fmt.Errorf("%v is not %v plus a multiple of the step %v", value, from, step)
}

func checkStrings(values ...string) error {
	for _, v := range values {
		if strings.Contains(v, "\x00") || !utf8.ValidString(v) {
			return errors.New("a ROS 2 string must be UTF-8 without a NUL character")
		}
	}
	return nil
}
