package payload

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/ddsbus/ddsbus/internal/gotype"
)

// A Difference is one field whose values differ. Its texts are short, and safe to print.
type Difference struct {
	// Field is a path such as "poses[2].x", or "" for the whole message.
	Field string `json:"field"`
	A     string `json:"a"`
	B     string `json:"b"`
}

// Compare reports whether a and b have equal values, apart from the ignored fields. If not, it also
// returns the first differences, up to limit. It may modify both operands.
//
// Values are equal if only their encodings differ: the width of a number, the order of a map's entries,
// nil for an empty list, or the form of a time. NaN equals NaN. Between different codecs, a field is also
// found by its tag, and whatever its case and underscores.
func Compare(a, b Operand, ignored []*FieldPattern, limit int) (differences []Difference, isEqual bool) {
	c := comparer{codecA: a.codec, codecB: b.codec, ignored: ignored, limit: limit}
	if a.codec != b.codec {
		a.root, b.root = a.resolveTags(b.goType), b.resolveTags(a.goType)
	}
	c.compareValues(a.root, b.root)
	return c.differences, !c.isDifferent
}

// resolveTags uses the other operand's type if o has none, as a legacy program's messages do not.
func (o Operand) resolveTags(otherType *gotype.Type) any {
	if o.codec == nativeCodec {
		return o.root
	}
	return tagResolver{o.codec}.resolve(cmp.Or(o.goType, otherType), o.root)
}

type comparer struct {
	codecA, codecB string
	ignored        []*FieldPattern
	limit          int

	path        []pathStep
	differences []Difference
	isDifferent bool
}

// An absentValue stands for a field or an entry that only the other operand has.
type absentValue struct{}

func (c *comparer) isDone() bool { return c.isDifferent && len(c.differences) == c.limit }

// report calls format only if the difference is to be listed.
func (c *comparer) report(format func() (a, b string)) {
	if c.isDifferent = true; len(c.differences) < c.limit {
		a, b := format()
		c.differences = append(c.differences, Difference{formatPath(c.path), a, b})
	}
}

func (c *comparer) compareAt(step pathStep, a, b any) {
	if c.isDone() {
		return
	}
	c.path = append(c.path, step)
	i := -1
	if !step.isIndex {
		i = slices.IndexFunc(c.ignored, func(p *FieldPattern) bool { return p.matches(c.path) })
	}
	if i >= 0 {
		c.ignored[i].HasMatched = true
	} else {
		c.compareValues(a, b)
	}
	c.path = c.path[:len(c.path)-1]
}

func (c *comparer) compareValues(a, b any) {
	if c.codecA != c.codecB {
		a, b = convertLike(a, b, c.codecA), convertLike(b, a, c.codecB)
	}
	switch a := a.(type) {
	case structure:
		if b, ok := b.(structure); ok {
			c.compareStructures(a, b)
			return
		}
	case object:
		if b, ok := b.(object); ok {
			c.compareMaps(a, b)
			return
		}
	}
	listA, isListA := asList(a)
	listB, isListB := asList(b)
	switch {
	case isListA && isListB:
		c.compareLists(listA, listB)
	case !areScalarsEqual(a, b) && !areScalarsEqual(b, a):
		c.report(func() (string, string) { return formatPair(a, b) })
	}
}

// A list has either bytes or elements.
type list struct {
	data     []byte
	elements []any
}

func asList(value any) (list, bool) {
	switch v := value.(type) {
	case []byte:
		return list{data: v}, true
	case []any:
		return list{elements: v}, true
	}
	return list{}, false
}

func (l list) getLength() int { return len(l.data) + len(l.elements) }

func (l list) getElement(i int) any {
	if l.elements != nil {
		return l.elements[i]
	}
	return int64(l.data[i])
}

