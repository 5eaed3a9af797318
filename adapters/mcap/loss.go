package mcap

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	foxglove "github.com/foxglove/mcap/go/mcap"
)

// A Loss is a note in a recording that it lacks some messages.
type Loss struct {
	// Topic is the topic of the messages. If they were dropped before their topic was known, it is the
	// subtree that was subscribed to, or "" for all topics.
	Topic string
	// Count is the number of messages.
	Count uint64
	// Time is when the recorder counted them, which is within about a second of their loss.
	Time time.Time
}

// lossRecordName is the name of the Metadata records that note losses.
const lossRecordName = "ddsbus.loss"

func encodeLoss(loss Loss) *foxglove.Metadata {
	return &foxglove.Metadata{Name: lossRecordName, Metadata: map[string]string{
		"topic": strings.ToValidUTF8(loss.Topic, "\uFFFD"),
		"count": strconv.FormatUint(loss.Count, 10),
		"time":  strconv.FormatUint(encodeTime(loss.Time), 10),
	}}
}

// decodeLoss parses a record whose name is lossRecordName.
func decodeLoss(record *foxglove.Metadata) (Loss, error) {
	count, countErr := strconv.ParseUint(record.Metadata["count"], 10, 64)
	nanoseconds, timeErr := strconv.ParseUint(record.Metadata["time"], 10, 64)
	if err := errors.Join(countErr, timeErr); err != nil {
		return Loss{}, fmt.Errorf("the %s record has an invalid count or time: %w", lossRecordName, err)
	}
	return Loss{Topic: record.Metadata["topic"], Count: count, Time: decodeTime(nanoseconds)}, nil
}
