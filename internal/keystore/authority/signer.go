package authority

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"strings"
	"time"

	"github.com/smallstep/pkcs7"

	"github.com/ddsbus/ddsbus/internal/keystore"
)

const validYears = 10

// validFrom lets a robot join whose clock is behind, or starts at 1970 for want of a battery.
var validFrom = time.Unix(1, 0).UTC()

// A signer is a certificate and its key.
type signer struct {
	certificate            *x509.Certificate
	key                    crypto.PrivateKey
	certificatePEM, keyPEM []byte
}

func newAuthority() (*signer, error) {
	return newSigner(&x509.Certificate{
		Subject:  pkix.Name{CommonName: "ddsbus authority " + rand.Text()[:8]},
		NotAfter: time.Now().AddDate(validYears, 0, 0),
		IsCA:     true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign | x509.KeyUsageDigitalSignature,
	}, nil)
}

// issue returns an identity that lasts as long as its authority.
func (s *signer) issue(name string) (*signer, error) {
	if time.Now().After(s.certificate.NotAfter) {
		return nil, fmt.Errorf("the authority expired on %s", s.certificate.NotAfter.Format(time.DateOnly))
	}
	return newSigner(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: s.certificate.NotAfter, KeyUsage: x509.KeyUsageDigitalSignature,
	}, s)
}

// newSigner makes a key and has it certified, by itself if the issuer is nil.
func newSigner(template *x509.Certificate, issuer *signer) (*signer, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // the one curve of DDS Security
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.BasicConstraintsValid = validFrom, true
	if issuer == nil {
		issuer = &signer{certificate: template, key: key}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	s := &signer{key: key, certificatePEM: encodePEM("CERTIFICATE", certificate), keyPEM: encodePEM("PRIVATE KEY", keyBytes)}
	s.certificate, err = x509.ParseCertificate(certificate)
	return s, err
}

func loadSigner(certificateFile, keyFile string) (*signer, error) {
	pair, err := keystore.LoadPair(certificateFile, keyFile)
	if err != nil {
		return nil, err
	}
	return &signer{certificate: pair.Leaf, key: pair.PrivateKey, certificatePEM: encodePEM("CERTIFICATE", pair.Leaf.Raw)}, nil
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// sign returns a document as clear-signed S/MIME.
func (s *signer) sign(document string) ([]byte, error) {
	content := strings.ReplaceAll("Content-Type: text/plain\n\n"+document, "\n", "\r\n")
	signed, err := pkcs7.NewSignedData([]byte(content))
	if err != nil {
		return nil, err
	}
	signed.SetDigestAlgorithm(pkcs7.OIDDigestAlgorithmSHA256)
	if err := signed.AddSigner(s.certificate, s.key, pkcs7.SignerInfoConfig{}); err != nil {
		return nil, err
	}
	signed.Detach()
	signature, err := signed.Finish()
	if err != nil {
		return nil, err
	}
	var base64Lines strings.Builder
	for line := range strings.Lines(string(encodePEM("PKCS7", signature))) {
		if !strings.HasPrefix(line, "-") {
			base64Lines.WriteString(line)
		}
	}
	return fmt.Appendf(nil, `MIME-Version: 1.0
Content-Type: multipart/signed; protocol="application/pkcs7-signature"; micalg="sha-256"; boundary="%[1]s"

--%[1]s
%[2]s
--%[1]s
Content-Type: application/pkcs7-signature; name="smime.p7s"
Content-Transfer-Encoding: base64

%[3]s
--%[1]s--
`, rand.Text(), content, &base64Lines), nil
}
