// Package keystore finds the files of DDS Security, in the layout of ROS 2's SROS2:
//
//	public/    the authority's certificate
//	private/   its key, which only the machine that makes identities needs
//	enclaves/  one folder for each identity, with all that a process needs to use it
package keystore

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// RootEnclave is the identity of a process that names no other.
const RootEnclave = "/"

// The keystore's folders, and the files in an enclave's.
const (
	PublicDir   = "public"
	PrivateDir  = "private"
	EnclavesDir = "enclaves"

	IdentityCAFile    = "identity_ca.cert.pem"
	PermissionsCAFile = "permissions_ca.cert.pem"
	CertificateFile   = "cert.pem"
	KeyFile           = "key.pem"
	GovernanceFile    = "governance.p7s"
	PermissionsFile   = "permissions.p7s"
	revocationsFile   = "crl.pem"
)

// maxEnclaveName is the longest common name that X.509 allows.
const maxEnclaveName = 64

var enclaveName = regexp.MustCompile(`^/$|^(/[A-Za-z_][A-Za-z0-9_]*)+$`)

// An EnclaveError says that a name is not that of one of the keystore's enclaves.
type EnclaveError string

func (e EnclaveError) Error() string { return string(e) }

// EnclaveName checks a name, and returns it with its leading slash. "" is the root enclave.
func EnclaveName(name string) (string, error) {
	full := "/" + strings.TrimPrefix(name, "/")
	if !enclaveName.MatchString(full) || len(full) > maxEnclaveName {
		return "", EnclaveError(fmt.Sprintf("enclave %q is not a name like /robot1/arm: up to %d letters, digits, underscores and slashes, with no part starting with a digit",
			name, maxEnclaveName))
	}
	return full, nil
}

// An Enclave is the absolute paths of one identity's files.
type Enclave struct {
	IdentityCA, Certificate, Key           string
	PermissionsCA, Governance, Permissions string
	Revocations                            string // empty if there is no such list
}

// Open finds an enclave's files, and checks that they can be read. Cyclone checks their signatures.
func Open(dir, name string) (Enclave, error) {
	name, err := EnclaveName(name)
	if err != nil {
		return Enclave{}, err
	}
	if _, err := os.Stat(filepath.Join(dir, EnclavesDir)); err != nil {
		return Enclave{}, fmt.Errorf("not a keystore: %w", err)
	}
	folder, err := filepath.Abs(filepath.Join(dir, EnclavesDir, name))
	if err != nil {
		return Enclave{}, err
	}
	if !Exists(filepath.Join(folder, KeyFile)) {
		return Enclave{}, EnclaveError(fmt.Sprintf("there is no enclave %q, as %s is missing", name, filepath.Join(folder, KeyFile)))
	}
	find := func(file string) string {
		path := filepath.Join(folder, file)
		text, readErr := os.ReadFile(path)
		if readErr == nil && len(text) == 0 {
			readErr = fmt.Errorf("%s is empty", path)
		}
		err = cmp.Or(err, readErr)
		return path
	}
	e := Enclave{
		IdentityCA: find(IdentityCAFile), Certificate: find(CertificateFile), Key: find(KeyFile),
		PermissionsCA: find(PermissionsCAFile), Governance: find(GovernanceFile), Permissions: find(PermissionsFile),
	}
	if Exists(filepath.Join(folder, revocationsFile)) {
		e.Revocations = find(revocationsFile)
	}
	if err != nil {
		return Enclave{}, err
	}
	// Cyclone 0.10 would start with the wrong key, and then fail every handshake.
	if _, err := LoadPair(e.Certificate, e.Key); err != nil {
		return Enclave{}, fmt.Errorf("%s and %s in %s are not a pair: %w", CertificateFile, KeyFile, folder, err)
	}
	return e, nil
}

// LoadPair reads a certificate and its key. Like OpenSSL, it skips the byte order mark that an editor may add.
func LoadPair(certificateFile, keyFile string) (tls.Certificate, error) {
	certificate, certificateErr := os.ReadFile(certificateFile)
	key, keyErr := os.ReadFile(keyFile)
	if err := cmp.Or(certificateErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	mark := []byte("\uFEFF")
	return tls.X509KeyPair(bytes.TrimPrefix(certificate, mark), bytes.TrimPrefix(key, mark))
}

// Exists also holds for a path that cannot be looked at, and for a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
