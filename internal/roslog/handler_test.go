package roslog

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/slogtest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

// A recorder has a handler of the logger "robot.cam", and what that has published.
type recorder struct {
	*slog.Logger
	queue     *Queue
	published []rcl.Log
	// onPublish runs before each message is recorded, unless it is nil.
	onPublish func(rcl.Log) error
}

func newRecorder(levels ...ros2.LogLevel) *recorder {
	r := new(recorder)
	r.queue = NewQueue(func(message rcl.Log) (err error) {
		if r.onPublish != nil {
			err = r.onPublish(message)
		}
		if err == nil {
			r.published = append(r.published, message)
		}
		return err
	})
	r.Logger = slog.New(NewHandler("robot.cam", &ros2.LogSettings{Levels: levels}, Outputs{Rosout: r.queue}))
	return r
}

// listPublished closes the queue, and returns each message as "LEVEL name text".
func (r *recorder) listPublished() (lines []string) {
	<-r.queue.Close()
	for _, m := range r.published {
		lines = append(lines, fmt.Sprint(ros2.Severity(m.Level), " ", m.Name, " ", m.Msg))
	}
	return lines
}

// parseMessage requires that no key or value has a space.
func parseMessage(message rcl.Log) map[string]any {
	words := strings.Fields(message.Msg)
	fields := map[string]any{slog.LevelKey: message.Level, slog.MessageKey: words[0]}
	if message.Stamp != (rosmsgs.Time{}) {
		fields[slog.TimeKey] = message.Stamp.AsTime()
	}
	if message.File != "" {
		fields[slog.SourceKey] = message.File
	}
	for _, pair := range words[1:] {
		key, value, _ := strings.Cut(pair, "=")
		group, path := fields, strings.Split(strings.Trim(key, `"`), ".")
		for _, name := range path[:len(path)-1] {
			if group[name] == nil {
				group[name] = map[string]any{}
			}
			group = group[name].(map[string]any)
		}
		group[path[len(path)-1]] = value
	}
	return fields
}

func TestHandlerPassesSlogtest(t *testing.T) {
	var r *recorder
	slogtest.Run(t, func(*testing.T) slog.Handler {
		r = newRecorder()
		return r.Handler()
	}, func(t *testing.T) map[string]any {
		require.Len(t, r.listPublished(), 1)
		return parseMessage(r.published[0])
	})
}

func TestMessageHasStampAndSourceLocation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var console strings.Builder
		r := newRecorder()
		r.Logger = slog.New(NewHandler("robot.cam", new(ros2.LogSettings), Outputs{Console: &console, Rosout: r.queue}))
		time.Sleep(5 * time.Nanosecond)
		pc, file, line, _ := runtime.Caller(0)
		r.Warn("hot", "celsius", 81.5)
		<-r.queue.Close()
		assert.Equal(t, []rcl.Log{{
			Stamp: rosmsgs.TimeOf(time.Now()), Level: rcl.Log_WARN, Name: "robot.cam", Msg: "hot celsius=81.5",
			File: file, Function: runtime.FuncForPC(pc).Name(), Line: uint32(line + 1),
		}}, r.published)
		assert.Equal(t, "[WARN] [946684800.000000005] [robot.cam]: hot celsius=81.5\n", console.String())
	})
}

func TestTextIsEscaped(t *testing.T) {
	r := newRecorder()
	r.WithGroup("g").Info("a\x00\xff\x1b[2J\nb", "a b", "x\ny", "empty", "", "err", errors.New("k=v"),
		"at", time.Unix(1, 5e8).UTC(), "for", time.Second, "nil", (*time.Location)(nil))
	assert.Equal(t, []string{`INFO robot.cam a\x00\xff\x1b[2J` + "\n" +
		`b "g.a b"="x\ny" g.empty="" g.err="k=v" g.at=1970-01-01T00:00:01.5Z g.for=1s g.nil=UTC`}, r.listPublished())
}

func TestDerivedHandlersDoNotShareAttributes(t *testing.T) {
	r := newRecorder()
	parent := r.With("long", "x").With("p", 1)
	first, second := parent.With("a", 1), parent.With("b", 2)
	first.Info("m")
	second.Info("m")
	assert.Equal(t, []string{"INFO robot.cam m long=x p=1 a=1", "INFO robot.cam m long=x p=1 b=2"}, r.listPublished())
}

func TestLevelsOfALoggerAndItsChildren(t *testing.T) {
	r := newRecorder(ros2.LogLevel{Severity: ros2.Error}, ros2.LogLevel{Logger: "robot.cam.lens", Severity: ros2.Debug})
	for _, level := range []slog.Level{slog.LevelWarn + 3, slog.LevelError, LevelFatal - 1, LevelFatal} {
		r.Log(t.Context(), level, "m")
	}
	lens := r.With("logger", ChildName("lens"))
	lens.Log(t.Context(), slog.LevelDebug-4, "m")
	lens.With("logger", ChildName("motor")).Info("m")
	r.With("logger", ChildName("flash")).Warn("m")
	assert.Equal(t, []string{
		"ERROR robot.cam m", "ERROR robot.cam m", "FATAL robot.cam m", "DEBUG robot.cam.lens m", "INFO robot.cam.lens.motor m",
	}, r.listPublished())
}

func TestHandlerWithoutOutputsIsDisabled(t *testing.T) {
	assert.False(t, NewHandler("cam", new(ros2.LogSettings), Outputs{}).Enabled(t.Context(), LevelFatal))
}

func TestBlockedPublisherDropsTheOldestAndReportsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const messageCount, keptCount = 20, 7
		r, resume := newRecorder(), make(chan struct{})
		r.onPublish = func(rcl.Log) error {
			<-resume
			return nil
		}
		r.Info("first")
		synctest.Wait()
		text := strings.Repeat("x", maxQueuedSize/(keptCount+1))
		for index := range messageCount {
			r.queue.Push(rcl.Log{Msg: text, Name: "bulk", Line: uint32(index)})
		}
		close(resume)
		<-r.queue.Close()
		require.Len(t, r.published, 2+keptCount)
		assert.Equal(t, "ddsbus: 13 log messages were dropped before they reached /rosout", r.published[1].Msg)
		assert.EqualValues(t, messageCount-keptCount, r.published[2].Line)
	})
}

func TestPublisherMayLogAndFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecorder()
		r.onPublish = func(message rcl.Log) error {
			if message.Msg != "refused" {
				return nil
			}
			r.Error("cannot publish")
			return errors.ErrUnsupported
		}
		r.Info("refused")
		synctest.Wait()
		r.queue.Close()
		r.Info("after Close")
		assert.Equal(t, []string{
			"WARN robot.cam ddsbus: 1 log messages were dropped before they reached /rosout", "ERROR robot.cam cannot publish",
		}, r.listPublished())
	})
}
