package zmq

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pebbe/zmq4"
)

const (
	// placeholderName stands in a proposed route for a name that ZeroMQ's messages do not carry.
	placeholderName  = "rename/me"
	commonSeparators = " \x00\t\n|:;,#@="
	// maxSampleSize is how much of a first frame is kept to infer the framing.
	maxSampleSize    = 2 * maxNameSize
	maxPrintedSize   = 60
	maxPrintedFrames = 8
	inspectInterval  = 50 * time.Millisecond
)

// InspectOptions are the settings of [Inspect].
type InspectOptions struct {
	// Bind listens on the endpoint, for a publisher that connects.
	Bind bool
	// MessageCount is the most messages to receive. It must be positive.
	MessageCount int
}

// Inspect writes to output a route file for the ZeroMQ socket at endpoint. If that is a publisher,
// it first receives messages until it has options.MessageCount or ctx ends, and writes them as
// comments. It returns an error if it can propose no route. Everything that it writes is printable.
func Inspect(ctx context.Context, output io.Writer, endpoint string, options InspectOptions) error {
	at, err := parseAddress(endpoint, options.Bind)
	if err != nil {
		return err
	}
	if options.MessageCount < 1 {
		return fmt.Errorf("the message count is %d, and must be positive", options.MessageCount)
	}
	route := Route{Socket: Sub, Bind: endpoint}
	if !options.Bind {
		peerType, err := awaitSocketType(ctx, at)
		if err != nil {
			return err
		}
		if route = (Route{Socket: socketForPeer[peerType], Connect: endpoint}); route.Socket == "" {
			return fmt.Errorf("the peer is a %.40q socket, and the gateway joins only publishers, subscribers, servers and clients", peerType)
		}
		fmt.Fprintf(output, "# The peer is a %s socket.\n", peerType)
	}

	advice := "Replace " + placeholderName + " with the service's name on the bus."
	switch route.Socket {
	case Sub:
		samples, err := receiveSamples(ctx, output, at, options)
		if err != nil {
			return err
		}
		if route.Framing, route.Topics, err = inferFraming(samples); err != nil {
			return err
		}
		advice = `These are the topics seen. "a/" takes every topic below a/, and "" takes all.`
		if _, ok := route.Framing.(PayloadFraming); ok {
			advice = "The messages carry no topic. Replace " + placeholderName + " with the topic's name on the bus."
		}
	case Pub:
		route.Topics = []string{placeholderName}
		advice = "Replace " + placeholderName + " with the topics to send. To find their framing, inspect one of their publishers."
	default:
		route.Service = placeholderName
	}
	_, err = fmt.Fprintf(output, "# %s\nroutes:\n  - %v\n", advice, route)
	return err
}

var socketForPeer = map[string]SocketType{
	"PUB": Sub, "XPUB": Sub, "SUB": Pub, "XSUB": Pub, "REP": Req, "ROUTER": Req, "REQ": Rep, "DEALER": Rep,
}

// awaitSocketType retries while nothing listens at peer.
func awaitSocketType(ctx context.Context, peer address) (string, error) {
	for {
		peerType, err := querySocketType(ctx, peer)
		if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "dial" {
			return peerType, err
		}
		select {
		case <-ctx.Done():
			return "", fmt.Errorf("nothing accepts connections at %v; start the program, or use --bind if it connects", peer)
		case <-time.After(inspectInterval):
		}
	}
}

// A sample is what inferFraming needs of one message.
type sample struct {
	frameCount int
	firstFrame []byte // at most maxSampleSize bytes of it
}

func receiveSamples(ctx context.Context, output io.Writer, at address, options InspectOptions) (samples []sample, _ error) {
	zmqContext, err := zmq4.NewContext()
	if err != nil {
		return nil, err
	}
	defer zmqContext.Term() //nolint:errcheck // it fails only for an invalid context
	subscriber, err := openSocket(zmqContext, zmq4.SUB, at, options.Bind, func(s *zmq4.Socket) error {
		return errors.Join(s.SetSubscribe(""), s.SetRcvtimeo(inspectInterval), s.SetLinger(0))
	})
	if err != nil {
		return nil, fmt.Errorf("%v: %w", at, err)
	}
	defer subscriber.close()
	for ctx.Err() == nil && len(samples) < options.MessageCount {
		frames, err := subscriber.RecvMessageBytes(0)
		if wouldBlock(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		samples = append(samples, sample{len(frames), bytes.Clone(frames[0][:min(len(frames[0]), maxSampleSize)])})
		if _, err := fmt.Fprintf(output, "# message %d: %s\n", len(samples), formatFrames(frames)); err != nil {
			return nil, err
		}
	}
	if len(samples) == 0 {
		return nil, fmt.Errorf("no message arrived on %v; if it publishes rarely, raise --duration", at)
	}
	return samples, nil
}

func formatFrames(frames [][]byte) string {
	var parts []string
	for _, frame := range frames[:min(len(frames), maxPrintedFrames)] {
		text := strconv.Quote(string(frame[:min(len(frame), maxPrintedSize)]))
		if len(frame) > maxPrintedSize {
			text += fmt.Sprintf("... (%d bytes)", len(frame))
		}
		parts = append(parts, "["+text+"]")
	}
	if len(frames) > maxPrintedFrames {
		parts = append(parts, fmt.Sprintf("... (%d frames)", len(frames)))
	}
	return strings.Join(parts, " ")
}

// inferFraming returns the built-in framing that fits every sample, and the topics that it finds.
func inferFraming(samples []sample) (Framing, []string, error) {
	const advice = "no built-in framing fits; implement Framing of package adapters/zmq in Go"
	frameCount := samples[0].frameCount
	if i := slices.IndexFunc(samples, func(s sample) bool { return s.frameCount != frameCount }); i >= 0 {
		return nil, nil, fmt.Errorf("messages have %d and %d frames, so %s", frameCount, samples[i].frameCount, advice)
	}
	if frameCount > 2 {
		return nil, nil, fmt.Errorf("messages have %d frames, so %s", frameCount, advice)
	}

	topics, separators := map[string]bool{}, map[string]bool{}
	for _, s := range samples {
		topic := string(s.firstFrame)
		if frameCount == 1 {
			var separator string
			topic, separator = splitTopicPrefix(topic)
			separators[separator] = true
		} else if topic == "" || len(topic) > maxNameSize {
			return nil, nil, fmt.Errorf("the first frame is not a topic of 1 to %d bytes, so %s", maxNameSize, advice)
		}
		if validateTopic(topic) != nil { // it looks like a wildcard
			topic = parentSubtree(topic)
		}
		topics[topic] = true
	}
	names := slices.Sorted(maps.Keys(topics))
	if len(names) > maxTopicCount {
		names = []string{""}
	}
	switch {
	case frameCount == 2:
		return MultipartFraming{}, names, nil
	case len(separators) == 1 && !separators[""]:
		return PrefixFraming{slices.Collect(maps.Keys(separators))[0]}, names, nil
	}
	return PayloadFraming{placeholderName}, []string{placeholderName}, nil
}

// splitTopicPrefix returns the name at the start of frame and the separator after it, or two empty
// strings.
func splitTopicPrefix(frame string) (topic, separator string) {
	end := strings.IndexFunc(frame, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/_-.", r)
	})
	// One character before a separator is more often the start of a binary payload than a topic.
	if end < 0 || end > maxNameSize || utf8.RuneCountInString(frame[:end]) < 2 || strings.IndexByte(commonSeparators, frame[end]) < 0 {
		return "", ""
	}
	return frame[:end], frame[end : end+1]
}
