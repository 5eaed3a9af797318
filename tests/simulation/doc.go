// Package simulation tests the core's queues and discovery in virtual time, on a model of DDS.
//
// A seed chooses the wire, the QoS, the traffic, the network's delays and a sequence of faults. It needs
// no cgo. To repeat one seed, or to run others:
//
//	go test ./tests/simulation -first-seed 42 -seed-count 1 -v
//
// Goroutines that become runnable at the same virtual instant are still ordered by Go's scheduler, so a
// failure that depends on that order may need -count.
package simulation
