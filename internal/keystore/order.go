package keystore

import (
	"bytes"
	"crypto/sha256"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// ListInHandshakeOrder returns the enclaves that can be read in the keystore at dir. Of two participants,
// the one with the earlier enclave starts their handshake: it has the lower GUID, which DDS Security derives
// from the SHA-256 of the certificate's subject.
func ListInHandshakeOrder(dir string) []string {
	root, hashes := filepath.Join(dir, EnclavesDir), map[string][]byte{}
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, _ error) error { // the function returns no error
		if pair, err := LoadPair(filepath.Join(root, name, CertificateFile), filepath.Join(root, name, KeyFile)); err == nil {
			hash := sha256.Sum256(pair.Leaf.RawSubject)
			hashes[path.Join(RootEnclave, name)] = hash[:]
		}
		return nil
	})
	return slices.SortedFunc(maps.Keys(hashes), func(a, b string) int { return bytes.Compare(hashes[a], hashes[b]) })
}
