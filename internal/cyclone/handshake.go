package cyclone

import (
	"strings"
	"sync/atomic"
)

// The side that starts a DDS Security handshake chooses the key agreement. No setting of Cyclone (0.10 to
// 11.1) changes which side that is, or makes it accept the Diffie-Hellman key that Fast DDS sends.
const (
	RejectedKeyCause = "a peer started a DDS Security handshake with a Diffie-Hellman key in Fast DDS's form, which Cyclone DDS rejects"
	RejectedKeyFix   = "give this program an enclave that starts the handshake instead, or on Fast DDS 3.2 and later set " +
		"dds.sec.auth.builtin.PKI-DH.preferred_key_agreement to ECDH"
)

var hasRejectedKey atomic.Bool

// HasRejectedKey reports whether a handshake of this process has failed for RejectedKeyCause.
func HasRejectedKey() bool { return hasRejectedKey.Load() }

// isRejectedKey reports whether a line of Cyclone's log is about such a handshake.
func isRejectedKey(line string) bool { return strings.Contains(line, " to ASN1 integer") }
