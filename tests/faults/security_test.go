package faults

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/keystore/authority"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func newKeystore(t *testing.T, enclaves ...string) string {
	t.Helper()
	if !cyclone.HasSecurity {
		t.Skip("Cyclone DDS was built without security")
	}
	dir := filepath.Join(t.TempDir(), "a keystore")
	store, err := authority.Open(dir)
	require.NoError(t, err)
	for _, name := range enclaves {
		_, err := store.AddEnclave(name)
		require.NoError(t, err)
	}
	return dir
}

func TestSecurity(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	ours, theirs := "DDSBUS_KEYSTORE="+newKeystore(t, "/", "/fleet/beta"), "DDSBUS_KEYSTORE="+newKeystore(t, "/")
	captures := []*capture{hosts[0].capture(), hosts[1].capture()}
	a, b := hosts[0].agent(lanMode, ours), hosts[1].agent(lanMode, ours, "DDSBUS_ENCLAVE=/fleet/beta")
	allTalk(t, a, b)

	outsiders := []*agent{startAgent(t, hosts[2].bus(lanMode), "keyless"), startAgent(t, hosts[2].bus(lanMode, theirs), "other_key")}
	var subs []remote
	for _, w := range wires {
		for _, each := range append(outsiders, a) {
			subs = append(subs, each.subscriber(w, "cargo"))
		}
	}
	stranger := hosts[2].bus().Start("stranger", hosts[2].ip, hosts[0].ip, "cargo_native")
	for _, w := range wires {
		stranger.Send("good") // in plain text, with no handshake
		stranger.Expect("written")
		for _, outsider := range outsiders {
			assert.Empty(t, outsider.client(w, "alpha").tryCall(noAnswer))
			outsider.publisher(w, "cargo").send(5, 100)
		}
		pub := b.publisher(w, "cargo", setHost("*", 5555)) // a second participant in its process
		pub.awaitSubscribers(1)
		pub.send(10, 100_000)
	}
	for _, sub := range subs {
		if sub.agent == a {
			sub.expect(from{"beta": 10})
		} else {
			sub.expect(from{sub.label: 5})
		}
	}
	for _, sent := range captures {
		assert.Greater(t, sent.count(notICMP), 100)
		assert.Zero(t, sent.count(holding(secret)), "payload")
		assert.Zero(t, sent.count(naming("cargo")), "topic names")
		assert.Zero(t, sent.count(isIPFragment), "packets must fit the link")
	}
}

func TestSecurityOnOneHost(t *testing.T) {
	t.Parallel()
	bus := testenv.NewBus(t).WithEnv("DDSBUS_KEYSTORE=" + newKeystore(t, "/"))
	for _, w := range wires {
		sub, talker := startAgent(t, bus, "listener").subscriber(w, "cargo"), startAgent(t, bus, "talker")
		pub := talker.publisher(w, "cargo")
		for size := 63_000; size < 66_000; size += 30 { // around the size of a packet
			pub.send(1, size)
		}
		pub.send(3, 3<<20)
		talker.Finish()
		sub.expect(from{"talker": 103})
		sub.Finish()
	}
}

// Files that have been through an editor or a checkout on Windows.
func TestKeystoreWithByteOrderMarksAndCRLF(t *testing.T) {
	t.Parallel()
	dir := newKeystore(t, "/")
	files, err := filepath.Glob(filepath.Join(dir, "*", "*.p[e7]*"))
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(string(text))
		require.NoError(t, os.WriteFile(file, []byte("\uFEFF"+crlf), 0o600))
	}
	store, err := authority.Open(dir)
	require.NoError(t, err)
	_, err = store.AddEnclave("/later")
	require.NoError(t, err)
	on := testenv.NewBus(t).WithEnv("DDSBUS_KEYSTORE=" + dir)
	startAgent(t, on, "edited").server(native, "dock")
	assert.Equal(t, "edited", startAgent(t, on.WithEnv("DDSBUS_ENCLAVE=later"), "later").client(native, "dock").call(100))
}

// TestRevocationAsDocumented runs the commands of docs/security.md.
func TestRevocationAsDocumented(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "openssl")
	dir := newKeystore(t, "/robot1", "/robot2", "/console")
	page, err := os.ReadFile(testenv.Root(t, "docs", "security.md"))
	require.NoError(t, err)
	script := regexp.MustCompile("(?s)## Shutting an identity out.*?```sh\ncd ~/keys\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, script)
	commands := exec.Command("sh", "-ec", string(script[1]))
	commands.Dir = dir
	out, err := commands.CombinedOutput()
	require.NoError(t, err, "%s", out)

	on := testenv.NewBus(t).WithEnv("DDSBUS_KEYSTORE=" + dir)
	start := func(name string) *agent { return startAgent(t, on.WithEnv("DDSBUS_ENCLAVE="+name), name) }
	console := start("console")
	console.server(native, "dock")
	assert.Equal(t, "console", start("robot2").client(native, "dock").call(100))
	revoked := start("robot1").client(native, "dock")
	console.ExpectLog("certificate revoked")
	assert.Empty(t, revoked.tryCall(noAnswer))
}

