package textformat_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/textformat"
)

func TestSplitDocuments(t *testing.T) {
	const lost = "A message was lost!!!\n\ttotal count change:2\n\ttotal count: 5---\n"
	for text, expected := range map[string][]string{
		"":                                        nil,
		"# nothing\n---\n\n---":                   nil,
		"a: 1":                                    {"1"},
		"a: 1\n---\na: 2\n---\n":                  {"1", "2"},
		"\uFEFFa: 1\r\n--- \r\n---\r\na: 2":       {"1", "2"},
		"%YAML 1.1\n--- {a: 1}\n...\n--- {a: 2}":  {"1", "2"},
		"a: 1\n...\na: 2\n...\n":                  {"1", "2"},
		"a: |-\n  x\n  ---\n---\na: ---":          {"x\n---", "---"},
		lost + "a: 1\n---\n" + lost + "a: 2\n---": {"1", "2"},
		`{"a":1}` + "\n\n" + `{"a":"\ud83d\ude00\\ud83d"}`: {"1", `😀\ud83d`},
		"{a: 1}\n{\"a\": NaN,}":                            {"1", "NaN"},
		"{\n\"a\":\n1\n}":                                  {"1"},
	} {
		documents, err := textformat.SplitDocuments(text)
		require.NoError(t, err, text)
		var values []string
		for _, document := range documents {
			root, err := textformat.ReadYAML(document)
			require.NoError(t, err, text)
			values = append(values, root.Content[1].Value)
		}
		assert.Equal(t, expected, values, text)
	}
}

func TestShortenedValuesAreRefused(t *testing.T) {
	for _, text := range []string{
		"a:\n- x\n- '...'", "a: {1: 2, '...': '...'}", "a: !!binary AQID # ... 4 bytes in all",
		"a: " + strings.Repeat("é", 128) + "...", "a: " + strings.Repeat("速", 42) + "...",
	} {
		_, err := textformat.ReadYAML(text)
		assert.ErrorIs(t, err, textformat.ErrShortened, text)
	}
	for _, complete := range []string{"...", "wait...", strings.Repeat("x", 128) + "..."} {
		root, err := textformat.ReadYAML("- a\n- " + string(textformat.AppendYAMLString(nil, complete)))
		require.NoError(t, err)
		assert.Equal(t, complete, root.Content[1].Value)
	}
}

// FuzzSplitDocuments checks that the messages that echo prints come back one by one, whatever they hold.
func FuzzSplitDocuments(f *testing.F) {
	for _, seed := range []string{"---", "...", "a\n---\nb", "# x", "%YAML", "1", "", `"\ud83d\ude00"`, "\xff\xfea\x00"} {
		f.Add(seed, "x")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		documents, _ := textformat.SplitDocuments(first)
		for _, document := range documents {
			_, _ = textformat.ReadYAML(document) // any text must be read or refused, without a panic
		}

		var echoed []byte
		for _, s := range []string{first, second} {
			echoed = append(textformat.AppendYAMLString(echoed, s), "\n---\n"...)
		}
		documents, err := textformat.SplitDocuments(string(echoed))
		require.NoError(t, err)
		require.Len(t, documents, 2)
		for i, expected := range []string{first, second} {
			var actual string
			require.NoError(t, yaml.Unmarshal([]byte(documents[i]), &actual))
			require.Equal(t, expected, actual)
		}
	})
}
