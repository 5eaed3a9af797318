package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/wrapper"
)

// Note is the message of every test. testdata/note.idl has its twin.
type Note struct {
	From string
	Seq  uint64
	Body []byte
}

// secret fills every body, so that a capture can be searched for it.
const secret = "the cargo is marmalade "

func bodyOf(size int) []byte { return bytes.Repeat([]byte(secret), size/len(secret)+1)[:size] }

func (n Note) text() string { return fmt.Sprintf("%s %d %d\n%s", n.From, n.Seq, len(n.Body), n.Body) }

func parseNote(text string) (n Note) {
	head, body, _ := strings.Cut(text, "\n")
	var size int
	if _, err := fmt.Sscan(head, &n.From, &n.Seq, &size); err != nil || size != len(body) {
		return Note{From: "garbage"}
	}
	n.Body = []byte(body)
	return n
}

// A spec describes an endpoint.
type spec struct {
	Role    discovery.Role
	Wire    wire
	Topic   string
	Label   string // what its notes are from
	IP      string
	Port    int
	KeepAll bool
	Durable bool
	Subtree bool // on the legacy wire: each size of note has a topic of its own, below Topic
	MaxSize int  // on the native wire
}

func (s spec) subscription() string {
	if s.Subtree {
		return s.Topic + "/"
	}
	return s.Topic
}

func (s spec) topicOf(n Note) string {
	if s.Subtree {
		return s.subscription() + strconv.Itoa(len(n.Body))
	}
	return s.Topic
}

// An endpoint is either layer's, behind the calls that the tests need.
type endpoint struct {
	publish func(Note) error
	call    func(Note, time.Duration) (Note, error)
	stats   func() wrapper.Stats
	release func()
	matched atomic.Int64 // a publisher's subscribers
}

var lastName atomic.Int64

// connect opens an endpoint. A subscriber or server passes what it gets to receive, and a server
// replies with the request under its own label.
func connect(s spec, receive func(Note)) (*endpoint, error) {
	name := fmt.Sprint(s.Role, lastName.Add(1))
	answer := func(n Note) Note {
		receive(n)
		n.From = s.Label
		return n
	}
	if s.Wire == legacy {
		return connectLegacy(name, s, answer)
	}
	return connectNative(name, s, answer)
}

func connectNative(name string, s spec, answer func(Note) Note) (*endpoint, error) {
	var opts []wrapper.Option
	if s.KeepAll {
		opts = append(opts, wrapper.WithKeepAll())
	}
	if s.Durable {
		opts = append(opts, wrapper.WithDurability())
	}
	if s.Port != 0 {
		opts = append(opts, wrapper.WithHost(s.IP, s.Port))
	}
	if s.MaxSize != 0 {
		opts = append(opts, wrapper.WithMaxMessageSize(s.MaxSize))
	}
	e := &endpoint{}
	var typed wrapper.Endpoint
	switch s.Role {
	case discovery.RolePublisher:
		pub := wrapper.CreatePublisher[Note](name, opts...)
		pub.SubNotify(func(string) { e.matched.Add(1) })
		pub.UnSubNotify(func(string) { e.matched.Add(-1) })
		typed, e.publish = pub, pub.PubMsg
	case discovery.RoleSubscriber:
		typed = wrapper.CreateSubscriber(name, func(n Note) { answer(n) }, opts...)
	case discovery.RoleServer:
		typed = wrapper.CreateServer(name, func(_ context.Context, n Note) (Note, error) { return answer(n), nil }, opts...)
	case discovery.RoleClient:
		client := wrapper.CreateClient[Note, Note](name, opts...)
		typed, e.call = client, func(n Note, timeout time.Duration) (Note, error) {
			ctx, cancel := context.WithTimeout(context.Background(), timeout)
			defer cancel()
			return client.Request(ctx, n)
		}
	}
	e.stats, e.release = typed.Stats, typed.Release
	return e, typed.Connect(s.Topic)
}

// spi is a legacy subscriber's or server's.
type spi struct {
	answer func(Note) Note
	server datacenter.IServiceServerApi
}

func (s *spi) OnRecvSubMsg(_, msg string) { s.answer(parseNote(msg)) }

func (s *spi) OnRequest(msg string, ctx *datacenter.RequestContext) {
	s.server.RepMsg(s.answer(parseNote(msg)).text(), ctx)
}

func connectLegacy(name string, s spec, answer func(Note) Note) (*endpoint, error) {
	e, callbacks := &endpoint{}, &spi{answer: answer}
	var api datacenter.IMsgBusApiBase
	check := func(ok bool) error {
		if ok {
			return nil
		}
		return api.LastError()
	}
	switch s.Role {
	case discovery.RolePublisher:
		pub := datacenter.MBApiFactory.CreatePubApi(name)
		count := func(change int64) func(string) {
			return func(topic string) {
				if topic == s.subscription() {
					e.matched.Add(change)
				}
			}
		}
		pub.SubNotify(count(1))
		pub.UnSubNotify(count(-1))
		api, e.publish = pub, func(n Note) error { return check(pub.PubMsg(s.topicOf(n), n.text())) }
	case discovery.RoleSubscriber:
		sub := datacenter.MBApiFactory.CreateSubApi(name, callbacks)
		sub.SubMsg(s.subscription())
		api = sub
	case discovery.RoleServer:
		callbacks.server = datacenter.MBApiFactory.CreateServiceServerApi(name, callbacks)
		api = callbacks.server
	case discovery.RoleClient:
		client := datacenter.MBApiFactory.CreateServiceClientApi(name, nil)
		api, e.call = client, func(n Note, timeout time.Duration) (Note, error) {
			var reply string
			err := check(client.ReqMsgSync(n.text(), &reply, int(timeout.Milliseconds())))
			return parseNote(reply), err
		}
	}
	if s.KeepAll {
		api.(interface{ SetKeepAll() }).SetKeepAll()
	}
	if s.Durable {
		api.(interface{ SetDurability() }).SetDurability()
	}
	e.release = api.Release
	e.stats = func() wrapper.Stats { return legacyStats(name) }
	return e, errors.Join(check(s.Port == 0 || api.SetHost(s.IP, s.Port)), check(api.Connect(s.Topic)))
}

func legacyStats(name string) wrapper.Stats {
	for _, e := range bus.DefaultNode().Endpoints() {
		if e.Name() == name {
			return wrapper.Stats(e.Stats())
		}
	}
	return wrapper.Stats{}
}
