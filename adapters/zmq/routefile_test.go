package zmq_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/ddsbus/ddsbus/adapters/zmq"
	"github.com/ddsbus/ddsbus/internal/quote"
)

func readSampleFile(t testing.TB) string {
	data, err := os.ReadFile("testdata/routes.yaml")
	require.NoError(t, err)
	return string(data)
}

func TestRouteFileIsReadHoweverItWasSaved(t *testing.T) {
	expected := []zmq.Route{
		{Socket: zmq.Sub, Connect: "tcp://127.0.0.1:5555", Topics: []string{"robot/", "温度"}, Framing: zmq.MultipartFraming{}},
		{Socket: zmq.Pub, Bind: "tcp://*:5556", Topics: []string{"robot/pose", "010"}, Framing: zmq.PrefixFraming{Separator: "|"}},
		{Socket: zmq.Sub, Bind: "ipc:///run/camera", Topics: []string{"camera"}, Framing: zmq.PayloadFraming{Topic: "camera"}},
		{Socket: zmq.Req, Connect: "ipc:///run/planner", Service: "plan"},
		{Socket: zmq.Rep, Bind: "ipc:///run/map", Service: "map", Timeout: 1500 * time.Millisecond},
	}
	text := readSampleFile(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for name, variant := range map[string]string{
		"plain": text, "BOM": "\ufeff" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": utf16,
		"document markers": "---\n" + text + "---\n", "upper case": strings.NewReplacer(": sub", ": SUB", "prefix", "Prefix").Replace(text),
	} {
		routes, err := zmq.ParseRoutes(name, []byte(variant))
		require.NoError(t, err)
		assert.Equal(t, expected, routes, name)
	}
}

func TestRoutesInheritTheFilesFraming(t *testing.T) {
	routes, err := zmq.ParseRoutes("", []byte(`
routes:
  - {socket: sub, bind: "ipc://a", topics: &shared [a, b/]}
  - {socket: pub, bind: "ipc://b", topics: *shared, separator: "\0"}
  - {socket: pub, bind: "ipc://c", topics: *shared, framing: multipart}
  - {socket: rep, bind: "ipc://d", service: map}
framing: prefix`))
	require.NoError(t, err)
	for i, expected := range []zmq.Framing{zmq.PrefixFraming{Separator: " "}, zmq.PrefixFraming{Separator: "\x00"}, zmq.MultipartFraming{}, nil} {
		assert.Equal(t, expected, routes[i].Framing)
	}
	assert.Equal(t, []string{"a", "b/"}, routes[1].Topics)
}

const validRoute = "routes:\n- {socket: sub, connect: 'tcp://localhost:1', topics: [a/]}\n"

var invalidFiles = map[string]string{
	"":                                       "1: the file is empty",
	"- a":                                    "1: the file must be a mapping",
	"framing: prefix":                        "1: the file needs routes",
	"routes: []":                             "1: the file needs routes",
	"routes:\n\t- a":                         "2: invalid YAML: found character that cannot start any token; indent with spaces",
	validRoute + "rutes: 1":                  `3: unknown key "rutes"; did you mean "routes"?`,
	validRoute + "routes: []":                "3: routes is already set on line 2",
	validRoute + "---\nroutes: []":           "3: a second YAML document",
	validRoute + "framing: json":             `3: framing is "json"`,
	validRoute + "separator: x":              "3: separator needs framing: prefix",
	validRoute + "# \xff\n":                  "3: invalid YAML",
	validRoute + "- socket: sub\n bind: a\n": "4: invalid YAML",
	validRoute + "- {socket: sub\n- a\n":     "3: invalid YAML",
	"framing:\u00a0prefix\n" + validRoute:    "2: invalid YAML: mapping values are not allowed in this context; replace the non-ASCII spaces",
	"```yaml\n" + validRoute:                 "1: invalid YAML: found character that cannot start any token; remove the Markdown fence",
	validRoute + "- sub":                     "3: a route must be a mapping",
	validRoute + "- {socket:sub}":            `3: unknown key "socket:sub"; write an ASCII colon and a space`,
	validRoute + `- {"\e[2J": 1}`:            `3: unknown key "\x1b[2J"`,
	validRoute + "- {bind: 'ipc://a'}":       "3: the route needs socket",
	validRoute + "- {socket: xsub}":          `3: socket is "xsub"`,
	validRoute + "- {socket: sub}":           "3: the route needs bind or connect",
	validRoute + "- socket:":                 "3: socket has no value",
	validRoute + "- {socket: sub, a: [}":     "3: invalid YAML",

	validRoute + "- socket: sub\n  bind: ipc://a\n  connect: ipc://b":           "5: the route has both bind and connect",
	validRoute + "- socket: sub\n  bind: [a, b]":                                "4: bind must be a single value",
	validRoute + "- socket: sub\n  bind: 127.0.0.1:5555":                        "4: \"127.0.0.1:5555\" is neither",
	validRoute + "- socket: sub\n  bind: tcp://*:65536":                         "4: the port of",
	validRoute + "- socket: sub\n  connect: tcp://*:1":                          "4: \"tcp://*:1\" has the wildcard host",
	validRoute + "- socket: sub\n  connect: tcp://a;b:1":                        "4: the host of",
	validRoute + "- socket: sub\n  bind: ipc://" + strings.Repeat("a", 108):     "4: the path of",
	validRoute + "- socket: sub\n  bind: ipc://a":                               "3: a sub route needs topics",
	validRoute + "- socket: sub\n  bind: ipc://a\n  topics: a":                  "5: topics must be a list",
	validRoute + "- socket: sub\n  bind: ipc://a\n  topics:\n  - a\n  -":        "7: a topic has no value",
	validRoute + "- socket: sub\n  bind: ipc://a\n  topics:\n  - a\n  - b/*":    `7: topics has no wildcards; in place of "b/*", write "b/"`,
	validRoute + "- socket: sub\n  bind: ipc://a\n  topics: [“a”]":              `5: a topic is "\u201ca\u201d"`,
	validRoute + "- socket: sub\n  bind: ipc://a\n  topics: [a，b]":              `5: a topic is "a\uff0cb"`,
	validRoute + "- socket: sub\n  bind: ipc://a\n  topics: [a b]":              `5: a topic is "a b"`,
	validRoute + "- socket: sub\n  bind: ipc://a\n  topics: [!a ]":              `5: a topic starts with the YAML tag`,
	validRoute + "- socket: sub\n  bind: ipc://a\n  service: a":                 "5: a sub route has topics, not a service",
	validRoute + "- socket: req\n  bind: ipc://a\n  topics: [a]":                "5: a req route has a service, not topics",
	validRoute + "- socket: req\n  bind: ipc://a":                               "3: a req route needs service",
	validRoute + "- {socket: req, bind: ipc://a, service: a, framing: payload}": "3: a req route has no framing",
	validRoute + "- {socket: req, bind: ipc://a, service: a, timeout: 1s}":      "3: timeout is only for a rep route",
	validRoute + "- {socket: rep, bind: ipc://a, service: a, timeout: 500}":     `3: timeout is "500"`,

	validRoute + "- {socket: pub, bind: ipc://a, topics: [a], separator: x}":                          "3: separator needs framing: prefix",
	validRoute + "- {socket: pub, bind: ipc://a, topics: [a], framing: prefix, separator: ''}":        `3: separator is ""`,
	validRoute + "- {socket: pub, bind: ipc://a, topics: ['a b'], framing: prefix}":                   `3: the separator " " would split the topic "a b"`,
	validRoute + "- {socket: pub, bind: ipc://a, topics: [a, b], framing: payload}":                   "3: the payload framing",
	validRoute + "- {socket: pub, bind: ipc://a, topics: [a/], framing: payload}":                     "3: the payload framing",
	validRoute + "- {socket: sub, connect: 'tcp://127.0.0.1:1', topics: [a/b]}":                       `3: route 1 carries "a/b" over the same address`,
	validRoute + "- {socket: pub, bind: 'tcp://127.0.0.1:1', topics: [b]}":                            "3: route 1 has the same address",
	"routes: [{socket: rep, bind: ipc://a, service: a},\n{socket: rep, bind: ipc://./a, service: b}]": "2: route 1 binds the same address",
}

func TestRouteFileErrorsGiveTheLineAndTheCause(t *testing.T) {
	for text, expected := range invalidFiles {
		_, err := zmq.ParseRoutes("routes.yaml", []byte(text))
		assert.ErrorContains(t, err, "routes.yaml:"+expected, text)
	}
	_, err := zmq.ParseRoutes("large.yaml", []byte(validRoute+strings.Repeat("#", 1<<20)))
	assert.EqualError(t, err, "large.yaml: the file is larger than 1048576 bytes")
}

func FuzzParseRoutes(f *testing.F) {
	f.Add(readSampleFile(f))
	f.Add(`routes: [{socket: pub, bind: "tcp://[::1]:1", topics: [!!binary /w==, "\e\u202e\"]"]}]`)
	for text := range invalidFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		routes, err := zmq.ParseRoutes("routes.yaml", []byte(text))
		if err != nil {
			require.ErrorAs(t, err, new(*zmq.FileError))
			require.True(t, quote.Printable(err.Error()), "%q", err)
			return
		}
		for _, route := range routes {
			require.True(t, quote.Printable(route.String()), "%q", route)
			again, err := zmq.ParseRoutes("", []byte("routes:\n  - "+route.String()))
			require.NoError(t, err)
			require.Equal(t, []zmq.Route{route}, again)
		}
	})
}
