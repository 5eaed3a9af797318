package adapters

import (
	"fmt"
	"reflect"

	"github.com/ddsbus/ddsbus/wrapper"
)

// checkIsData refuses a type of which no value can be carried. It does not look at fields: a
// legacy program may well have used a struct with a channel in it, if only to receive.
func checkIsData(c wrapper.Codec, t reflect.Type) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		if t.PkgPath() == "" { // a defined type may bring its own encoding
			return fmt.Errorf("%s cannot carry %v", c.Name(), t)
		}
	}
	return nil
}

// dereference returns the message that msg points to. Given the pointer, a library would call methods
// that it ignores on the message itself.
func dereference(msg any) any { return reflect.ValueOf(msg).Elem().Interface() }
