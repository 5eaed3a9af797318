package textformat

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// DefaultLimit is how many elements of a list and characters of a string "ros2 topic echo" shows.
const DefaultLimit = 128

// ellipsis stands for what was omitted from a list, a mapping or a string.
const ellipsis = "..."

// ErrShortened is the cause of an error for a message of which an echo command showed only a part.
var ErrShortened = errors.New("echo has shortened the value")

// DescribeOmitted returns the comment that follows binary data of size bytes, of which only a part is shown.
func DescribeOmitted(size int) string { return fmt.Sprintf(" # ... %d bytes in all", size) }

var omittedComment = regexp.MustCompile(`^# \.\.\. \d+ bytes in all`)

// isShortenedString reports whether s may be a longer string at the default limit. That counts
// characters in ros2, and here the bytes of whole characters.
func isShortenedString(s string) bool {
	shown, hasEllipsis := strings.CutSuffix(s, ellipsis)
	return hasEllipsis && (len(shown) > DefaultLimit-utf8.UTFMax && len(shown) <= DefaultLimit || utf8.RuneCountInString(shown) == DefaultLimit)
}

// checkComplete returns ErrShortened if a part of node is a marker of omitted data.
func checkComplete(node *yaml.Node) error {
	for i, child := range node.Content {
		isLast := node.Kind == yaml.SequenceNode && i == len(node.Content)-1 || node.Kind == yaml.MappingNode && i == len(node.Content)-2
		if isLast && i > 0 && child.Style == yaml.SingleQuotedStyle && child.Value == ellipsis {
			return newShortenedError(child)
		}
		if err := checkComplete(child); err != nil {
			return err
		}
	}
	if node.Style&yaml.TaggedStyle == 0 && isShortenedString(node.Value) || node.LineComment != "" && omittedComment.MatchString(node.LineComment) {
		return newShortenedError(node)
	}
	return nil
}

func newShortenedError(node *yaml.Node) error {
	return fmt.Errorf("line %d: %w: run echo with --full-length, or put !!str before a string that is complete", node.Line, ErrShortened)
}
