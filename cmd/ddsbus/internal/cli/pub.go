package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	limits "github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

type pub struct {
	session
	rate                    float64
	times, subscribers      int
	once                    bool
	keepAlive               time.Duration
	reliability, durability string
}

func topicPub() *cobra.Command {
	p := pub{rate: 1}
	cmd := p.command(&cobra.Command{
		Use:   "pub TOPIC [TYPE] [VALUES]",
		Short: "Publish a message, once or at a rate",
		Long: `Publish a message, once or at a rate.

VALUES are YAML, or "-" to read them from standard input. TYPE is a native type, or
msgpack, json, text or hex for the legacy wire. Without it the wire and type are
those already in use on the topic. The QoS is what its subscribers ask for.

VALUES may hold several messages, as "topic echo" prints them. Each is then published
once, in order, and --times repeats them all.`,
		Example: `  ddsbus topic pub room/temperature '{Celsius: 21.5}' --once
  ddsbus topic pub room/temperature msgpack '{Seq: 1, Celsius: 21.5}' --rate 10
  ddsbus topic pub --ros2 /cmd_vel geometry_msgs/msg/Twist '{linear: {x: 0.5}}'`,
		Args:              arguments("topic", 3),
		ValidArgsFunction: p.completeFirst(topicNames),
	}, p.run)
	cmd.Flags().VarP(parsed[float64]{&p.rate, parseRate}, "rate", "r", "publish `HZ` messages a second")
	cmd.Flags().BoolVarP(&p.once, "once", "1", false, "publish each message once, and exit")
	countFlag(cmd, &p.times, "times", "t", "publish each message `COUNT` times, and exit")
	countFlag(cmd, &p.subscribers, "wait-matching-subscriptions", "w", "first wait for `N` subscribers (default 1 with --once or --times)")
	durationFlag(cmd, &p.keepAlive, "keep-alive", "stay for `TIME` after the last message, for late joiners")
	choiceFlag(cmd, &p.reliability, "qos-reliability", "offer `POLICY`", reliable, bestEffort)
	choiceFlag(cmd, &p.durability, "qos-durability", "offer `POLICY`", volatile, transientLocal)
	p.partitionFlag()
	p.includeFlag()
	p.wireFlag()
	cmd.MarkFlagsMutuallyExclusive("once", "times")
	return cmd
}

func (p *pub) run(ctx context.Context, args []string) error {
	kind, values, err := p.typeAndValues(args[1:])
	if err != nil {
		return err
	}
	values.allowsSeveral = true
	all, err := p.look(ctx)
	if err != nil {
		return err
	}
	c := all.Topic(p.absolute(args[0]))
	if kind == "" && p.wire != wrapper.LegacyWire && len(c.Endpoints()) == 0 {
		return fmt.Errorf("%w\nTo publish all the same, name a type, or msgpack, json, text or hex", notFound("topic", c.Name, topicNames(all)))
	}
	wire, err := p.chooseWire(kind, c.Name, addressees(c, c.Users))
	if err != nil {
		return err
	}
	hint, subscribers := didYouMean(c.Name, topicNames(all)), onWire(c.Users, wire)

	if wire == wrapper.LegacyWire {
		payloads, opts, err := encodeValues(kind, values, topology.PreferExact(onWire(c.Endpoints(), wire)))
		if err != nil {
			return err
		}
		publisher, err := wrapper.NewPublisher[[]byte](p.node, c.Name, append(opts, wrapper.WithQos(p.qosFor(subscribers, len(payloads))))...)
		if err != nil {
			return err
		}
		return publish(ctx, p, publisher, payloads, hint)
	}
	t, err := p.findType(ctx, kind, c, false)
	if err != nil {
		return err
	}
	messages, err := parseNativeMessages(t.Request, values)
	if err != nil {
		return err
	}
	publisher, err := dynamic.NewPublisher(p.node, c.Name, t.Request, append(t.opts, wrapper.WithQos(p.qosFor(subscribers, len(messages))))...)
	if err != nil {
		return err
	}
	return publish(ctx, p, publisher, messages, hint)
}

