package textformat

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// YAML reads any text that it does not recognize as a string. These patterns match the strings that
// were probably meant as fields, numbers or lists.
var (
	leadingField = regexp.MustCompile(`^[\pL_][\pL\d_.-]*\s*([:=])(?:[^/:]|$)`)
	laterField   = regexp.MustCompile(`[\s,;][\pL_][\pL\d_]*:(?:[^/:]|$)`)
	numerals     = regexp.MustCompile(`^[-+.]*\d[-+.\d]*([\s,;\]}][-+.\d\s,;\]}]*)?$`)
)

// DescribeTypo returns the mistake that probably made text, an unquoted scalar, a string, or "". For
// a value that follows its key on one line, a leading "name:" is no mistake, as in "host: robot:80".
func DescribeTypo(text string, followsKey bool) string {
	ascii := strings.Map(convertToASCII, text)
	field, numbers := leadingField.FindStringSubmatch(ascii), numerals.FindStringSubmatch(ascii)
	if followsKey {
		field = nil
	}
	hasField := field != nil || laterField.MatchString(ascii)
	hasDelimiter := ascii != "" && (strings.IndexByte(`{["' `, ascii[0]) >= 0 || strings.HasSuffix(ascii, " "))
	switch {
	case ascii != text && (hasField || hasDelimiter || numbers != nil):
		return describeNonASCII(text)
	case field != nil && field[1] == "=":
		return `write "name: value", not "name=value"`
	case hasField:
		return "put a space after the colon, and a comma between fields"
	case numbers != nil && numbers[1] != "":
		return "write a number as 1.5, and a list as [1, 5]"
	}
	return ""
}

// FormatTypoHint returns what an error about text, which is not what its field needs, should end with.
func FormatTypoHint(text string) string {
	if typo := DescribeTypo(text, false); typo != "" {
		return " (" + typo + ")"
	}
	return ""
}

var foreignLine = regexp.MustCompile("(?m)^[ \t]*(//|```)")

// describeSyntaxError returns the probable reason why text is not YAML, or "".
func describeSyntaxError(text string) string {
	if match := foreignLine.FindStringSubmatch(text); match != nil {
		return "remove the line that begins with " + match[1]
	}
	if strings.Contains(text, "\n\t") {
		return "indent with spaces, not tabs"
	}
	return describeNonASCII(text)
}

// describeNonASCII names the first character of text that resembles one of YAML's, or returns "".
func describeNonASCII(text string) string {
	for _, r := range text {
		if ascii := convertToASCII(r); ascii != r {
			return fmt.Sprintf("%q (%U) is not the ASCII %q", r, r, ascii)
		}
	}
	return ""
}

var asciiPunctuation = map[rune]rune{
	'“': '"', '”': '"', '‘': '\'', '’': '\'', '【': '[', '】': ']', '、': ',', '。': '.', '−': '-', '–': '-',
}

// convertToASCII undoes what a Chinese input method or a word processor does to punctuation and digits.
func convertToASCII(r rune) rune {
	switch {
	case r <= unicode.MaxASCII:
		return r
	case '！' <= r && r <= '～': // the full-width forms are in ASCII's order
		return r - '！' + '!'
	case unicode.IsSpace(r):
		return ' '
	case asciiPunctuation[r] != 0:
		return asciiPunctuation[r]
	}
	return r
}
