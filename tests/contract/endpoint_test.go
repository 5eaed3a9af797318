package contract

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/wrapper"
)

// config describes an endpoint. The zero value has the default settings.
type config struct {
	Role  wrapper.Role
	API   api
	Topic string
	// Spread deals the notes out over that many topics below Topic, of one legacy API or one group.
	Spread int
	// Held blocks every callback until opRelease.
	Held bool

	Durable, KeepAll     bool
	Depth, HighWaterMark int

	// Only the typed API has these.
	BestEffort, Inline, JSON bool
	MaxSize, Concurrency     int
	Backlog                  int
	TypeName                 string
	// Shuffled makes a subscriber expect a Note's fields in another order.
	Shuffled bool
}

// topicOf returns the topic that a note travels on.
func (c *config) topicOf(seq uint32) string {
	if c.Spread == 0 {
		return c.Topic
	}
	return c.Topic + "/" + string('a'+rune(int(seq)%c.Spread))
}

// An endpoint hides which API an actor uses.
type endpoint interface {
	connect() error
	Stop()
	join()
	IsConnected() bool
	SetHighWaterMark(messages int)
	stats() wrapper.Stats
	publish(n Note) error
	call(n Note, timeout time.Duration) (Note, error)
	callAsync(n Note, timeout time.Duration) error
}

var msgpack = adapters.Msgpack()

// legacyEndpoint is also its API's SPI.
type legacyEndpoint struct {
	datacenter.IMsgBusApiBase
	actor *actor
}

func newLegacyEndpoint(name string, a *actor) endpoint {
	e := &legacyEndpoint{actor: a}
	switch a.Role {
	case wrapper.RolePublisher:
		pub := datacenter.MBApiFactory.CreatePubApi(name)
		pub.SubNotify(a.onSubscribe)
		pub.UnSubNotify(a.onUnsubscribe)
		e.IMsgBusApiBase = pub
	case wrapper.RoleSubscriber:
		sub := datacenter.MBApiFactory.CreateSubApi(name, e)
		if a.Spread > 0 {
			sub.SubMsg(a.Topic + "/")
		} else {
			sub.SubMsg(a.Topic)
		}
		e.IMsgBusApiBase = sub
	case wrapper.RoleServer:
		e.IMsgBusApiBase = datacenter.MBApiFactory.CreateServiceServerApi(name, e)
	case wrapper.RoleClient:
		e.IMsgBusApiBase = datacenter.MBApiFactory.CreateServiceClientApi(name, e)
	}
	e.SetHighWaterMark(a.HighWaterMark)
	if topic, ok := e.IMsgBusApiBase.(interface {
		SetDurability()
		SetDepth(n int) bool
		SetKeepAll()
	}); ok {
		if a.Durable {
			topic.SetDurability()
		}
		if a.Depth > 0 {
			topic.SetDepth(a.Depth)
		}
		if a.KeepAll {
			topic.SetKeepAll()
		}
	}
	return e
}

func (e *legacyEndpoint) check(ok bool) error {
	if ok {
		return nil
	}
	if err := e.LastError(); err != nil {
		return err
	}
	return errors.New("false, with no LastError")
}

func (e *legacyEndpoint) encode(n Note) string {
	switch n.Verb {
	case garble:
		return "\xc1"
	case inflate:
		return "\x81\xa4Body\xc6\xff\xff\xff\xff"
	case nest:
		return "\x81\xa5Extra" + strings.Repeat("\x91", 1<<20) + "\x00"
	}
	data, _ := msgpack.Append(nil, &n) // a Note always encodes
	return string(data)
}

func (e *legacyEndpoint) decode(payload string) (n Note) {
	if err := msgpack.Decode([]byte(payload), &n); err != nil {
		e.actor.update(func(*tally) { e.actor.fault("a damaged payload: %v", err) })
	}
	return n
}

func (e *legacyEndpoint) connect() error { return e.check(e.Connect(e.actor.Topic)) }
func (e *legacyEndpoint) join()          { e.Join() }

func (e *legacyEndpoint) stats() (stats wrapper.Stats) {
	if err := json.Unmarshal([]byte(e.GetMonitoringInfo()), &stats); err != nil {
		panic(err)
	}
	return stats
}

func (e *legacyEndpoint) publish(n Note) error {
	return e.check(e.IMsgBusApiBase.(datacenter.IPubApi).PubMsg(e.actor.topicOf(n.Seq), e.encode(n)))
}

func (e *legacyEndpoint) call(n Note, timeout time.Duration) (Note, error) {
	var reply string
	client := e.IMsgBusApiBase.(datacenter.IServiceClientApi)
	if err := e.check(client.ReqMsgSync(e.encode(n), &reply, int(timeout.Milliseconds()))); err != nil {
		return Note{}, err
	}
	return e.decode(reply), nil
}

func (e *legacyEndpoint) callAsync(n Note, _ time.Duration) error {
	return e.check(e.IMsgBusApiBase.(datacenter.IServiceClientApi).ReqMsgAsync(e.encode(n), uint64(n.Seq)))
}

