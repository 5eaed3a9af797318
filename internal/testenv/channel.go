package testenv

import (
	"testing"
	"time"
)

// Receive returns the next value of a channel, and fails the test if there is none in a minute.
func Receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatalf("nothing came on a %T", from)
	}
	return value
}
