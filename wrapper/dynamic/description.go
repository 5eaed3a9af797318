package dynamic

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/typedescription"
)

// This file converts a reply of get_type_description, which may come from anyone, to the model.

// The limits on a reply, besides those of package schema.
const (
	maxDescriptionSize = 1 << 20 // in bytes
	maxDescribedTypes  = 1024
)

// parseTypeDescription returns the struct that reply describes, if that has the hash. The struct of a service
// or an action has one field for each part. The sources are preferred, as only they have keys, constants and
// comments.
func parseTypeDescription(reply *typedescription.GetTypeDescription_Response, hash string) (*schema.Struct, error) {
	description := &reply.TypeDescription
	if count := max(len(description.ReferencedTypeDescriptions)+1, len(reply.TypeSources)); count > maxDescribedTypes {
		return nil, fmt.Errorf("%w: the description has %d types, and the limit is %d", cdr.ErrLimit, count, maxDescribedTypes)
	}
	if root := parseSources(reply.TypeSources, description.TypeDescription.TypeName); root != nil && ros.Hash(root) == hash {
		return root, nil
	}
	b := structBuilder{described: map[string]*typedescription.IndividualTypeDescription{}, built: map[string]*schema.Struct{}}
	for i := range description.ReferencedTypeDescriptions {
		b.described[description.ReferencedTypeDescriptions[i].TypeName] = &description.ReferencedTypeDescriptions[i]
	}
	b.described[description.TypeDescription.TypeName] = &description.TypeDescription
	root, err := b.buildStruct(description.TypeDescription.TypeName)
	if err != nil {
		return nil, err
	}
	if actual := ros.Hash(root); actual != hash {
		return nil, fmt.Errorf("the description has the hash %s, and %.80q was requested", actual, hash)
	}
	return root, nil
}

// parseSources returns nil unless the sources define the type with all its dependencies.
func parseSources(sources []typedescription.TypeSource, name string) *schema.Struct {
	texts := map[string]string{}
	for _, source := range sources {
		if ros.IsKind(source.Encoding) || source.Encoding == "idl" {
			texts[source.TypeName+"."+source.Encoding] = source.RawFileContents
		}
	}
	set, err := load.Texts(texts)
	if err != nil {
		return nil
	}
	structs := ros.ListDescribed(load.Lookup(set, name, ros.Msg))
	for _, s := range structs {
		if _, isValid := ros.ParseName(s.ROSName()); !isValid {
			return nil
		}
		sanitizeStruct(s)
	}
	if structs == nil {
		return nil
	}
	return structs[0]
}

// sanitizeStruct removes what is not in the hash and that ROS 2's serializers ignore, such as @optional, and
// the control characters of comments.
func sanitizeStruct(s *schema.Struct) {
	s.Doc, s.OnlyXCDR2, s.KeyList = sanitizeComment(s.Doc), false, nil
	for i, f := range s.Fields {
		*f = schema.Field{Name: f.Name, Doc: sanitizeComment(f.Doc), Pos: f.Pos, Type: f.Type, ID: uint32(i), Default: f.Default, Key: f.Key}
	}
	for _, c := range s.Constants {
		c.Doc = sanitizeComment(c.Doc)
	}
}

func sanitizeComment(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}

type structBuilder struct {
	described map[string]*typedescription.IndividualTypeDescription
	built     map[string]*schema.Struct // nil while the struct is being built
	checker   schema.Checker
	depth     int
}

func (b *structBuilder) buildStruct(typeName string) (*schema.Struct, error) {
	name, isValid := ros.ParseName(typeName)
	switch s, isStarted := b.built[typeName]; {
	case s != nil:
		return s, nil
	case !isValid:
		return nil, fmt.Errorf("%.80q is not the name of a ROS 2 type", typeName)
	case isStarted:
		return nil, fmt.Errorf("%s contains itself", name)
	case b.described[typeName] == nil || len(b.described[typeName].Fields) == 0:
		return nil, fmt.Errorf("the description lacks the fields of %s", name)
	case b.depth == schema.MaxNesting:
		return nil, fmt.Errorf("%w: %s is %w", cdr.ErrLimit, name, schema.ErrNesting)
	}
	b.built[typeName] = nil
	b.depth++
	defer func() { b.depth-- }()

	s := &schema.Struct{Scope: []string{name.Package, name.Kind}, Name: name.Name, Pos: schema.Pos{File: typeName, Line: 1, Column: 1}, ROS: true}
	fieldNames := map[string]bool{}
	for i, described := range b.described[typeName].Fields {
		if !schema.IsIdentifier(described.Name) || fieldNames[described.Name] {
			return nil, fmt.Errorf("%s has a field name that is invalid or repeated: %.80q", name, described.Name)
		}
		fieldNames[described.Name] = true
		f := &schema.Field{Name: described.Name, Pos: s.Pos, ID: uint32(i)}
		var err error
		if f.Type, err = ros.FieldType(described.Type).Resolve(b.buildStruct); err == nil {
			f.Default, err = parseDefault(described.DefaultValue, f.Type)
		}
		if err != nil {
			return nil, within(described.Name, err)
		}
		s.Fields = append(s.Fields, f)
	}
	if f := s.Fields[0]; len(s.Fields) == 1 && f.Name == schema.PlaceholderField && f.Type == schema.Uint8 {
		s.Fields, s.Placeholder = nil, true
	}
	b.built[typeName] = s
	return s, b.checker.Check(s)
}

// parseDefault reads a default_value, which is what Python's str returns.
func parseDefault(text string, t schema.Type) (schema.Value, error) {
	if text == "" {
		return nil, nil
	}
	if s, isString := t.(schema.String); isString {
		return text, s.Check(text)
	}
	value, err := idl.ParseValue(text, t)
	if err != nil {
		return nil, fmt.Errorf("the default %.40q is not a value of type %s", text, t)
	}
	return value, nil
}
