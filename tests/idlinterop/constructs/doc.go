// Package constructs is the Go side of the schemas in testdata.
package constructs

//go:generate go run ../../../cmd/ddsbus gen --flat -o . ../testdata
