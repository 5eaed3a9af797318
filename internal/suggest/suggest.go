// Package suggest finds what a mistyped name was meant to be.
package suggest

import "strings"

// longest bounds the names that are compared, as comparing is quadratic.
const longest = 256

// Closest returns the candidate that is fewest slips of the finger from name, if any is close
// enough to be meant. Case and a leading slash do not count, and name itself is never suggested.
func Closest(name string, candidates []string) (best string, ok bool) {
	fold := func(s string) string { return strings.ToLower(strings.TrimPrefix(s, "/")) }
	typed := fold(name)
	limit := min(1+len(typed)/5, 3)
	for _, candidate := range candidates {
		if candidate == name || max(len(name), len(candidate)) > longest {
			continue
		}
		if d := distance(typed, fold(candidate)); d <= limit && d < len(typed) {
			best, ok, limit = candidate, true, d-1
		}
	}
	return best, ok
}

// distance counts the insertions, deletions, replacements and swaps that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			replaced := old[j]
			if a[i] != b[j] {
				replaced++
			}
			row[j+1] = min(replaced, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
