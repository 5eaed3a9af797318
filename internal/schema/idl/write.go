package idl

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// A dialect holds what differs between the IDL written for peers and a description.
type dialect interface {
	// place returns the modules that hold d, and then its name.
	place(d schema.Declaration) []string
	// identifier spells a name.
	identifier(name string) string
	// structure returns s as it is to be written, and its annotations besides extensibility.
	structure(s *schema.Struct) (*schema.Struct, string)
	// rosWide spells ROS 2's wstring.
	rosWide(bound int) string
	// keepsDefault reports whether f's default is written.
	keepsDefault(f *schema.Field) bool
}

// A writer prints declarations, opening and closing modules as needed.
type writer struct {
	dialect
	compact  bool // no comments, indentation or blank lines
	relative bool // scoped names have no leading "::"
	text     strings.Builder
	modules  []string // those that are open
	indent   int      // beyond the modules
	fresh    bool     // a block has just opened
	keylists []string
}

func (w *writer) line(format string, args ...any) {
	if !w.compact {
		w.text.WriteString(strings.Repeat("  ", len(w.modules)+w.indent))
	}
	fmt.Fprintf(&w.text, format, args...)
	w.text.WriteByte('\n')
	w.fresh = false
}

func (w *writer) gap() {
	if !w.compact && !w.fresh {
		w.text.WriteByte('\n')
	}
}

// commentEscaper keeps a comment on its line: a C preprocessor would join the next line to one that
// ends in a backslash, and would take a lone carriage return for a line's end.
var commentEscaper = strings.NewReplacer("\r", " ", "\x00", " ", "??/", "?? /")

