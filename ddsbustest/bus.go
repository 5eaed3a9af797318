// Package ddsbustest gives a test a bus of its own:
//
//	func TestPlanner(t *testing.T) {
//		t.Parallel()
//		node := ddsbustest.NewNode(t)
//		...
//	}
//
// The bus is real DDS, but nothing outside the test can join it: not another test, another process,
// or a robot that runs on the same machine, whatever the environment says. It takes no domain and no
// fixed port, so any number of tests may run at once.
package ddsbustest

import (
	"crypto/rand"
	"testing"

	"github.com/ddsbus/ddsbus/wrapper"
)

// A Bus is one test's private bus. Its methods fail the test if they cannot do what they say, so
// call them from the test's goroutine.
type Bus struct {
	t    testing.TB
	name string
}

// New returns a new bus, for a test that needs several nodes.
func New(t testing.TB) *Bus { return &Bus{t, rand.Text()} }

// NewNode returns the only node of a new bus. It is closed when the test ends.
func NewNode(t testing.TB, opts ...wrapper.NodeOption) *wrapper.Node {
	t.Helper()
	return New(t).Node("test", opts...)
}

// Node returns a new node on the bus. It is closed when the test ends.
func (b *Bus) Node(name string, opts ...wrapper.NodeOption) *wrapper.Node {
	b.t.Helper()
	node, err := wrapper.NewNode(name, append([]wrapper.NodeOption{b.Option()}, opts...)...)
	if err != nil {
		b.t.Fatalf("ddsbustest: %v", err)
	}
	b.t.Cleanup(func() { node.Close() })
	return node
}

// Option puts a node on the bus, for code under test that makes its own.
func (b *Bus) Option() wrapper.NodeOption { return wrapper.WithPrivateBus(b.name) }

// UseDefault moves the default node to a new bus until the test ends, for code that uses the legacy
// API or wrapper's Create functions. It then releases everything that the factories have made.
//
// A process has one default node and one set of names. So like t.Setenv, UseDefault panics in a
// parallel test.
func UseDefault(t testing.TB) *Bus {
	t.Helper()
	t.Setenv("DDSBUS_TEST_DEFAULT_NODE", "taken") // package testing has no other way to forbid t.Parallel
	b := New(t)
	if err := wrapper.Configure(b.Option()); err != nil {
		t.Fatalf("ddsbustest: %v", err)
	}
	t.Cleanup(func() {
		wrapper.Clear()
		if err := wrapper.Configure(wrapper.WithPrivateBus("")); err != nil {
			t.Errorf("ddsbustest: %v", err)
		}
	})
	return b
}
