package examples_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestCamera(t *testing.T) {
	bus := testenv.NewBus(t)
	subscriber := bus.Exec(testenv.BuildGo(t, "./typed/camera/subscriber"))
	subscriber.Expect("listening")
	publisher := bus.Exec(testenv.BuildGo(t, "./typed/camera/publisher"))
	for brightness := 10; brightness <= 100; brightness += 10 {
		subscriber.Expect(fmt.Sprint("1920x1080, brightness ", brightness))
	}
	assert.Equal(t, []string{"sent 10 frames"}, publisher.Finish())
	subscriber.Signal(syscall.SIGINT)
	assert.Empty(t, subscriber.Finish())
}
