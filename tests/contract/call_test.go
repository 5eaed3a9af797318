package contract

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/wrapper"
)

const (
	// brief is the deadline of a call that is meant to time out.
	brief = 200 * time.Millisecond
	// noDeadline leaves an asynchronous call to the default of five seconds.
	noDeadline = -1
)

type outcomes = map[wrapper.StatusCode]int

// served returns a server, and a client that has had a reply from it.
func served(s scene, c config) (server, client *remote) {
	server, client = s.server(c), s.client(config{})
	client.do(order{Do: opCall, Count: 1})
	return server, client
}

func TestCallsOfEverySizeAreAnswered(t *testing.T) {
	across(t, withCpp(allPairs, cppGoPairs...), func(s scene) {
		server, client := served(s, config{})
		for _, size := range []int{1, 2, 3, 64 << 10, 1<<20 + 1} {
			client.do(order{Do: opCall, Count: 2, Size: size})
			client.do(order{Do: opAsync, Count: 2, Size: size})
		}
		assert.Equal(s, outcomes{wrapper.Success: 10}, client.handled(10).Outcomes)
		server.expectAll(21)
	})
}

func TestFreshClientsAreAnswered(t *testing.T) {
	const waves, perWave, each = 4, 5, 10
	across(t, withCpp(mixedPairs), func(s scene) {
		s = s.atFullSpeed()
		server := s.server(config{})
		for range waves {
			var wave []*process
			for range perWave {
				// A process leaves the bus with its last endpoint, so each client is a stranger.
				p := s.start()
				for range each {
					client := p.plan(wrapper.RoleClient, s.from, config{})
					client.begin(order{Do: opCall, Count: 1})
					client.begin(order{Do: opStop})
				}
				wave = append(wave, p)
			}
			for _, p := range wave {
				for range 3 * each {
					p.succeed()
				}
				p.Finish()
			}
		}
		server.expectAll(waves * perWave * each)
	})
}

func TestCallWaitsForItsServer(t *testing.T) {
	across(t, withCpp(allPairs), func(s scene) {
		client := s.client(config{})
		early := client.call(echo, brief)
		assert.Equal(s, wrapper.Timeout, early.Code)
		assert.GreaterOrEqual(s, early.Took, brief)

		client.begin(order{Do: opCall, Count: 1})
		server := s.server(config{})
		client.succeed()
		assert.Equal(s, 1, server.look().Handled, "a call that timed out never runs")
	})
}

func TestCallsInFlightGetTheirOwnReplies(t *testing.T) {
	const processes, perProcess, each = 4, 5, 500
	across(t, withCpp(mixedPairs), func(s scene) {
		s = s.atFullSpeed()
		server := s.server(config{Held: true})
		var clients []*remote
		for range processes {
			p := s.start()
			for range perProcess {
				clients = append(clients, p.open(wrapper.RoleClient, s.from, config{}))
			}
		}
		for _, client := range clients {
			client.begin(order{Do: opAsync, Count: each, Size: 16})
		}
		for _, client := range clients {
			client.succeed()
		}
		server.release()
		for _, client := range clients {
			assert.Equal(s, outcomes{wrapper.Success: each}, client.handled(each).Outcomes)
		}
		server.expectAll(len(clients) * each)
	})
}

func TestLateReplyAnswersNoLaterCall(t *testing.T) {
	across(t, withCpp(allPairs), func(s scene) {
		server, client := served(s, config{})
		assert.Equal(s, wrapper.Timeout, client.call(hold, brief).Code)
		client.begin(order{Do: opCall, Count: 3})
		server.release()
		assert.EqualValues(s, 4, client.succeed().Stats.Received)
	})
}

func TestServerRepliesLaterOrNever(t *testing.T) {
	across(t, withCpp(allPairs), func(s scene) {
		server, client := served(s, config{})
		assert.Equal(s, wrapper.Timeout, client.call(ignore, brief).Code)
		client.do(order{Do: opAsync, Count: 3, Verb: later})
		assert.Zero(s, client.do(order{Do: opCall, Count: 1}).Handled, "a later call overtakes them")
		server.release()
		assert.Equal(s, outcomes{wrapper.Success: 3}, client.handled(3).Outcomes)
	})
}

func TestHandlerFailureReachesTheCaller(t *testing.T) {
	across(t, withCpp(allPairs), func(s scene) {
		_, client := served(s, config{})
		expect := func(v verb, code wrapper.StatusCode, text string) {
			got := client.call(v, patience)
			assert.Equal(s, code, got.Code)
			assert.Contains(s, got.Error, text)
		}
		expect(explode, wrapper.HandlerError, "told to explode")
		if s.to != legacy {
			expect(refuse, wrapper.InvalidArgument, "told to refuse")
		}
		if s.pair == (pair{legacy, codec}) {
			expect(garble, wrapper.DecodeError, "the request")
		}
		client.do(order{Do: opCall, Count: 1})
	})
}

