package faults

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

type Track struct {
	Name string `cdr:"key"`
}

// runTrackPublisher prints each change of its subscriber. Its input lines are "publish NAME" or "dispose NAME".
func runTrackPublisher([]string) error {
	node, err := wrapper.NewNode("publisher")
	if err != nil {
		return err
	}
	defer node.Close()
	pub, err := wrapper.NewPublisher[Track](node, "tracks", wrapper.WithKeepAll())
	if err != nil {
		return err
	}
	pub.UnSubNotify(func(string) { fmt.Println("unmatched") })
	pub.SubNotify(func(string) { fmt.Println("matched") })
	for line := range testenv.Input() {
		operation, name, _ := strings.Cut(line, " ")
		if err := map[string]func(Track) error{"publish": pub.PubMsg, "dispose": pub.Dispose}[operation](Track{name}); err != nil {
			return err
		}
		fmt.Println("queued", line)
	}
	return nil
}

// runTrackSubscriber prints each message and each disposal.
func runTrackSubscriber([]string) error {
	node, err := wrapper.NewNode("subscriber")
	if err != nil {
		return err
	}
	defer node.Close()
	_, err = wrapper.NewSubscriberWithInfo(node, "tracks", func(track Track, info wrapper.MessageInfo) {
		if info.InstanceState != wrapper.InstanceNoWriters { // that depends on which end notices the pause
			fmt.Println(info.InstanceState, track.Name)
		}
	}, wrapper.WithKeepAll(), wrapper.WithInstanceStates())
	if err != nil {
		return err
	}
	for range testenv.Input() {
	}
	return nil
}

func TestKeepAllDisposalsSurvivePause(t *testing.T) {
	t.Parallel()
	processes := testenv.NewBus(t).WithEnv(pauseLeaseSetting)
	publisher, subscriber := processes.Start("track-publisher"), processes.Start("track-subscriber")
	send := func(lines ...string) {
		for _, line := range lines {
			publisher.Send(line)
			publisher.SkipTo("queued " + line)
		}
	}
	publisher.Expect("matched")
	send("publish a", "publish b")
	subscriber.Expect("alive a", "alive b")

	subscriber.Signal(syscall.SIGSTOP)
	send("dispose a", "publish c")
	publisher.SkipTo("unmatched")
	send("dispose c", "dispose b")
	subscriber.Signal(syscall.SIGCONT)
	subscriber.Expect("disposed a", "alive c", "disposed c", "disposed b")
}
