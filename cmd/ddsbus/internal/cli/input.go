package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
	"github.com/ddsbus/ddsbus/internal/textformat"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// An input is the VALUES of a command: the text of one message or of several.
type input struct {
	text    string
	isPiped bool
	// allowsSeveral is set by a command that can send more than one message.
	allowsSeveral bool
}

// typeName excludes "speed:1", which is VALUES that lack a space.
var typeName = regexp.MustCompile(`^[A-Za-z_](?:[\w/,]|::)*$`)

// Most likely the command before the pipe failed, and a message of defaults could do harm.
var errEmptyInput = errors.New("standard input is empty, so there is nothing to send")

// typeAndValues splits the arguments "[TYPE] [VALUES]". Values of "-" are read from standard input.
func (s *session) typeAndValues(args []string) (kind string, values input, err error) {
	switch {
	case len(args) == 2:
		kind, values.text = args[0], args[1]
	case len(args) == 1 && typeName.MatchString(args[0]):
		kind = args[0]
	case len(args) == 1:
		values.text = args[0]
	}
	if values.text != "-" {
		return kind, values, nil
	}
	data, err := io.ReadAll(s.cmd.InOrStdin())
	if err == nil && len(data) == 0 {
		err = errEmptyInput
	}
	return kind, input{text: string(data), isPiped: true}, err
}

// splitMessages returns the text of each message, of which there is at least one. format is that
// of a legacy payload without a schema, and otherwise "".
func (in input) splitMessages(format payload.Format) (texts []string, err error) {
	switch {
	case format != payload.Text && format != payload.Hex:
		texts, err = textformat.SplitDocuments(in.text)
	case in.isPiped:
		texts, err = format.SplitInput(in.text)
	}
	switch {
	case err != nil:
		return nil, err
	case len(texts) == 0 && in.isPiped:
		return nil, errEmptyInput
	case len(texts) == 0:
		return []string{in.text}, nil
	case len(texts) > 1 && !in.allowsSeveral:
		return nil, fmt.Errorf("they hold %d messages, and this command sends one", len(texts))
	}
	return texts, nil
}

// A messageSource returns a message at the time of sending.
type messageSource[T any] func() T

// parseMessages parses every message of in, so that none is sent if one has an error.
func parseMessages[T any](in input, format payload.Format, parse func(text string) (messageSource[T], error)) ([]messageSource[T], error) {
	texts, err := in.splitMessages(format)
	if err != nil {
		return nil, err
	}
	sources := make([]messageSource[T], len(texts))
	for i, text := range texts {
		if sources[i], err = parse(text); err != nil && len(texts) > 1 {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	return sources, nil
}

var asksForTime = regexp.MustCompile(`\b(now|auto)\b`)

// parseNativeMessages returns the messages of type t in values, in which "now" is the time of sending.
func parseNativeMessages(t *dynamic.Type, values input) ([]messageSource[dynamic.Message], error) {
	sources, err := parseMessages(values, "", func(text string) (messageSource[dynamic.Message], error) {
		m, err := t.FromYAML([]byte(text))
		if err != nil || !asksForTime.MatchString(text) {
			return func() dynamic.Message { return m }, err
		}
		return func() dynamic.Message {
			fresh, _ := t.FromYAML([]byte(text)) // it has been read once
			return fresh
		}, nil
	})
	if err != nil {
		return nil, fmt.Errorf("the values are not a %v: %w", t, err)
	}
	return sources, nil
}
