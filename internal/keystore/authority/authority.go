// Package authority makes keystores, and issues the identities in them.
package authority

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ddsbus/ddsbus/internal/keystore"
)

// An Authority issues the identities of one keystore.
type Authority struct {
	dir                   string
	identity, permissions *signer
}

// Open returns the authority of the keystore in dir, and first makes both if there is none.
func Open(dir string) (*Authority, error) {
	has := func(folder string) bool { return keystore.Exists(filepath.Join(dir, folder)) }
	if !has(keystore.PublicDir) && !has(keystore.PrivateDir) && !has(keystore.EnclavesDir) {
		if err := createAuthority(dir); err != nil {
			return nil, err
		}
	}
	a := &Authority{dir: dir}
	var err error
	if a.identity, err = loadAuthority(dir, "identity_ca"); err != nil {
		return nil, err
	}
	if a.permissions, err = loadAuthority(dir, "permissions_ca"); err != nil {
		return nil, err
	}
	return a, nil
}

func createAuthority(dir string) error {
	authority, err := newAuthority()
	if err != nil {
		return err
	}
	signed, err := authority.sign(governance)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(dir, keystore.PrivateDir), 0o700); err != nil {
		return err
	}
	var files []file
	for _, role := range []string{"ca", "identity_ca", "permissions_ca"} {
		files = append(files,
			file{filepath.Join(keystore.PrivateDir, role+".key.pem"), authority.keyPEM, secret},
			file{filepath.Join(keystore.PublicDir, role+".cert.pem"), authority.certificatePEM, public})
	}
	return writeFiles(dir, append(files,
		file{filepath.Join(keystore.EnclavesDir, "governance.xml"), []byte(governance), public},
		file{filepath.Join(keystore.EnclavesDir, keystore.GovernanceFile), signed, public}))
}

func loadAuthority(dir, role string) (*signer, error) {
	authority, err := loadSigner(filepath.Join(dir, keystore.PublicDir, role+".cert.pem"), filepath.Join(dir, keystore.PrivateDir, role+".key.pem"))
	if err != nil {
		return nil, fmt.Errorf("the keystore %s cannot issue identities: %w", dir, err)
	}
	return authority, nil
}

// AddEnclave issues an identity that may use every topic, unless the keystore has it already.
func (a *Authority) AddEnclave(name string) (added bool, err error) {
	if name, err = keystore.EnclaveName(name); err != nil {
		return false, err
	}
	folder := filepath.Join(a.dir, keystore.EnclavesDir, name)
	if keystore.Exists(filepath.Join(folder, keystore.KeyFile)) {
		_, err := keystore.Open(a.dir, name)
		return false, err
	}
	identity, err := a.identity.issue(name)
	if err != nil {
		return false, err
	}
	grant := permissionsOf(name, identity.certificate)
	signedGrant, err := a.permissions.sign(grant)
	if err != nil {
		return false, err
	}
	// Copies, where SROS2 has links, so that the folder can go to a robot by itself.
	files := []file{
		{keystore.KeyFile, identity.keyPEM, secret},
		{keystore.CertificateFile, identity.certificatePEM, public},
		{keystore.IdentityCAFile, a.identity.certificatePEM, public},
		{keystore.PermissionsCAFile, a.permissions.certificatePEM, public},
		{"permissions.xml", []byte(grant), public},
		{keystore.PermissionsFile, signedGrant, public},
	}
	if name != keystore.RootEnclave {
		signed, err := os.ReadFile(filepath.Join(a.dir, keystore.EnclavesDir, keystore.GovernanceFile))
		if err != nil {
			return false, err
		}
		files = append(files, file{keystore.GovernanceFile, signed, public})
	}
	return true, writeFiles(folder, files)
}

const public, secret os.FileMode = 0o644, 0o600

type file struct {
	name string
	text []byte
	mode os.FileMode
}

// writeFiles creates all of the files, or none.
func writeFiles(dir string, files []file) error {
	for i, f := range files {
		if err := f.create(dir); err != nil {
			for _, written := range files[:i] {
				_ = os.Remove(filepath.Join(dir, written.name))
			}
			return err
		}
	}
	return nil
}

func (f file) create(dir string) error {
	path := filepath.Join(dir, f.name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
	if err != nil {
		return err
	}
	_, err = out.Write(f.text)
	if err = errors.Join(err, out.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
