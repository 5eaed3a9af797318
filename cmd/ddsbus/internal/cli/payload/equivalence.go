package payload

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/gotype"
)

// convertLike returns value, which codec has decoded, in the form of other if it is the codec's way of
// writing that form.
func convertLike(value, other any, codec string) any {
	switch v := value.(type) {
	case string:
		if codec == string(JSON) {
			return convertJSONString(v, other)
		}
	case structure:
		if instant, ok := v.asTime(); ok && isTime(other) {
			return instant
		}
	case object:
		if _, ok := other.(structure); ok && codec != nativeCodec {
			fields := make([]field, len(v))
			for i, m := range v {
				fields[i] = field{name: keyText(m.key), value: m.value}
			}
			return structure{fields: fields}
		}
	case []any:
		if s, ok := other.(structure); ok && codec == string(Msgpack) && len(s.fields) == len(v) {
			fields := make([]field, len(v))
			for i := range v {
				fields[i] = field{name: s.fields[i].name, value: v[i]}
			}
			return structure{fields: fields}
		}
	}
	return value
}

func convertJSONString(text string, other any) any {
	switch other.(type) {
	case []byte:
		if data, err := base64.StdEncoding.DecodeString(text); err == nil {
			return data
		}
	case float32, float64:
		if text == "NaN" || text == "Infinity" || text == "-Infinity" {
			number, _ := strconv.ParseFloat(text, 64)
			return number
		}
	case time.Time, structure:
		if instant, err := time.Parse(time.RFC3339Nano, text); err == nil {
			return instant
		}
	}
	return text
}

func isTime(value any) bool {
	if text, ok := value.(string); ok {
		value = convertJSONString(text, time.Time{})
	}
	_, ok := value.(time.Time)
	return ok
}

// asTime converts the CDR form of a time.Time, which is also that of ROS 2's Time.
func (s structure) asTime() (time.Time, bool) {
	if len(s.fields) != 2 || s.fields[0].name != "sec" || s.fields[1].name != "nanosec" {
		return time.Time{}, false
	}
	seconds, hasSeconds := s.fields[0].value.(int64)
	nanoseconds, hasNanoseconds := s.fields[1].value.(int64)
	return time.Unix(seconds, nanoseconds), hasSeconds && hasNanoseconds
}

// areScalarsEqual covers each pair of kinds in one order only.
func areScalarsEqual(a, b any) bool {
	switch a := a.(type) {
	case nil:
		return b == nil || isEmptyCollection(b)
	case unsetField:
		return b == nil || b == unsetField{}
	case omittedField:
		return isZero(b)
	case bool:
		return b == a
	case string:
		data, isBytes := b.([]byte)
		return b == a || isBytes && string(data) == a
	case time.Time:
		instant, ok := b.(time.Time)
		return ok && a.Equal(instant)
	case extension:
		other, ok := b.(extension)
		return ok && a.kind == other.kind && bytes.Equal(a.data, other.data)
	case enumerator:
		if other, ok := b.(enumerator); ok {
			return a.number == other.number && gotype.AreSimilar(a.name, other.name)
		}
		return b == a.name || areScalarsEqual(a.number, b) || areScalarsEqual(b, a.number)
	case json.Number:
		return isJSONNumberEqual(a, b)
	case int64:
		return b == a || a >= 0 && b == uint64(a)
	case uint64:
		return b == a
	case float32:
		return isFloatEqual(float64(a), b)
	case float64:
		return isFloatEqual(a, b)
	}
	return false
}

// isFloatEqual is exact, so it finds a value that a narrower type has rounded.
func isFloatEqual(a float64, b any) bool {
	switch b := b.(type) {
	case float32:
		return isFloatEqual(a, float64(b))
	case float64:
		return a == b || math.IsNaN(a) && math.IsNaN(b)
	case int64:
		return a == float64(b) && a < 1<<63 && int64(a) == b
	case uint64:
		return a == float64(b) && a < 1<<64 && uint64(a) == b
	}
	return false
}

