package ros2

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Severity is a log level of ROS 2.
type Severity uint8

// The severities. A logger whose level is Unset has that of its parent.
const (
	Unset Severity = 10 * iota
	Debug
	Info
	Warn
	Error
	Fatal
)

var severityNames = []string{"UNSET", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}

func (s Severity) String() string { return severityNames[s/10] }

// A LogLevel is the least severity that a logger and its descendants log.
type LogLevel struct {
	Logger   string // empty for the default
	Severity Severity
}

// parseLogLevel parses the value of --log-level, "[logger:=]level".
func parseLogLevel(text string) (LogLevel, error) {
	logger, name, hasLogger := strings.Cut(text, ":=")
	if !hasLogger {
		logger, name = "", text
	} else if logger == "" {
		return LogLevel{}, errors.New("the logger's name is empty")
	}
	index := slices.IndexFunc(severityNames, func(known string) bool { return strings.EqualFold(known, name) })
	if index < 0 {
		return LogLevel{}, fmt.Errorf("%.200q is not debug, info, warn, error, fatal or unset", name)
	}
	return LogLevel{logger, Severity(10 * index)}, nil
}

// LogSettings are what a command line says about logging.
type LogSettings struct {
	Levels                              []LogLevel // of two for one logger, the later applies
	IsRosoutDisabled, IsConsoleDisabled bool
}

// Add adds the settings of a later command line. An output that either disables stays disabled.
func (s *LogSettings) Add(later LogSettings) {
	s.Levels = slices.Concat(s.Levels, later.Levels)
	s.IsRosoutDisabled = s.IsRosoutDisabled || later.IsRosoutDisabled
	s.IsConsoleDisabled = s.IsConsoleDisabled || later.IsConsoleDisabled
}

// applyFlag reports whether flag is one that enables or disables an output.
func (s *LogSettings) applyFlag(flag string) bool {
	switch isDisabled := strings.HasPrefix(flag, "--disable-"); flag {
	case "--enable-rosout-logs", "--disable-rosout-logs":
		s.IsRosoutDisabled = isDisabled
	case "--enable-stdout-logs", "--disable-stdout-logs":
		s.IsConsoleDisabled = isDisabled
	default:
		return false
	}
	return true
}

// GetLevel returns a logger's level: its own, or else that of its nearest ancestor, the default, or Info.
func (s *LogSettings) GetLevel(logger string) Severity {
	for {
		severity := Unset
		for _, level := range s.Levels {
			if level.Logger == logger {
				severity = level.Severity
			}
		}
		switch {
		case severity != Unset:
			return severity
		case logger == "":
			return Info
		}
		logger = logger[:max(strings.LastIndexByte(logger, '.'), 0)]
	}
}

// GetLoggerName returns the name of a node's logger, such as "robot.cam" for "/robot/cam".
func GetLoggerName(nodeFullName string) string {
	return strings.ReplaceAll(strings.TrimPrefix(nodeFullName, "/"), "/", ".")
}
