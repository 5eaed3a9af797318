package gengo

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// A namespace hands out names that differ from each other. For each name that is taken, it counts the
// later claims to it.
type namespace map[string]int

func newNamespace(taken ...string) namespace {
	n := namespace{}
	for _, name := range taken {
		n.claim(name)
	}
	return n
}

func (n namespace) isFree(name string) bool {
	_, taken := n[name]
	return !taken
}

// claim returns the first candidate that is free, or else the last with a suffix: _, _2, _3 and so on.
func (n namespace) claim(candidates ...string) string {
	wanted := candidates[len(candidates)-1]
	if i := slices.IndexFunc(candidates, n.isFree); i >= 0 {
		wanted = candidates[i]
	}
	name := wanted
	for !n.isFree(name) {
		n[wanted]++
		if name = wanted + "_"; n[wanted] > 1 {
			name += strconv.Itoa(n[wanted])
		}
	}
	n[name] = 0
	return name
}

// constructor is the key, in generator.names, of the function that makes a type's default value.
type constructor struct{ of schema.Declaration }

// name gives everything that a package declares its Go name. Types choose first, so that no
// constant or constructor displaces one.
func (g *generator) name(sources []*schema.File) {
	var all []schema.Declaration
	for _, source := range sources {
		all = append(all, source.Decls...)
	}
	for _, d := range all {
		if _, isType := d.(schema.Type); isType {
			g.nameDeclaration(d, "")
		}
	}
	for _, d := range all {
		g.nameCompanions(d)
	}
}

func (g *generator) nameDeclaration(d schema.Declaration, suffix string) {
	pkg := g.homes[d]
	folders, rest := modulesOf(d)
	spell := func(modules []string) string {
		return exported(strings.Join(slices.Concat(modules, rest, []string{d.Declared().Name}), "_")) + suffix
	}
	g.names[d] = pkg.idents.claim(spell(nil), spell(folders[pkg.depth():]))
}

func (g *generator) nameCompanions(d schema.Declaration) {
	idents := g.homes[d].idents
	member := func(key any, name string) { g.names[key] = idents.claim(g.names[d] + "_" + name) }
	switch d := d.(type) {
	case *schema.Const:
		g.nameDeclaration(d, "")
	case *schema.Service:
		g.nameDeclaration(d, "_Service")
	case *schema.Action:
		g.nameDeclaration(d, "_Action")
	case *schema.Enum:
		for _, e := range d.Enumerators {
			member(e, e.Name)
		}
	case *schema.Bitmask:
		for _, flag := range d.Flags {
			member(flag, flag.Name)
		}
	case *schema.Union:
		g.names[constructor{d}] = idents.claim("New" + g.names[d])
	case *schema.Struct:
		g.names[constructor{d}] = idents.claim("New" + g.names[d])
		for _, c := range d.Constants {
			member(c, c.Name)
		}
	}
}

// methodNames are those of every generated struct and union, which no field may share.
var methodNames = []string{"CDRType", "AppendCDR", "DecodeCDR", "SizeCDR", "WriteCDR", "ReadCDR"}

var notIdentifier = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// identifier keeps the characters of text that a name may have. Go's tools ignore folders and files
// that begin with an underscore, and names that do are not exported.
func identifier(text string) string {
	return strings.TrimLeft(notIdentifier.ReplaceAllString(text, "_"), "_")
}

// exported capitalizes a name and otherwise keeps its spelling.
func exported(name string) string {
	name = identifier(name)
	if name == "" || name[0] <= '9' {
		return "X" + name
	}
	return capitalized(name)
}

func capitalized(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

var initialisms = []string{"api", "cpu", "guid", "http", "id", "ip", "json", "tcp", "udp", "uri", "url", "uuid", "xml"}

// fieldName turns frame_id into FrameID.
func fieldName(name string) string {
	var joined strings.Builder
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' }) {
		if slices.Contains(initialisms, word) {
			word = strings.ToUpper(word)
		}
		joined.WriteString(capitalized(word))
	}
	return exported(joined.String())
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// fileStem turns SelfTest.srv into self_test_srv. Since it ends in the source's kind, Go never takes
// the file for a test, or for one of some system or processor.
func fileStem(sourceName string) string {
	return strings.ToLower(identifier(wordStart.ReplaceAllString(sourceName, "${1}_$2")))
}
