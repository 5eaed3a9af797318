package testenv

import (
	"bytes"
	"log"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Log holds what this process has logged through log/slog.
type Log struct {
	t   testing.TB
	out *output
}

// NewLog returns an empty Log, and a logger that writes to it.
func NewLog(t testing.TB) (*Log, *slog.Logger) {
	l := &Log{t, newOutput()}
	return l, slog.New(slog.NewTextHandler(l.out, nil))
}

// CaptureLog takes over the default logger until the test ends, so the test must not be parallel.
func CaptureLog(t testing.TB) *Log {
	l, capturing := NewLog(t)
	logger, writer, flags := slog.Default(), log.Writer(), log.Flags()
	slog.SetDefault(capturing)
	t.Cleanup(func() {
		slog.SetDefault(logger)
		log.SetOutput(writer) // SetDefault changed these too, and does not change them back
		log.SetFlags(flags)
	})
	return l
}

// Expect waits until the log contains text.
func (l *Log) Expect(text string) {
	l.t.Helper()
	err := l.out.await(time.Minute, func() bool { return bytes.Contains(l.out.text, []byte(text)) })
	require.NoError(l.t, err, "waiting for %q in the log:\n%s", text, l)
}

// String returns all that has been logged.
func (l *Log) String() string { return l.out.String() }
