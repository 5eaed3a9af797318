package cdr

import "reflect"

// ForType returns the codec of a struct type that was made at run time. Its messages are the
// addresses of such structs.
func ForType(t reflect.Type) (*Codec[*byte], error) {
	c := &Codec[*byte]{message: t, indirect: true}
	return c, c.prepare()
}
