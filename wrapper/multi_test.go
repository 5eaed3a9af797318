package wrapper_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

var withJSON = wrapper.WithCodec(adapters.JSON())

func (r rig) newMultiPublisher(opts ...wrapper.Option) *wrapper.MultiPublisher {
	r.Helper()
	pub, err := wrapper.NewMultiPublisher(r.node, "publisher", r.with(opts...)...)
	require.NoError(r, err)
	return pub
}

func (r rig) newMultiSubscriber(opts ...wrapper.Option) *wrapper.MultiSubscriber {
	r.Helper()
	sub, err := wrapper.NewMultiSubscriber(r.node, "subscriber", r.with(opts...)...)
	require.NoError(r, err)
	return sub
}

// A callLog records callbacks in the order that they ran.
type callLog struct {
	t     *testing.T
	calls chan string
}

func newCallLog(t *testing.T) callLog { return callLog{t, make(chan string, 1000)} }

func (l callLog) newHandler[T any](label string) func(T, wrapper.MessageInfo) {
	return func(msg T, info wrapper.MessageInfo) { l.calls <- fmt.Sprintf("%s %s %v", label, info.Topic, msg) }
}

func (l callLog) OnSubscribe(topic string)       { l.calls <- "+" + topic }
func (l callLog) OnUnsubscribe(topic string)     { l.calls <- "-" + topic }
func (l callLog) OnRecvSubMsg(topic, msg string) { l.calls <- topic + " " + msg }

func (l callLog) expect(calls ...string) {
	l.t.Helper()
	for _, expected := range calls {
		require.Equal(l.t, expected, testenv.Receive(l.t, l.calls))
	}
}

func TestMultiPublisherSendsTheLibrarysBytesInOrderAcrossTopics(t *testing.T) {
	r, log := newRig(t, withJSON), newCallLog(t)
	sub := datacenter.MBApiFactory.CreateSubApi("legacy", log)
	require.True(t, sub.SubMsg("") && sub.Connect("label"))
	pub := r.newMultiPublisher()

	var view interface{ PubMsg(string, Count) error } = pub.For[Count]()
	require.NoError(t, pub.PubMsg("a", Count{1}))
	require.NoError(t, pub.PubMsg[any]("b", &Count{2}))
	require.NoError(t, pub.PubMsg[any]("a", nil))
	require.NoError(t, pub.PubMsg("c", "text"))
	require.NoError(t, pub.PubMsgWithCodec("c", "text", adapters.Raw()))
	require.NoError(t, pub.PubMsg("d", wrapper.NewPayload("not json", nil)))
	require.NoError(t, pub.PubMsg[any]("d", wrapper.NewPayload("nor this", adapters.Gob())))
	require.NoError(t, view.PubMsg("e", Count{3}))
	require.NoError(t, pub.ForWithCodec[[]byte](adapters.Raw()).PubMsg("e", []byte("bytes")))
	log.expect(`a {"N":1}`, `b {"N":2}`, "a null", `c "text"`, "c text", "d not json", "d nor this", `e {"N":3}`, "e bytes")
}

func TestMultiPublisherKeepsEncodeErrorsOutOfLastError(t *testing.T) {
	t.Cleanup(func() { wrapper.Clear() })
	pub := wrapper.CreateMultiPublisher("publisher", withJSON)
	_, expected := json.Marshal(make(chan int)) //nolint:staticcheck // the error is the expected value
	assert.Equal(t, expected, wrapper.EncodeCause(pub.PubMsg("t", make(chan int))))
	assert.NoError(t, pub.LastError())
	assert.ErrorIs(t, pub.PubMsgWithCodec("t", 1, nil), wrapper.InvalidArgument)

	assert.ErrorIs(t, pub.PubMsg("t", 1), wrapper.NotConnected)
	require.NoError(t, pub.Connect("label"))
	require.NoError(t, pub.Connect("another label"))
	assert.ErrorIs(t, pub.LastError(), wrapper.NotConnected)
	err := pub.PubMsg("", 1)
	assert.ErrorIs(t, err, wrapper.InvalidArgument)
	assert.Equal(t, err, pub.LastError())
}