// An enclave that SROS2 made may use ROS 2's topics and no others.
func TestPermissionsForROSAlone(t *testing.T) {
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	openssl, dir := testenv.Tool(t, "openssl"), newKeystore(t, "/", "/wide")
	grant, err := os.ReadFile(filepath.Join(dir, "enclaves", "permissions.xml"))
	require.NoError(t, err)
	sign := exec.Command(openssl, "smime", "-sign", "-text", "-out", "enclaves/permissions.p7s",
		"-signer", "public/permissions_ca.cert.pem", "-inkey", "private/permissions_ca.key.pem")
	sign.Dir = dir
	sign.Stdin = strings.NewReader(strings.ReplaceAll(string(grant), "<topic>*</topic>", "<topic>r?/*</topic><topic>ros_discovery_info</topic>"))
	require.NoError(t, sign.Run())

	_, err = wrapper.NewNode("n", wrapper.WithKeystore(dir))
	require.ErrorContains(t, err, `must allow the topics "ddsbus/*"`)

	join := func(enclave string) *wrapper.Node {
		node, err := wrapper.NewNode("n", wrapper.WithKeystore(dir), wrapper.WithEnclave(enclave), wrapper.WithRos2())
		require.NoError(t, err)
		t.Cleanup(func() { node.Close() })
		return node
	}
	narrow, wide := join("/"), join("/wide")
	for service, ends := range map[string][2]*wrapper.Node{"inward": {wide, narrow}, "outward": {narrow, wide}} {
		_, err := wrapper.NewServer(ends[1], service, func(_ context.Context, n Note) (Note, error) { return n, nil })
		require.NoError(t, err)
		client, err := wrapper.NewClient[Note, Note](ends[0], service)
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		reply, err := client.Request(ctx, Note{Seq: 7})
		cancel()
		require.NoError(t, err)
		assert.EqualValues(t, 7, reply.Seq)
	}
}

// revoke gives an enclave a revocation list that names its own certificate.
func revoke(enclave string) error {
	own, ownErr := tls.LoadX509KeyPair(filepath.Join(enclave, "cert.pem"), filepath.Join(enclave, "key.pem"))
	ca, err := tls.LoadX509KeyPair(filepath.Join(enclave, "identity_ca.cert.pem"), filepath.Join(enclave, "../private/identity_ca.key.pem"))
	if err := errors.Join(ownErr, err); err != nil {
		return err
	}
	list, err := x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
		Number: big.NewInt(1), ThisUpdate: ca.Leaf.NotBefore, NextUpdate: ca.Leaf.NotAfter,
		RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: own.Leaf.SerialNumber, RevocationTime: ca.Leaf.NotBefore}},
	}, ca.Leaf, ca.PrivateKey.(crypto.Signer))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(enclave, "crl.pem"), pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: list}), 0o600)
}

func TestUnusableKeystoreIsAnError(t *testing.T) {
	other := newKeystore(t, "/")
	replace := func(name string) func(string) error {
		return func(enclave string) error {
			return os.Rename(filepath.Join(other, "enclaves", name), filepath.Join(enclave, name))
		}
	}
	write := func(name, text string) func(string) error {
		return func(enclave string) error { return os.WriteFile(filepath.Join(enclave, name), []byte(text), 0o600) }
	}
	for want, damage := range map[string]func(enclave string) error{
		"not a keystore":          os.RemoveAll,
		`there is no enclave "/"`: func(enclave string) error { return os.Remove(filepath.Join(enclave, "key.pem")) },
		"governance.p7s: no such": func(enclave string) error { return os.Remove(filepath.Join(enclave, "governance.p7s")) },
		"cert.pem is empty":       write("cert.pem", ""),
		"failed to find any PEM":  write("cert.pem", "not a certificate"),
		"Certificate not valid":   replace("identity_ca.cert.pem"),
		"revoked":                 revoke,
		"are not a pair":          replace("key.pem"),
		"Failed to parse PKCS7":   replace("permissions.p7s"),
	} {
		dir := newKeystore(t, "/")
		require.NoError(t, damage(filepath.Join(dir, "enclaves")))
		_, err := wrapper.NewNode("n", wrapper.WithKeystore(dir))
		assert.ErrorContains(t, err, "DDSBUS_KEYSTORE or WithKeystore")
		assert.ErrorContains(t, err, want)
	}
	for _, name := range []string{"/nobody", "robot-1"} {
		_, err := wrapper.NewNode("n", wrapper.WithKeystore(other), wrapper.WithEnclave(name))
		assert.ErrorContains(t, err, "DDSBUS_ENCLAVE or WithEnclave")
	}
}
