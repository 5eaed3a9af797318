package main

import (
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

type config struct {
	isPublisher    bool
	domain         int
	topic          string
	topicCount     int
	iterationCount int
	qos            wrapper.QoS
	readPeriod     time.Duration

	color            string
	instanceCount    int
	size, sizeModulo int
	payloadSize      int
	printsSamples    bool
	finalState       string
	writePeriod      time.Duration
}

// maxDepth is the most that a late joiner can get, which stands in for a keep-all history.
const maxDepth = 100

func defineMilliseconds(target *time.Duration, name, usage string) {
	flag.Func(name, usage+", in `ms`", func(text string) (err error) {
		*target, err = time.ParseDuration(text + "ms")
		return err
	})
}

func parseFlags() (*config, error) {
	c := &config{qos: wrapper.DefaultQoS(), readPeriod: 100 * time.Millisecond, writePeriod: 33 * time.Millisecond}
	flag.BoolVar(&c.isPublisher, "P", false, "publish")
	isSubscriber := flag.Bool("S", false, "subscribe")
	flag.IntVar(&c.domain, "d", 0, "the domain")
	flag.StringVar(&c.topic, "t", "", "the topic")
	flag.IntVar(&c.topicCount, "num-topics", 1, "how many topics to use")
	flag.IntVar(&c.iterationCount, "num-iterations", 0, "how many periods to run for, or 0 for no limit")
	defineMilliseconds(&c.readPeriod, "read-period", "the time between reads")
	defineMilliseconds(&c.writePeriod, "write-period", "the time between writes")
	flag.StringVar(&c.color, "c", "", "the color to publish (default BLUE)")
	flag.IntVar(&c.instanceCount, "num-instances", 1, "how many colors to publish")
	flag.IntVar(&c.size, "z", 20, "the size of the shape, or 0 to count from 1")
	flag.IntVar(&c.sizeModulo, "size-modulo", 0, "the size after which the count starts again")
	flag.IntVar(&c.payloadSize, "additional-payload-size", 0, "how many bytes to add to each sample")
	flag.BoolVar(&c.printsSamples, "w", false, "print what is published")
	flag.StringVar(&c.finalState, "final-instance-state", "", "u to unregister the instances at the end, or d to dispose them")

	isBestEffort := flag.Bool("b", false, "be best-effort")
	flag.Bool("r", true, "be reliable, unless -b is given")
	depth := flag.Int("k", 1, "the depth of the history, or 0 to keep all")
	durability := flag.String("D", "v", "v to be volatile, or l to be transient-local")
	strength := flag.Int("s", -1, "the strength of exclusive ownership, or -1 for shared ownership")
	version := flag.Uint("x", 0, "1 for XCDR1, 2 for XCDR2, or 0 for the default")
	flag.StringVar(&c.qos.Partition, "p", "", "the partition")
	defineMilliseconds(&c.qos.Deadline, "f", "the deadline")
	defineMilliseconds(&c.qos.Lifespan, "lifespan", "the lifespan")
	defineMilliseconds(&c.qos.MinSeparation, "time-filter", "the minimum separation")

	var unsupported []error
	refuse := func(feature string) func(string) error {
		return func(string) error {
			unsupported = append(unsupported, errors.New(feature+" is not supported"))
			return nil
		}
	}
	flag.Func("cft", "unsupported", refuse("a content filter"))
	flag.Func("access-scope", "unsupported", refuse("the presentation QoS"))
	flag.Func("coherent-sample-count", "unsupported", refuse("a coherent set"))
	flag.BoolFunc("coherent", "unsupported", refuse("coherent access"))
	flag.BoolFunc("ordered", "unsupported", refuse("ordered access"))
	flag.Bool("take-read", true, "read in order of arrival, which is the only order")
	flag.Parse()

	switch {
	case len(unsupported) > 0:
		return nil, errors.Join(unsupported...)
	case *durability != "v" && *durability != "l":
		return nil, fmt.Errorf("the durability %q is not supported", *durability)
	case *isSubscriber && c.color != "":
		return nil, errors.New("a content filter on the color is not supported")
	case c.isPublisher == *isSubscriber || c.topic == "":
		return nil, errors.New("give -t, and either -P or -S")
	case *version > 2 || c.topicCount < 1 || c.payloadSize < 0 || c.finalState != "" && c.finalState != "u" && c.finalState != "d":
		return nil, errors.New("-x, -num-topics, -additional-payload-size or -final-instance-state is out of range")
	}

	c.qos.Representation = wrapper.Representation(*version)
	c.qos.Ownership = wrapper.Ownership{Exclusive: *strength != -1, Strength: int32(max(*strength, 0))}
	if *depth == 0 {
		c.qos.History, c.qos.Depth = wrapper.KeepAll, maxDepth
	} else if c.qos.Depth = *depth; *isSubscriber {
		c.qos.Backlog = 0 // as in DDS, only the last Depth are kept
	}
	if *isBestEffort {
		c.qos.Reliability = wrapper.BestEffort
	}
	if *durability == "l" {
		c.qos.Durability = wrapper.TransientLocal
	}
	return c, nil
}
