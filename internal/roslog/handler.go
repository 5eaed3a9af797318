// Package roslog turns slog records into ROS 2's log messages, and queues them for /rosout.
package roslog

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"slices"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

// LevelFatal is the least slog level that is ROS 2's FATAL.
const LevelFatal = slog.LevelError + 4

// A ChildName is an attribute's value that makes WithAttrs return the handler of a child logger.
type ChildName string

// Outputs are where a Handler's messages go. Either may be nil.
type Outputs struct {
	Console io.Writer // gets each line in one call, from any goroutine
	Rosout  *Queue
}

// A Handler is the slog.Handler of one ROS 2 logger. It is immutable.
type Handler struct {
	outputs  Outputs
	settings *ros2.LogSettings
	name     string
	level    ros2.Severity

	attributes  []byte // those of WithAttrs, formatted
	groupPrefix string // "a.b." within the groups a and b
}

// NewHandler returns the handler of the logger called name. It takes its level from settings.
func NewHandler(name string, settings *ros2.LogSettings, outputs Outputs) *Handler {
	return &Handler{outputs: outputs, settings: settings, name: name, level: settings.GetLevel(name)}
}

func getSeverity(level slog.Level) ros2.Severity {
	switch {
	case level >= LevelFatal:
		return ros2.Fatal
	case level >= slog.LevelError:
		return ros2.Error
	case level >= slog.LevelWarn:
		return ros2.Warn
	case level >= slog.LevelInfo:
		return ros2.Info
	}
	return ros2.Debug
}

// Enabled implements slog.Handler.
func (h *Handler) Enabled(_ context.Context, level slog.Level) bool {
	return getSeverity(level) >= h.level && (h.outputs.Console != nil || h.outputs.Rosout != nil)
}

// WithAttrs implements slog.Handler.
func (h *Handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	derived := *h
	derived.attributes = slices.Clip(h.attributes)
	for _, attr := range attrs {
		if child, isChild := attr.Value.Any().(ChildName); !isChild {
			derived.attributes = appendAttr(derived.attributes, h.groupPrefix, attr)
		} else if child != "" {
			derived.name += "." + quote.Name(string(child))
			derived.level = h.settings.GetLevel(derived.name)
		}
	}
	return &derived
}

// WithGroup implements slog.Handler.
func (h *Handler) WithGroup(name string) slog.Handler {
	derived := *h
	derived.groupPrefix = extendPrefix(h.groupPrefix, name)
	return &derived
}

// Handle implements slog.Handler. It logs nothing itself, and returns only the console's error.
func (h *Handler) Handle(_ context.Context, record slog.Record) (err error) {
	message := rcl.Log{Stamp: rosmsgs.TimeOf(record.Time), Level: uint8(getSeverity(record.Level)), Name: h.name, Msg: h.formatText(&record)}
	if h.outputs.Rosout != nil {
		if record.PC != 0 {
			frame, _ := runtime.CallersFrames([]uintptr{record.PC}).Next()
			message.File, message.Function, message.Line = frame.File, frame.Function, uint32(frame.Line)
		}
		h.outputs.Rosout.Push(message)
	}
	if h.outputs.Console != nil {
		_, err = fmt.Fprintf(h.outputs.Console, "[%v] [%d.%09d] [%s]: %s\n",
			ros2.Severity(message.Level), message.Stamp.Sec, message.Stamp.Nanosec, message.Name, message.Msg)
	}
	return err
}

// formatText escapes what does not print, since a CDR string cannot hold NUL, and rclpy accepts only UTF-8.
func (h *Handler) formatText(record *slog.Record) string {
	message := record.Message
	if !quote.Printable(message) {
		message = quote.Lines(message)
	}
	text := append([]byte(message), h.attributes...)
	for attr := range record.Attrs {
		text = appendAttr(text, h.groupPrefix, attr)
	}
	return string(text)
}
