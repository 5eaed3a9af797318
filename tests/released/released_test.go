package released

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/gengo/golden"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

const (
	releasedCommit = "5eadb30ee72ce64ac4df7c45451e505eac703404"
	peerPackage    = "./tests/released/testdata/peer"
	refusedIndex   = 1 << 30
)

func TestMain(m *testing.M) { testenv.Main(m, nil) }

func runCommand(t *testing.T, directory, program string, arguments ...string) {
	t.Helper()
	command := exec.Command(program, arguments...)
	command.Dir = directory
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%v: %s", command, output)
}

// extractReleasedFiles returns a directory with those paths of the released commit.
func extractReleasedFiles(t *testing.T, paths ...string) string {
	t.Helper()
	git, root, directory := testenv.Tool(t, "git"), testenv.Root(t), t.TempDir()
	if exec.Command(git, "-C", root, "cat-file", "-e", releasedCommit).Run() != nil {
		t.Skipf("commit %s is not in the git history", releasedCommit)
	}
	archive := filepath.Join(t.TempDir(), "released.tar")
	runCommand(t, root, git, append([]string{"archive", "-o", archive, releasedCommit}, paths...)...)
	runCommand(t, directory, "tar", "-xf", archive)
	return directory
}

// exportReleasedCommit returns a directory with the released source and the peer program.
func exportReleasedCommit(t *testing.T) string {
	t.Helper()
	root, directory := testenv.Root(t), extractReleasedFiles(t, "compat", "internal", "wrapper")
	// The tests have no network, and the module cache holds only the working tree's dependencies.
	runCommand(t, root, "cp", "go.mod", "go.sum", directory)
	require.NoError(t, os.CopyFS(filepath.Join(directory, peerPackage), os.DirFS(filepath.Join(root, peerPackage))))
	return directory
}

// buildPeer uses -trimpath so that the build cache applies to a new temporary directory.
func buildPeer(t *testing.T, moduleDirectory string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "peer")
	runCommand(t, moduleDirectory, "go", "build", "-trimpath", "-buildvcs=false", "-o", program, peerPackage)
	return program
}

// A pairing is the programs of a sender and its receiver, and the wire between them.
type pairing struct{ sender, receiver, wire string }

func (p pairing) startPeer(bus *testenv.Bus, role string, qos ...string) *testenv.Process {
	program := p.receiver
	if role == "publisher" || role == "client" {
		program = p.sender
	}
	peer := bus.Exec(program, append([]string{role, p.wire}, qos...)...)
	peer.ExpectLog("ready")
	return peer
}

func expectIndexes(peer *testenv.Process, first, count int) {
	for offset := range count {
		peer.Expect(strconv.Itoa(first + offset))
	}
}

func finishPeers(t *testing.T, peers ...*testenv.Process) {
	t.Helper()
	for _, peer := range peers {
		assert.Equal(t, []string{"dropped=0 mismatches=0 undecodable=0"}, peer.Finish(), "%v", peer)
		assert.NotContains(t, peer.Stderr(), "cannot decode")
	}
}

func (p pairing) testMessages(t *testing.T, qos ...string) {
	const messageCount = 3000
	bus := testenv.NewBus(t)
	subscriber := p.startPeer(bus, "subscriber", qos...)
	publisher := p.startPeer(bus, "publisher", qos...)
	publisher.Send(0, messageCount)
	publisher.Expect("sent")
	finishPeers(t, publisher)
	expectIndexes(subscriber, 0, messageCount)
	finishPeers(t, subscriber)
}

func (p pairing) testHistory(t *testing.T) {
	bus := testenv.NewBus(t)
	publisher := p.startPeer(bus, "publisher", "durable")
	publisher.Send(100, 60)
	publisher.Expect("sent")
	subscriber := p.startPeer(bus, "subscriber", "durable")
	expectIndexes(subscriber, 130, 30) // the last 10 of each of 3 keys or topics
	finishPeers(t, publisher, subscriber)
}

