// Package pattern works out which strings an expression may evaluate to.
package pattern

import (
	"slices"
	"strings"
)

// A Pattern is a set of strings: those that consist of its literals, with any text between two of them.
type Pattern []string

// Any matches every string.
var Any = Pattern{"", ""}

// Parse reads what String wrote.
func Parse(text string) Pattern { return strings.Split(text, "*") }

// String writes * for the text between two literals.
func (p Pattern) String() string { return strings.Join(p, "*") }

// IsExact reports whether p is one string.
func (p Pattern) IsExact() bool { return len(p) == 1 }

func (p Pattern) concat(next Pattern) Pattern {
	joined := slices.Concat(p[:len(p)-1], Pattern{p[len(p)-1] + next[0]}, next[1:])
	if index := len(p) - 1; index > 0 && index < len(joined)-1 && joined[index] == "" {
		return slices.Delete(joined, index, index+1)
	}
	return joined
}

// Overlaps reports whether some string matches both patterns.
func (p Pattern) Overlaps(other Pattern) bool {
	switch {
	case p.IsExact():
		return other.matches(p[0])
	case other.IsExact():
		return p.matches(other[0])
	}
	first, otherFirst, last, otherLast := p[0], other[0], p[len(p)-1], other[len(other)-1]
	return (strings.HasPrefix(first, otherFirst) || strings.HasPrefix(otherFirst, first)) &&
		(strings.HasSuffix(last, otherLast) || strings.HasSuffix(otherLast, last))
}

func (p Pattern) matches(text string) bool {
	text, ok := strings.CutPrefix(text, p[0])
	if !ok || p.IsExact() {
		return ok && text == ""
	}
	for _, literal := range p[1 : len(p)-1] {
		if _, text, ok = strings.Cut(text, literal); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, p[len(p)-1])
}

// AnyOverlap reports whether some string matches a pattern of each list.
func AnyOverlap(a, b []Pattern) bool {
	return slices.ContainsFunc(a, func(p Pattern) bool { return slices.ContainsFunc(b, p.Overlaps) })
}

// Describe returns the patterns as sorted text. A string that another pattern matches, such as the
// default of a configurable topic, is left out.
func Describe(patterns []Pattern) []string {
	var texts []string
	for _, p := range patterns {
		if !p.IsExact() || !slices.ContainsFunc(patterns, func(other Pattern) bool { return !other.IsExact() && other.Overlaps(p) }) {
			texts = append(texts, p.String())
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
