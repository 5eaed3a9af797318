package ros2

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parseLogSettings(t *testing.T, line string) LogSettings {
	args, err := ParseArguments(strings.Fields("--ros-args " + line))
	require.NoError(t, err)
	require.Empty(t, args.Others)
	return args.Log
}

func TestLogLevelOfALogger(t *testing.T) {
	for levels, expected := range map[string]Severity{
		"":                                       Info,
		"debug":                                  Debug,
		"debug Error":                            Error,
		"debug unset":                            Info,
		"robot.cam:=WARN debug":                  Warn,
		"robot:=fatal debug":                     Fatal,
		"robot.cam:=warn robot:=fatal":           Warn,
		"robot.cam:=warn robot.cam:=debug":       Debug,
		"robot.cam:=unset robot:=error":          Error,
		"cam:=warn robot.c:=warn":                Info,
		"robot.cam.lens:=warn /robot/cam:=debug": Info,
	} {
		var line strings.Builder
		for level := range strings.FieldsSeq(levels) {
			line.WriteString(" --log-level " + level)
		}
		settings := parseLogSettings(t, line.String())
		assert.Equal(t, expected, settings.GetLevel(GetLoggerName("/robot/cam")), levels)
	}
}

func TestBadLogLevelIsRefused(t *testing.T) {
	for level, cause := range map[string]string{
		"warning": `"warning" is not debug, info`, "20": `"20" is not`, "cam:=": `"" is not`, "cam=warn": `"cam=warn" is not`,
		"a:=b:=warn": `"b:=warn" is not`, ":=warn": "name is empty",
	} {
		_, err := ParseArguments([]string{"--ros-args", "--log-level", level})
		assert.ErrorContains(t, err, cause)
	}
}

func TestLastFlagOfALogOutputApplies(t *testing.T) {
	settings := parseLogSettings(t, "--disable-rosout-logs --disable-stdout-logs --enable-stdout-logs")
	assert.Equal(t, LogSettings{IsRosoutDisabled: true}, settings)
	settings.Add(parseLogSettings(t, "--disable-stdout-logs --log-level warn"))
	assert.Equal(t, LogSettings{Levels: []LogLevel{{"", Warn}}, IsRosoutDisabled: true, IsConsoleDisabled: true}, settings)
}

func FuzzParseLogLevel(f *testing.F) {
	f.Add("debug")
	f.Add("robot..cam.:=Warn")
	f.Fuzz(func(t *testing.T, text string) {
		if level, err := parseLogLevel(text); err == nil && level.Severity != Unset {
			settings := LogSettings{Levels: []LogLevel{level}}
			assert.Equal(t, level.Severity, settings.GetLevel(level.Logger+".child"))
		}
	})
}