func (p pairing) testCalls(t *testing.T) {
	const callCount = 200
	bus := testenv.NewBus(t)
	server, client := p.startPeer(bus, "server"), p.startPeer(bus, "client")
	client.Send(0, callCount)
	expectIndexes(client, 0, callCount)
	client.Expect("sent")
	if p.wire == "native" {
		client.Send(refusedIndex, 1)
		assert.Contains(t, client.Line(), "refused by the handler")
		client.Expect("sent")
	}
	finishPeers(t, client, server)
}

// testDisposals sends more than a window of samples that a released subscriber never credits.
func (p pairing) testDisposals(t *testing.T, qos string) {
	type Position struct{ Latitude, Longitude float64 }
	type Sample struct {
		Key      uint32 `cdr:"key"`
		Index    uint32
		Position Position
		Payload  []byte
	}
	bus := testenv.NewBus(t)
	subscriber := p.startPeer(bus, "subscriber", qos)
	node, err := wrapper.NewNode("current", wrapper.WithDomain(bus.Domain))
	require.NoError(t, err)
	defer node.Close()
	option := map[string]wrapper.Option{"keep-all": wrapper.WithKeepAll(), "durable": wrapper.WithDurability()}[qos]
	pub, err := wrapper.NewPublisher[Sample](node, "samples", option)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, pub.WaitForSubscribers(ctx, 1))
	for range 2 {
		require.NoError(t, pub.PubMsg(Sample{Position: Position{48, 11}, Payload: make([]byte, 4)}))
		subscriber.Expect("0")
		for key := range uint32(300) {
			require.NoError(t, pub.Dispose(Sample{Key: key}))
		}
		require.NoError(t, pub.Flush(ctx))
	}
	finishPeers(t, subscriber)
}

func checkXCDR1[T any](t *testing.T, node *wrapper.Node, subscriber *testenv.Process, topic string, msg T) {
	pub, err := wrapper.NewPublisher[T](node, topic, wrapper.WithRepresentation(wrapper.XCDR1))
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, pub.WaitForSubscribers(ctx, 1))
	require.NoError(t, pub.PubMsg(msg))
	expected, err := json.Marshal(msg)
	require.NoError(t, err)
	subscriber.Expect(string(expected))
}

// testXCDR1 sends the kinds of type that a released publisher wrote only in XCDR2.
func (p pairing) testXCDR1(t *testing.T) {
	type Note struct {
		Count  int32
		Weight *float64
		Label  *string
		Level  uint8
	}
	bus := testenv.NewBus(t)
	subscriber := p.startPeer(bus, "extensible")
	node, err := wrapper.NewNode("current", wrapper.WithDomain(bus.Domain))
	require.NoError(t, err)
	defer node.Close()
	checkXCDR1(t, node, subscriber, "mutable", golden.Settings{ID: 3, Mode: "auto", Gain: new(0.5)})
	checkXCDR1(t, node, subscriber, "appendable", golden.NewVersion2())
	checkXCDR1(t, node, subscriber, "optional", Note{Count: 1, Weight: new(0.5), Level: 2})
	checkXCDR1(t, node, subscriber, "optional", Note{Label: new(strings.Repeat("x", 70_000)), Level: 3})
	finishPeers(t, subscriber)
}

func TestReleasedProgramsTalkToCurrentOnes(t *testing.T) {
	released, current := buildPeer(t, exportReleasedCommit(t)), buildPeer(t, testenv.Root(t))
	for _, qos := range []string{"keep-all", "durable"} {
		t.Run("disposals to released/"+qos, func(t *testing.T) {
			t.Parallel()
			pairing{receiver: released, wire: "native"}.testDisposals(t, qos)
		})
	}
	t.Run("XCDR1 to released", func(t *testing.T) {
		t.Parallel()
		pairing{receiver: released, wire: "native"}.testXCDR1(t)
	})
	for name, p := range map[string]pairing{
		"released to current/legacy": {released, current, "legacy"},
		"released to current/native": {released, current, "native"},
		"current to released/legacy": {current, released, "legacy"},
		"current to released/native": {current, released, "native"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Run("keep-last", func(t *testing.T) { p.testMessages(t) })
			t.Run("keep-all", func(t *testing.T) { p.testMessages(t, "keep-all") })
			t.Run("durable", p.testHistory)
			t.Run("calls", p.testCalls)
		})
	}
}
