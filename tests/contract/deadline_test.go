package contract

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/wrapper"
)

const expiredCallCount = 3

func makeExpiringCalls(s scene, client *remote) {
	for range expiredCallCount {
		assert.Equal(s, wrapper.Timeout, client.call(echo, 300*time.Millisecond).Code)
	}
}

func expectOnlyLiveCallsRan(s scene, server, client *remote) {
	client.do(order{Do: opCall, Count: 1})
	got := server.look()
	assert.Equal(s, 2, got.Handled, "the calls before and after the expired ones")
	assert.EqualValues(s, expiredCallCount, got.Stats.Dropped)
	server.expectProblem("passed their deadline")
}

func TestCallThatExpiresInTheBacklogNeverStarts(t *testing.T) {
	across(t, mixedPairs, func(s scene) {
		server, client := s.server(config{}), s.client(config{})
		client.do(order{Do: opAsync, Count: 1, Verb: hold})
		server.handled(1)
		makeExpiringCalls(s, client)
		server.release()
		expectOnlyLiveCallsRan(s, server, client)
	})
}

func TestCallThatExpiresWhileTheServerIsFrozenNeverStarts(t *testing.T) {
	across(t, mixedPairs, func(s scene) {
		server, client := s.server(config{}), s.client(config{})
		client.do(order{Do: opCall, Count: 1})
		server.Signal(syscall.SIGSTOP)
		makeExpiringCalls(s, client)
		server.Signal(syscall.SIGCONT)
		expectOnlyLiveCallsRan(s, server, client)
	})
}