func (w *writer) comment(doc string) {
	if w.compact || doc == "" {
		return
	}
	for line := range strings.SplitSeq(commentEscaper.Replace(doc), "\n") {
		if line = strings.TrimRight("// "+line, " \t"); strings.HasSuffix(line, `\`) {
			line += " ."
		}
		w.line("%s", line)
	}
}

func (w *writer) enter(modules []string) {
	for len(w.modules) > len(modules) || !slices.Equal(w.modules, modules[:len(w.modules)]) {
		w.modules = w.modules[:len(w.modules)-1]
		w.line("};")
	}
	for _, name := range modules[len(w.modules):] {
		w.gap()
		w.line("module %s {", w.identifier(name))
		w.modules, w.fresh = append(w.modules, name), true
	}
}

// begin moves to where d belongs, and returns its name.
func (w *writer) begin(d schema.Declaration) string {
	place := w.place(d)
	w.enter(place[:len(place)-1])
	w.gap()
	return w.identifier(place[len(place)-1])
}

func (w *writer) finish() string {
	w.enter(nil)
	for _, keylist := range w.keylists {
		w.line("#pragma keylist %s", keylist)
	}
	return w.text.String()
}

// declareAhead writes a forward declaration of each struct and union that t mentions and for which
// isLater holds.
func (w *writer) declareAhead(t schema.Type, isLater func(schema.Declaration) bool) {
	for _, part := range schema.Parts(t) {
		switch part := part.(type) {
		case *schema.Struct:
			if isLater(part) {
				w.line("struct %s;", w.begin(part))
			}
		case *schema.Union:
			if isLater(part) {
				w.line("union %s;", w.begin(part))
			}
		case schema.Array, schema.Sequence, schema.Map:
			w.declareAhead(part, isLater)
		}
	}
}

// define writes d, after the given annotations.
func (w *writer) define(d schema.Declaration, notes string) {
	name := w.begin(d)
	w.comment(d.Declared().Doc)
	switch d := d.(type) {
	case *schema.Const:
		w.line("const %s %s = %s;", w.typeName(d.Type), name, w.value(d.Type, d.Value))
	case *schema.Typedef:
		w.line("typedef %s;", w.declarator(d.Type, name))
	case *schema.Enum:
		w.block(bitBoundNote(d.BitBound)+"enum "+name, func() { w.enumerators(d) })
	case *schema.Bitmask:
		w.block(bitBoundNote(d.BitBound)+"bitmask "+name, func() { w.flags(d) })
	case *schema.Struct:
		w.defineStruct(d, name, notes)
	case *schema.Union:
		head := fmt.Sprintf("%s%s union %s switch (%s%s)",
			notes, encodingNotes(d.Extensibility, d.OnlyXCDR2), name, noteIf(d.Keyed, "key"), w.typeName(d.Discriminator))
		w.block(head, func() { w.cases(d) })
	}
}

func (w *writer) block(head string, members func()) {
	w.line("%s {", head)
	w.indent++
	members()
	w.indent--
	w.line("};")
}

func encodingNotes(e schema.Extensibility, onlyXCDR2 bool) string {
	return noteIf(onlyXCDR2, "data_representation(XCDR2)") + "@" + e.String()
}

func bitBoundNote(bits int) string {
	if bits == 32 {
		return ""
	}
	return fmt.Sprintf("@bit_bound(%d) ", bits)
}

// noteIf returns the annotation and a space, if it applies.
func noteIf(applies bool, format string, args ...any) string {
	if !applies {
		return ""
	}
	return "@" + fmt.Sprintf(format, args...) + " "
}

func (w *writer) listItem(doc, notes, name string, isLast bool) {
	w.comment(doc)
	if isLast {
		w.line("%s%s", notes, w.identifier(name))
	} else {
		w.line("%s%s,", notes, w.identifier(name))
	}
}

func (w *writer) enumerators(e *schema.Enum) {
	var next int64
	for i, enumerator := range e.Enumerators {
		notes := noteIf(int64(enumerator.Value) != next, "value(%d)", enumerator.Value) +
			noteIf(i > 0 && enumerator == e.Default, "default_literal")
		w.listItem(enumerator.Doc, notes, enumerator.Name, i == len(e.Enumerators)-1)
		next = int64(enumerator.Value) + 1
	}
}

func (w *writer) flags(b *schema.Bitmask) {
	next := 0
	for i, flag := range b.Flags {
		w.listItem(flag.Doc, noteIf(flag.Position != next, "position(%d)", flag.Position), flag.Name, i == len(b.Flags)-1)
		next = flag.Position + 1
	}
}

func (w *writer) defineStruct(declared *schema.Struct, name, notes string) {
	s, more := w.structure(declared)
	head := fmt.Sprintf("%s%s%s struct %s", notes, more, encodingNotes(s.Extensibility, declared.OnlyXCDR2), name)
	var nextID uint32
	if s.Base != nil {
		head += " : " + w.typeName(s.Base)
		for _, f := range s.Base.AllFields() {
			nextID = f.ID + 1
		}
	}
	w.block(head, func() {
		for _, f := range s.Fields {
			w.comment(f.Doc)
			w.line("%s;", w.member(f, nextID))
			nextID = f.ID + 1
		}
	})
	if s.KeyList != nil {
		words := []string{w.typeName(declared)}
		for _, path := range s.KeyList {
			var names []string
			for _, f := range path {
				names = append(names, w.identifier(f.Name))
			}
			words = append(words, strings.Join(names, "."))
		}
		w.keylists = append(w.keylists, strings.Join(words, " "))
	}
}

func (w *writer) cases(u *schema.Union) {
	nextID := uint32(firstCaseID)
	for _, c := range u.Cases {
		var labels strings.Builder
		for _, label := range c.Labels {
			fmt.Fprintf(&labels, "case %s: ", w.value(u.Discriminator, label))
		}
		if c.IsDefault {
			labels.WriteString("default: ")
		}
		w.comment(c.Doc)
		w.line("%s%s;", labels.String(), w.member(&c.Field, nextID))
		nextID = c.ID + 1
	}
}

func (w *writer) member(f *schema.Field, impliedID uint32) string {
	notes := noteIf(f.ID != impliedID, "id(%d)", f.ID) + noteIf(f.Key, "key") + noteIf(f.Optional, "optional") +
		noteIf(f.External, "external") + noteIf(f.MustUnderstand, "must_understand")
	if f.Default != nil && w.keepsDefault(f) {
		notes += "@default(" + w.value(f.Type, f.Default) + ") "
	}
	return notes + w.declarator(f.Type, w.identifier(f.Name))
}

// declarator returns the type and the name, with any dimensions after the name.
func (w *writer) declarator(t schema.Type, name string) string {
	for array, ok := t.(schema.Array); ok; array, ok = t.(schema.Array) {
		t, name = array.Elem, fmt.Sprintf("%s[%d]", name, array.Len)
	}
	return w.typeName(t) + " " + name
}

func (w *writer) typeName(t schema.Type) string {
	switch t := t.(type) {
	case schema.Declaration:
		return w.scoped(w.place(t))
	case schema.Array:
		return w.declarator(t, "")
	case schema.Sequence:
		return template("sequence", t.Bound, w.typeName(t.Elem))
	case schema.Map:
		return template("map", t.Bound, w.typeName(t.Key), w.typeName(t.Elem))
	case schema.String:
		if t.Charset == schema.ROSWide {
			return w.rosWide(t.Bound)
		}
	}
	return t.String()
}

func template(keyword string, bound int, params ...string) string {
	if bound > 0 {
		params = append(params, strconv.Itoa(bound))
	}
	if len(params) == 0 {
		return keyword
	}
	// Most compilers read ">>" as a shift, and "<:" as a digraph.
	inner := strings.Join(params, ", ")
	if strings.HasSuffix(inner, ">") || strings.HasPrefix(inner, ":") {
		inner = " " + inner + " "
	}
	return keyword + "<" + inner + ">"
}

func (w *writer) scoped(place []string) string {
	var name strings.Builder
	for _, part := range place {
		name.WriteString("::" + w.identifier(part))
	}
	if w.relative {
		return name.String()[2:]
	}
	return name.String()
}

func (w *writer) value(t schema.Type, v schema.Value) string {
	t = schema.Underlying(t)
	switch v := v.(type) {
	case bool:
		return strings.ToUpper(strconv.FormatBool(v))
	case float64:
		return floatLiteral(v)
	case string:
		if t.(schema.String).Charset == schema.Wide {
			return "L" + strconv.Quote(v)
		}
		return strconv.Quote(v)
	case *schema.Enumerator:
		place := w.place(t.(*schema.Enum))
		if !w.compact { // standard IDL has an enumerator beside its enum, where another's may have its name
			place = place[:len(place)-1]
		}
		if w.relative && len(place) <= len(w.modules) && slices.Equal(place, w.modules[:len(place)]) {
			place = nil // it is in scope, and Foxglove's parser finds it only by its bare name
		}
		return w.scoped(append(slices.Clip(place), v.Name))
	case []schema.Value:
		elems := make([]string, len(v))
		for i, elem := range v {
			elems[i] = w.value(schema.Elem(t), elem)
		}
		return "{" + strings.Join(elems, ", ") + "}"
	}
	switch t {
	case schema.Char:
		return fmt.Sprintf(`'\x%02x'`, v)
	case schema.WChar:
		if !w.compact { // half a surrogate pair has no literal
			return fmt.Sprintf(`L'\u%04x'`, v)
		}
	}
	return fmt.Sprint(v)
}

func floatLiteral(f float64) string {
	text := strings.ToLower(strconv.FormatFloat(f, 'g', -1, 64))
	if isFinite(f) && !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}

func isFinite(v schema.Value) bool {
	f, ok := v.(float64)
	return !ok || !math.IsNaN(f) && !math.IsInf(f, 0)
}
