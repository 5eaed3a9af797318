package suggest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/suggest"
)

func TestClosest(t *testing.T) {
	candidates := []string{"echo", "hz", "bw", "/chatter", "room/temperature", "room/temperatures", strings.Repeat("x", 1000)}
	for typed, want := range map[string]string{
		"ehco":            "echo",
		"ech":             "echo",
		"ECHO":            "echo",
		"chatter":         "/chatter",
		"room/temprature": "room/temperature",
		"echo":            "",
		"h":               "",
		"odometry":        "",
		"":                "",
	} {
		got, ok := suggest.Closest(typed, candidates)
		assert.Equal(t, want, got, typed)
		assert.Equal(t, want != "", ok, typed)
	}
}
