package payload

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/textfile"
	"github.com/ddsbus/ddsbus/internal/textformat"
)

// SplitInput returns the messages in data, which was piped to a command, as arguments for f.Encode.
// f is Text or Hex. data is what "topic echo" prints for that format, or else one message.
func (f Format) SplitInput(data string) ([]string, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	documents, err := textformat.SplitDocuments(text)
	if err != nil {
		return nil, err
	}
	if f == Hex {
		data = text
	} else if lines := strings.TrimSpace(text); !strings.HasSuffix(lines, "\n---") || strings.Count(lines, "\n") != 2*len(documents)-1 {
		return []string{data}, nil // echo prints each text on one line, and then "---"
	}
	messages := make([]string, len(documents))
	for i, document := range documents {
		messages[i], err = f.readEchoed(document)
		if errors.Is(err, textformat.ErrShortened) {
			return nil, err
		} else if err != nil {
			return []string{data}, nil
		}
	}
	return messages, nil
}

// readEchoed returns the text or the hex digits of one message that echo printed.
func (f Format) readEchoed(document string) (string, error) {
	n, err := readDocument(document)
	if err != nil {
		return "", err
	}
	isHexDump := n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[0].Value == hexKey
	if isHexDump {
		n = n.Content[1]
	}
	if isHexDump != (f == Hex) || n.Kind != yaml.ScalarNode {
		return "", newMismatchError(n, string(f))
	}
	return readString(n)
}