func (c *comparer) compareLists(a, b list) {
	if a.getLength() != b.getLength() {
		c.report(func() (string, string) { return formatLength(a.getLength()), formatLength(b.getLength()) })
	}
	areBytes := a.elements == nil && b.elements == nil
	if areBytes && bytes.Equal(a.data, b.data) {
		return
	}
	for i := 0; i < min(a.getLength(), b.getLength()) && !c.isDone(); i++ {
		if areBytes && a.data[i] == b.data[i] {
			continue
		}
		if c.compareAt(pathStep{index: i, isIndex: true}, a.getElement(i), b.getElement(i)); areBytes {
			return // the rest of an image would crowd out the other fields
		}
	}
}

func (c *comparer) compareStructures(a, b structure) {
	visit := func(i, j int) {
		fieldA, fieldB := field{value: absentValue{}}, field{value: absentValue{}}
		switch {
		case i >= 0 && j >= 0:
			fieldA, fieldB = a.fields[i], b.fields[j]
		case i >= 0:
			fieldA = a.fields[i]
			fieldB.value = c.getMissingValue(a, fieldA)
		default:
			fieldB = b.fields[j]
			fieldA.value = c.getMissingValue(b, fieldB)
		}
		c.compareAt(pathStep{names: [4]string{cmp.Or(fieldA.name, fieldB.name), fieldA.key, fieldB.name, fieldB.key}}, fieldA.value, fieldB.value)
	}
	if slices.EqualFunc(a.fields, b.fields, func(a, b field) bool { return gotype.AreSimilar(a.name, b.name) }) {
		for i := range a.fields {
			visit(i, i)
		}
		return
	}
	pairItems(a.fields, b.fields, visit, func(f field) string { return f.name }, func(f field) string { return gotype.NormalizeName(f.name) })
}

// getMissingValue returns the value of the field f of s in the operand that lacks it.
func (c *comparer) getMissingValue(s structure, f field) any {
	switch {
	case f.isOptional:
		return unsetField{}
	case c.codecA != c.codecB && (s.allowsOmission || f.value == (omittedField{})):
		return omittedField{}
	}
	return absentValue{}
}

func (c *comparer) compareMaps(a, b object) {
	visit := func(i, j int) {
		var key any
		var valueA, valueB any = absentValue{}, absentValue{}
		if j >= 0 {
			key, valueB = b[j].key, b[j].value
		}
		if i >= 0 {
			key, valueA = a[i].key, a[i].value
		}
		c.compareAt(pathStep{names: [4]string{keyText(key)}}, valueA, valueB)
	}
	if slices.EqualFunc(a, b, func(a, b member) bool { key, ok := a.key.(string); return ok && b.key == key }) {
		for i := range a {
			visit(i, i)
		}
		return
	}
	hasTextKeys := c.codecA == string(JSON) || c.codecB == string(JSON)
	pairItems(a, b, visit, func(m member) string { return formatKeyIdentity(m.key, hasTextKeys) })
}

// formatKeyIdentity returns a text that only equal keys share. Among text keys, 1 equals "1".
func formatKeyIdentity(key any, hasTextKeys bool) string {
	switch key.(type) {
	case string, []byte:
		return "s" + keyText(key)
	case []any, object, extension:
		return fmt.Sprintf("c%#v", key)
	}
	if hasTextKeys {
		return "s" + keyText(key)
	}
	return "n" + keyText(key)
}

// pairItems calls visit with the indexes of each item of a and its partner in b, and then for the rest of
// b. An index is -1 if there is no partner. Partners have the same key by the first function that finds one.
func pairItems[T any](a, b []T, visit func(i, j int), keyFunctions ...func(T) string) {
	partners, isTaken := slices.Repeat([]int{-1}, len(a)), make([]bool, len(b))
	for _, getKey := range keyFunctions {
		candidates := map[string][]int{}
		for j := range b {
			if !isTaken[j] {
				key := getKey(b[j])
				candidates[key] = append(candidates[key], j)
			}
		}
		for i := range a {
			if key := getKey(a[i]); partners[i] < 0 && len(candidates[key]) > 0 {
				partners[i], candidates[key] = candidates[key][0], candidates[key][1:]
				isTaken[partners[i]] = true
			}
		}
	}
	for i, j := range partners {
		visit(i, j)
	}
	for j := range b {
		if !isTaken[j] {
			visit(-1, j)
		}
	}
}
