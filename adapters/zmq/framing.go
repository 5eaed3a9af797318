package zmq

import (
	"bytes"
	"fmt"
	"strings"
)

// A Framing converts between a topic with its payload and the frames of one ZeroMQ message.
// Routes call its methods concurrently.
type Framing interface {
	// Decode returns the topic and the payload, which may alias frames. The frames are freed once the
	// message has been published, so it must not retain them. After an error the message is counted
	// as malformed.
	Decode(frames [][]byte) (topic string, payload []byte, err error)
	// Encode appends at least one frame to frames. They may alias payload, which is read-only.
	// After an error the message is counted as dropped.
	Encode(frames [][]byte, topic string, payload []byte) ([][]byte, error)
	// Filter returns a prefix of the first frame of every message in subscription, which is a topic
	// or a subtree. The gateway passes it to ZMQ_SUBSCRIBE. "" is always correct, but filters nothing.
	Filter(subscription string) string
	// Subscription is the inverse of Filter. It returns a topic or a subtree that contains every
	// message whose first frame starts with filter. "" is always correct.
	Subscription(filter string) string
}

// MultipartFraming is a topic frame followed by a payload frame. It is the default.
type MultipartFraming struct{}

// Decode implements [Framing].
func (MultipartFraming) Decode(frames [][]byte) (string, []byte, error) {
	if err := checkFrameCount(frames, 2); err != nil {
		return "", nil, err
	}
	return string(frames[0]), frames[1], nil
}

// Encode implements [Framing].
func (MultipartFraming) Encode(frames [][]byte, topic string, payload []byte) ([][]byte, error) {
	return append(frames, []byte(topic), payload), nil
}

// Filter implements [Framing].
func (MultipartFraming) Filter(subscription string) string { return subscription }

// Subscription implements [Framing].
func (MultipartFraming) Subscription(filter string) string { return parentSubtree(filter) }

// PrefixFraming is one frame: the topic, Separator and the payload. The topic ends at the first
// Separator, which must not be empty or contain "/".
type PrefixFraming struct{ Separator string }

// Decode implements [Framing].
func (f PrefixFraming) Decode(frames [][]byte) (string, []byte, error) {
	if err := checkFrameCount(frames, 1); err != nil {
		return "", nil, err
	}
	topic, payload, found := bytes.Cut(frames[0], []byte(f.Separator))
	if !found {
		return "", nil, fmt.Errorf("the frame does not contain the separator %q", f.Separator)
	}
	return string(topic), payload, nil
}

// Encode implements [Framing].
func (f PrefixFraming) Encode(frames [][]byte, topic string, payload []byte) ([][]byte, error) {
	frame := make([]byte, 0, len(topic)+len(f.Separator)+len(payload))
	frame = append(append(frame, topic...), f.Separator...)
	if bytes.Index(frame, []byte(f.Separator)) != len(topic) {
		return frames, fmt.Errorf("the separator %q would split the topic %.200q", f.Separator, topic)
	}
	return append(frames, append(frame, payload...)), nil
}

// Filter implements [Framing].
func (f PrefixFraming) Filter(subscription string) string {
	if isSubtree(subscription) {
		return subscription
	}
	return subscription + f.Separator
}

// Subscription implements [Framing].
func (f PrefixFraming) Subscription(filter string) string {
	if topic, _, found := strings.Cut(filter, f.Separator); found {
		return topic
	}
	return parentSubtree(filter)
}

// PayloadFraming is one frame that holds only the payload. Topic must be the route's only topic.
type PayloadFraming struct{ Topic string }

// Decode implements [Framing].
func (f PayloadFraming) Decode(frames [][]byte) (string, []byte, error) {
	if err := checkFrameCount(frames, 1); err != nil {
		return "", nil, err
	}
	return f.Topic, frames[0], nil
}

// Encode implements [Framing].
func (PayloadFraming) Encode(frames [][]byte, _ string, payload []byte) ([][]byte, error) {
	return append(frames, payload), nil
}

// Filter implements [Framing].
func (PayloadFraming) Filter(string) string { return "" }

// Subscription implements [Framing].
func (f PayloadFraming) Subscription(string) string { return f.Topic }

func checkFrameCount(frames [][]byte, expected int) error {
	if len(frames) != expected {
		return fmt.Errorf("the frame count is %d, and the framing expects %d", len(frames), expected)
	}
	return nil
}
