package gotype

import "strings"

// AreSimilar matches a Go name, such as LinearSpeed, with IDL's linear_speed.
func AreSimilar(a, b string) bool { return a == b || NormalizeName(a) == NormalizeName(b) }

// NormalizeName returns the same text for similar names.
func NormalizeName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