func (e *legacyEndpoint) OnRecvSubMsg(topic string, msg datacenter.STRING) {
	n := e.decode(msg)
	if topic != e.actor.topicOf(n.Seq) {
		e.actor.update(func(*tally) { e.actor.fault("note %d came on %q", n.Seq, topic) })
	}
	e.actor.onNote(n)
}

func (e *legacyEndpoint) OnRequest(msg datacenter.STRING, ctx *datacenter.RequestContext) {
	e.actor.onRequest(e.decode(msg), func() { e.IMsgBusApiBase.(datacenter.IServiceServerApi).RepMsg(msg, ctx) })
}

func (e *legacyEndpoint) OnRspMsg(msg datacenter.STRING, requestID uint64, ok bool) {
	var reply Note
	if ok {
		reply = e.decode(msg)
	}
	e.actor.onOutcome(uint32(requestID), reply, e.check(ok))
}

// typedEndpoint has an endpoint for each topic. The first stands for them all, but in connect and
// publish.
type typedEndpoint struct {
	typed
	all   []typed
	actor *actor
}

type typed interface {
	wrapper.Endpoint
	SetHighWaterMark(messages int)
}

type shuffledNote struct {
	Seq  uint32
	From uint64
	Body []byte
	Verb verb
}

func newTypedEndpoint(name string, a *actor) endpoint {
	e, opts := &typedEndpoint{actor: a}, a.options(name)
	for i := range max(a.Spread, 1) {
		name := fmt.Sprint(name, "/", i)
		switch {
		case a.Role == wrapper.RolePublisher:
			pub := wrapper.CreatePublisher[Note](name, opts...)
			pub.SubNotify(a.onSubscribe)
			pub.UnSubNotify(a.onUnsubscribe)
			e.all = append(e.all, pub)
		case a.Shuffled:
			e.all = append(e.all, wrapper.CreateSubscriber(name, func(n shuffledNote) { a.onNote(Note{Seq: n.Seq}) }, opts...))
		case a.Role == wrapper.RoleSubscriber:
			e.all = append(e.all, wrapper.CreateSubscriber(name, a.onNote, opts...))
		case a.Role == wrapper.RoleServer:
			e.all = append(e.all, wrapper.CreateServer(name, e.serve, opts...))
		case a.Role == wrapper.RoleClient:
			e.all = append(e.all, wrapper.CreateClient[Note, Note](name, opts...))
		}
	}
	e.typed = e.all[0]
	return e
}

func (c *config) options(group string) (opts []wrapper.Option) {
	for _, o := range []struct {
		wanted bool
		option wrapper.Option
	}{
		{c.API == codec, wrapper.WithCodec(msgpack)},
		{c.JSON, wrapper.WithCodec(adapters.JSON())},
		{c.Spread > 0, wrapper.WithGroup(group)},
		{c.Durable, wrapper.WithDurability()},
		{c.Depth > 0, wrapper.WithDepth(c.Depth)},
		{c.KeepAll, wrapper.WithKeepAll()},
		{c.HighWaterMark > 0, wrapper.WithHighWaterMark(c.HighWaterMark)},
		{c.Backlog > 0, wrapper.WithBacklog(c.Backlog)},
		{c.BestEffort, wrapper.WithReliability(false)},
		{c.Inline, wrapper.WithDispatchThread(false)},
		{c.MaxSize > 0, wrapper.WithMaxMessageSize(c.MaxSize)},
		{c.Concurrency > 0, wrapper.WithConcurrency(c.Concurrency)},
		{c.TypeName != "", wrapper.WithTypeName(c.TypeName)},
	} {
		if o.wanted {
			opts = append(opts, o.option)
		}
	}
	return opts
}

func (e *typedEndpoint) connect() (err error) {
	for i, each := range e.all {
		err = errors.Join(err, each.Connect(e.actor.topicOf(uint32(i))))
	}
	return err
}

func (e *typedEndpoint) join()                { <-e.Done() }
func (e *typedEndpoint) stats() wrapper.Stats { return e.Stats() }

func (e *typedEndpoint) publish(n Note) error {
	return e.all[int(n.Seq)%len(e.all)].(*wrapper.Publisher[Note]).PubMsg(n)
}

func (e *typedEndpoint) call(n Note, timeout time.Duration) (Note, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return e.typed.(*wrapper.Client[Note, Note]).Request(ctx, n)
}

func (e *typedEndpoint) callAsync(n Note, timeout time.Duration) error {
	ctx, cancel := context.Background(), func() {}
	if timeout != noDeadline {
		ctx, cancel = context.WithTimeout(ctx, timeout)
	}
	err := e.typed.(*wrapper.Client[Note, Note]).AsyncRequest(ctx, n, func(reply Note, err error) {
		cancel()
		e.actor.onOutcome(n.Seq, reply, err)
	})
	if err != nil {
		cancel()
	}
	return err
}

func (e *typedEndpoint) serve(ctx context.Context, n Note) (Note, error) {
	if n.Verb == refuse {
		return Note{}, fmt.Errorf("told to refuse: %w", wrapper.InvalidArgument)
	}
	if n.Verb == echo {
		e.actor.onNote(n)
		return n, nil
	}
	responder := wrapper.DeferReply[Note](ctx)
	e.actor.onRequest(n, func() { _ = responder.Reply(n) })
	return Note{}, wrapper.ErrNoReply
}
