package examples_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestMultiPublisherAndSubscriber(t *testing.T) {
	bus := testenv.NewBus(t)
	subscriber := bus.Exec(testenv.BuildGo(t, "./typed/multisubscriber"))
	subscriber.Expect("listening")
	for _, room := range []string{"hall", "attic", "hall"} {
		publisher := bus.Exec(testenv.BuildGo(t, "./typed/multipublisher"), room, "kitchen")
		publisher.Finish()
		assert.Empty(t, publisher.Stderr())
		assert.ElementsMatch(t,
			[]string{"temperature/" + room + ": 20.0 °C", "temperature/kitchen: 21.0 °C", "alarm: the battery is low"},
			[]string{subscriber.Line(), subscriber.Line(), subscriber.Line()})
	}
	subscriber.Signal(syscall.SIGINT)
	assert.Empty(t, subscriber.Finish())
	assert.Empty(t, subscriber.Stderr())
}
