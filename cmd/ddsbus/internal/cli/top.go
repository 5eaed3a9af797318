package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/wrapper"
)

type top struct {
	session
	interval time.Duration
	count    int

	mu        sync.Mutex
	published []*topology.Channel
	meters    map[string]*meter
}

func topCommand() *cobra.Command {
	t := top{interval: time.Second}
	cmd := t.command(&cobra.Command{
		Use:   "top",
		Short: "Show every topic's rate, bandwidth and message size, live",
		Long: `Show every topic's rate, bandwidth and message size, the busiest first.

It subscribes to every topic, so publishers send it a copy of everything.`,
		Args: cobra.NoArgs,
	}, t.run)
	durationFlag(cmd, &t.interval, "interval", "refresh every `TIME`")
	countFlag(cmd, &t.count, "count", "n", "print `COUNT` tables one after another, and exit")
	t.jsonFlag()
	t.hiddenFlag()
	t.wireFlag()
	return cmd
}

// What a terminal is sent to take over its screen, to give it back, and to redraw it.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l" // no cursor, and long lines are cut
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	cursorHome  = "\x1b[H"
	eraseLine   = "\x1b[K"
	eraseBelow  = "\x1b[J"
)

func (t *top) run(ctx context.Context, _ []string) (err error) {
	if t.interval == 0 {
		return errors.New("--interval must be more than 0")
	}
	t.meters = map[string]*meter{}
	monitor, err := wrapper.NewMonitor(ctx, t.node, wrapper.MonitorConfig{Topics: []string{""}, Wire: t.wire, NewHandler: t.newHandler})
	if err != nil {
		return untilInterrupted(err)
	}
	defer monitor.Stop()
	_, _, onTerminal := t.terminal()
	live := onTerminal && t.count == 0 && !t.json
	if live {
		if err := t.print(enterScreen + cursorHome + "measuring..."); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, t.print(leaveScreen)) }()
	}
	follow := func(ctx context.Context) error { return t.watch(ctx, t.follow) }
	return reportEvery(ctx, t.interval, t.count, follow, func(now time.Time) (bool, error) {
		records, rows := t.read(now)
		switch {
		case t.json:
			return true, t.printJSON(records)
		case live:
			return true, t.print(t.screen(rows))
		}
		return true, t.print(rows.String() + "\n")
	})
}

func (t *top) newHandler(topic string, _ wrapper.EndpointInfo, _ wrapper.Graph) payloadHandler {
	return func(data []byte, info wrapper.MessageInfo) {
		t.mu.Lock()
		m := t.meters[topic]
		t.mu.Unlock()
		if m != nil {
			m.countMessage(data, info)
		}
	}
}

// follow meters the topics that have a publisher.
func (t *top) follow(all *topology.Topology) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.published = slices.DeleteFunc(t.shown(all.Topics), func(c *topology.Channel) bool { return len(c.Providers) == 0 })
	meters := map[string]*meter{}
	for _, c := range t.published {
		meters[c.Name] = cmp.Or(t.meters[c.Name], &meter{})
	}
	t.meters = meters
	return true
}

func (t *top) read(now time.Time) ([]trafficRecord, table) {
	const window = 5 // so that a slow topic's rate is steady too
	t.mu.Lock()
	defer t.mu.Unlock()
	records := []trafficRecord{}
	for name, m := range t.meters {
		seen, silence := m.read(now, window)
		if silence > 0 && seen.overdue(silence) {
			seen.gaps = spread{}
		}
		records = append(records, seen.record(name))
	}
	slices.SortFunc(records, func(a, b trafficRecord) int {
		return cmp.Or(cmp.Compare(b.Bandwidth, a.Bandwidth), cmp.Compare(a.Topic, b.Topic))
	})
	var rows table
	rows.add("TOPIC", "RATE", "BANDWIDTH", "MEAN SIZE", "MAX SIZE", "PUBS", "SUBS", "KIND")
	for _, r := range records {
		c := topology.Find(t.published, r.Topic)
		rows.add(r.Topic, fmt.Sprintf("%.1f Hz", r.Rate), bytesText(r.Bandwidth)+"/s", bytesText(r.MeanSize), bytesText(r.MaxSize),
			len(c.Providers), len(c.Users), strings.Join(texts(topology.KindsOf(c.Providers)), ", "))
	}
	return records, rows
}

// screen returns what redraws the terminal with as many rows as fit.
func (t *top) screen(rows table) string {
	_, height, _ := t.terminal()
	status := counted(len(rows)-1, "topic") + "; Ctrl-C ends"
	if height > 2 && len(rows) >= height {
		rows, status = rows[:height-1], fmt.Sprintf("the busiest %d of %s", height-2, status)
	}
	return cursorHome + strings.ReplaceAll(rows.String(), "\n", eraseLine+"\n") + status + eraseBelow
}
