package faults

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestBackwardStepOfTheClock(t *testing.T) {
	t.Parallel()
	library, stepFile := testenv.BuildC(t, "testdata/clockstep.c", "-shared", "-fPIC", "-ldl"), filepath.Join(t.TempDir(), "stepped")
	on := testenv.NewBus(t).WithoutRace().WithEnv("LD_PRELOAD="+library, "CLOCK_STEP_FILE="+stepFile, shortLease())
	publisher, subscriber := startAgent(t, on, "publisher"), startAgent(t, on, "subscriber")
	var feeds []feed
	for _, w := range wires {
		f := feed{sub: subscriber.subscriber(w, "steady", keepAll), pub: publisher.publisher(w, "steady", keepAll)}
		f.pub.awaitSubscribers(1)
		f.pub.send(1, 100)
		f.sub.awaitNote("publisher", 1)
		feeds = append(feeds, f)
	}
	time.Sleep(time.Second) // discovery's own traffic ends, which would wake Cyclone's threads

	require.NoError(t, os.WriteFile(stepFile, nil, 0o600))
	time.Sleep(scaled(4*time.Second, 12*time.Second)) // longer than the lease
	late := startAgent(t, on, "late")
	for i, f := range feeds {
		lateSub := late.subscriber(wires[i], "steady", keepAll)
		f.pub.awaitSubscribers(2)
		f.pub.send(100, 100)
		f.sub.expect(from{"publisher": 101})
		lateSub.expect(from{"publisher": 100})
	}
}
