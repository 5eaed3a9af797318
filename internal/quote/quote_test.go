package quote_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/quote"
)

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	assert.Equal(t, "küche/21 °C", quote.Name("küche/21 °C"))
	assert.Equal(t, "a \"b\"\n\tc", quote.Lines("a \"b\"\n\tc"))
	assert.Equal(t, "Hello, world!", string(quote.AppendYAML(nil, "Hello, world!")))
}

func TestEscapes(t *testing.T) {
	assert.Equal(t, `"\x1b[2J\xff"`, quote.Name("\x1b[2J\xff"))
	assert.Equal(t, `a\x1b[2J\r\u202e\xff`, quote.Lines("a\x1b[2J\r\u202e\xff"))
}

func FuzzStringsStayText(f *testing.F) {
	for _, s := range []string{
		"", "plain", "No", "null", "007", "1e3", "- a", "a: b", "a #b", "it's", `"quoted"`, `back\slash`, "end ",
		"two\nlines", "\x1b]0;title\a", "\u009b2J", "\u202eevil", "\x7f", "\xff\xfe", "\U000e0001", "\ufffd",
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		name := quote.Name(s)
		require.True(t, quote.Printable(name), name)
		if original, err := strconv.Unquote(name); err == nil && name[0] == '"' {
			name = original
		}
		require.Equal(t, s, name)

		require.True(t, quote.Printable(strings.NewReplacer("\n", "", "\t", "").Replace(quote.Lines(s))))

		standard, err := json.Marshal(s)
		require.NoError(t, err)
		var got string
		for _, text := range [][]byte{quote.AppendJSON(nil, s), quote.EscapeJSON(standard)} {
			require.True(t, quote.Printable(string(text)), "%q", text)
			require.NoError(t, json.Unmarshal(text, &got))
			require.Equal(t, string([]rune(s)), got)
		}

		text := quote.AppendYAML(nil, s)
		require.True(t, quote.Printable(string(text)), "%q", text)
		var scalar any
		require.NoError(t, yaml.Unmarshal(text, &scalar))
		require.Equal(t, s, scalar)
	})
}
