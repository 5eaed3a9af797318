package limits

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

type Track struct {
	ID   uint64 `cdr:"key"`
	Data []byte
}

const keysPerRound = 40_000

var keyOptions = map[string][]wrapper.Option{
	"volatile":          nil,
	"keep-all":          {wrapper.WithKeepAll()},
	"expiring":          {wrapper.WithDurability(), wrapper.WithLifespan(time.Millisecond)},
	"expiring keep-all": {wrapper.WithDurability(), wrapper.WithLifespan(time.Millisecond), wrapper.WithKeepAll()},
	"unexpired":         {wrapper.WithDurability(), wrapper.WithDepth(1), wrapper.WithLifespan(time.Hour)},
	"depth 1":           {wrapper.WithDepth(1)},
	"late joiner":       {wrapper.WithDurability()},
}

func init() {
	// For each input line it publishes keysPerRound new keys, and prints its resident size.
	roles["key publisher"] = func(arguments []string) error {
		node := requireValue(wrapper.NewNode("publisher"))
		publisher := requireValue(wrapper.NewPublisher[Track](node, "tracks", keyOptions[arguments[0]]...))
		var id uint64
		for range testenv.Input() {
			for range keysPerRound {
				id++
				requireSuccess(publisher.PubMsg(Track{ID: id}))
			}
			requireSuccess(publisher.Flush(context.Background()))
			fmt.Println(readResidentMiB())
		}
		return nil
	}
	// It does the same with durable legacy topics that expire.
	roles["topic publisher"] = func([]string) error {
		publisher := datacenter.MBApiFactory.CreatePubApi("publisher")
		publisher.SetDurability()
		publisher.SetMsgExpires(1)
		publisher.Connect("publisher")
		index := 0
		for range testenv.Input() {
			for range keysPerRound {
				index++
				publisher.PubMsg(fmt.Sprint("tracks/", index), strings.Repeat("x", 200))
			}
			fmt.Println(readResidentMiB())
		}
		return publisher.LastError()
	}
	// It prints how many messages it has handled, after each keysPerRound.
	roles["key subscriber"] = func(arguments []string) error {
		node, count := requireValue(wrapper.NewNode("subscriber")), uint64(0)
		requireValue(wrapper.NewSubscriber(node, "tracks", func(track Track) {
			if count++; count%keysPerRound == 0 {
				fmt.Println("handled", count, "last", track.ID)
			}
		}, keyOptions[arguments[0]]...))
		fmt.Fprintln(os.Stderr, "ready")
		testenv.AwaitLine()
		return nil
	}
}

// publishRound has a publisher publish one round, and returns its resident size in MiB.
func publishRound(publisher *testenv.Process) (residentMiB int) {
	publisher.Send("publish")
	publisher.Scan("%d", &residentMiB)
	return residentMiB
}

func expectLevelMemory(t *testing.T, publisher *testenv.Process) {
	t.Helper()
	var residentMiB [8]int
	for round := range residentMiB {
		residentMiB[round] = publishRound(publisher)
	}
	// Keeping each of the last 120,000 keys takes 56 MiB.
	assert.Less(t, residentMiB[7]-residentMiB[4], 28, "resident MiB: %v", residentMiB)
}

func TestPublisherMemoryLevelsOffWithNewKeys(t *testing.T) {
	for _, qos := range []string{"volatile", "keep-all", "expiring", "expiring keep-all"} {
		t.Run(qos, func(t *testing.T) {
			bus := testenv.NewBus(t).WithoutRace()
			if !strings.HasPrefix(qos, "expiring") { // a volatile writer with no reader keeps nothing
				bus.Start("key subscriber", "volatile").ExpectLog("ready")
			}
			expectLevelMemory(t, bus.Start("key publisher", qos))
		})
	}
}

func TestPublisherForgetsExpiredDurableTopics(t *testing.T) {
	publisher := testenv.NewBus(t).WithoutRace().Start("topic publisher")
	expectLevelMemory(t, publisher)
	publisher.Finish()
}

func TestReusedInstancesLoseNoMessage(t *testing.T) {
	bus := testenv.NewBus(t).WithoutRace()
	subscriber := bus.Start("key subscriber", "volatile")
	subscriber.ExpectLog("ready")
	publishRound(bus.Start("key publisher", "depth 1"))
	subscriber.Expect(fmt.Sprint("handled ", keysPerRound, " last ", keysPerRound))
}

func TestLateJoinerGetsEveryUnexpiredKey(t *testing.T) {
	bus := testenv.NewBus(t).WithoutRace()
	publishRound(bus.Start("key publisher", "unexpired"))
	bus.Start("key subscriber", "late joiner").Expect(fmt.Sprint("handled ", keysPerRound, " last ", keysPerRound))
}
