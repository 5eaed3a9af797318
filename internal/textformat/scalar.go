package textformat

import (
	"errors"
	"strconv"
	"strings"
)

// ParseInteger returns the integer that text spells, as an int64's bits if it is negative. A leading
// zero does not mean octal, which is written 0o. The error wraps strconv.ErrSyntax or strconv.ErrRange.
func ParseInteger(text string) (bits uint64, isNegative bool, err error) {
	digits, isNegative := strings.CutPrefix(text, "-")
	if !isNegative {
		digits = strings.TrimPrefix(digits, "+")
	}
	for len(digits) > 1 && digits[0] == '0' && strings.IndexByte("0123456789_", digits[1]) >= 0 {
		digits = strings.TrimPrefix(digits[1:], "_")
	}
	bits, err = strconv.ParseUint(digits, 0, 64)
	switch {
	case err != nil || !isNegative || bits == 0:
		return bits, false, err
	case bits > 1<<63:
		return 0, false, strconv.ErrRange
	}
	return -bits, true, nil
}

// dottedFloats spells YAML's words for floats as strconv does.
var dottedFloats = map[string]string{".nan": "nan", ".inf": "inf", "+.inf": "inf", "-.inf": "-inf"}

// ParseFloat is strconv.ParseFloat, and also takes YAML's .nan and .inf.
func ParseFloat(text string, bitSize int) (float64, error) {
	f, err := strconv.ParseFloat(text, bitSize)
	if errors.Is(err, strconv.ErrSyntax) {
		return strconv.ParseFloat(dottedFloats[strings.ToLower(text)], bitSize)
	}
	return f, err
}

// boolWords are those of YAML 1.1, which the ros2 command reads.
var boolWords = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// ParseBool returns the boolean that text spells, in upper or lower case.
func ParseBool(text string) (value, ok bool) {
	value, ok = boolWords[strings.ToLower(text)]
	return value, ok
}
