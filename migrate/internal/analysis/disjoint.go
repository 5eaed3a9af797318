package analysis

// disjointSets is a union-find structure. An element that it does not hold is alone in its set.
type disjointSets[T comparable] map[T]T

func (d disjointSets[T]) find(element T) T {
	parent, ok := d[element]
	if !ok {
		return element
	}
	d[element] = d.find(parent)
	return d[element]
}

func (d disjointSets[T]) union(a, b T) {
	if a, b = d.find(a), d.find(b); a != b {
		d[b] = a
	}
}

// partition returns the elements by set, in the order of each set's first element.
func (d disjointSets[T]) partition(elements []T) [][]T {
	var parts [][]T
	indexes := map[T]int{}
	for _, element := range elements {
		index, ok := indexes[d.find(element)]
		if !ok {
			index, indexes[d.find(element)], parts = len(parts), len(parts), append(parts, nil)
		}
		parts[index] = append(parts[index], element)
	}
	return parts
}

// deduplicate keeps the first of equal elements.
func deduplicate[T comparable](elements []T) []T {
	var unique []T
	seen := map[T]bool{}
	for _, element := range elements {
		if !seen[element] {
			seen[element], unique = true, append(unique, element)
		}
	}
	return unique
}
