// Ddsbus generates Go types from IDL and ROS 2 interface files, and inspects a running bus.
//
// Built with CGO_ENABLED=0 it needs no Cyclone DDS, and offers only the commands that join no bus.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/schema"
)

func main() {
	if err := newRootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, quote.Lines(report(err)))
		os.Exit(getExitStatus(err))
	}
}

// A statusError is an error that has an exit status other than 1.
type statusError interface {
	error
	GetExitStatus() int
}

func getExitStatus(err error) int {
	if e, ok := errors.AsType[statusError](err); ok {
		return e.GetExitStatus()
	}
	return 1
}

// report words an error for the terminal. One that starts with a place in a file is left so, for
// editors to follow.
func report(err error) string {
	if _, ok := errors.AsType[*schema.Error](err); ok {
		return err.Error()
	}
	return "ddsbus: " + err.Error()
}
