package mcap

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	foxglove "github.com/foxglove/mcap/go/mcap"

	"github.com/ddsbus/ddsbus/wrapper"
)

// A Channel describes the recorded messages of one topic that have the same wire, type and QoS. A topic
// can have several channels. Channels are comparable.
type Channel struct {
	// Topic is the name that the publishers used or, if ROS2 is set, the absolute ROS 2 name.
	Topic string
	// Wire is the wire of the publishers. It is NativeWire for ROS 2.
	Wire wrapper.Wire
	// ROS2 reports whether the topic follows ROS 2's naming.
	ROS2 bool
	// Type is what a publisher advertises in order to match the same subscribers. On the native wire its
	// Name is the DDS type name. In a file from another recorder only Schema may have the definition.
	Type wrapper.MessageType
	// QoS is what the publishers offered. In a channel that was read from a file, its Depth and Backlog are
	// in range for a publisher. A Writer takes the zero value for wrapper.DefaultQoS.
	QoS wrapper.QoS
	// PublisherIndex separates the transient-local publishers that had the topic at the same time, since
	// each has a history of its own. It is 0 for the first of them, and for all other publishers.
	PublisherIndex int
	// MessageEncoding is MCAP's name for the format of the messages: "cdr" on the native wire, and
	// otherwise the codec's name, or "raw" if that is unknown. If it is empty, a Writer derives it.
	MessageEncoding string
	// Schema defines the type for any MCAP reader. If it is zero, a Writer derives it from Type.
	Schema Schema
}

// A Schema is the definition of a type, as MCAP stores it.
type Schema struct {
	// Name is the type's name, such as "std_msgs/msg/String" or "module::Type".
	Name string
	// Encoding is the language of Data: "ros2msg", "ros2idl", "omgidl", "protobuf" or another that MCAP
	// registers. It is empty if the definition is unknown.
	Encoding string
	// Data is the definition, which is binary for protobuf.
	Data string
}

// A Message is one recorded message.
type Message struct {
	// Channel describes its topic and type. It must not be modified.
	Channel *Channel
	// SourceTime is when it was sent, by the publisher's clock. It is MCAP's publish time.
	SourceTime time.Time
	// ReceiveTime is when it arrived at the recorder. It is MCAP's log time.
	ReceiveTime time.Time
	// Data is the payload as it arrived. On the native wire it starts with CDR's encapsulation header.
	Data []byte
}

// Encodings in MCAP's registry.
const (
	encodingCDR      = "cdr"
	encodingProtobuf = "protobuf"
	encodingROS2Msg  = "ros2msg"
	encodingROS2IDL  = "ros2idl"
	encodingOMGIDL   = "omgidl"
)

// The keys of a channel's metadata. The first two are rosbag2's.
const (
	keyOfferedQoS     = "offered_qos_profiles"
	keyTypeHash       = "topic_type_hash"
	keyWire           = "ddsbus.wire"
	keyQuotedTopic    = "ddsbus.topic"
	keyQoS            = "ddsbus.qos"
	keyPublisherIndex = "ddsbus.publisher_index"
	keyTypeName       = "ddsbus.type"
	keyCodec          = "ddsbus.codec"
	keyLayout         = "ddsbus.layout"
	keyKeyed          = "ddsbus.keyed"
	keySchema         = "ddsbus.schema"
	keyGoType         = "ddsbus.go_type"
)

// ros2Wire is the value of keyWire for a ROS 2 topic.
const ros2Wire = "ros2"

// encodeChannel returns the records of c, without IDs. The schema is nil if there is none.
func encodeChannel(c *Channel) (*foxglove.Channel, *foxglove.Schema) {
	offered := cmp.Or(c.QoS, wrapper.DefaultQoS())
	qosJSON, _ := json.Marshal(offered) // a struct of numbers and strings cannot fail
	metadata := map[string]string{keyWire: string(cmp.Or(c.Wire, wrapper.NativeWire)), keyQoS: string(qosJSON)}
	for key, field := range getTypeFields(&c.Type) {
		if *field != "" {
			metadata[key] = strings.ToValidUTF8(*field, "\uFFFD")
		}
	}
	if c.Type.Keyed {
		metadata[keyKeyed] = "true"
	}
	if c.PublisherIndex != 0 {
		metadata[keyPublisherIndex] = strconv.Itoa(c.PublisherIndex)
	}
	if c.ROS2 {
		metadata[keyWire], metadata[keyOfferedQoS] = ros2Wire, formatOfferedQoS(offered)
	}
	if !utf8.ValidString(c.Topic) { // MCAP's strings are UTF-8, and a legacy topic is any bytes
		metadata[keyQuotedTopic] = strconv.Quote(c.Topic)
	}
	encoding := c.Type.Codec
	if c.Wire != wrapper.LegacyWire {
		encoding = encodingCDR
	}
	record := &foxglove.Channel{
		Topic: strings.ToValidUTF8(c.Topic, "\uFFFD"), MessageEncoding: cmp.Or(c.MessageEncoding, encoding, "raw"), Metadata: metadata,
	}
	schema := c.Schema
	if schema == (Schema{}) {
		schema = deriveSchema(c)
	}
	if schema == (Schema{}) {
		return record, nil
	}
	return record, &foxglove.Schema{Name: strings.ToValidUTF8(schema.Name, "\uFFFD"), Encoding: schema.Encoding, Data: []byte(schema.Data)}
}

