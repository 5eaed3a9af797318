package parameter

import (
	"errors"
	"fmt"
	"math"

	"github.com/ddsbus/ddsbus/internal/rosparam"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

// An Option is a setting of a parameter. A bad one makes [Declare] return InvalidArgument.
type Option func(*declaration)

type declaration struct {
	rosparam.Declaration
	validators []func(value any) error
	err        error
}

// WithDescription sets the text that "ros2 param describe" shows. The default is none.
func WithDescription(text string) Option { return func(d *declaration) { d.Description = text } }

// WithConstraintDescription sets the text that tells tools what a validator accepts. The default is none.
func WithConstraintDescription(text string) Option {
	return func(d *declaration) { d.AdditionalConstraints = text }
}

// AsReadOnly makes the parameter keep its initial value, which an override can still give.
func AsReadOnly() Option { return func(d *declaration) { d.ReadOnly = true } }

// AsRequired makes Declare fail unless the parameter has an override. Its default then gives only the type.
func AsRequired() Option { return func(d *declaration) { d.Default = nil } }

// WithRange limits a number, or each element of an array of numbers, to minimum through maximum. Integer
// bounds also suit a double. By default any value is accepted.
func WithRange[N int | int64 | float64](minimum, maximum N) Option {
	return WithSteppedRange(minimum, maximum, 0)
}

// WithSteppedRange is WithRange for values that must be minimum plus a multiple of step, or else maximum.
// A step of 0 accepts every value in the range.
func WithSteppedRange[N int | int64 | float64](minimum, maximum, step N) Option {
	return func(d *declaration) {
		switch parameterType := Type(d.Type); {
		case minimum > maximum || math.IsNaN(float64(minimum)) || math.IsNaN(float64(maximum)):
			d.err = fmt.Errorf("the range from %v to %v is empty", minimum, maximum)
		case step < 0 || math.IsNaN(float64(step)) || math.IsInf(float64(step), 0):
			d.err = fmt.Errorf("the step %v is negative or not finite", step)
		case step > 0 && math.IsInf(float64(minimum), 0):
			d.err = errors.New("a range with a step needs a finite minimum")
		case parameterType == Double || parameterType == DoubleArray:
			d.FloatingPointRange = []rcl.FloatingPointRange{{FromValue: float64(minimum), ToValue: float64(maximum), Step: float64(step)}}
		case (parameterType == Integer || parameterType == IntegerArray) && TypeOf(step) == Integer:
			d.IntegerRange = []rcl.IntegerRange{{FromValue: int64(minimum), ToValue: int64(maximum), Step: uint64(step)}}
		default:
			d.err = fmt.Errorf("a range of %T does not apply to the type %v", step, parameterType)
		}
	}
}

// WithValidator has validate check the initial value and each new one, after the range. Its error or panic refuses
// the value, and its text goes to whoever asked. It may call Get, but Set and Declare on its node would deadlock.
// The option may be repeated. T must be the parameter's type.
func WithValidator[T Value](validate func(T) error) Option {
	return func(d *declaration) {
		switch zero := *new(T); {
		case validate == nil:
			d.err = errors.New("WithValidator was given nil")
		case TypeOf(zero) != Type(d.Type):
			d.err = fmt.Errorf("a validator of %T does not apply to the type %v", zero, Type(d.Type))
		}
		d.validators = append(d.validators, func(value any) error {
			converted, err := convertValue[T](value)
			if err != nil {
				return err
			}
			return runValidator(validate, converted)
		})
	}
}

// runValidator turns a panic into an error, since a ROS 2 client would otherwise wait forever for its reply.
func runValidator[T any](validate func(T) error, value T) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the validator panicked: %v", cause)
		}
	}()
	return validate(value)
}

func (d *declaration) validate(value any) error {
	for _, validate := range d.validators {
		if err := validate(value); err != nil {
			return err
		}
	}
	return nil
}