func TestMultiPublisherDoesNotAllocate(t *testing.T) {
	if !testenv.WithoutRace(t) {
		return
	}
	pub := newRig(t, wrapper.WithCodec(adapters.Msgpack())).newMultiPublisher()
	count, text := Count{1 << 20}, t.Name()
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		_ = pub.PubMsg("a", count)
		_ = pub.PubMsgWithCodec("b", Blob{}, adapters.Msgpack(adapters.WithArrayForm()))
		_ = pub.PubMsgWithCodec("c", text, adapters.Raw())
		_ = pub.PubMsg("d", wrapper.NewPayload(text, nil))
	}))
}

func TestMultiPublisherReportsEverySubscription(t *testing.T) {
	r, log := newRig(t, withJSON), newCallLog(t)
	sub := r.newMultiSubscriber()
	require.NoError(t, sub.SubMsg("early/"))
	pub := r.newMultiPublisher(wrapper.WithListener(log))
	log.expect("+early/")
	pub.SubNotify(func(topic string) { log.calls <- "notify " + topic })
	require.NoError(t, sub.SubMsg("early/one"))
	require.NoError(t, sub.Unsubscribe("early/"))
	log.expect("notify early/one", "+early/one", "-early/")
	pub.SetListener(nil)
	require.NoError(t, sub.SubMsg("late"))
	require.NoError(t, sub.SubMsg("later"))
	log.expect("notify late", "notify later")
}

func TestMultiSubscriberGivesEachMessageToTheMostSpecificSubscription(t *testing.T) {
	r, log := newRig(t, withJSON), newCallLog(t)
	sub, pub := r.newMultiSubscriber(wrapper.WithHandler(log.newHandler[wrapper.Payload]("default"))), r.newMultiPublisher()
	require.NoError(t, sub.SubMsg(""))
	require.NoError(t, sub.SubMsg(""))
	require.NoError(t, sub.Subscribe("a/", log.newHandler[Count]("subtree")))
	require.NoError(t, sub.Subscribe("a/b", log.newHandler[string]("exact"), wrapper.WithCodec(adapters.Raw())))
	assert.ErrorIs(t, sub.Subscribe("a/", log.newHandler[Count]("second")), wrapper.DuplicateName)
	assert.NoError(t, sub.LastError())
	publishAll := func() {
		for _, topic := range []string{"a/b", "a/bc", "a/b/c", "a", "a/"} {
			require.NoError(t, pub.PubMsg(topic, Count{1}))
		}
	}
	publishAll()
	log.expect(`exact a/b {"N":1}`, "subtree a/bc {1}", "subtree a/b/c {1}", `default a {"N":1}`, "subtree a/ {1}")

	require.NoError(t, sub.Unsubscribe("a/b"))
	assert.ErrorIs(t, sub.Unsubscribe("a/b"), wrapper.InvalidArgument)
	sub.SetHandler(log.newHandler[Count]("replaced"))
	publishAll()
	log.expect("subtree a/b {1}", "subtree a/bc {1}", "subtree a/b/c {1}", "replaced a {1}", "subtree a/ {1}")

	sub.Stop()
	require.NoError(t, sub.Connect("again"))
	publishAll()
	log.expect("subtree a/b {1}", "subtree a/bc {1}", "subtree a/b/c {1}", "replaced a {1}", "subtree a/ {1}")
	assert.Equal(t, wrapper.Stats{Received: 15, BytesReceived: 15 * 7}, sub.Stats())
}

func TestMultiSubscriberDropsMessagesThatHaveNoHandler(t *testing.T) {
	r := newRig(t, withJSON)
	sub, pub := r.newMultiSubscriber(), r.newMultiPublisher()
	require.NoError(t, sub.SubMsg("a"))
	require.NoError(t, sub.Subscribe[Count]("b", nil))
	require.NoError(t, pub.PubMsg("a", 1))
	require.NoError(t, pub.PubMsg("b", 1))
	r.await("two drops", func() bool { return sub.Stats() == wrapper.Stats{Dropped: 2} })
}

