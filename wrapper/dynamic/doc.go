// Package dynamic publishes, subscribes, serves and calls with types that are loaded at run time, so
// that a tool needs no generated code.
//
// A [Type] comes from files ([Load]), from its name ([FindType]), or from the schema that a
// publisher advertises ([ParseSchema]). Its [Message] values convert to and from CDR, JSON, YAML and
// msgpack, and [Message.Get] and [Message.Set] reach their fields.
package dynamic
