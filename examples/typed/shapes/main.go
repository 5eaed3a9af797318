// Shapes publishes or subscribes to moving shapes. It has the command line and the output that the OMG's
// interoperability suite expects of a DDS implementation: see docs/interop.md.
//
//	shapes -P -t Square -c RED
//	shapes -S -t Square
package main

//go:generate go run ../../../cmd/ddsbus gen --flat -o . shape.idl

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

func main() {
	config, err := parseFlags()
	if err == nil {
		err = run(config)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(c *config) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	node, err := wrapper.NewNode("shapes", wrapper.WithDomain(c.domain))
	if err != nil {
		return err
	}
	defer node.Close()

	runTopic := subscribe
	if c.isPublisher {
		runTopic = publish
	}
	var running sync.WaitGroup
	errs := make([]error, c.topicCount)
	for i := range errs {
		topic := addIndex(c.topic, i)
		fmt.Println("Create topic:", topic)
		running.Go(func() { errs[i] = runTopic(ctx, c, node, topic) })
	}
	running.Wait()
	return errors.Join(errs...)
}

// addIndex names the topics or colors after the first: BLUE, BLUE1, BLUE2.
func addIndex(name string, index int) string {
	if index == 0 {
		return name
	}
	return fmt.Sprint(name, index)
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, period time.Duration) bool {
	select {
	case <-time.After(period):
		return true
	case <-ctx.Done():
		return false
	}
}

func printShape(topic string, shape *ShapeType) {
	line := fmt.Sprintf("%-10s %-10s %03d %03d [%d]", topic, shape.Color, shape.X, shape.Y, shape.Shapesize)
	if payload := shape.AdditionalPayloadSize; len(payload) > 0 {
		line += fmt.Sprintf(" {%d}", payload[len(payload)-1])
	}
	fmt.Println(line)
}

// A statusPrinter prints an endpoint's problems under the names of DDS's listener methods. It reads
// counters, because an endpoint can meet a peer before it has been given a callback.
type statusPrinter struct {
	topic   string
	side    string // "offered" or "requested"
	printed wrapper.Stats
}

func (p *statusPrinter) printChanges(stats wrapper.Stats) {
	if stats.Mismatches > p.printed.Mismatches {
		fmt.Printf("on_%s_incompatible_qos() topic: '%s'\n", p.side, p.topic)
	}
	if stats.DeadlinesMissed > p.printed.DeadlinesMissed {
		fmt.Printf("on_%s_deadline_missed() topic: '%s'\n", p.side, p.topic)
	}
	p.printed = stats
}