type twoFields struct{ A, B int }

const halfDecodable = `{"A":1,"B":"x"}`

func getHalfDecodableError() error { return json.Unmarshal([]byte(halfDecodable), new(twoFields)) }

func TestWithDecodeErrorsDeliversPartialMessages(t *testing.T) {
	r, logged := newRig(t, withJSON), testenv.CaptureLog(t)
	infos := make(chan wrapper.MessageInfo, 2)
	handle := func(msg twoFields, info wrapper.MessageInfo) {
		assert.Equal(t, twoFields{A: 1}, msg)
		infos <- info
	}
	multi := r.newMultiSubscriber()
	require.NoError(t, multi.Subscribe("t", handle, wrapper.WithDecodeErrors()))
	single, err := wrapper.NewSubscriberWithInfo(r.node, "t", handle, withJSON, wrapper.WithDecodeErrors())
	require.NoError(t, err)
	require.NoError(t, r.newMultiPublisher().PubMsgWithCodec("t", halfDecodable, adapters.Raw()))
	for _, e := range []wrapper.Endpoint{multi, single} {
		info := testenv.Receive(t, infos)
		assert.Equal(t, []any{getHalfDecodableError(), len(halfDecodable)}, []any{info.Err, info.Size})
		r.await("the count", func() bool { return e.Stats().Received == 1 })
		assert.Zero(t, e.Stats().DecodeErrors)
	}
	assert.Empty(t, logged.String())
}

func TestMultiSubscriberReportsDecodeErrorsWithTheirTopic(t *testing.T) {
	r, log := newRig(t, withJSON), newCallLog(t)
	sub := r.newMultiSubscriber()
	sub.OnDecodeError(func(topic string, payload []byte, err error) {
		log.calls <- fmt.Sprintf("%s %s %v", topic, payload, err)
	})
	require.NoError(t, sub.Subscribe("a/", log.newHandler[twoFields]("handler")))
	require.NoError(t, r.newMultiPublisher().PubMsgWithCodec("a/b", halfDecodable, adapters.Raw()))
	log.expect(fmt.Sprintf("a/b %s %v", halfDecodable, getHalfDecodableError()))
	assert.Equal(t, wrapper.Stats{DecodeErrors: 1}, sub.Stats())
}

func TestMessageInfoResolvesToItsPublisher(t *testing.T) {
	onBothWires(t, func(r rig) {
		infos := make(chan wrapper.MessageInfo)
		_, err := wrapper.NewSubscriberWithInfo(r.node, "counts", func(_ Count, info wrapper.MessageInfo) { infos <- info }, r.wire...)
		require.NoError(r, err)
		publishers := map[string]*wrapper.Publisher[Count]{}
		for _, name := range []string{"left", "right"} {
			publishers[name] = r.publisher(wrapper.WithNodeName(name))
		}
		for name, pub := range publishers {
			before := time.Now()
			r.publish(pub, 1, 1)
			info := testenv.Receive(r, infos)
			assert.WithinRange(r, info.SourceTime, before, time.Now())
			assert.WithinRange(r, info.ReceiveTime, before, time.Now())
			assert.Equal(r, "counts", info.Topic)
			if name == "left" {
				pub.Stop()
			}
			graph, err := r.node.Graph(r.ctx())
			require.NoError(r, err)
			found, ok := graph.FindPublisher(info.Publisher, info.Topic)
			assert.Equal(r, []any{true, name, os.Getpid()}, []any{ok, found.Node, found.Participant.PID})
		}
	})
}

