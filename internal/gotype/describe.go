// Package gotype describes the parts of a Go type that decide its encoding, and rebuilds an
// equivalent type from the description in another process. So a tool can run the libraries that a
// program runs, on the program's field names and tags.
package gotype

import (
	"encoding"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A Type is the description of a Go type.
type Type struct {
	// Kind is the name of a reflect.Kind, a key of libraryTypes, or kindOpaque.
	Kind   string  `json:"kind"`
	Len    int     `json:"len,omitempty"`
	Key    *Type   `json:"key,omitempty"`
	Elem   *Type   `json:"elem,omitempty"`
	Fields []Field `json:"fields,omitempty"`
	// Marshalers lists the formats for which the type has its own methods.
	Marshalers []string `json:"marshalers,omitempty"`
	// Generated marks a type that "ddsbus gen" made, whose tags are its schema's names.
	Generated bool `json:"generated,omitempty"`
}

// A Field is a struct's field that an encoder looks at.
type Field struct {
	Name     string            `json:"name"`
	Embedded bool              `json:"embedded,omitempty"`
	Tags     map[string]string `json:"tags,omitempty"`
	Type     Type              `json:"type"`
}

// The formats whose rules depend on more than field names. Each is its codec's name.
const (
	JSON    = "json"
	Msgpack = "msgpack"
	Gob     = "gob"
)

const (
	// kindOpaque is a type that is not described: an interface, a function, a channel, or a type that
	// encloses this use of it.
	kindOpaque = "opaque"
	// msgpackOptions is the field whose tag holds a struct's options.
	msgpackOptions = "_msgpack"
	maxTypeCount   = 10_000
)

// libraryTypes have encodings of their own, which every program shares.
var libraryTypes = map[string]reflect.Type{
	"time.Time": reflect.TypeFor[time.Time](), "json.Number": reflect.TypeFor[json.Number](),
}

// gobEncoder is gob.GobEncoder, without that package.
type gobEncoder interface{ GobEncode() ([]byte, error) }

var descriptions sync.Map // from a reflect.Type to its text

// Describe returns the text from which Parse makes the description of t.
func Describe(t reflect.Type) string {
	text, ok := descriptions.Load(t)
	if !ok {
		data, _ := json.Marshal(describe(t)) // strings and numbers always encode
		text, _ = descriptions.LoadOrStore(t, string(data))
	}
	return text.(string)
}

// DescribeIfSpecial is Describe for a type that is special in JSON or in msgpack, and otherwise "".
func DescribeIfSpecial(t reflect.Type) string {
	if described := describe(t); !described.IsSpecial(JSON) && !described.IsSpecial(Msgpack) {
		return ""
	}
	return Describe(t)
}

func describe(t reflect.Type) *Type {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return new(describer).describe(t)
}

type describer struct {
	enclosing []reflect.Type
	typeCount int
}

func (d *describer) describe(t reflect.Type) *Type {
	for name, known := range libraryTypes {
		if t == known {
			return &Type{Kind: name}
		}
	}
	if d.typeCount++; d.typeCount > maxTypeCount {
		return &Type{Kind: kindOpaque, Marshalers: []string{JSON, Msgpack, Gob}} // no tool can encode it
	}
	if slices.Contains(d.enclosing, t) {
		return &Type{Kind: kindOpaque}
	}
	d.enclosing = append(d.enclosing, t)
	defer func() { d.enclosing = d.enclosing[:len(d.enclosing)-1] }()

	described := &Type{Kind: t.Kind().String(), Marshalers: findMarshalers(t)}
	switch t.Kind() {
	case reflect.Struct:
		described.Fields = d.describeFields(t)
		described.Generated = reflect.PointerTo(t).Implements(reflect.TypeFor[cdr.Message]()) &&
			!slices.ContainsFunc(described.Fields, func(f Field) bool { return f.Embedded })
	case reflect.Map:
		described.Key, described.Elem = d.describe(t.Key()), d.describe(t.Elem())
	case reflect.Array:
		described.Len, described.Elem = t.Len(), d.describe(t.Elem())
	case reflect.Slice, reflect.Pointer:
		described.Elem = d.describe(t.Elem())
	default:
		if scalarTypes[described.Kind] == nil {
			described.Kind = kindOpaque
		}
	}
	return described
}

func (d *describer) describeFields(t reflect.Type) (fields []Field) {
	for f := range t.Fields() {
		embedded := f.Anonymous && (f.Type.Kind() == reflect.Struct || f.Type.Kind() == reflect.Pointer && f.Type.Elem().Kind() == reflect.Struct)
		if !f.IsExported() && !embedded && f.Name != "_" && f.Name != msgpackOptions {
			continue
		}
		tags := map[string]string{}
		for _, key := range []string{"cdr", JSON, Msgpack} {
			if tag := f.Tag.Get(key); tag != "" {
				tags[key] = tag
			}
		}
		fields = append(fields, Field{Name: f.Name, Embedded: embedded, Tags: tags, Type: *d.describe(f.Type)})
	}
	return fields
}

func findMarshalers(t reflect.Type) (formats []string) {
	pointer := reflect.PointerTo(t)
	implements := func(interfaces ...reflect.Type) bool { return slices.ContainsFunc(interfaces, pointer.Implements) }
	hasText := implements(reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler]())
	hasBinary := implements(reflect.TypeFor[encoding.BinaryMarshaler](), reflect.TypeFor[encoding.BinaryUnmarshaler]())
	if hasText || implements(reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler](),
		reflect.TypeFor[jsonv2.MarshalerTo](), reflect.TypeFor[jsonv2.UnmarshalerFrom]()) {
		formats = append(formats, JSON)
	}
	if hasText || hasBinary || hasMsgpackMethod(pointer) {
		formats = append(formats, Msgpack)
	}
	if hasBinary || implements(reflect.TypeFor[gobEncoder]()) {
		formats = append(formats, Gob)
	}
	return formats
}

