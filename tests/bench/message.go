package main

import (
	"log"

	"github.com/ddsbus/ddsbus/tests/bench/codec/msgs"
)

// Messages are made before the clock starts, so that no stack pays for building them. Each
// carries its number. A round cycles through the first few numbers and ends with one more.

// variants returns how many numbers a round cycles through.
func (w workload) variants() int {
	if w.Size > 4*kib {
		return 3
	}
	return 200
}

func (w workload) endOfRound() int { return w.variants() }

type sequence struct{ n, variants int }

func (w workload) sequence() sequence { return sequence{variants: w.variants()} }

func (s *sequence) next() int {
	n := s.n
	s.resumeAfter(n)
	return n
}

func (s *sequence) resumeAfter(n int) {
	if s.n = n + 1; s.n == s.variants {
		s.n = 0
	}
}

// prepare returns a message for each number.
func prepare[T any](w workload, build func(n int) T) []T {
	messages := make([]T, w.endOfRound()+1)
	for n := range messages {
		messages[n] = build(n)
	}
	return messages
}

// payload has its number at both ends.
func (w workload) payload(n int) []byte {
	b := make([]byte, w.Size)
	for i := range b {
		b[i] = byte(i * 7)
	}
	b[0], b[len(b)-1] = byte(n), byte(n)
	return b
}

// numberOf returns a payload's number, having checked that it is whole.
func numberOf[T string | []byte](payload T, size int) int {
	if len(payload) != size || payload[0] != payload[size-1] {
		log.Fatalf("a message of %d bytes arrived damaged, with %d bytes", size, len(payload))
	}
	return int(payload[0])
}

type imu = msgs.Imu

func newIMU(n int) (m imu) {
	m.Header.Stamp.Sec, m.Header.FrameID = int32(n), "imu_link"
	m.Orientation.Z, m.Orientation.W = 0.6, 0.8
	m.AngularVelocity.Z, m.LinearAcceleration.Z = 0.01*float64(n), 9.81
	for i := 0; i < 9; i += 4 {
		m.OrientationCovariance[i], m.AngularVelocityCovariance[i], m.LinearAccelerationCovariance[i] = 1e-4, 2e-5, 3e-3
	}
	return m
}

func numberOfIMU(m imu) int { return int(m.Header.Stamp.Sec) }
