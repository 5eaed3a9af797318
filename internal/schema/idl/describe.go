package idl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// Describe returns the self-contained text from which [ParseDescription] rebuilds root, a
// *schema.Struct or *schema.Union. Names may be any strings, and distinct types may share one.
//
// The text is IDL without comments, and with four additions: a name may be a string literal; the
// element of a sequence or map may be an array; @ros2 and @placeholder mark structs; and
// ros2_wstring is a type. The root is marked @topic.
func Describe(root schema.Type) string {
	d := &describer{root: root, places: map[schema.Declaration][]string{}, progress: map[schema.Declaration]progress{}}
	d.writer = writer{dialect: d, compact: true}
	all := schema.Reachable(root)
	taken := map[string]bool{}
	for _, decl := range slices.Backward(all) { // the root comes first, and so keeps its name
		place := append(slices.Clone(decl.Declared().Scope), decl.Declared().Name)
		for n := 2; taken[strings.Join(place, "\x00")]; n++ {
			place[len(place)-1] = decl.Declared().Name + "_" + strconv.Itoa(n)
		}
		d.places[decl], taken[strings.Join(place, "\x00")] = place, true
	}
	for _, decl := range all {
		d.write(decl)
	}
	return d.finish()
}

type describer struct {
	writer
	root     schema.Type
	places   map[schema.Declaration][]string
	progress map[schema.Declaration]progress
}

type progress struct{ begun, declared bool }

// write defines decl after the types that no forward declaration can stand for.
func (d *describer) write(decl schema.Declaration) {
	if d.progress[decl].begun {
		return
	}
	d.progress[decl] = progress{begun: true, declared: d.progress[decl].declared}
	t := decl.(schema.Type)
	d.writePrerequisites(t)
	d.progress[decl] = progress{begun: true, declared: true}
	d.declareAhead(t, func(other schema.Declaration) bool {
		before := d.progress[other]
		d.progress[other] = progress{begun: before.begun, declared: true}
		return !before.declared
	})
	d.define(decl, noteIf(t == d.root, rootAnnotation))
}

func (d *describer) writePrerequisites(t schema.Type) {
	if s, ok := t.(*schema.Struct); ok && s.Base != nil {
		d.write(s.Base)
	}
	for _, part := range schema.Parts(t) {
		switch part := part.(type) {
		case *schema.Struct, *schema.Union:
		case schema.Declaration:
			d.write(part)
		default:
			d.writePrerequisites(part)
		}
	}
}

func (d *describer) place(decl schema.Declaration) []string { return d.places[decl] }

func (*describer) identifier(name string) string {
	if !schema.IsIdentifier(name) {
		return strconv.Quote(name)
	}
	return escape(name)
}

func (*describer) structure(s *schema.Struct) (*schema.Struct, string) {
	return s, noteIf(s.ROS, rosAnnotation) + noteIf(s.Placeholder, placeholderAnnotation)
}

func (*describer) rosWide(bound int) string { return template(rosWideKeyword, bound) }

func (*describer) keepsDefault(*schema.Field) bool { return true }

// ParseDescription returns the *schema.Struct or *schema.Union that [Describe] was given. The text
// may come from anyone: it reads no files, and the limits of package schema apply.
func ParseDescription(text string) (schema.Type, error) {
	const path = "schema"
	start := schema.Pos{File: path, Line: 1, Column: 1}
	if len(text) > schema.MaxFileSize {
		return nil, schema.Errorf(start, "%w", schema.ErrFileSize)
	}
	p := NewParser(nil)
	p.description = true
	if _, err := p.Parse(path, text); err != nil {
		return nil, err
	}
	if err := p.Finish(); err != nil {
		return nil, err
	}
	if p.root == nil {
		return nil, schema.Errorf(start, "no type is marked @%s", rootAnnotation)
	}
	root := p.root.(schema.Type)
	var checker schema.Checker
	for _, d := range schema.Reachable(root) {
		if err := checker.Check(d); err != nil {
			return nil, err
		}
	}
	return root, nil
}