// addressees returns the endpoints whose wire to send on: the wanted ones, or else any of c's. One
// that takes a whole subtree has a say only if there is no other.
func addressees(c *topology.Channel, wanted []*topology.Endpoint) []*topology.Endpoint {
	for _, endpoints := range [][]*topology.Endpoint{wanted, c.Providers} {
		if exact := slices.DeleteFunc(slices.Clone(endpoints), func(e *topology.Endpoint) bool { return e.Subtree }); len(exact) > 0 {
			return exact
		}
	}
	return c.Endpoints()
}

// qosFor returns a QoS that offers what every subscriber asks for, unless a flag says otherwise.
func (p *pub) qosFor(subscribers []*topology.Endpoint, messageCount int) wrapper.QoS {
	qos := wrapper.DefaultQoS()
	tighten := func(ours *time.Duration, theirs time.Duration) {
		if theirs != 0 && (*ours == 0 || theirs < *ours) {
			*ours = theirs
		}
	}
	for _, e := range subscribers {
		qos.Durability = max(qos.Durability, e.QoS.Durability)
		qos.Liveliness.Manual = qos.Liveliness.Manual || e.QoS.Liveliness.Manual
		qos.Ownership.Exclusive = qos.Ownership.Exclusive || e.QoS.Ownership.Exclusive
		tighten(&qos.Deadline, e.QoS.Deadline)
		tighten(&qos.Liveliness.Lease, e.QoS.Liveliness.Lease)
	}
	if p.reliability == bestEffort {
		qos.Reliability = wrapper.BestEffort
	}
	switch p.durability {
	case volatile:
		qos.Durability = wrapper.Volatile
	case transientLocal:
		qos.Durability = wrapper.TransientLocal
	}
	qos.Depth, qos.Partition = min(messageCount, limits.MaxDepth), p.partition // a late joiner needs each message only once
	if messageCount > 1 {
		qos.History = wrapper.KeepAll
	}
	return qos
}

func publish[T any](ctx context.Context, p *pub, publisher *wrapper.Publisher[T], messages []messageSource[T], hint string) error {
	if p.once || len(messages) > 1 && !p.cmd.Flags().Changed("times") {
		p.times = 1
	}
	if p.times > 0 && !p.cmd.Flags().Changed("wait-matching-subscriptions") {
		p.subscribers = 1
	}
	waiting := p.remarkSoon("waiting for %s of %q%s", counted(p.subscribers, "subscriber"), publisher.Name(), hint)
	err := publisher.WaitForSubscribers(ctx, p.subscribers)
	if waiting.Stop(); err != nil {
		return err
	}
	if p.times == 0 {
		p.remark("publishing at %g Hz; Ctrl-C ends", p.rate)
	}
	index := -1
	sent, err := pace(ctx, p.rate, min(p.times, math.MaxInt/len(messages))*len(messages), func() error {
		index = (index + 1) % len(messages)
		return publisher.PubMsg(messages[index]())
	})
	p.remark("published %s", counted(sent, "message"))
	if err == nil {
		sleep(ctx, p.keepAlive)
	} else if p.times == 0 {
		return untilInterrupted(err)
	}
	return err
}

// maxLag is how far behind its schedule pace catches up. Past it, as after Ctrl-Z, it starts anew.
const maxLag = time.Second

// pace calls send at a rate, so many times or for ever if that is 0. It keeps to a schedule, so
// that neither the time that send takes nor late wake-ups slow it.
func pace(ctx context.Context, rate float64, times int, send func() error) (sent int, err error) {
	start, first := time.Now(), 0
	for ; sent < times || times == 0; sent++ {
		early := time.Duration(float64(sent-first)/rate*float64(time.Second)) - time.Since(start)
		if early < -maxLag {
			start, first = time.Now(), sent
		}
		if sleep(ctx, early); ctx.Err() != nil {
			return sent, ctx.Err()
		}
		if err := send(); err != nil {
			return sent, err
		}
	}
	return sent, nil
}

func sleep(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
}
