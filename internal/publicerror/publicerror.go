// Package publicerror links the core's error types to the ones that package wrapper declares.
//
// The core cannot import wrapper, and its errors reach users through both APIs and through callbacks.
// So a core error unwraps to its public equivalent, which errors.Is and errors.As then find.
package publicerror

var convert = func(error) error { return nil }

// SetConverter sets the function behind Convert. Only wrapper calls it, during its initialization.
func SetConverter(converter func(error) error) { convert = converter }

// Convert returns the public equivalent of err, or nil if it has none.
func Convert(err error) error { return convert(err) }
