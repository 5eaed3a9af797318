package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
)

// Named finds a declaration by any name that [Lookup] takes, and loads it. It seeks a ROS 2
// definition in the include paths and AMENT_PREFIX_PATH, and then an IDL file below the include
// paths. Kind is that of a ROS 2 name which leaves it out.
func Named(name, kind string, opts Options) (schema.Declaration, error) {
	l, err := newLoader(opts)
	if err != nil {
		return nil, err
	}
	parts := splitName(name)
	missing := l.notFound(fmt.Sprintf("%q", name), opts.Include)
	if rosName, ok := definitionOf(parts, kind); ok {
		src, err := l.findInterface(rosName, nil)
		if err == nil {
			if d, err := l.declaration(src, name, kind); d != nil || err != nil {
				return d, err
			}
			err = fmt.Errorf("%q %w in %s", name, ErrNotFound, src.path)
		}
		if strings.Contains(name, "/") || slices.Contains(parts, ddsModule) {
			missing = err
		}
	}

	var firstErr error
	for _, path := range idlFilesMentioning(parts[len(parts)-1], opts.Include) {
		// Unrelated files may declare the same names, so each gets a loader of its own.
		if l, err = newLoader(opts); err != nil {
			return nil, err
		}
		d, err := l.declaration(l.source(path), name, kind)
		if d != nil {
			return d, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, cmp.Or(firstErr, missing)
}

// declaration returns nil, and no error, if src does not declare the name.
func (l *loader) declaration(src *source, name, kind string) (schema.Declaration, error) {
	if _, err := l.load(src, schema.Pos{}); err != nil {
		return nil, err
	}
	set, err := l.finish()
	if err != nil {
		return nil, err
	}
	return Lookup(set, name, kind), nil
}

func idlFilesMentioning(word string, dirs []string) []string {
	var found []string
	for _, dir := range dirs {
		files, _ := filesBelow(dir) // what cannot be read is reported as not found
		for _, path := range files {
			if kindOf(path) == "" {
				if text, _ := readText(path); strings.Contains(text, word) {
					found = append(found, path)
				}
			}
		}
	}
	return found
}

// ddsModule holds the DDS form of each ROS 2 type.
const ddsModule = "dds_"

func splitName(name string) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimPrefix(name, "::"), "::", "/"), "/")
}

// rosParts returns package, kind and type for a name in any of ROS 2's forms.
func rosParts(parts []string, kind string) []string {
	switch {
	case len(parts) == 2:
		return []string{parts[0], kind, parts[1]}
	case len(parts) == 4 && parts[2] == ddsModule:
		return []string{parts[0], parts[1], strings.TrimSuffix(parts[3], "_")}
	}
	return parts
}

// definitionOf returns the interface whose file would declare the name.
func definitionOf(parts []string, kind string) (ros.Name, bool) {
	parts = rosParts(parts, kind)
	if len(parts) != 3 || !ros.IsKind(parts[1]) || !schema.IsIdentifier(parts[0]) || !schema.IsIdentifier(parts[2]) {
		return ros.Name{}, false
	}
	return ros.Name{Package: parts[0], Kind: parts[1], Name: parts[2]}.Interface(), true
}

// Lookup returns the declaration of a name such as "module::Type", "pkg/msg/Type", "pkg/Type" or
// "pkg::msg::dds_::Type_", or nil. Kind is that of a ROS 2 name which leaves it out. It also finds
// the event message of a service.
func Lookup(set *schema.Set, name, kind string) schema.Declaration {
	parts := splitName(name)
	for _, spelling := range [][]string{parts, rosParts(parts, kind)} {
		scope, last := spelling[:len(spelling)-1], spelling[len(spelling)-1]
		for d := range set.All() {
			if !slices.Equal(d.Declared().Scope, scope) {
				continue
			}
			if d.Declared().Name == last {
				return d
			}
			if service, ok := d.(*schema.Service); ok && service.Name+ros.EventSuffix == last {
				return ros.Event(service)
			}
		}
	}
	return nil
}
