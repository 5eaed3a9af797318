// Package faults tests ddsbus across hosts and under faults. Hosts are network namespaces, and the
// tests skip where those are not allowed. DDSBUS_FAULTS=full selects the long form.
package faults

import (
	"os"
	"testing"
	"time"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Main(m, testenv.Roles{
		"agent": runAgent, "stranger": runStranger, "churn": runChurn, "without-stop": runWithoutStop, "chaos": runChaosWorker,
		"track-publisher": runTrackPublisher, "track-subscriber": runTrackSubscriber,
	})
}

var fullForm = os.Getenv("DDSBUS_FAULTS") == "full"

// scaled returns the value for the form that is running.
func scaled[T any](short, full T) T {
	if fullForm {
		return full
	}
	return short
}

// patience bounds every wait for something that must happen.
const patience = 30 * time.Second

// A wire is one layer on its own wire.
type wire string

const (
	legacy wire = "legacy" // compat/datacenter
	native wire = "native" // wrapper
)

var wires = []wire{legacy, native}
