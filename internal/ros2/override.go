package ros2

import (
	"fmt"
	"strings"
)

// Overrides are the initial parameter values that one -p or --params-file argument gives.
type Overrides struct {
	Argument string // as on the command line
	Sections []OverrideSection
}

// An OverrideSection has the values for the nodes that match a pattern. Of two with one name, the later applies.
type OverrideSection struct {
	Nodes  NodePattern
	Values []Override
}

// An Override is the initial value of one parameter.
type Override struct {
	Name   string
	Value  any
	Source string // the -p argument, or "file:line"
}

// A NodePattern is the parts of a node's full name, of which "*" matches any one part and "**" any number.
type NodePattern []string

// ParseNodePattern parses a pattern such as "/robot/*". The leading slash is optional.
func ParseNodePattern(text string) (NodePattern, error) {
	if limit := maxNamespace + 1 + maxNodeName; len(text) > limit {
		return nil, fmt.Errorf("node name %.200q: %w", text, tooLong(text, limit))
	}
	parts := strings.Split(strings.TrimPrefix(text, "/"), "/")
	for _, part := range parts {
		if err := checkNodeName(part); err != nil && part != "*" && part != "**" {
			return nil, fmt.Errorf("part %q of node name %q: %w", part, text, err)
		}
	}
	return parts, nil
}

// Matches reports whether the node with that full name matches.
func (p NodePattern) Matches(fullName string) bool {
	parts := strings.Split(strings.TrimPrefix(fullName, "/"), "/")
	// isMatched[n] says whether the pattern so far matches the first n parts.
	isMatched := make([]bool, len(parts)+1)
	isMatched[0] = true
	for _, token := range p {
		if token == "**" {
			for n := range parts {
				isMatched[n+1] = isMatched[n+1] || isMatched[n]
			}
			continue
		}
		for n := len(parts); n > 0; n-- {
			isMatched[n] = isMatched[n-1] && (token == "*" || token == parts[n-1])
		}
		isMatched[0] = false
	}
	return isMatched[len(parts)]
}