func TestPayloadDecodesAsTheLibraryDoes(t *testing.T) {
	payload := wrapper.NewPayload(`{"A":1}`, adapters.JSON())
	merged := twoFields{B: 2}
	require.NoError(t, payload.Decode(&merged))
	assert.Equal(t, twoFields{1, 2}, merged)
	assert.EqualError(t, payload.Decode(nil), "json: Unmarshal(nil)")
	assert.ErrorIs(t, wrapper.Payload{}.Decode(&merged), wrapper.InvalidArgument)

	payload.Bytes()[0] = 'x'
	assert.Equal(t, []any{`{"A":1}`, 7}, []any{payload.String(), payload.Len()})

	handle := wrapper.DecodeWith(adapters.JSON(), func(msg twoFields) error { return fmt.Errorf("handled %v", msg) })
	assert.EqualError(t, handle(payload), "handled {1 0}")
	assert.Equal(t, getHalfDecodableError(), handle(wrapper.NewPayload(halfDecodable, nil)))
}

func TestPayloadIsATypeOfOneTopicEndpoints(t *testing.T) {
	r, payloads := newRig(t, withJSON), make(chan wrapper.Payload, 2)
	_, err := wrapper.NewSubscriber(r.node, "t", func(p wrapper.Payload) { payloads <- p }, withJSON)
	require.NoError(t, err)
	typed, err := wrapper.NewPublisher[wrapper.Payload](r.node, "t", wrapper.WithCodec(adapters.Gob()))
	require.NoError(t, err)
	untyped, err := wrapper.NewPublisher[any](r.node, "t", withJSON)
	require.NoError(t, err)
	require.NoError(t, typed.PubMsg(wrapper.NewPayload("1", nil)))
	assert.Equal(t, wrapper.NewPayload("1", adapters.JSON()), testenv.Receive(t, payloads))
	require.NoError(t, untyped.PubMsg(wrapper.NewPayload("2", nil)))
	assert.Equal(t, wrapper.NewPayload("2", adapters.JSON()), testenv.Receive(t, payloads))
}

func TestStatusIsTheLegacyMonitoringInfo(t *testing.T) {
	t.Cleanup(func() { wrapper.Clear() })
	legacy := datacenter.MBApiFactory.CreatePubApi("<p>")
	require.True(t, legacy.Connect("label") && legacy.PubMsg("t", "1"))
	expected := legacy.GetMonitoringInfo()
	legacy.Release()

	pub := wrapper.CreateMultiPublisher("<p>", withJSON)
	require.NoError(t, pub.Connect("label"))
	require.NoError(t, pub.PubMsg("t", 1))
	assert.Equal(t, expected, pub.Status().String())
	assert.Equal(t, wrapper.Status{
		Name: "<p>", Role: wrapper.RolePublisher, Address: "label", Connected: true, Stats: wrapper.Stats{Sent: 1, BytesSent: 1},
	}, pub.Status())
}

func TestErrSaysWhyAnEndpointCannotConnect(t *testing.T) {
	t.Cleanup(func() { wrapper.Clear() })
	first := wrapper.CreateMultiPublisher("held", withJSON)
	assert.NoError(t, first.Err())
	assert.Same(t, first, wrapper.CreateMultiPublisher("held", wrapper.WithDepth(0)))
	found, _ := wrapper.Get[*wrapper.MultiPublisher]("held")
	assert.Same(t, first, found)
	assert.ErrorIs(t, wrapper.CreateMultiClient("held", withJSON).Err(), wrapper.DuplicateName)

	absent, _ := wrapper.Get[*wrapper.MultiClient]("absent")
	assert.Equal(t, wrapper.Endpoint(nil), wrapper.AsEndpoint(absent))
	assert.Same(t, first, wrapper.AsEndpoint(first))

	for text, e := range map[string]wrapper.Endpoint{
		"depth":                    wrapper.CreateMultiPublisher("a", withJSON, wrapper.WithDepth(0)),
		"needs WithCodec":          wrapper.CreateMultiServer("b"),
		"*wrapper.MultiSubscriber": wrapper.CreateSubscriber[Count]("c", nil, wrapper.WithHandler[Count](nil)),
		"takes a MessageInfo":      wrapper.CreateSubscriber[Count]("d", nil, wrapper.WithDecodeErrors()),
		"a Payload is for":         wrapper.CreatePublisher[wrapper.Payload]("e"),
	} {
		assert.ErrorIs(t, e.Err(), wrapper.InvalidArgument)
		assert.ErrorContains(t, e.Err(), text)
		assert.ErrorContains(t, e.Connect("t"), text)
		assert.ErrorContains(t, e.LastError(), text)
	}
	sub := wrapper.CreateMultiSubscriber("f", withJSON)
	assert.ErrorContains(t, sub.Subscribe[Count]("t", nil, wrapper.WithDepth(1)), "a subscription takes only")
}

