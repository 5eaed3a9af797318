package textformat_test

import (
	"bytes"
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/textformat"
)

func FuzzJSONScannerAgreesWithJSONText(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -2.5e+3, true, false, null, {}], "a": ""}`, `["\\", "\"\u00e9\ud83d\ude00", "\ud800x"]`, "[\"\xff\\n\"]", " 7 ", `{"a":}`, "",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		options := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
		scanner, err := textformat.NewJSONScanner(data)
		require.Equal(t, jsontext.Value(data).IsValid(options...), err == nil)
		if err != nil {
			return
		}
		decoder := jsontext.NewDecoder(bytes.NewReader(data), options...)
		for expected, err := decoder.ReadToken(); err == nil; expected, err = decoder.ReadToken() {
			kind, text := scanner.ReadToken()
			require.Equal(t, expected.Kind(), kind)
			require.Equal(t, []rune(expected.String()), []rune(text)) // as runes, invalid UTF-8 is U+FFFD in both
		}
	})
}
