package wire

import (
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/hex"
	"fmt"
	"sync"
)

// A native sample is resent on the reader's inbox topic, which every identity of a keystore may read. So
// that the permissions of its own topic still hold, it is encrypted to a key in the reader's user_data.

const resendKeyInfo = "ddsbus resend"

var getResendKey = sync.OnceValue(func() hpke.PrivateKey {
	key, _ := hpke.DHKEM(ecdh.X25519()).GenerateKey() // cannot fail
	return key
})

// GetResendPublicKey returns this process's value for KeyResendKey.
func GetResendPublicKey() string { return hex.EncodeToString(getResendKey().PublicKey().Bytes()) }

// EncryptResent returns the body of a resent packet for a reader whose KeyResendKey is publicKey.
func EncryptResent(publicKey string, sample []byte) ([]byte, error) {
	encoded, err := hex.DecodeString(publicKey)
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", KeyResendKey, err)
	}
	key, err := hpke.DHKEM(ecdh.X25519()).NewPublicKey(encoded)
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", KeyResendKey, err)
	}
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES128GCM(), []byte(resendKeyInfo), sample)
}

// DecryptResent returns the sample in a body that was encrypted to GetResendPublicKey.
func DecryptResent(body []byte) ([]byte, error) {
	return hpke.Open(getResendKey(), hpke.HKDFSHA256(), hpke.AES128GCM(), []byte(resendKeyInfo), body)
}
