package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

type echo struct {
	session
	kind       string
	count      int
	once, full bool
	limit      int
	timeout    time.Duration
	isSubtree  bool

	recordingPath string
	startOffset   time.Duration
	opener        recordingOpener

	resolver *dynamic.Resolver
	finish   context.CancelCauseFunc
	mu       sync.Mutex
	buffer   *bufio.Writer
	flusher  *time.Timer
	scratch  []byte
	printed  int
}

func topicEcho() *cobra.Command {
	var e echo
	cmd := e.offline(&cobra.Command{
		Use:   "echo TOPIC_OR_SUBTREE [TYPE]",
		Short: "Print a topic's messages",
		Long: `Print a topic's messages as YAML, from both wires.

It waits for a publisher, adapts to its QoS, and prints what a durable one has kept.
A ddsbus publisher tells it the type. Any other's is sought by name, in each -I
folder and in AMENT_PREFIX_PATH, and then requested from its ROS 2 node.
Legacy payloads are shown by the codec and type that
a typed endpoint advertises, and otherwise as msgpack, JSON, text or hex, whichever fits.

TYPE chooses among a topic's native types, or is msgpack, json, text or hex to read
the legacy wire that way.

A name that ends with "/" is a subtree, and "" is every topic. Each message is then
printed with its topic. With --from, the messages are those of a recording.`,
		Example: `  ddsbus topic echo room/temperature
  ddsbus topic echo room/temperature -n 5 --json
  ddsbus topic echo --ros2 /chatter
  ddsbus topic echo room/ --from run.mcap`,
		Args:              arguments("topic", 2),
		ValidArgsFunction: e.completeFirst(topicNames),
	}, func(ctx context.Context, args []string) error {
		if !e.cmd.Flags().Changed("from") {
			if err := e.join(); err != nil {
				return err
			}
			defer e.node.Close()
		}
		return interruptibly(ctx, func() error { return e.run(ctx, args) })
	})
	cmd.Flags().StringVar(&e.recordingPath, "from", "", "read `RECORDING` instead of the bus")
	durationFlag(cmd, &e.startOffset, "start", "start `TIME` into the recording")
	e.opener.addFlag(cmd)
	countFlag(cmd, &e.count, "count", "n", "exit after `COUNT` messages")
	cmd.Flags().BoolVar(&e.once, "once", false, "exit after one message")
	durationFlag(cmd, &e.timeout, "timeout", "exit after `TIME`, with status 1 if messages are still due")
	cmd.Flags().BoolVarP(&e.full, "full-length", "f", false, "do not shorten long lists and strings on a terminal")
	countFlag(cmd, &e.limit, "truncate-length", "l", "shorten lists and strings in YAML to `N` (default 128 on a terminal)")
	cmd.Flags().BoolVar(&e.json, "json", false, "print each message as one line of JSON")
	e.includeFlag()
	e.wireFlag()
	cmd.MarkFlagsMutuallyExclusive("count", "once")
	cmd.MarkFlagsMutuallyExclusive("full-length", "truncate-length")
	return cmd
}

var errEnough = errors.New("enough messages")

func (e *echo) run(ctx context.Context, args []string) (err error) {
	topic := e.absolute(args[0])
	e.isSubtree = topic == "" || strings.HasSuffix(topic, "/")
	if e.node != nil && e.startOffset > 0 {
		return errors.New("--start needs --from")
	}
	if len(args) > 1 {
		e.kind = args[1]
		if e.wire, err = e.chooseWire(e.kind, topic, nil); err != nil {
			return err
		}
		if hint := didYouMean(e.kind, texts(payload.Formats)); hint != "" && !isFormat(e.kind) {
			e.remark("taking %q for a native type%s", e.kind, hint)
		}
	}
	if e.once {
		e.count = 1
	}
	if !e.full && !e.cmd.Flags().Changed("truncate-length") {
		e.limit = e.lengthLimit()
	}
	ctx, cancel := within(ctx, e.timeout)
	defer cancel()
	ctx, e.finish = context.WithCancelCause(ctx)
	e.buffer, e.flusher = bufio.NewWriterSize(e.out, 64<<10), time.AfterFunc(time.Hour, e.flush)

	if e.node == nil {
		err = e.readRecording(ctx, topic)
	} else {
		e.resolver = dynamic.NewResolver(e.node, typeTimeout, e.include...)
		err = e.monitorTopic(ctx, topic, wrapper.MonitorConfig{History: true, NewHandler: e.newHandler, OnNativeType: e.resolver.Prefetch})
	}
	e.finish(err)
	printed, writeErr := e.close()
	switch cause := context.Cause(ctx); {
	case writeErr != nil:
		return writeErr
	case errors.Is(err, errUnreadable):
		return err
	case errors.Is(cause, errEnough):
		return nil
	case errors.Is(cause, context.DeadlineExceeded) && printed < max(e.count, 1):
		return fmt.Errorf("%s on %q within %v", counted(printed, "message"), topic, e.timeout)
	case errors.Is(cause, context.DeadlineExceeded):
		return nil
	}
	return untilInterrupted(err)
}

