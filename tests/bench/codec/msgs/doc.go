// Package msgs has the generated types that the codec benchmarks use.
package msgs

//go:generate go -C ../../../.. run ./cmd/ddsbus gen --flat -o tests/bench/codec/msgs tests/bench/codec/definitions
