package textformat

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/textfile"
)

// ReadYAML returns the root of the one document in data, or nil if there is none. Further documents
// must be null, as the one after the "---" that ends an echoed message is. A document that an echo
// command shortened gives [ErrShortened].
func ReadYAML(data string) (root *yaml.Node, _ error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("the text is not UTF-8: convert it, and write a string of other bytes as !!binary and base64")
	}
	text = nextLineScalar.ReplaceAllLiteralString(text, `"\N"`)
	for decoder := yaml.NewDecoder(strings.NewReader(joinSurrogates(text))); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			return root, checkComplete(root)
		case err != nil:
			if typo := describeSyntaxError(text); typo != "" {
				err = fmt.Errorf("%w; %s", err, typo)
			}
			return nil, err
		case root == nil || IsYAMLNull(root):
			root = document.Content[0]
		case !IsYAMLNull(document.Content[0]):
			return nil, fmt.Errorf("line %d begins a second YAML document", document.Line)
		}
	}
}

// nextLineScalar is how "ros2 topic echo" prints the byte 133. YAML would fold that line break into a space.
var nextLineScalar = regexp.MustCompile("'\u0085 *'")

var jsonEscapes = regexp.MustCompile(`\\\\|\\u[dD][89abAB]..\\u....`)

// joinSurrogates rewrites JSON's surrogate pairs, which package yaml refuses, as YAML's escapes.
func joinSurrogates(text string) string {
	if !strings.Contains(text, `\u`) || !json.Valid([]byte(text)) {
		return text
	}
	return jsonEscapes.ReplaceAllStringFunc(text, func(escape string) string {
		var character string
		_ = json.Unmarshal([]byte(`"`+escape+`"`), &character) // it is part of a valid string
		return strings.Trim(strconv.QuoteToASCII(character), `"`)
	})
}

// IsYAMLNull reports whether node is null or empty.
func IsYAMLNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// IsYAMLPlain reports whether node is a scalar without quotes or a tag.
func IsYAMLPlain(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }

// DecodeBase64 returns the bytes of a scalar that is base64, with any spaces and line breaks.
func DecodeBase64(node *yaml.Node) ([]byte, error) {
	return base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), ""))
}
