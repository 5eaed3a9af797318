package idl

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// The annotations with which a description says what IDL cannot.
const (
	rootAnnotation        = "topic"
	rosAnnotation         = "ros2"
	placeholderAnnotation = "placeholder"
)

// annotations holds what comes before a declaration or a member. Parameters stay tokens until they
// are needed, since only then is their type known.
type annotations struct {
	doc    string
	byName map[string]annotation // in lower case
}

type annotation struct {
	pos    schema.Pos
	params map[string][]token // a parameter without a name is "value"
}

func (p *fileParser) annotations() annotations {
	var notes annotations
	docs := []string{p.tok.doc}
	for p.accept("@") && !p.tok.is("annotation") {
		a := annotation{pos: p.prev.pos, params: map[string][]token{}}
		p.accept("::")
		name := p.name()
		for !p.tok.spaced && p.accept("::") { // after a space, it begins the member's type
			name += "::" + p.name()
			p.spend(len(name), a.pos)
		}
		if p.accept("(") {
			for !p.accept(")") {
				tokens, key := p.enclosed(")", ","), "value"
				if len(tokens) > 1 && tokens[1].is("=") {
					tokens, key = tokens[2:], tokens[0].text
				}
				if len(tokens) > 0 {
					a.params[key] = tokens
				}
				p.accept(",")
			}
		}
		name = strings.ToLower(name)
		notes.merge(annotations{byName: map[string]annotation{name: a}})
		if name == "verbatim" && spell(a.params["language"]) == "comment" {
			docs = append(docs, verbatimDoc(a.params["text"]))
		}
		docs = append(docs, p.tok.doc)
	}
	notes.doc = joinDocs(docs...)
	return notes
}

// verbatimDoc returns the comment that ROS 2 writes as adjacent string literals.
func verbatimDoc(literals []token) string {
	var text strings.Builder
	for _, t := range literals {
		text.WriteString(t.text)
	}
	return schema.JoinDoc(strings.Split(text.String(), "\n"), utf8.ValidString(text.String()))
}

func (n *annotations) merge(later annotations) {
	n.doc = joinDocs(n.doc, later.doc)
	if n.byName == nil {
		n.byName = map[string]annotation{}
	}
	maps.Copy(n.byName, later.byName)
}

func (n annotations) has(name string) bool {
	_, ok := n.byName[name]
	return ok
}

func (n annotations) hasParam(name string) bool { return n.byName[name].params["value"] != nil }

// paramParser returns a parser of the annotation's one parameter.
func (p *fileParser) paramParser(notes annotations, name string) *fileParser {
	a := notes.byName[name]
	if !notes.hasParam(name) {
		fail(a.pos, "@%s needs a value", name)
	}
	p.spend(len(a.params["value"]), a.pos)
	return p.over(a.params["value"], a.pos)
}

func (p *fileParser) param(notes annotations, name string, t schema.Type) schema.Value {
	sub := p.paramParser(notes, name)
	v := sub.value(t)
	sub.expectEnd()
	return v
}

func (p *fileParser) intParam(notes annotations, name string, lowest, highest int) int {
	sub := p.paramParser(notes, name)
	n := sub.intBetween(lowest, highest, "@"+name)
	sub.expectEnd()
	return n
}

// flag reports whether the annotation is there, and not switched off as in @key(FALSE).
func (p *fileParser) flag(notes annotations, name string) bool {
	return notes.has(name) && (!notes.hasParam(name) || p.param(notes, name, schema.Bool) == true)
}

// choice returns the value of the annotation's keyword.
func choice[T any](notes annotations, name string, values map[string]T, expected string) T {
	a := notes.byName[name]
	v, ok := values[strings.ToUpper(spell(a.params["value"]))]
	if !ok {
		fail(a.pos, "@%s takes %s", name, expected)
	}
	return v
}

var extensibilities = map[string]schema.Extensibility{
	"FINAL": schema.Final, "APPENDABLE": schema.Appendable, "MUTABLE": schema.Mutable,
	"FINAL_EXTENSIBILITY": schema.Final, "EXTENSIBLE_EXTENSIBILITY": schema.Appendable, "MUTABLE_EXTENSIBILITY": schema.Mutable,
}

func extensibility(notes annotations, otherwise schema.Extensibility) schema.Extensibility {
	var named []schema.Extensibility
	if notes.has("extensibility") {
		named = append(named, choice(notes, "extensibility", extensibilities, "FINAL, APPENDABLE or MUTABLE"))
	}
	for e := schema.Final; e <= schema.Mutable; e++ {
		if !notes.has(e.String()) {
			continue
		}
		if named = append(named, e); named[0] != e {
			fail(notes.byName[e.String()].pos, "a type cannot be both %s and %s", named[0], e)
		}
	}
	return append(named, otherwise)[0]
}

// hashesIDs reports whether members without an id get the hash of their name.
func hashesIDs(notes annotations, outer *scope) bool {
	if !notes.has("autoid") {
		return outer.hashIDs
	}
	return choice(notes, "autoid", map[string]bool{"": true, "HASH": true, "SEQUENTIAL": false}, "SEQUENTIAL or HASH")
}

// onlyXCDR2 reports whether @data_representation rules out XCDR1.
func onlyXCDR2(notes annotations) bool {
	params := notes.byName["data_representation"].params
	allowed := slices.Concat(params["value"], params["allowed_kinds"])
	has := func(name string) bool { return slices.ContainsFunc(allowed, func(t token) bool { return t.is(name) }) }
	return has("XCDR2") && !has("XCDR1")
}
