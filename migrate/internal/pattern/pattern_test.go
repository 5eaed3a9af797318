package pattern_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/migrate/internal/pattern"
)

func TestDescribeOmitsADefaultThatAPatternCovers(t *testing.T) {
	patterns := []pattern.Pattern{{"wheel/0/speed"}, {"wheel/", "/speed"}, {"door"}, {"door"}}
	assert.Equal(t, []string{"door", "wheel/*/speed"}, pattern.Describe(patterns))
}

// FuzzOverlaps compares with package regexp. Two patterns that match one text must overlap, since a
// missed overlap would migrate one of two handles that share a name.
func FuzzOverlaps(f *testing.F) {
	f.Add("a*c", "*bc", "abc")
	f.Add("ab*bc", "*", "abc")
	f.Add("*a*a*", "a*", "a")
	f.Add("", "*", "")
	f.Fuzz(func(t *testing.T, first, second, text string) {
		if len(first)+len(second) > 200 || !utf8.ValidString(first+" "+second+" "+text) {
			t.Skip()
		}
		isMatch := func(glob string) bool {
			expected := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(glob), `\*`, ".*") + "$").MatchString(text)
			assert.Equal(t, expected, pattern.Parse(glob).Overlaps(pattern.Pattern{text}), glob)
			assert.Equal(t, glob, pattern.Parse(glob).String())
			return expected
		}
		if matchesFirst, matchesSecond := isMatch(first), isMatch(second); matchesFirst && matchesSecond {
			assert.True(t, pattern.Parse(first).Overlaps(pattern.Parse(second)))
		}
	})
}