func TestOversizedCallsFailAtOnce(t *testing.T) {
	across(t, typedPairs, func(s scene) {
		_, client := served(s, config{MaxSize: 100 << 10})
		strict := client.open(wrapper.RoleClient, s.from, config{MaxSize: 1000})
		assert.Equal(s, wrapper.TooLarge, strict.try(order{Do: opCall, Count: 1, Size: 2000}).Code)
		for _, size := range []int{100 << 10, 4 << 20} {
			assert.Equal(s, wrapper.TooLarge, client.try(order{Do: opCall, Count: 1, Size: size}).Code)
		}
		client.do(order{Do: opCall, Count: 1, Size: 99 << 10})
	})
}

func TestClientOutlivesAKilledServer(t *testing.T) {
	across(t, withCpp(mixedPairs), func(s scene) {
		server, client := served(s, config{})
		client.begin(order{Do: opCall, Count: 1, Verb: hold, Timeout: 2 * time.Second})
		server.handled(2)
		server.Kill()
		ended := client.report()
		assert.Contains(s, []wrapper.StatusCode{wrapper.NotConnected, wrapper.Timeout}, ended.Code)
		assert.Less(s, ended.Took, 6*time.Second, "it ends long before the server's lease")

		s.server(config{})
		client.do(order{Do: opCall, Count: 100, Size: 8 << 10})
	})
}

func TestFirstCallReachesAKilledServersSuccessor(t *testing.T) {
	across(t, withCpp(mixedPairs), func(s scene) {
		successor := s.start()
		server, client := served(s, config{})
		server.Kill()
		restarted := successor.open(wrapper.RoleServer, s.to, config{})
		client.do(order{Do: opCall, Count: 1})
		assert.Equal(s, 1, restarted.look().Handled)
	})
}

func TestNewClientCostsAFrozenOneNothing(t *testing.T) {
	across(t, typedPairs, func(s scene) {
		server, client := served(s.withLongLease(), config{})
		client.do(order{Do: opAsync, Count: 100, Size: 64 << 10, Verb: later})
		server.handled(101)
		client.Signal(syscall.SIGSTOP)
		server.release()
		server.until("replied", func(now report) bool { return now.Stats.Sent == 101 })
		time.Sleep(brief) // longer than a server waits for a silent client
		server.open(wrapper.RoleClient, s.from, config{}).do(order{Do: opCall, Count: 1})
		client.Signal(syscall.SIGCONT)
		assert.Equal(s, outcomes{wrapper.Success: 100}, client.handled(100).Outcomes)
	})
}

func TestVanishedClientDelaysNoOther(t *testing.T) {
	across(t, withCpp(likePairs), func(s scene) {
		s = s.atFullSpeed() // on the native wire the last client reads the others' 13 MB of replies first
		server, client := served(s, config{})
		for i, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			gone := s.client(config{})
			gone.do(order{Do: opAsync, Count: 100, Size: 64 << 10, Verb: later})
			server.handled(1 + 100*(i+1))
			gone.Signal(signal)
		}
		server.release()
		client.do(order{Do: opCall, Count: 100, Size: 32 << 10, Timeout: 4 * time.Second})
	})
}

func TestTwoLegacyServersRunEachRequestOnce(t *testing.T) {
	across(t, withCpp(legacyPairs), func(s scene) {
		spare, client := served(s, config{})
		busy := s.server(config{})
		busy.until("been preferred, as the newer", func(now report) bool {
			client.do(order{Do: opCall, Count: 10})
			return now.Handled > 0
		})
		client.begin(order{Do: opCall, Count: 500})
		busy.stop()
		if during := client.report(); during.Error != "" {
			// RepMsg fails after Stop, so a legacy server cannot answer the one call that it had begun.
			require.Equal(s, legacy, s.to, during.Error)
			require.Equal(s, wrapper.NotConnected, during.Code)
		}
		calls := client.do(order{Do: opCall, Count: 100}).Stats.Sent
		assert.EqualValues(s, calls, busy.look().Handled+spare.look().Handled)
	})
}

func TestTwoNativeServersAreReportedAndAnswerOnce(t *testing.T) {
	across(t, []pair{{native, native}}, func(s scene) {
		first, second := s.server(config{}), s.server(config{})
		client := s.client(config{})
		client.expectProblem("duplicate servers")
		client.do(order{Do: opAsync, Count: 100})
		first.reached(100)
		second.reached(100)
		first.stop()
		client.do(order{Do: opCall, Count: 1})
		assert.Equal(s, outcomes{wrapper.Success: 100}, client.handled(100).Outcomes)
	})
}

