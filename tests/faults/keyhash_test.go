package faults

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// disableMetadataProtection signs a governance file for the enclave that encrypts only data.
func disableMetadataProtection(t *testing.T, keystore, enclave string) {
	t.Helper()
	const encrypted, plain = "<metadata_protection_kind>ENCRYPT", "<metadata_protection_kind>NONE"
	governance, err := os.ReadFile(filepath.Join(keystore, "enclaves", "governance.xml"))
	require.NoError(t, err)
	sign := exec.Command(testenv.Tool(t, "openssl"), "smime", "-sign", "-text", "-out", filepath.Join("enclaves", enclave, "governance.p7s"),
		"-signer", "public/permissions_ca.cert.pem", "-inkey", "private/permissions_ca.key.pem")
	sign.Dir, sign.Stdin = keystore, bytes.NewReader(bytes.ReplaceAll(governance, []byte(encrypted), []byte(plain)))
	output, err := sign.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestKeyIsHashedWhenMetadataIsNotEncrypted(t *testing.T) {
	t.Parallel()
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	type Account struct {
		Number uint64 `cdr:"key"`
	}
	type User struct {
		Name string `cdr:"key"`
	}
	keystore, sent := newKeystore(t, "/sender", "/receiver"), (&host{t: t, name: "lo"}).capture()
	var nodes []*wrapper.Node
	for _, enclave := range []string{"sender", "receiver"} {
		disableMetadataProtection(t, keystore, enclave)
		node, err := wrapper.NewNode(enclave, wrapper.WithKeystore(keystore), wrapper.WithEnclave(enclave))
		require.NoError(t, err)
		defer node.Close()
		nodes = append(nodes, node)
	}
	const number = 0x1122334455667788
	sendAndReceive(t, nodes[0], nodes[1], "accounts", Account{number})
	sendAndReceive(t, nodes[0], nodes[1], "users", User{"marmalade"})

	for _, key := range [][]byte{binary.BigEndian.AppendUint64(nil, number), []byte("\x00\x00\x00\x0amarmalade\x00")} {
		hash := md5.Sum(key)
		assert.Eventually(t, func() bool { return sent.count(holding(string(hash[:]))) > 0 }, patience, patience/1000, "the MD5 of %q", key)
		assert.Zero(t, sent.count(holding(string(key))), "%q", key)
	}
}

func sendAndReceive[T any](t *testing.T, sender, receiver *wrapper.Node, topic string, message T) {
	t.Helper()
	received := make(chan T, 1)
	_, err := wrapper.NewSubscriber(receiver, topic, func(m T) { received <- m })
	require.NoError(t, err)
	pub, err := wrapper.NewPublisher[T](sender, topic)
	require.NoError(t, err)
	require.NoError(t, pub.WaitForSubscribers(t.Context(), 1))
	require.NoError(t, pub.PubMsg(message))
	assert.Equal(t, message, testenv.Receive(t, received))
}
