package authority_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/keystore"
	"github.com/ddsbus/ddsbus/internal/keystore/authority"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

func withEnclave(t *testing.T, name string) (dir string, e keystore.Enclave) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "keys")
	k, err := authority.Open(dir)
	require.NoError(t, err)
	added, err := k.AddEnclave(name)
	require.NoError(t, err)
	require.True(t, added)
	e, err = keystore.Open(dir, name)
	require.NoError(t, err)
	return dir, e
}

func TestOpenSSLAcceptsTheFiles(t *testing.T) {
	openssl := testenv.Tool(t, "openssl")
	_, e := withEnclave(t, "/robot1/arm")
	for want, args := range map[string][]string{
		"OK":             {"verify", "-CAfile", e.IdentityCA, e.Certificate},
		"ENCRYPT":        {"smime", "-verify", "-text", "-CAfile", e.PermissionsCA, "-in", e.Governance},
		"CN=/robot1/arm": {"smime", "-verify", "-text", "-CAfile", e.PermissionsCA, "-in", e.Permissions},
	} {
		out, err := exec.Command(openssl, args...).CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Contains(t, string(out), want)
	}
}

func TestKeysAreForTheOwnerAlone(t *testing.T) {
	dir, _ := withEnclave(t, "")
	keys, err := filepath.Glob(filepath.Join(dir, "*", "*key.pem"))
	require.NoError(t, err)
	require.Len(t, keys, 4)
	for _, key := range keys {
		info, err := os.Stat(key)
		require.NoError(t, err)
		assert.Zero(t, info.Mode()&0o077, key)
	}
}

func TestNothingIsReplaced(t *testing.T) {
	dir, first := withEnclave(t, "a")
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}
	key := read(first.Key)

	k, err := authority.Open(dir)
	require.NoError(t, err)
	added, err := k.AddEnclave("/a")
	require.NoError(t, err)
	assert.False(t, added)
	assert.Equal(t, key, read(first.Key))

	_, err = k.AddEnclave("b")
	require.NoError(t, err)
	second, err := keystore.Open(dir, "b")
	require.NoError(t, err)
	assert.Equal(t, read(first.IdentityCA), read(second.IdentityCA))

	// A robot's copy has no authority, and must not be given a different one.
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "private")))
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "public")))
	_, err = authority.Open(dir)
	assert.ErrorContains(t, err, "cannot issue identities")
	_, err = keystore.Open(dir, "b")
	assert.NoError(t, err)
}

func TestBadEnclaveNames(t *testing.T) {
	for _, name := range []string{"../x", "a//b", "a/", "1st", "a b", "a<b", "cert.pem", "a\n", strings.Repeat("a", 64)} {
		_, err := keystore.EnclaveName(name)
		assert.ErrorContains(t, err, "is not a name like", "%q", name)
	}
}
