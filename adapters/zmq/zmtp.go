package zmq

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strings"
)

// The layout of a ZMTP 3 greeting and command; see https://rfc.zeromq.org/spec/23.
const (
	greetingSize    = 64
	signatureSize   = 10
	mechanismOffset = 12
	mechanismSize   = 20
	moreFlag        = 0x01
	longFrameFlag   = 0x02
	commandFlag     = 0x04
	maxReadySize    = 64 << 10
)

var (
	errNotZMTP             = errors.New("the peer does not speak ZMTP 3, the protocol of ZeroMQ 4")
	errIncompleteHandshake = errors.New("the peer has not sent a complete handshake of ZMTP 3, the protocol of ZeroMQ 4")
)

// querySocketType returns the type of the socket that is bound to peer, such as "ROUTER", which libzmq
// does not expose. It closes the connection before the handshake completes, so the peer's
// application receives nothing.
func querySocketType(ctx context.Context, peer address) (string, error) {
	connection, err := new(net.Dialer).DialContext(ctx, peer.network, peer.target)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { connection.Close() })()

	if _, err := connection.Write(newGreeting()); err != nil {
		return "", err
	}
	return readSocketType(connection)
}

// newGreeting returns the greeting of ZMTP 3.0 with no security mechanism.
func newGreeting() []byte {
	greeting := [greetingSize]byte{0: 0xff, signatureSize - 1: 0x7f, signatureSize: 3}
	copy(greeting[mechanismOffset:], "NULL")
	return greeting[:]
}

func appendFrame(stream []byte, flags byte, body []byte) []byte {
	if len(body) > math.MaxUint8 {
		stream = binary.BigEndian.AppendUint64(append(stream, flags|longFrameFlag), uint64(len(body)))
	} else {
		stream = append(stream, flags, byte(len(body)))
	}
	return append(stream, body...)
}

// cutFrame splits off the first frame of stream. It returns io.ErrUnexpectedEOF if that is incomplete.
func cutFrame(stream []byte) (flags byte, body, rest []byte, _ error) {
	var size uint64
	switch {
	case len(stream) >= 2 && stream[0]&longFrameFlag == 0:
		size, rest = uint64(stream[1]), stream[2:]
	case len(stream) >= 9:
		size, rest = binary.BigEndian.Uint64(stream[1:]), stream[9:]
	default:
		return 0, nil, nil, io.ErrUnexpectedEOF
	}
	if size > maxFrameSize {
		return 0, nil, nil, fmt.Errorf("a frame has %d bytes, and the limit is %d", size, maxFrameSize)
	}
	if size > uint64(len(rest)) {
		return 0, nil, nil, io.ErrUnexpectedEOF
	}
	return stream[0], rest[:size], rest[size:], nil
}

// readSocketType parses a greeting and the READY command after it. It returns errIncompleteHandshake
// if the input ends before they do, and is valid so far.
func readSocketType(peer io.Reader) (string, error) {
	var greeting [greetingSize]byte
	byteCount, err := io.ReadFull(peer, greeting[:])
	if byteCount > 0 && greeting[0] != 0xff || byteCount > signatureSize && greeting[signatureSize] < 3 {
		return "", errNotZMTP
	}
	if err != nil {
		return "", errIncompleteHandshake
	}
	if mechanism := strings.TrimRight(string(greeting[mechanismOffset:][:mechanismSize]), "\x00"); mechanism != "NULL" {
		return "", fmt.Errorf("the peer requires the security mechanism %q, which the gateway does not support", mechanism)
	}

	var header [9]byte // flags, then a size of 1 or 8 bytes
	_, err = io.ReadFull(peer, header[:2])
	size := uint64(header[1])
	if err == nil && header[0]&longFrameFlag != 0 {
		_, err = io.ReadFull(peer, header[2:])
		size = binary.BigEndian.Uint64(header[1:])
	}
	if err != nil {
		return "", errIncompleteHandshake
	}
	if size > maxReadySize {
		return "", errNotZMTP
	}
	command := make([]byte, size)
	if _, err := io.ReadFull(peer, command); err != nil {
		return "", errIncompleteHandshake
	}
	properties, ok := strings.CutPrefix(string(command), "\x05READY")
	for ok {
		var name, value string
		name, properties, _ = cutField(properties, 1)
		if value, properties, ok = cutField(properties, 4); ok && strings.EqualFold(name, "Socket-Type") {
			return value, nil
		}
	}
	return "", errNotZMTP
}

// cutField splits off a field that follows a big-endian length of lengthSize bytes.
func cutField(data string, lengthSize int) (field, rest string, ok bool) {
	if len(data) < lengthSize {
		return "", "", false
	}
	var length uint64
	for i := range lengthSize {
		length = length<<8 | uint64(data[i])
	}
	if data = data[lengthSize:]; length > uint64(len(data)) {
		return "", "", false
	}
	return data[:length], data[length:], true
}
