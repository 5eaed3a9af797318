package textformat

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/ddsbus/ddsbus/internal/textfile"
)

// lostMessageNotice is what "ros2 topic echo" prints between messages, on its standard output.
var lostMessageNotice = regexp.MustCompile(`(?m)^A message was lost!!!\n\s*total count change:\s*\d+\n\s*total count: \d+---`)

// SplitDocuments returns the text of each message in the output of an echo command, or in a file like
// it: YAML documents, or one JSON value on each line. It omits empty documents.
func SplitDocuments(data string) ([]string, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	if lines := splitJSONLines(text); lines != nil {
		return lines, nil
	}
	text = lostMessageNotice.ReplaceAllLiteralString(text, "---")

	var documents []string
	start, end, hasContent := 0, 0, false
	for line := range strings.Lines(text) {
		// YAML allows no other use of a marker at the start of a line, not even within a string.
		content, isMarker := cutMarker(line)
		if isMarker && hasContent {
			documents, start, hasContent = append(documents, text[start:end]), end, false
			if strings.HasPrefix(line, "...") { // it ends a document, and may not begin one
				start += len("...")
			}
		}
		content = strings.TrimSpace(content)
		hasContent = hasContent || content != "" && content[0] != '#' && line[0] != '%'
		end += len(line)
	}
	if hasContent {
		documents = append(documents, text[start:])
	}
	return documents, nil
}

// cutMarker returns line without the "---" or "..." that separates documents.
func cutMarker(line string) (content string, isMarker bool) {
	for _, marker := range []string{"---", "..."} {
		if rest, found := strings.CutPrefix(line, marker); found && (rest == "" || strings.IndexByte(" \t\n", rest[0]) >= 0) {
			return rest, true
		}
	}
	return line, false
}

// splitJSONLines returns nil unless each line that is not blank is a JSON value, or is in braces as one
// with a mistake would be.
func splitJSONLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "{") && strings.HasSuffix(line, "}") || json.Valid([]byte(line)) {
			lines = append(lines, line)
		} else if line != "" {
			return nil
		}
	}
	return lines
}
