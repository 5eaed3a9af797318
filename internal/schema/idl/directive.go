package idl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// A directive is an annotation that is written as a comment after its declaration, as in "long id;
// //@key". XTypes 1.3 defines that form, and RTI's IDL also writes a value without parentheses, as in
// "//@ID 7". The same text may be prose, or the next declaration's annotation that was commented out.
type directive struct {
	name  string // in lower case
	value string
	// isRTIForm is set for a value without parentheses, which no commented-out annotation has.
	isRTIForm bool
}

// An annotationComment is a comment whose text begins with "@".
type annotationComment struct {
	text       string // from the "@"
	pos        schema.Pos
	isExact    bool // it begins with "//@"
	isTrailing bool // a token precedes it on its line
	isDetached bool // a blank line separates it from the previous token
}

// The directives that each kind of declaration accepts.
var (
	memberDirectives = []string{
		"key", "optional", "id", "hashid", "external", "shared", "must_understand", "default", "non_serialized",
	}
	typeDirectives    = []string{"extensibility", "final", "appendable", "mutable", "data_representation"}
	literalDirectives = []string{"value", "position", "default_literal"}
	typedefDirectives = []string{"default", "external", "shared"}

	// significantDirectives are all that change a type. Others, such as //@top-level, are skipped.
	significantDirectives = slices.Concat(memberDirectives, typeDirectives, literalDirectives, []string{"autoid", "bit_bound", "bitbound"})
	// valueDirectives take a value that is not a boolean, so parentheses after a space are not a remark.
	valueDirectives = []string{"id", "hashid", "default", "extensibility", "data_representation", "value", "position"}
)

var (
	directiveName      = regexp.MustCompile(`^[\s,;]*(?://\s*)?@([A-Za-z_][\w-]*)`)
	parenthesizedValue = regexp.MustCompile(`^\s*\(((?:"(?:[^"\\]|\\.)*"|[^()"]|\([^()]*\))*)\)`)
	rtiValue           = regexp.MustCompile(`^\s+((?i:true|false|final|appendable|mutable|\w+_extensibility)|\d\w*)(?:$|[^\w.])`)
	leadingWord        = regexp.MustCompile(`^\s*\w`)
)

// parseDirectives returns the significant directives that text begins with, and the text after them.
func parseDirectives(text string) (directives []directive, rest string) {
	for {
		match := directiveName.FindStringSubmatch(text)
		if match == nil {
			return directives, text
		}
		d := directive{name: strings.ToLower(match[1])}
		if strings.HasPrefix(d.name, "copy") { // RTI copies the rest of the line into generated code
			return directives, ""
		}
		text = text[len(match[0]):]
		if value := parenthesizedValue.FindStringSubmatch(text); value != nil && d.acceptsParentheses(text, value[1]) {
			d.value, text = value[1], text[len(value[0]):]
		} else if span := rtiValue.FindStringSubmatchIndex(text); span != nil {
			d.value, d.isRTIForm, text = text[span[2]:span[3]], true, text[span[3]:]
		}
		if slices.Contains(significantDirectives, d.name) {
			directives = append(directives, d)
		} else if leadingWord.MatchString(text) {
			return directives, ""
		}
	}
}

// acceptsParentheses distinguishes "@key (FALSE)" from "@key (the serial number)". text follows the name.
func (d directive) acceptsParentheses(text, value string) bool {
	_, isBool := wordValues[strings.ToLower(strings.TrimSpace(value))].(bool)
	return text[0] == '(' || isBool || slices.Contains(valueDirectives, d.name)
}

// takeDirectives adds to notes the directives between the previous token, which ends a declaration,
// and the current one. accepted lists those that the declaration can have, and is nil if there is none.
func (p *fileParser) takeDirectives(notes *annotations, accepted []string) {
	comments := p.tok.comments
	p.tok.comments = nil
	continuationLine := 0 // directives on this line continue those that began on the declaration's line
	for _, c := range comments {
		directives, rest := parseDirectives(c.text)
		isBeside := c.isTrailing || c.pos.Line == continuationLine
		if isBeside && c.isExact {
			continuationLine = c.pos.Line + 1
		}
		if directives == nil || !p.isDirectiveComment(c, directives, rest, isBeside, accepted != nil) {
			continue
		}
		for _, d := range directives {
			if !slices.Contains(accepted, d.name) {
				fail(c.pos, "the directive //@%s cannot apply here: write @%[1]s before its declaration, or reword the comment", d.name)
			}
			p.addDirective(notes, d, c.pos)
		}
	}
}

// isDirectiveComment decides whether c applies to the previous declaration, and fails if it may be read
// either way. rest is the text after its directives.
func (p *fileParser) isDirectiveComment(c annotationComment, directives []directive, rest string, isBeside, followsDeclaration bool) bool {
	name := directives[0].name
	isProse := leadingWord.MatchString(rest)
	switch {
	case !c.isExact && (!c.isTrailing || !followsDeclaration || name == "default" || name == "value"):
		return false // documentation tools have tags with those two names
	case !c.isExact && strings.TrimSpace(rest) == "":
		fail(c.pos, `the comment may be the directive //@%s or plain text: write "//@%[1]s" exactly, or remove the "@"`, name)
	case !c.isExact, isProse && !isBeside:
	case isProse:
		fail(c.pos, `the comment may be the directive //@%s or a sentence: put "//" before %.40q, or remove the "@"`, name, strings.TrimSpace(rest))
	case isBeside:
		return true
	case slices.ContainsFunc(directives, func(d directive) bool { return d.isRTIForm }) && !c.isDetached:
		return true
	case directives[0].isRTIForm, followsDeclaration && !c.isDetached:
		fail(c.pos, `//@%s may belong to the previous declaration or to the next: move it after the ";" of its declaration, `+
			`or write "// @%[1]s" if it is commented out`, name)
	}
	p.warnings = append(p.warnings, schema.Errorf(c.pos, "@%s is read as the text of a comment, and changes no type", name))
	return false
}

func (p *fileParser) addDirective(notes *annotations, d directive, pos schema.Pos) {
	sub := p.over(tokensOf(token{text: "@" + d.name + "(" + d.value + ")", pos: pos}), pos)
	added := sub.annotations()
	sub.expectEnd()
	formatValue := func(n annotations) string {
		return strings.TrimPrefix(strings.ToUpper(spell(n.byName[d.name].params["value"])), "TRUE")
	}
	if notes.has(d.name) && formatValue(*notes) != formatValue(added) {
		fail(pos, "@%s is given twice, with different values", d.name)
	}
	notes.merge(added)
}
