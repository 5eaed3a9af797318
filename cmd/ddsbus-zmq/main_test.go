//go:build cgo

package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters/zmq"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Main(m, testenv.Roles{commandName: func([]string) error {
		main()
		return nil
	}})
}

func newEndpoint() string { return "ipc://@ddsbus-test-" + rand.Text() }

func startPeer(t *testing.T, args ...string) *testenv.Process {
	program := testenv.BuildC(t, "../../adapters/zmq/testdata/peer.c", testenv.PkgConfig(t, "libzmq")...)
	peer := testenv.OwnBus(t).Exec(program, args...)
	peer.Expect("ready")
	return peer
}

func writeRouteFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "routes.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

type messageChannel chan string

func (c messageChannel) OnRecvSubMsg(topic, message string) { c <- topic + "|" + message }

func TestInspectedRouteRunsAndToolsShowIt(t *testing.T) {
	bus, source, absent := testenv.OwnBus(t), newEndpoint(), newEndpoint()
	publisher := startPeer(t, "XPUB", "bind", source)
	inspection := bus.Start(commandName, "inspect", source, "-n", "1", "--duration", "1m")
	publisher.Expect("%01")
	publisher.Send(`send pose {"x":1}`)
	inspection.Finish()
	publisher.Expect("%00")
	gateway := bus.Start(commandName, "run", writeRouteFile(t, inspection.Stdout()+fmt.Sprintf("  - {socket: req, connect: %q, service: plan}", absent)))
	gateway.ExpectLog("peers=1")

	tool := testenv.BuildGo(t, "../ddsbus")
	runTool := func(args ...string) string { return strings.Join(bus.Exec(tool, args...).Finish(), "\n") }
	var report string
	for deadline := time.Now().Add(time.Minute); !strings.Contains(report, "has a ZeroMQ peer") && time.Now().Before(deadline); {
		report = runTool("doctor")
	}
	assert.Contains(t, report, fmt.Sprintf(`NOTE gateway: {socket: sub, connect: %q, topics: ["pose"], framing: prefix, separator: " "}
  ddsbus-zmq (pid %d) has a ZeroMQ peer on this route`, source, gateway.Pid()))
	assert.Regexp(t, `WARNING gateway: \{socket: req.*\n.*cannot connect`, report)
	assert.Empty(t, runTool("topic", "list"))

	echo := bus.Exec(tool, "topic", "echo", "pose", "-n", "1")
	publisher.Expect("%01pose ")
	messages := make(messageChannel, 10_000)
	subscriber := datacenter.MBApiFactory.CreateSubApi("display", messages)
	defer subscriber.Release()
	require.True(t, subscriber.SubMsg("pose") && subscriber.Connect("display"))
	require.Eventually(t, func() bool { // the gateway may not have discovered this process yet
		publisher.Send(`send pose {"x":2}`)
		return len(messages) > 0
	}, time.Minute, 20*time.Millisecond)
	assert.Equal(t, `pose|{"x":2}`, <-messages)
	echo.Expect("x: 2")

	drawing := runTool("graph", "--format", "dot")
	assert.Regexp(t, `shape=parallelogram, label="\{socket: sub`, drawing)
	assert.Contains(t, drawing, `label="ZeroMQ"`)
	assert.Contains(t, drawing, `label="gateway"`)

	gateway.Signal(syscall.SIGTERM)
	assert.Regexp(t, `^sub connect \S+: [1-9]\d* forwarded, 0 dropped, 0 malformed$`, gateway.Finish()[0])
}

func TestRouteInConnectsWarningWorks(t *testing.T) {
	log, endpoint := testenv.CaptureLog(t), newEndpoint()
	client := datacenter.MBApiFactory.CreateServiceClientApi("client", nil)
	defer client.Release()
	require.True(t, client.Connect(endpoint))
	log.Expect("docs/gateway.md")
	route := regexp.MustCompile(`route="(.*)"`).FindStringSubmatch(log.String())[1]

	startPeer(t, "REP", "bind", endpoint).Send("echo")
	testenv.OwnBus(t).Start(commandName, "run", writeRouteFile(t, "routes:\n  - "+route))
	var reply string
	require.True(t, client.ReqMsgSync("request", &reply, 60_000), client.LastError())
	assert.Equal(t, "request", reply)
}

func TestCheckPrintsRoutesOrTheFirstError(t *testing.T) {
	bus := testenv.OwnBus(t)
	const sample = "../../adapters/zmq/testdata/routes.yaml"
	expected, err := zmq.LoadRoutes(sample)
	require.NoError(t, err)
	actual, err := zmq.ParseRoutes("", []byte(strings.Join(bus.Start(commandName, "check", sample).Finish(), "\n")))
	require.NoError(t, err)
	assert.Equal(t, expected, actual)

	path := writeRouteFile(t, "routes:\n  - socket: sub\n    conect: ipc://a\n")
	for _, command := range []string{"check", "run"} {
		process := bus.Start(commandName, command, path)
		assert.Equal(t, 1, process.Wait())
		assert.Equal(t, path+`:3: unknown key "conect"; did you mean "connect"?`+"\n", process.Stderr())
	}
}

func TestOnlyTheGatewayLinksLibzmq(t *testing.T) {
	list := exec.Command("go", "list", "-f", `{{range .Deps}}{{if eq . "github.com/pebbe/zmq4"}}{{$.ImportPath}}{{end}}{{end}}`, "./...")
	list.Dir = testenv.Root(t)
	output, err := list.Output()
	require.NoError(t, err)
	assert.Equal(t, []string{"github.com/ddsbus/ddsbus/adapters/zmq", "github.com/ddsbus/ddsbus/cmd/ddsbus-zmq"}, strings.Fields(string(output)))
}
