package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// readRecording prints the recorded messages of a topic or a subtree, until ctx ends.
func (e *echo) readRecording(ctx context.Context, topic string) error {
	reader, err := e.opener.open(e.recordingPath)
	if err != nil {
		return err
	}
	defer reader.Close()
	selection := mcap.Selection{Topics: []string{topic}}
	if e.startOffset > 0 {
		summary, _ := reader.Summary() // the iteration reports the same damage
		selection.Start = summary.Start.Add(e.startOffset)
	}
	printers, damage, isFound := map[*mcap.Channel]func([]byte) error{}, damageReporter{session: &e.session}, false
	for m, err := range reader.Messages(selection) {
		if err == nil {
			printMessage, isKnown := printers[m.Channel]
			if !isKnown {
				printMessage = e.newRecordedPrinter(m.Channel)
				printers[m.Channel] = printMessage
			}
			if printMessage != nil {
				isFound, err = true, printMessage(m.Data)
			}
		}
		if err != nil {
			damage.report(err)
		}
		if ctx.Err() != nil {
			return cmp.Or(damage.getError(), ctx.Err())
		}
	}
	if isFound || damage.count > 0 {
		return damage.getError()
	}
	hint := ""
	if summary, _ := reader.Summary(); len(printers) == 0 && e.startOffset == 0 {
		hint = didYouMean(topic, getRecordedTopics(summary))
	}
	return fmt.Errorf("%s has no message of %q to print%s", e.recordingPath, topic, hint)
}

func (e *echo) newRecordedPrinter(channel *mcap.Channel) func(data []byte) error {
	if e.wire != "" && channel.Wire != e.wire {
		return nil
	}
	publisher := wrapper.EndpointInfo{Role: wrapper.RolePublisher, Topic: channel.Topic, Wire: channel.Wire, Type: channel.Type, ROS2: channel.ROS2}
	return e.newPrinter(channel.Topic, &publisher, wrapper.Graph{}, func() (*dynamic.Type, error) {
		t, err := channel.ParseType()
		if errors.Is(err, mcap.ErrNoSchema) {
			if found, findErr := dynamic.FindType(channel.Type.Name, e.include...); findErr == nil {
				return found, nil
			}
		}
		return t, err
	})
}