func (r rig) newMultiService[T any](handle func(*wrapper.MultiServer, T, *wrapper.Call), opts ...wrapper.Option) (*wrapper.MultiServer, *wrapper.MultiClient) {
	r.Helper()
	server, err := wrapper.NewMultiServer(r.node, "service", r.with(opts...)...)
	require.NoError(r, err)
	server.SetHandler(func(req T, call *wrapper.Call) { handle(server, req, call) })
	client, err := wrapper.NewMultiClient(r.node, "service", r.wire...)
	require.NoError(r, err)
	return server, client
}

func echoPayload(server *wrapper.MultiServer, req wrapper.Payload, call *wrapper.Call) {
	_ = server.Reply(call, req)
}

func TestMultiServerLeavesACallAnswerableAfterAnEncodeError(t *testing.T) {
	r, calls := newRig(t, withJSON), make(chan *wrapper.Call, 1)
	server, client := r.newMultiService(func(_ *wrapper.MultiServer, _ twoFields, call *wrapper.Call) { calls <- call }, wrapper.WithDecodeErrors())
	replies := make(chan string, 1)
	require.NoError(t, client.AsyncRequest(r.ctx(), wrapper.NewPayload(halfDecodable, nil), func(reply string, err error) {
		assert.NoError(t, err)
		replies <- reply
	}))
	call := testenv.Receive(t, calls)
	assert.Equal(t, []any{len(halfDecodable), getHalfDecodableError()}, []any{call.Size, call.Err})

	assert.EqualError(t, wrapper.EncodeCause(server.Reply(call, func() {})), "json: unsupported type: func()")
	assert.NoError(t, server.LastError())
	other := wrapper.CreateMultiServer("other", withJSON)
	for _, err := range []error{server.Reply(nil, 1), server.Reply(&wrapper.Call{}, 1), other.Reply(call, 1), server.Fail(nil, os.ErrClosed)} {
		assert.ErrorIs(t, err, wrapper.InvalidArgument)
	}
	require.NoError(t, server.ReplyWithCodec(call, `"done"`, adapters.Raw()))
	assert.Equal(t, "done", testenv.Receive(t, replies))
	assert.ErrorContains(t, server.Reply(call, 1), "answered already")

	server.Stop()
	assert.ErrorIs(t, server.Reply(call, 1), wrapper.NotConnected)
	assert.ErrorIs(t, server.LastError(), wrapper.NotConnected)
	assert.Error(t, call.Context().Err())
}

func TestMultiServerFailsCallsThatItCannotHandle(t *testing.T) {
	r := newRig(t, withJSON)
	server, client := r.newMultiService(func(server *wrapper.MultiServer, _ Count, call *wrapper.Call) {
		assert.NoError(t, server.Fail(call, wrapper.Overloaded))
	})
	assert.ErrorIs(t, errorOf(client.Request[Count](r.ctx(), Count{})), wrapper.Overloaded)
	assert.ErrorIs(t, errorOf(client.Request[Count](r.ctx(), "text")), wrapper.DecodeError)
	server.SetHandler[Count](nil)
	assert.ErrorIs(t, errorOf(client.Request[Count](r.ctx(), Count{})), wrapper.HandlerError)
	assert.Equal(t, wrapper.Stats{Received: 1, BytesReceived: 7, DecodeErrors: 1, Dropped: 1, FailedCalls: 3}, server.Stats())
}

