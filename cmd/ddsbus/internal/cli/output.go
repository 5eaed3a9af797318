package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/textformat"
)

func (s *session) print(text string) error {
	_, err := fmt.Fprint(s.out, text)
	return err
}

// printJSON prints a value on one line, or indented on a terminal.
func (s *session) printJSON(value any) error {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	if _, _, ok := s.terminal(); ok {
		e.SetIndent("", "  ")
	}
	if err := e.Encode(value); err != nil {
		return err
	}
	_, err := s.out.Write(quote.EscapeJSON(text.Bytes()))
	return err
}

// A table is rows of cells that may hold anything. An empty cell shows as a dash.
type table [][]string

func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = cmp.Or(quote.Name(fmt.Sprint(cell)), "-")
	}
	*t = append(*t, row)
}

func (t table) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range t {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	w.Flush()
	return text.String()
}

// A message is a decoded message of either wire.
type message interface {
	AppendJSON(dst []byte) []byte
	AppendShortYAML(dst []byte, limit int) []byte
}

// lengthLimit returns the limit for AppendShortYAML. A file or a pipe gets everything.
func (s *session) lengthLimit() int {
	if _, _, ok := s.terminal(); ok {
		return textformat.DefaultLimit
	}
	return 0
}

func (s *session) printMessage(m message) error {
	if s.json {
		return s.print(string(m.AppendJSON(nil)) + "\n")
	}
	return s.print(string(m.AppendShortYAML(nil, s.lengthLimit())))
}

func indent(lines string) string {
	var text strings.Builder
	for line := range strings.Lines(lines) {
		text.WriteString("  " + line)
	}
	return text.String()
}

// bytesText spells a size in powers of a thousand, as ros2 does.
func bytesText(size float64) string {
	switch {
	case size < 1e3:
		return fmt.Sprintf("%.0f B", size)
	case size < 1e6:
		return fmt.Sprintf("%.2f KB", size/1e3)
	case size < 1e9:
		return fmt.Sprintf("%.2f MB", size/1e6)
	}
	return fmt.Sprintf("%.2f GB", size/1e9)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
