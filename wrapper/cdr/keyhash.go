package cdr

import (
	"crypto/md5"
	"encoding/binary"
	"unicode/utf16"
)

// A KeyEncoder computes the RTPS key hash, from the parts of a key in order. They are written
// big-endian, with no framing.
type KeyEncoder struct {
	buf       []byte
	alignMask int
}

// NewKeyEncoder returns a KeyEncoder that aligns numbers as the given format does. XTypes 1.3 asks for
// XCDR2 for every type, and [Codec.KeyHash] follows it.
func NewKeyEncoder(format Format) *KeyEncoder { return &KeyEncoder{alignMask: format.alignMask()} }

// Uint writes the low bytes of v as a number of the given width: 1, 2, 4 or 8. A boolean is 0 or 1,
// a float is its bits, and a sequence starts with its length in 4 bytes.
func (k *KeyEncoder) Uint(width int, v uint64) {
	for len(k.buf)&(width-1)&k.alignMask != 0 {
		k.buf = append(k.buf, 0)
	}
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		k.buf = append(k.buf, byte(v>>shift))
	}
}

// LongDouble writes a long double.
func (k *KeyEncoder) LongDouble(v LongDouble) {
	k.Uint(8, binary.LittleEndian.Uint64(v[8:]))
	k.Uint(8, binary.LittleEndian.Uint64(v[:8]))
}

// String writes a string.
func (k *KeyEncoder) String(s string) {
	k.Uint(4, uint64(len(s))+1)
	k.buf = append(append(k.buf, s...), 0)
}

// WString writes IDL's wstring.
func (k *KeyEncoder) WString(s string) { k.wide(s, xtypesWide) }

// ROSWString writes ROS 2's wstring.
func (k *KeyEncoder) ROSWString(s string) { k.wide(s, rosWide) }

func (k *KeyEncoder) wide(s string, form wideForm) {
	units := utf16.Encode([]rune(s))
	k.Uint(4, uint64(len(units)*form.countPerUnit))
	for _, unit := range units {
		k.Uint(form.unitSize, uint64(unit))
	}
}

// AppendKey appends the parts that have been written since the last Sum to dst.
func (k *KeyEncoder) AppendKey(dst []byte) []byte { return append(dst, k.buf...) }

// Sum returns the hash and starts a new key. If every key of the type fits in 16 bytes, the hash is
// the key padded with zeros; otherwise it is the key's MD5.
func (k *KeyEncoder) Sum(fits bool) (hash [16]byte) {
	key := k.buf
	k.buf = k.buf[:0]
	if !fits || len(key) > len(hash) {
		return md5.Sum(key)
	}
	copy(hash[:], key)
	return hash
}