func TestCallDecodesIntoItsTarget(t *testing.T) {
	r, logged := newRig(t, withJSON), testenv.CaptureLog(t)
	server, client := r.newMultiService(echoPayload)
	single, err := wrapper.NewClient[wrapper.Payload, twoFields](r.node, "service", withJSON)
	require.NoError(t, err)
	for _, call := range []func(wrapper.Payload, *twoFields, time.Duration) error{client.Call[wrapper.Payload, twoFields], single.Call} {
		reply := twoFields{B: 2}
		assert.Equal(t, getHalfDecodableError(), wrapper.DecodeCause(call(wrapper.NewPayload(halfDecodable, nil), &reply, time.Minute)))
		assert.Equal(t, twoFields{1, 2}, reply)
		assert.NoError(t, call(wrapper.NewPayload("discarded", nil), nil, time.Minute))
	}
	assert.Equal(t, []any{nil, nil, uint64(0)}, []any{client.LastError(), single.LastError(), client.Stats().DecodeErrors + single.Stats().DecodeErrors})
	assert.Empty(t, logged.String())

	var typed Count
	require.NoError(t, client.CallWithCodec(Count{7}, &typed, time.Minute, adapters.Gob()))
	assert.Equal(t, Count{7}, typed)
	var payload wrapper.Payload
	require.NoError(t, client.CallWithCodec("8", &payload, time.Minute, adapters.Raw()))
	assert.Equal(t, wrapper.NewPayload("8", adapters.JSON()), payload)

	server.Stop()
	payload = wrapper.NewPayload("kept", nil)
	assert.Error(t, client.Call(1, &payload, time.Millisecond))
	assert.Equal(t, wrapper.NewPayload("kept", adapters.JSON()), payload)
	assert.Error(t, client.LastError())
}

func TestCallAsyncGivesEachOutcomeToTheHandler(t *testing.T) {
	r, log := newRig(t, withJSON), newCallLog(t)
	server, client := r.newMultiService(echoPayload)
	client.SetHandler(func(reply Count, id uint64, err error) {
		log.calls <- fmt.Sprint(reply, id, wrapper.Code(err), client.LastError() != nil)
	})
	require.NoError(t, client.CallAsync(Count{1}, 10))
	require.NoError(t, client.CallAsyncWithCodec(Count{2}, 10, adapters.Gob()))
	require.NoError(t, client.CallAsync("text", 11))
	log.expect("{1} 10 success false", "{2} 10 success false", "{0} 11 cannot decode false")

	server.SetHandler[Count](nil)
	client.SetHandler(func(reply wrapper.Payload, _ uint64, err error) {
		log.calls <- fmt.Sprint(reply == wrapper.NewPayload("", adapters.JSON()), wrapper.Code(err), wrapper.Code(client.LastError()))
	})
	require.NoError(t, client.CallAsyncWithCodec(Count{3}, 12, adapters.Gob()))
	log.expect("true handler failed handler failed")
}

func TestRequestInfoHasTheDecodeError(t *testing.T) {
	r := newRig(t, withJSON)
	server, err := wrapper.NewServer(r.node, "service", func(ctx context.Context, req twoFields) (string, error) {
		info := wrapper.RequestInfo(ctx)
		return fmt.Sprint(req, info.Size, info.Err), nil
	}, withJSON, wrapper.WithDecodeErrors())
	require.NoError(t, err)
	client, err := wrapper.NewMultiClient(r.node, "service", withJSON)
	require.NoError(t, err)
	reply, err := client.Request[string](r.ctx(), wrapper.NewPayload(halfDecodable, nil))
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprint(twoFields{A: 1}, len(halfDecodable), getHalfDecodableError()), reply)
	assert.Zero(t, server.Stats().DecodeErrors)
	assert.Zero(t, wrapper.RequestInfo(t.Context()))
}