// typeTimeout is how long a publisher's first message waits for the definition of its type.
const typeTimeout = 30 * time.Second

func (e *echo) newHandler(topic string, publisher wrapper.EndpointInfo, graph wrapper.Graph) payloadHandler {
	printMessage := e.newPrinter(topic, &publisher, graph, func() (*dynamic.Type, error) { return e.resolver.Resolve(publisher.Type) })
	if printMessage == nil {
		return nil
	}
	return func(data []byte, _ wrapper.MessageInfo) {
		if err := printMessage(data); err != nil {
			e.remark("%v", err)
		}
	}
}

// A typeFinder returns the definition of a native publisher's type.
type typeFinder func() (*dynamic.Type, error)

// newPrinter returns nil for a publisher that does not have the type that was named.
func (e *echo) newPrinter(topic string, publisher *topology.Endpoint, graph wrapper.Graph, findType typeFinder) func(data []byte) error {
	decode := e.newMessageDecoder(publisher, graph, findType)
	if decode == nil {
		return nil
	}
	return func(data []byte) error {
		m, err := decode(data)
		if err != nil {
			return fmt.Errorf("%q: %w", topic, err)
		}
		if e.isSubtree {
			m = labeledMessage{topic, m}
		}
		e.show(m)
		return nil
	}
}

// A labeledMessage is printed with its topic.
type labeledMessage struct {
	topic   string
	message message
}

func (m labeledMessage) AppendJSON(dst []byte) []byte {
	dst = quote.AppendJSON(append(dst, `{"topic":`...), m.topic)
	return append(m.message.AppendJSON(append(dst, `,"message":`...)), '}')
}

func (m labeledMessage) AppendShortYAML(dst []byte, limit int) []byte {
	dst = append(quote.AppendYAML(append(dst, "topic: "...), m.topic), "\nmessage:\n"...)
	// The lines are written at the end of dst, copied after it with their indentation, and moved back.
	start := len(dst)
	dst = m.message.AppendShortYAML(dst, limit)
	end := len(dst)
	for line := range bytes.Lines(dst[start:end]) {
		dst = append(append(dst, "  "...), line...)
	}
	return append(dst[:start], dst[end:]...)
}

// newMessageDecoder returns nil for a publisher that does not have the type that was named.
func (e *echo) newMessageDecoder(publisher *topology.Endpoint, graph wrapper.Graph, findType typeFinder) func(data []byte) (message, error) {
	switch {
	case publisher.Wire == wrapper.LegacyWire && e.kind == "":
		decode := e.findDecoder(publisher, graph)
		return func(data []byte) (message, error) { return decode(data), nil }
	case publisher.Wire == wrapper.LegacyWire:
		return func(data []byte) (message, error) { return payload.Format(e.kind).Decode(data) }
	case e.kind != "" && !hasType(publisher, e.kind):
		e.remark("cannot hear %s: its type is %q, not %q", topology.Describe(publisher), topology.TypeOf(publisher), e.kind)
		return nil
	}
	t, err := findType()
	if err != nil {
		e.remark("showing %q as hex: %v", topology.TypeOf(publisher), err)
		return func(sample []byte) (message, error) { return payload.Hex.Decode(sample) }
	}
	return func(sample []byte) (message, error) {
		var m dynamic.Message
		if err := t.Decode(t.NormalizeSample(sample), &m); err != nil {
			return nil, fmt.Errorf("cannot decode a message of %q: %w", topology.TypeOf(publisher), err)
		}
		return m, nil
	}
}

// flushAfter is how long a message may wait for others to be written with it.
const flushAfter = 2 * time.Millisecond

func (e *echo) show(m message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.buffer == nil || e.printed == e.count && e.count > 0 {
		return
	}
	if e.json {
		e.scratch = append(m.AppendJSON(e.scratch[:0]), '\n')
	} else {
		e.scratch = append(m.AppendShortYAML(e.scratch[:0], e.limit), "---\n"...)
	}
	if e.buffer.Buffered() == 0 {
		e.flusher.Reset(flushAfter)
	}
	_, err := e.buffer.Write(e.scratch)
	if e.printed++; err != nil {
		e.finish(err)
	} else if e.printed == e.count {
		e.finish(errEnough)
	}
}

func (e *echo) flush() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.buffer != nil {
		if err := e.buffer.Flush(); err != nil {
			e.finish(err)
		}
	}
}

// close writes what is left, and lets nothing more be written.
func (e *echo) close() (printed int, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	err = e.buffer.Flush()
	e.buffer = nil
	return e.printed, err
}