// hasMsgpackMethod looks methods up by name, so that a program without msgpack does not link it. The
// names are constants, because a variable would make the linker keep every method of the program.
func hasMsgpackMethod(t reflect.Type) bool {
	_, marshals := t.MethodByName("MarshalMsgpack")
	_, unmarshals := t.MethodByName("UnmarshalMsgpack")
	_, encodes := t.MethodByName("EncodeMsgpack")
	_, decodes := t.MethodByName("DecodeMsgpack")
	return marshals || unmarshals || encodes || decodes
}

// IsSpecial reports whether format encodes t otherwise than as a map of its CDR fields by name.
func (t *Type) IsSpecial(format string) bool {
	switch {
	case t == nil || t.Generated:
		return false
	case libraryTypes[t.Kind] != nil, slices.Contains(t.Marshalers, format), t.Key.IsSpecial(format), t.Elem.IsSpecial(format):
		return true
	}
	return slices.ContainsFunc(t.Fields, func(f Field) bool {
		return f.Embedded || f.Tags[format] != "" || f.Tags["cdr"] == "-" || f.Type.IsSpecial(format)
	})
}

// CheckMarshalers returns an error if a part of t has its own methods for format, which a rebuilt
// type lacks.
func (t *Type) CheckMarshalers(format string) error {
	if path, found := t.findMarshaler(format); found {
		return fmt.Errorf("%.200q has its own methods to encode or decode %s", strings.Join(append([]string{"message"}, path...), "."), format)
	}
	return nil
}

func (t *Type) findMarshaler(format string) (path []string, found bool) {
	if t == nil || slices.Contains(t.Marshalers, format) {
		return nil, t != nil
	}
	for _, f := range t.Fields {
		if path, found = f.Type.findMarshaler(format); found && f.Tags[format] != "-" {
			return append([]string{f.Name}, path...), true
		}
	}
	if path, found = t.Key.findMarshaler(format); found {
		return path, true
	}
	return t.Elem.findMarshaler(format)
}
