package mcap_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// joinDefinitions replaces "==" at the start of a line by MCAP's delimiter.
func joinDefinitions(text string) string {
	return strings.ReplaceAll(text, "==", strings.Repeat("=", 80)+"\n")
}

var (
	readingMsg = joinDefinitions("Stamp stamp # when\nunits/Level level\n==MSG: lab/Stamp\nint32 sec\n==MSG: units/msg/Level\nint32 value\n==MSG: lab/Stamp\nint32 sec\n")
	readingIDL = joinDefinitions(`==IDL: lab/msg/Reading
#include "lab/msg/Stamp.idl"
#include <units/msg/Level.idl>
module lab { module msg { struct Reading { lab::msg::Stamp stamp; units::msg::Level level; }; }; };
==IDL: units/msg/Level
module units { module msg { struct Level { int32 value; }; }; };
==IDL: lab/msg/Stamp
module lab { module msg { struct Stamp { int32 sec; }; }; };`)
	readingOMG = "struct Stamp { long sec; }; struct Level { long value; }; module lab { struct Reading { Stamp stamp; Level level; }; };"
)

func parseSchemaType(name, encoding, text string) (*dynamic.Type, error) {
	return (&mcap.Channel{MessageEncoding: "cdr", Schema: mcap.Schema{Name: name, Encoding: encoding, Data: text}}).ParseType()
}

func TestParseTypeReadsEachSchemaEncoding(t *testing.T) {
	for _, test := range []struct{ name, encoding, text, ddsName string }{
		{"lab/msg/Reading", "ros2msg", readingMsg, "lab::msg::dds_::Reading_"},
		{"lab/Reading", "ros2msg", "\uFEFF" + strings.ReplaceAll(readingMsg, "\n", "\r\n"), "lab::msg::dds_::Reading_"},
		{"lab/action/Read_Feedback", "ros2msg", readingMsg, "lab::action::dds_::Read_Feedback_"},
		{"lab/action/Read_Feedback", "ros2msg", "bool goal\n---\n---\n" + readingMsg, "lab::action::dds_::Read_Feedback_"},
		{"lab/srv/Read_Response", "ros2msg", joinDefinitions("==SRV: lab/srv/Read\n---\n") + readingMsg, "lab::srv::dds_::Read_Response_"},
		{"lab/msg/Reading", "ros2idl", readingIDL, "lab::msg::dds_::Reading_"},
		{"lab::Reading", "omgidl", readingOMG, "lab::Reading"},
	} {
		channel := mcap.Channel{MessageEncoding: "cdr", Schema: mcap.Schema{Name: test.name, Encoding: test.encoding, Data: test.text}}
		parsed, err := channel.ParseType()
		require.NoError(t, err, test.text)
		assert.Equal(t, test.ddsName, parsed.Info().Name)
		message := parsed.New()
		require.NoError(t, parsed.Decode([]byte{0, 1, 0, 0, 5, 0, 0, 0, 6, 0, 0, 0}, &message))
		assert.Equal(t, `{"stamp":{"sec":5},"level":{"value":6}}`, message.String())
	}
}

func TestParseTypeRefusesIncompleteSchemas(t *testing.T) {
	for expected, schema := range map[string][3]string{
		"lab/msg/Stamp not found": {"lab/msg/Reading", "ros2msg", "Stamp stamp"},
		"include":                 {"Reading", "omgidl", `#include "other.idl"`},
		`"Other" not found`:       {"Other", "omgidl", readingOMG},
		"no definition":           {"lab/msg/Reading", "ros2msg", ""},
		`encoding is "ros1msg"`:   {"lab/Reading", "ros1msg", readingMsg},
		"not the name of a ROS 2": {"../../Reading", "ros2msg", readingMsg},
		"larger than 8 MiB":       {"Reading", "omgidl", strings.Repeat(" ", 8<<20+1)},
	} {
		_, err := parseSchemaType(schema[0], schema[1], schema[2])
		assert.ErrorContains(t, err, expected)
	}
}

func FuzzParseType(f *testing.F) {
	f.Add("lab/msg/Reading", "ros2msg", readingMsg)
	f.Add("lab/msg/Reading", "ros2idl", readingIDL)
	f.Add("lab::Reading", "omgidl", readingOMG)
	f.Fuzz(func(t *testing.T, name, encoding, text string) {
		if parsed, err := parseSchemaType(name, encoding, text); err == nil {
			require.NotEmpty(t, parsed.Info().Name)
		}
	})
}
