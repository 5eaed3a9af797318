package wire

import (
	"strconv"
	"strings"
)

// The keys of DDS user_data, which is "key=value;" pairs as in ROS 2. docs/wire.md has their meaning.
const (
	KeyVersion      = "ddsbus"
	KeyPort         = "port"
	KeyWindow       = "window"
	KeyHost         = "host"
	KeyPID          = "pid"
	KeyID           = "id"
	KeyEndpoint     = "endpoint"
	KeyInbox        = "inbox"
	KeyLayout       = "layout"
	KeyRelay        = "relay"
	KeyTypeHash     = "typehash"
	KeyEnclave      = "enclave"
	KeySpare        = "spare"
	KeyClient       = "clientid"
	KeyService      = "serviceid"
	KeyHeaderless   = "headerless"
	KeyDeadlines    = "deadlines"
	KeyFields       = "fields"
	KeyAddress      = "address"
	KeyResend       = "resend"
	KeyResendKey    = "resendkey"
	KeyHistory      = "history"
	KeyKeys         = "keys"
	KeyNetwork      = "net"
	KeyAddresses    = "addresses"
	KeyPIDNamespace = "pids"
	KeyAnnouncement = "announcement"

	KeyServiceTypeHash = "sertypehash"
	KeyWStringForms    = "wstrings"
	KeyTwin            = "twin"

	KeySharedMemory      = "shm"
	KeySharedMemoryError = "shmerror"
)

// UserData is the user_data of a DDS entity.
type UserData string

// With adds a pair, unless the value is empty.
func (u UserData) With(key, value string) UserData {
	if value == "" {
		return u
	}
	return u + UserData(key+"="+value+";")
}

// WithNumber adds a pair with a decimal value.
func (u UserData) WithNumber(key string, value int64) UserData {
	return u.With(key, strconv.FormatInt(value, 10))
}

// Get returns the value of key, or "".
func (u UserData) Get(key string) string {
	for pair := range strings.SplitSeq(string(u), ";") {
		if k, value, _ := strings.Cut(pair, "="); k == key {
			return value
		}
	}
	return ""
}

// GetNumber returns 0 for a value that is missing or malformed.
func (u UserData) GetNumber(key string) uint32 {
	n, err := strconv.ParseUint(u.Get(key), 10, 32)
	if err != nil {
		return 0
	}
	return uint32(n)
}

// IsDDSBus reports whether the entity is ddsbus's, and speaks this version.
func (u UserData) IsDDSBus() bool { return u.GetNumber(KeyVersion) == Version }

// NewUserData returns what every ddsbus entity has.
func NewUserData() UserData { return UserData("").WithNumber(KeyVersion, Version) }
