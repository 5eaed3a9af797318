package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/ddsbus/ddsbus/wrapper"
)

func topicHz() *cobra.Command {
	return measure("hz", "Print a topic's rate, each second", 10000, func(t *traffic) string {
		return fmt.Sprintf("average rate: %.3f\n\tmin: %.3fs max: %.3fs std dev: %.5fs window: %d\n",
			t.rate(), t.gaps.min, t.gaps.max, t.gaps.deviation(), t.sizes.n)
	})
}

func topicBw() *cobra.Command {
	return measure("bw", "Print a topic's bandwidth and message sizes, each second", 100, func(t *traffic) string {
		return fmt.Sprintf("%s/s from %d messages\n\tMessage size mean: %s min: %s max: %s\n",
			bytesText(t.bandwidth()), t.sizes.n, bytesText(t.sizes.mean()), bytesText(t.sizes.min), bytesText(t.sizes.max))
	})
}

type trafficRecord struct {
	Topic     string  `json:"topic"`
	Messages  int     `json:"messages"`
	Rate      float64 `json:"rate"`
	Bandwidth float64 `json:"bandwidth"`
	MeanSize  float64 `json:"mean_size"`
	MinSize   float64 `json:"min_size"`
	MaxSize   float64 `json:"max_size"`
	MinGap    float64 `json:"min_gap"`
	MaxGap    float64 `json:"max_gap"`
	StdDev    float64 `json:"gap_std_dev"`
}

func (t *traffic) record(topic string) trafficRecord {
	return trafficRecord{
		topic, t.sizes.n, t.rate(), t.bandwidth(), t.sizes.mean(), t.sizes.min, t.sizes.max, t.gaps.min, t.gaps.max, t.gaps.deviation(),
	}
}

func measure(name, short string, window int, describe func(*traffic) string) *cobra.Command {
	var s session
	var count int
	cmd := s.command(&cobra.Command{
		Use:               name + " TOPIC",
		Short:             short,
		Args:              arguments("topic", 1),
		ValidArgsFunction: s.completeFirst(topicNames),
	}, func(ctx context.Context, args []string) error {
		var m meter
		topic, told := s.absolute(args[0]), false
		newHandler := func(string, wrapper.EndpointInfo, wrapper.Graph) payloadHandler { return m.countMessage }
		follow := func(ctx context.Context) error {
			return s.monitorTopic(ctx, topic, wrapper.MonitorConfig{NewHandler: newHandler})
		}
		return reportEvery(ctx, time.Second, count, follow, func(now time.Time) (bool, error) {
			t, silence := m.read(now, window)
			switch {
			case t.gaps.n == 0:
				return false, nil
			case silence > 0:
				if !told && t.overdue(silence) {
					s.remark("no new messages")
					told = true
				}
				return false, nil
			}
			if told = false; s.json {
				return true, s.printJSON(t.record(topic))
			}
			return true, s.print(describe(&t))
		})
	})
	countFlag(cmd, &window, "window", "w", "average over the latest seconds that hold `N` messages")
	countFlag(cmd, &count, "count", "n", "exit after `COUNT` reports")
	s.jsonFlag()
	s.wireFlag()
	return cmd
}

// reportEvery runs follow, and calls report at each interval until it has reported count times, or
// for ever if that is 0.
func reportEvery(
	ctx context.Context, interval time.Duration, count int, follow func(context.Context) error, report func(time.Time) (reported bool, err error),
) error {
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return follow(ctx) })
	g.Go(func() error {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for reports := 0; reports < count || count == 0; {
			select {
			case <-ctx.Done():
				return nil
			case now := <-ticker.C:
				if reported, err := report(now); err != nil {
					return err
				} else if reported {
					reports++
				}
			}
		}
		return context.Canceled
	})
	return untilInterrupted(g.Wait())
}