// isJSONNumberEqual reads a as a decoder of b's type would.
func isJSONNumberEqual(a json.Number, b any) bool {
	switch b := b.(type) {
	case float32:
		number, err := strconv.ParseFloat(string(a), 32)
		return err == nil && number == float64(b)
	case float64:
		number, err := a.Float64()
		return err == nil && number == b
	case int64, uint64:
		return areNumeralsEqual(string(a), string(appendScalar(nil, b, nil)))
	case json.Number:
		return areNumeralsEqual(string(a), string(b))
	}
	return false
}

// areNumeralsEqual is exact, where float64 would make different large integers equal.
func areNumeralsEqual(a, b string) bool {
	const maxLength, maxExponentLength = 400, len("e-308")
	isBounded := func(text string) bool {
		i := strings.IndexAny(text, "eE")
		return len(text) <= maxLength && (i < 0 || len(text)-i <= maxExponentLength)
	}
	if a == b || !isBounded(a) || !isBounded(b) {
		return a == b
	}
	x, isValidA := new(big.Rat).SetString(a)
	y, isValidB := new(big.Rat).SetString(b)
	return isValidA && isValidB && x.Cmp(y) == 0
}

func isEmptyCollection(value any) bool {
	entries, isMap := value.(object)
	l, isList := asList(value)
	return isMap && len(entries) == 0 || isList && l.getLength() == 0
}

func isZero(value any) bool {
	switch v := value.(type) {
	case nil, unsetField, omittedField:
		return true
	case structure:
		return !slices.ContainsFunc(v.fields, func(f field) bool { return !isZero(f.value) })
	case enumerator:
		return isZero(v.number)
	}
	return value == "" || value == false || isEmptyCollection(value) || areScalarsEqual(value, int64(0))
}

// maxShownLength bounds the bytes of a string in a Difference.
const maxShownLength = 60

// formatPair returns different texts for two different values.
func formatPair(a, b any) (string, string) {
	textA, isStringA := a.(string)
	textB, isStringB := b.(string)
	if isStringA && isStringB {
		commonLength := 0
		for commonLength < min(len(textA), len(textB)) && textA[commonLength] == textB[commonLength] {
			commonLength++
		}
		start := 0
		if max(len(textA), len(textB)) > maxShownLength {
			start = max(commonLength-maxShownLength/2, 0)
		}
		return formatString(textA, start), formatString(textB, start)
	}
	if textA, textB = formatValue(a), formatValue(b); textA == textB {
		return fmt.Sprintf("%s (%T)", textA, a), fmt.Sprintf("%s (%T)", textB, b)
	}
	return textA, textB
}

// formatString quotes the part of text from start on that fits.
func formatString(text string, start int) string {
	end := min(start+maxShownLength, len(text))
	quoted := strconv.Quote(text[start:end])
	if start > 0 {
		quoted = "..." + quoted
	}
	if end < len(text) {
		quoted += "..."
	}
	return quoted
}

func formatLength(length int) string { return fmt.Sprint("length ", length) }

func formatValue(value any) string {
	switch v := value.(type) {
	case absentValue, omittedField, unsetField:
		return "absent"
	case string:
		return formatString(v, 0)
	case enumerator:
		return fmt.Sprintf("%s (%v)", formatString(v.name, 0), v.number)
	case structure:
		return fmt.Sprintf("a struct of %d fields", len(v.fields))
	case object:
		return "a map of " + formatLength(len(v))
	case []any:
		return "a list of " + formatLength(len(v))
	case []byte:
		return "bytes of " + formatLength(len(v))
	case extension:
		return fmt.Sprintf("%s%d %.*x", extensionTag, v.kind, maxShownLength/2, v.data)
	case json.Number:
		return fmt.Sprintf("%.*s", maxShownLength, v)
	case time.Time:
		return formatTime(v)
	}
	return keyText(value)
}
