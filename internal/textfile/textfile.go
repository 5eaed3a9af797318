// Package textfile converts the bytes of a file that a user saved into text.
package textfile

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns data without a byte order mark, and with "\n" at the end of each line. It converts
// UTF-16 that has a mark to UTF-8. Any other data keeps its bytes, so the result may not be valid UTF-8.
func Decode(data string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), data)
	return lineEnds.Replace(text), err
}
