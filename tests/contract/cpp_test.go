package contract

import (
	"slices"
	"testing"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

// cpp is the legacy API in C++, in testdata/peer.cpp. Only the pairs given to across name it. In the
// scene it is legacy, since it must behave the same.
const cpp api = "cpp"

// cppGoPairs put C++ on one end. They are for tests in which no process has endpoints of both ends.
var cppGoPairs = []pair{{cpp, codec}, {codec, cpp}}

// withCpp adds the pair that has C++ on both ends, and any others.
func withCpp(pairs []pair, others ...pair) []pair {
	return slices.Concat(pairs, []pair{{cpp, cpp}}, others)
}

// languages says which ends of a scene are C++ programs.
type languages struct{ fromCpp, toCpp bool }

func newScene(t *testing.T, p pair) scene {
	s := scene{T: t, pair: p, bus: testenv.NewBus(t), languages: languages{p.from == cpp, p.to == cpp}}
	if s.fromCpp {
		s.from = legacy
	}
	if s.toCpp {
		s.to = legacy
	}
	return s
}

// startPeer starts a peer in Go, or one in C++ under AddressSanitizer.
func (s scene) startPeer(isCpp bool) *process {
	if !isCpp {
		return &process{Process: s.bus.Start("peer"), t: s.T}
	}
	// Unoptimized, it is too slow on a busy machine for floods and for the 5 s of asynchronous calls.
	program := testenv.BuildWithDatacenter(s.T, "testdata/peer.cpp", "-O1", "-g1", "-fsanitize=address")
	return &process{Process: s.bus.Exec(program), t: s.T}
}
