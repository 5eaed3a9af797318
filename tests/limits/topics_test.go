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

const (
	topicCount = 2000
	// Only this many topics carry a message, since each first message waits for a round trip.
	activeTopicCount = 100
)

func init() {
	// It opens an endpoint on each topic and, on a line of input, closes its node.
	roles["many topics"] = func(arguments []string) error {
		node, received := requireValue(wrapper.NewNode(arguments[0])), make(chan Track, activeTopicCount)
		for index := range topicCount {
			topic := fmt.Sprint("topic", index)
			if arguments[0] == "publisher" {
				publisher := requireValue(wrapper.NewPublisher[Track](node, topic))
				if index >= topicCount-activeTopicCount {
					requireSuccess(publisher.PubMsg(Track{}))
				}
			} else {
				requireValue(wrapper.NewSubscriber(node, topic, func(track Track) { received <- track }))
			}
		}
		fmt.Println("ready")
		testenv.AwaitLine()
		if arguments[0] == "subscriber" {
			for range activeTopicCount {
				<-received
			}
		}
		before := readStatusField(os.Getpid(), "VmHWM")
		node.Close()
		fmt.Println(before, readStatusField(os.Getpid(), "VmHWM"), readStatusField(os.Getpid(), "Threads")-runtime.GOMAXPROCS(0))
		return nil
	}
}

func TestClosingManyTopicsTakesFewThreadsAndLittleMemory(t *testing.T) {
	bus := testenv.NewBus(t).WithoutRace()
	subscriber := bus.Start("many topics", "subscriber")
	subscriber.Expect("ready")
	publisher := bus.Start("many topics", "publisher")
	publisher.Expect("ready")
	for _, process := range []*testenv.Process{publisher, subscriber} {
		var peakBefore, peakAfter, extraThreadCount int
		process.Send("close")
		process.Scan("%d %d %d", &peakBefore, &peakAfter, &extraThreadCount)
		assert.Less(t, extraThreadCount, 200, "%v", process)
		assert.Less(t, peakAfter, peakBefore*3/2, "%v", process)
	}
}
