package payload

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/gotype"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/schema"
)

// A pathStep leads from a value to one of its fields, entries or elements.
type pathStep struct {
	names   [4]string // of a field or an entry: its name and its key in each operand
	index   int
	isIndex bool
}

func formatPath(path []pathStep) string {
	var text strings.Builder
	for _, step := range path {
		switch name := step.names[0]; {
		case step.isIndex:
			text.WriteString("[" + strconv.Itoa(step.index) + "]")
		case !schema.IsIdentifier(name) || len(name) > maxShownLength:
			text.WriteString("[" + formatString(name, 0) + "]")
		case text.Len() > 0:
			text.WriteString("." + quote.Name(name))
		default:
			text.WriteString(quote.Name(name))
		}
	}
	return text.String()
}

// A FieldPattern matches the fields, or the entries of maps, whose path ends with some names. Case and
// underscores do not count, and nor do the indexes of lists.
type FieldPattern struct {
	names      []string
	isAnchored bool
	// HasMatched is set once Compare has skipped a field for it.
	HasMatched bool
}

// ParseFieldPattern parses names that have dots between them. A leading dot makes them the whole path.
func ParseFieldPattern(text string) (*FieldPattern, error) {
	text, isAnchored := strings.CutPrefix(text, ".")
	names := strings.Split(text, ".")
	if slices.Contains(names, "") || strings.ContainsAny(text, "[]*") {
		return nil, errors.New("it must be a field such as stamp, header.stamp or .stamp, with no index or wildcard")
	}
	return &FieldPattern{names: names, isAnchored: isAnchored}, nil
}

func (p *FieldPattern) matches(path []pathStep) bool {
	remaining := p.names
	for _, step := range slices.Backward(path) {
		if step.isIndex {
			continue
		}
		if len(remaining) == 0 {
			return !p.isAnchored
		}
		expected := remaining[len(remaining)-1]
		if !slices.ContainsFunc(step.names[:], func(name string) bool { return name != "" && gotype.AreSimilar(name, expected) }) {
			return false
		}
		remaining = remaining[:len(remaining)-1]
	}
	return len(remaining) == 0
}
