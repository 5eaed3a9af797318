package limits

import (
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

const oversizedBytes = 32 << 20

func init() {
	roles["oversized publisher"] = func([]string) error {
		publisher := requireValue(wrapper.NewPublisher[Track](requireValue(wrapper.NewNode("publisher")), "tracks"))
		requireSuccess(publisher.PubMsg(Track{Data: make([]byte, oversizedBytes)}))
		requireSuccess(publisher.PubMsg(Track{}))
		testenv.AwaitLine()
		return nil
	}
	// For each message that it handles it prints how many were dropped, and the bytes that Go has allocated.
	roles["limited subscriber"] = func([]string) error {
		requireValue(wrapper.NewSubscriber(requireValue(wrapper.NewNode("subscriber")), "tracks", func(Track) {
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			fmt.Println(wrapper.AllStats()[0].Dropped, memory.TotalAlloc)
		}, wrapper.WithMaxMessageSize(1<<20)))
		fmt.Fprintln(os.Stderr, "ready")
		testenv.AwaitLine()
		return nil
	}
}

func TestOversizedNativeMessageIsNotCopied(t *testing.T) {
	bus := testenv.NewBus(t).WithoutRace()
	subscriber := bus.Start("limited subscriber")
	subscriber.ExpectLog("ready")
	bus.Start("oversized publisher")
	var droppedCount, allocatedBytes int
	subscriber.Scan("%d %d", &droppedCount, &allocatedBytes)
	assert.Equal(t, 1, droppedCount)
	assert.Less(t, allocatedBytes, oversizedBytes/2)
}
