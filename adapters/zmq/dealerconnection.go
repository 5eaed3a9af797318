package zmq

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	dealerReadyCommand = "\x05READY\x0bSocket-Type\x00\x00\x00\x06DEALER"
	pingCommand        = "\x04PING"
	pongCommand        = "\x04PONG"
	pingTTLSize        = 2
)

// A dealerConnection is the DEALER end of one ZMTP 3 connection. It does no I/O.
type dealerConnection struct {
	isReady bool     // the peer has completed the handshake
	input   []byte   // received, and not parsed yet
	frames  [][]byte // of a message whose last frame has not arrived
}

// encodeHandshake returns the first bytes that a dealerConnection sends.
func encodeHandshake() []byte {
	return appendFrame(newGreeting(), commandFlag, []byte(dealerReadyCommand))
}

// encodeMessage returns the bytes of a message on a connection.
func encodeMessage(frames ...[]byte) (stream []byte) {
	last := len(frames) - 1
	for _, frame := range frames[:last] {
		stream = appendFrame(stream, moreFlag, frame)
	}
	return appendFrame(stream, 0, frames[last])
}

// parse calls handle for each message that data completes, and returns the bytes to send in response.
// handle may retain the frames. After an error the caller closes the connection.
func (c *dealerConnection) parse(data []byte, handle func(frames [][]byte)) (response []byte, _ error) {
	c.input = append(c.input, data...)
	if !c.isReady {
		if err := c.parseHandshake(); !c.isReady {
			return nil, err
		}
	}
	for len(c.input) > 0 {
		flags, body, rest, err := cutFrame(c.input)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return response, nil
		} else if err != nil {
			return nil, err
		}
		c.input = rest
		if flags&commandFlag != 0 {
			if ping, isPing := bytes.CutPrefix(body, []byte(pingCommand)); isPing && len(ping) >= pingTTLSize {
				response = appendFrame(response, commandFlag, append([]byte(pongCommand), ping[pingTTLSize:]...))
			}
			continue
		}
		if len(c.frames) < maxMessageFrames { // a longer reply is malformed anyway
			c.frames = append(c.frames, body)
		}
		if flags&moreFlag == 0 {
			handle(c.frames)
			c.frames = nil
		}
	}
	c.input = nil // or a large reply would stay in memory
	return response, nil
}

// parseHandshake returns nil, and leaves isReady false, if the handshake is incomplete.
func (c *dealerConnection) parseHandshake() error {
	reader := bytes.NewReader(c.input)
	peerType, err := readSocketType(reader)
	switch {
	case errors.Is(err, errIncompleteHandshake):
		return nil
	case err != nil:
		return err
	case !slices.Contains([]string{"REP", "DEALER", "ROUTER"}, peerType):
		return fmt.Errorf("the peer is a %.20q socket, which cannot serve calls", peerType)
	}
	c.isReady, c.input = true, c.input[len(c.input)-reader.Len():]
	return nil
}
