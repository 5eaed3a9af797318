package payload

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/gotype"
)

// A tagResolver undoes what a Go type's tags did to a value in one codec, so that its structs have the
// fields that they have on the native wire. What does not fit the type stays as it is.
type tagResolver struct{ codec string }

func (r tagResolver) resolve(t *gotype.Type, value any) any {
	if t == nil || t.Generated || slices.Contains(t.Marshalers, r.codec) {
		return value
	}
	if t.Kind == reflect.Pointer.String() {
		return r.resolve(t.Elem, value)
	}
	isStruct := t.Kind == reflect.Struct.String()
	switch v := value.(type) {
	case object:
		if isStruct {
			return r.resolveStruct(t, v)
		}
		for i := range v {
			v[i].value = r.resolve(t.Elem, v[i].value)
		}
	case []any:
		if isStruct {
			return r.resolveArrayForm(t, v)
		}
		for i := range v {
			v[i] = r.resolve(t.Elem, v[i])
		}
	}
	return value
}

// A fieldTag is what one codec makes of a field.
type fieldTag struct {
	key       string
	options   []string
	isSkipped bool
	inlined   *gotype.Type // the struct whose fields take the place of this one, or nil
}

// parseTag returns false for a field that is never sent.
func (r tagResolver) parseTag(f *gotype.Field) (fieldTag, bool) {
	parts := strings.Split(f.Tags[r.codec], ",")
	tag := fieldTag{key: cmp.Or(parts[0], f.Name), options: parts[1:], isSkipped: f.Tags[r.codec] == "-"}
	// msgpack inlines an embedded struct even if it has a name, and JSON does not.
	if f.Embedded && !tag.isSkipped && !tag.has("noinline") && (parts[0] == "" || r.codec != gotype.JSON) {
		if t := cmp.Or(f.Type.Elem, &f.Type); t.Kind == reflect.Struct.String() {
			tag.inlined = t
		}
	}
	return tag, f.Embedded || !strings.HasPrefix(f.Name, "_")
}

func (t fieldTag) has(option string) bool { return slices.Contains(t.options, option) }

func (r tagResolver) resolveStruct(t *gotype.Type, members object) any {
	s := r.takeFields(t, &members)
	for _, m := range members {
		s.fields = append(s.fields, field{name: keyText(m.key), value: m.value})
	}
	return s
}

// takeFields removes the members that are fields of t.
func (r tagResolver) takeFields(t *gotype.Type, members *object) structure {
	omitsAll := slices.ContainsFunc(t.Fields, func(f gotype.Field) bool {
		return f.Name == "_msgpack" && strings.Contains(f.Tags[r.codec], "omitempty")
	})
	s := structure{fields: make([]field, 0, len(t.Fields))}
	var inlinedIndexes []int
	for i := range t.Fields {
		f := &t.Fields[i]
		tag, isSent := r.parseTag(f)
		if !isSent {
			continue
		}
		if value, found := takeMember(members, tag.key, f.Name); found {
			s.fields = append(s.fields, field{name: f.Name, key: tag.key, value: r.resolve(&f.Type, unquoteScalar(value, tag))})
		} else if tag.inlined != nil {
			inlinedIndexes = append(inlinedIndexes, i)
		} else if omitsAll || tag.isSkipped || tag.has("omitempty") || tag.has("omitzero") {
			s.fields = append(s.fields, field{name: f.Name, key: tag.key, value: getOmittedValue(&f.Type)})
		}
	}
	for _, i := range inlinedIndexes { // last, since an outer field hides an inner one
		f := &t.Fields[i]
		inner := r.takeFields(cmp.Or(f.Type.Elem, &f.Type), members)
		hasValue := func(f field) bool { return f.value != nil && f.value != (omittedField{}) }
		if f.Type.Elem == nil || slices.ContainsFunc(inner.fields, hasValue) {
			s.fields = append(s.fields, field{name: f.Name, value: inner})
		}
	}
	return s
}

// takeMember removes the member that has key or else, since the tag may be new, a name similar to goName.
func takeMember(members *object, key, goName string) (value any, found bool) {
	i := slices.IndexFunc(*members, func(m member) bool { return m.key == key })
	if i < 0 {
		i = slices.IndexFunc(*members, func(m member) bool { return gotype.AreSimilar(keyText(m.key), goName) })
	}
	if i < 0 {
		return nil, false
	}
	value = (*members)[i].value
	*members = slices.Delete(*members, i, i+1)
	return value, true
}

// unquoteScalar undoes JSON's "string" option.
func unquoteScalar(value any, tag fieldTag) any {
	if text, isString := value.(string); isString && tag.has("string") {
		if inner, err := readJSON([]byte(text)); err == nil {
			return inner
		}
	}
	return value
}

func getOmittedValue(t *gotype.Type) any {
	switch t.Kind {
	case reflect.Pointer.String():
		return nil
	case "time.Time":
		return time.Time{}
	}
	return omittedField{}
}

// resolveArrayForm resolves a struct that msgpack wrote as an array, whose elements are its fields in order.
func (r tagResolver) resolveArrayForm(t *gotype.Type, elements []any) any {
	keys := r.appendKeys(nil, t)
	if len(keys) != len(elements) {
		return elements
	}
	members := make(object, len(keys))
	for i, key := range keys {
		members[i] = member{key, elements[i]}
	}
	return r.resolveStruct(t, members)
}

func (r tagResolver) appendKeys(keys []string, t *gotype.Type) []string {
	for i := range t.Fields {
		if tag, isSent := r.parseTag(&t.Fields[i]); tag.inlined != nil {
			keys = r.appendKeys(keys, tag.inlined)
		} else if isSent && !tag.isSkipped {
			keys = append(keys, tag.key)
		}
	}
	return keys
}
