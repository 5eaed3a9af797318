// Package golden is the emitter's output for testdata/golden, compiled. Its tests check what the
// code does, and those of package gengo that it is up to date.
package golden

//go:generate go run ../../../cmd/ddsbus gen --flat -o . ../testdata/golden