// getTypeFields returns the strings of t by their metadata keys.
func getTypeFields(t *wrapper.MessageType) map[string]*string {
	return map[string]*string{
		keyTypeName: &t.Name, keyCodec: &t.Codec, keyLayout: &t.Layout, keyTypeHash: &t.Hash, keySchema: &t.Schema, keyGoType: &t.GoType,
	}
}

// decodeChannel returns the channel of two records from any recorder. schema may be nil. If some of the
// metadata is invalid, it returns an error as well as a channel that has the defaults in its place.
func decodeChannel(record *foxglove.Channel, schema *foxglove.Schema) (*Channel, error) {
	c := &Channel{Topic: record.Topic, MessageEncoding: record.MessageEncoding, QoS: wrapper.DefaultQoS()}
	if schema != nil {
		c.Schema = Schema{schema.Name, schema.Encoding, string(schema.Data)}
	}
	decode := c.decodeForeignMetadata
	if record.Metadata[keyWire] != "" {
		decode = c.decodeMetadata
	}
	err := decode(record.Metadata)
	c.QoS.Depth = min(cmp.Or(max(c.QoS.Depth, 0), wrapper.DefaultQoS().Depth), wrapper.MaxDepth)
	c.QoS.Backlog = max(c.QoS.Backlog, 0)
	if err != nil {
		return c, fmt.Errorf("the metadata of topic %q: %w", c.Topic, err)
	}
	return c, nil
}

func (c *Channel) decodeMetadata(metadata map[string]string) error {
	for key, field := range getTypeFields(&c.Type) {
		*field = metadata[key]
	}
	c.Type.Keyed = metadata[keyKeyed] == "true"
	var errs []error
	checkValue := func(key string, err error) bool {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", key, err))
		}
		return err == nil
	}
	c.Wire, c.ROS2 = wrapper.NativeWire, metadata[keyWire] == ros2Wire
	if wire := wrapper.Wire(metadata[keyWire]); wire == wrapper.LegacyWire {
		c.Wire = wire
	} else if wire != wrapper.NativeWire && !c.ROS2 {
		checkValue(keyWire, fmt.Errorf("%.40q is not legacy, native or ros2", wire))
	}
	var offered wrapper.QoS
	if text, ok := metadata[keyQoS]; ok && checkValue(keyQoS, json.Unmarshal([]byte(text), &offered)) {
		c.QoS = offered
	}
	if text, ok := metadata[keyPublisherIndex]; ok {
		if index, err := strconv.Atoi(text); checkValue(keyPublisherIndex, err) {
			c.PublisherIndex = index
		}
	}
	if text, ok := metadata[keyQuotedTopic]; ok {
		if topic, err := strconv.Unquote(text); checkValue(keyQuotedTopic, err) {
			c.Topic = topic
		}
	}
	return errors.Join(errs...)
}

// decodeForeignMetadata infers the wire and the type of another recorder's channel from its encodings.
func (c *Channel) decodeForeignMetadata(metadata map[string]string) error {
	c.Type.Name = c.Schema.Name
	if c.MessageEncoding != encodingCDR {
		c.Wire, c.Type.Codec = wrapper.LegacyWire, c.MessageEncoding
		if c.Schema.Encoding == encodingProtobuf {
			c.Type.Schema = base64.StdEncoding.EncodeToString([]byte(c.Schema.Data))
		}
		return nil
	}
	profiles, hasProfiles := metadata[keyOfferedQoS]
	c.Wire = wrapper.NativeWire
	c.ROS2 = hasProfiles || c.Schema.Encoding == encodingROS2Msg || c.Schema.Encoding == encodingROS2IDL
	if !c.ROS2 {
		return nil
	}
	c.Topic = "/" + strings.TrimPrefix(c.Topic, "/")
	c.Type.Name, c.Type.Hash = wrapper.FormatDDSTypeName(c.Schema.Name), metadata[keyTypeHash]
	offered, err := parseOfferedQoS(profiles)
	if err != nil {
		return fmt.Errorf("%s: %w", keyOfferedQoS, err)
	}
	c.QoS = offered
	return nil
}

// decodeMessage returns the message of a record on channel c. It shares the record's Data.
func decodeMessage(record *foxglove.Message, c *Channel) Message {
	return Message{Channel: c, SourceTime: decodeTime(record.PublishTime), ReceiveTime: decodeTime(record.LogTime), Data: record.Data}
}

// decodeTime converts MCAP's nanoseconds since the Unix epoch.
func decodeTime(nanoseconds uint64) time.Time {
	return time.Unix(int64(nanoseconds/1e9), int64(nanoseconds%1e9))
}

// encodeTime is the inverse of decodeTime. It returns 0 for a time before the epoch, such as the zero Time.
func encodeTime(t time.Time) uint64 {
	seconds := t.Unix()
	if seconds < 0 {
		return 0
	}
	return uint64(seconds)*1e9 + uint64(t.Nanosecond())
}
