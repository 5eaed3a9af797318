package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/wrapper"
)

type recordingInfo struct {
	session
	opener  recordingOpener
	isQuick bool
}

func recordingInfoCommand() *cobra.Command {
	var r recordingInfo
	cmd := r.fileCommand(&cobra.Command{
		Use:   "info RECORDING",
		Short: "List a recording's topics, types, counts, rates and sizes",
		Long: `List a recording's topics, types, counts, rates and sizes, and the losses that it notes.

RECORDING is an MCAP file, the name that a split recording was given, or a rosbag2
directory. Every chunk is read and checked. If one is damaged, the rest is listed and
the exit status is 1.`,
		Example: `  ddsbus recording info run.mcap
  ddsbus recording info --quick rosbag2_2026_03_01/`,
		Args: arguments("recording", 1),
	}, r.run)
	cmd.Flags().BoolVar(&r.isQuick, "quick", false, "read only the index, which has no rates or sizes")
	r.jsonFlag()
	r.opener.addFlag(cmd)
	return cmd
}

// The JSON forms, which docs/recording.md describes.
type (
	recordingRecord struct {
		Files        []string              `json:"files"`
		FileSize     int64                 `json:"file_size"`
		Start        time.Time             `json:"start,omitzero"`
		End          time.Time             `json:"end,omitzero"`
		Duration     float64               `json:"duration"`
		MessageCount uint64                `json:"messages"`
		Topics       []recordedTopicRecord `json:"topics"`
		Losses       []recordedLossRecord  `json:"losses"`
	}
	recordedTopicRecord struct {
		recordedTopicKey
		MessageCount uint64   `json:"messages"`
		Rate         *float64 `json:"rate,omitempty"`
		DataSize     *uint64  `json:"size,omitempty"`
	}
	recordedTopicKey struct {
		Topic    string `json:"topic"`
		Type     string `json:"type,omitempty"`
		Wire     string `json:"wire"`
		Encoding string `json:"encoding"`
	}
	recordedLossRecord struct {
		Topic string    `json:"topic"`
		Count uint64    `json:"messages"`
		Time  time.Time `json:"first"`
	}
)

func (r *recordingInfo) run(args []string) error {
	reader, err := r.opener.open(args[0])
	if err != nil {
		return err
	}
	defer reader.Close()
	summarize := reader.Summary
	if !r.isQuick {
		summarize = reader.Scan
		defer time.AfterFunc(3*time.Second, func() { r.remark("reading every chunk; --quick reads only the index") }).Stop()
	}
	summary, damage := summarize()
	record := r.newRecord(summary)
	if r.json {
		return cmp.Or(r.printJSON(record), damage)
	}
	return cmp.Or(r.print(record.format()), damage)
}

func (r *recordingInfo) newRecord(summary mcap.Summary) recordingRecord {
	record := recordingRecord{
		Files: summary.Paths, FileSize: summary.FileSize, Start: summary.Start, End: summary.End, Duration: summary.End.Sub(summary.Start).Seconds(),
		MessageCount: summary.MessageCount, Topics: []recordedTopicRecord{}, Losses: []recordedLossRecord{},
	}
	keys, totals := sumChannels(summary.Channels)
	for _, key := range keys {
		total := totals[key]
		topic := recordedTopicRecord{recordedTopicKey: key, MessageCount: total.MessageCount}
		if !r.isQuick {
			topic.DataSize = &total.DataSize
		}
		if span := total.End.Sub(total.Start); span > 0 {
			topic.Rate = new(float64(total.MessageCount-1) / span.Seconds())
		}
		record.Topics = append(record.Topics, topic)
	}
	for _, loss := range summary.Losses {
		record.Losses = append(record.Losses, recordedLossRecord(loss))
	}
	return record
}

// sumChannels adds up the channels that differ only in what is not listed, such as their QoS.
func sumChannels(channels []mcap.ChannelSummary) (keys []recordedTopicKey, totals map[recordedTopicKey]*mcap.ChannelSummary) {
	totals = map[recordedTopicKey]*mcap.ChannelSummary{}
	for _, c := range channels {
		key := recordedTopicKey{c.Topic, getRecordedTypeName(c.Channel), string(c.Wire), c.MessageEncoding}
		if c.ROS2 {
			key.Wire = "ros2"
		}
		total := totals[key]
		if total == nil {
			keys, totals[key] = append(keys, key), &c
			continue
		}
		total.MessageCount, total.DataSize = total.MessageCount+c.MessageCount, total.DataSize+c.DataSize
		if total.Start.IsZero() || !c.Start.IsZero() && c.Start.Before(total.Start) {
			total.Start = c.Start
		}
		if c.End.After(total.End) {
			total.End = c.End
		}
	}
	return keys, totals
}

func getRecordedTypeName(c *mcap.Channel) string {
	if c.Wire == wrapper.NativeWire && c.ROS2 {
		return cmp.Or(c.Schema.Name, c.Type.Name)
	}
	return cmp.Or(c.Type.Name, c.Schema.Name)
}

const recordingTimeLayout = "2006-01-02 15:04:05.000 MST"

func (r *recordingRecord) format() string {
	files := quote.Name(r.Files[0])
	if len(r.Files) > 1 {
		files = fmt.Sprintf("%s to %s (%d)", files, quote.Name(r.Files[len(r.Files)-1]), len(r.Files))
	}
	overview := table{{"Files:", files}, {"Size:", bytesText(float64(r.FileSize))}}
	if r.MessageCount > 0 {
		overview.add("Start:", r.Start.Format(recordingTimeLayout))
		overview.add("End:", r.End.Format(recordingTimeLayout))
		overview.add("Duration:", fmt.Sprintf("%.3f s", r.Duration))
	}
	overview.add("Messages:", r.MessageCount)

	topics := table{{"TOPIC", "TYPE", "WIRE", "ENCODING", "MESSAGES", "RATE", "SIZE"}}
	for _, t := range r.Topics {
		rate, size := "", ""
		if t.Rate != nil {
			rate = fmt.Sprintf("%.2f Hz", *t.Rate)
		}
		if t.DataSize != nil {
			size = bytesText(float64(*t.DataSize))
		}
		topics.add(t.Topic, t.Type, t.Wire, t.Encoding, t.MessageCount, rate, size)
	}
	sections := []string{overview.String(), topics.String()}
	if len(r.Losses) > 0 {
		losses := table{{"LOST FROM", "MESSAGES", "FIRST AT"}}
		for _, loss := range r.Losses {
			losses.add(cmp.Or(loss.Topic, "any topic"), loss.Count, loss.Time.Format(recordingTimeLayout))
		}
		sections = append(sections, losses.String())
	}
	return strings.Join(sections, "\n")
}