func TestOverloadedServerRefuses(t *testing.T) {
	const calls, room = 300, 50
	across(t, []pair{{codec, legacy}, {codec, cpp}, {native, native}}, func(s scene) {
		server, client := s.server(config{Held: true, HighWaterMark: room}), s.client(config{})
		client.do(order{Do: opAsync, Count: calls, Size: 64 << 10})
		client.handled(calls - 2*room)
		assert.Less(s, server.do(order{Do: opWeigh}).Heap, 12<<20, "19 MiB were sent")
		server.expectProblem("overloaded")
		server.release()
		got := client.handled(calls).Outcomes
		assert.GreaterOrEqual(s, got[wrapper.Overloaded], calls-2*room)
		assert.GreaterOrEqual(s, got[wrapper.Success], room)
		assert.Equal(s, calls, got[wrapper.Success]+got[wrapper.Overloaded])
	})
}

func TestHighWaterMarkDropsNoReply(t *testing.T) {
	const calls = 200
	// No client is legacy: its calls have 5 s, and on a busy machine making them all takes longer.
	across(t, append([]pair{{codec, legacy}, {codec, cpp}}, typedPairs...), func(s scene) {
		server, client := served(s.withLongLease(), config{HighWaterMark: 5})
		for sent := 1; sent <= calls; sent += 5 {
			client.do(order{Do: opAsync, Count: 5, Size: 64 << 10, Verb: later})
			server.handled(sent + 5)
		}
		client.Signal(syscall.SIGSTOP)
		server.release()
		server.until("replied", func(now report) bool { return now.Stats.Sent == calls+1 })
		client.Signal(syscall.SIGCONT)
		assert.Equal(s, outcomes{wrapper.Success: calls}, client.handled(calls).Outcomes)
	})
}

func TestStopCompletesPendingCalls(t *testing.T) {
	for _, end := range []string{"client", "server"} {
		t.Run(end, func(t *testing.T) {
			across(t, withCpp(likePairs), func(s scene) {
				server, client := served(s, config{})
				client.do(order{Do: opAsync, Count: 50, Verb: ignore})
				server.handled(51)
				map[string]*remote{"client": client, "server": server}[end].stop()
				assert.Equal(s, outcomes{wrapper.NotConnected: 50}, client.handled(50).Outcomes)
			})
		})
	}
}

func TestClientsStopSendsItsQueuedCalls(t *testing.T) {
	across(t, withCpp(likePairs), func(s scene) {
		server, client := served(s, config{})
		client.begin(order{Do: opAsync, Count: 200, Size: 64 << 10, Verb: ignore})
		client.begin(order{Do: opStop})
		client.Finish()
		server.expectAll(201)
	})
}

func TestTimeoutsLeakNothing(t *testing.T) {
	const calls = 100_000
	across(t, withCpp([]pair{{legacy, codec}, {native, native}}), func(s scene) {
		s = s.atFullSpeed()
		server, client := served(s, config{})
		ends, before := []*remote{client, server}, []report{client.do(order{Do: opWeigh}), server.do(order{Do: opWeigh})}
		client.do(order{Do: opAsync, Count: calls, Size: 32, Verb: ignore, Timeout: noDeadline})
		require.Equal(s, outcomes{wrapper.Timeout: calls}, client.handled(calls).Outcomes)
		client.do(order{Do: opCall, Count: 1})
		for i, end := range ends {
			end.until("given back its memory", func(report) bool {
				now := end.do(order{Do: opWeigh})
				return now.Heap < before[i].Heap+4<<20 && now.Goroutines < before[i].Goroutines+5
			})
		}
	})
}

func TestHandlerCallsAnotherService(t *testing.T) {
	across(t, withCpp(mixedPairs), func(s scene) {
		server, client := served(s, config{})
		for _, host := range []*process{server.process, client.process} {
			next := host.open(wrapper.RoleServer, s.to, config{Topic: "next"})
			client.do(order{Do: opCall, Count: 3, Verb: forward})
			next.expectAll(3)
			next.stop()
		}
	})
}

func TestHandlerStopsItsOwnServer(t *testing.T) {
	across(t, withCpp(likePairs), func(s scene) {
		server, client := served(s, config{})
		want := wrapper.Success // a handler that is running may still answer
		if s.to == legacy {
			want = wrapper.NotConnected // but RepMsg is sending, which fails after Stop
		}
		assert.Equal(s, want, client.call(quit, patience).Code)
		assert.False(s, server.do(order{Do: opJoin}).Connected)
	})
}

func TestConcurrentHandlers(t *testing.T) {
	across(t, typedPairs, func(s scene) {
		server, client := served(s, config{Concurrency: 4})
		client.do(order{Do: opAsync, Count: 20, Verb: hold})
		assert.Equal(s, 1+4, server.handled(1+4).Handled)
		server.release()
		assert.Equal(s, outcomes{wrapper.Success: 20}, client.handled(20).Outcomes)
	})
}
