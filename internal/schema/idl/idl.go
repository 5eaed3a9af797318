// Package idl reads and writes OMG IDL 4.
//
// It reads the part of the language that describes data. Operations, exceptions and unknown
// annotations are skipped. Where real files commonly break a rule without making their meaning
// unclear, as by naming a field "map", it accepts them.
package idl

import (
	"github.com/ddsbus/ddsbus/internal/schema"
)

// A Host gives a [Parser] the files that others include. Its errors carry a position.
type Host interface {
	// Locate returns the path of the file that an #include names. One file has one path.
	Locate(name string, from schema.Pos) (path string, err error)
	// Import returns what the file declares, and loads it unless that has been begun.
	// For an IDL file, it calls [Parser.Parse].
	Import(path string, from schema.Pos) ([]schema.Declaration, error)
	// Read returns the text of a file that is included inside a module.
	Read(path string, from schema.Pos) (string, error)
}

// A Parser reads the IDL files of one load. They share their declarations, and each is read once
// however often it is included, so files need no guards.
type Parser struct {
	host        Host
	description bool               // the text comes from Describe
	root        schema.Declaration // of a description
	global      *scope
	members     map[schema.Type]*scope              // of each enum and bitmask
	bitsets     map[schema.Type]int                 // the width of each
	defaults    map[schema.Type]schema.Value        // of each typedef that has one
	keylists    map[*schema.Struct][]schema.KeyPath // from the first #pragma keylist of each
	warnings    []error
	forwards    []*forward
	undefined   map[schema.Declaration]*forward
	units       map[string]*unit
	translation *translation // nil between files
	expanded    int
}

// NewParser returns a parser that has seen no declarations.
func NewParser(host Host) *Parser {
	return &Parser{
		host:      host,
		global:    &scope{},
		members:   map[schema.Type]*scope{},
		bitsets:   map[schema.Type]int{},
		defaults:  map[schema.Type]schema.Value{},
		keylists:  map[*schema.Struct][]schema.KeyPath{},
		undefined: map[schema.Declaration]*forward{},
		units:     map[string]*unit{},
	}
}

// Parse returns what the file itself declares. Lines of text end in "\n". The error is a
// *schema.Error, after which the parser is of no more use.
func (p *Parser) Parse(path, text string) (decls []schema.Declaration, err error) {
	defer catch(&err)
	if p.translation == nil {
		// Files that serve several compilers keep their Cyclone part behind this macro.
		macros := map[string]*macro{"__IDLC__": {body: []token{{kind: tokNumber, text: "1"}}}}
		p.translation = &translation{macros: macros, seen: map[*unit]bool{}}
		defer func() { p.translation = nil }()
	}
	u := &unit{}
	p.units[path], p.translation.seen[u] = u, true
	f := p.newFileParser(nil, u)
	f.parseFile(path, text)
	p.applyKeylists(u.keylists)
	return u.decls, nil
}

// Finish returns an error if a type was used but never defined. Call it after the last Parse.
func (p *Parser) Finish() error {
	for _, f := range p.forwards {
		if p.undefined[f.decl] != nil && f.usedAt != nil {
			return schema.Errorf(*f.usedAt, "%s is declared but never defined", f.decl.Declared().ScopedName())
		}
	}
	return nil
}

// Warnings returns a *schema.Error for each comment that begins like a directive and was not read as one.
func (p *Parser) Warnings() []error { return p.warnings }

// A forward is a struct or union that was declared before its definition.
type forward struct {
	decl   schema.Declaration
	usedAt *schema.Pos
}

// A translation holds the macros of a file and all that it includes.
type translation struct {
	macros map[string]*macro
	seen   map[*unit]bool
}

// A unit is what one file has done.
type unit struct {
	decls    []schema.Declaration
	keylists []*keylist
	effects  []func(*translation) // on macros, kept for the next translation that includes the file
}

func (u *unit) apply(p *Parser, effect func(*translation)) {
	u.effects = append(u.effects, effect)
	effect(p.translation)
}

func (u *unit) replay(tr *translation) {
	if tr.seen[u] {
		return
	}
	tr.seen[u] = true
	for _, effect := range u.effects {
		effect(tr)
	}
}

// tokenCost is what a token counts for beyond its text, so that many short ones reach the limit soon.
const tokenCost = 8

// spend accounts for text that is read more than once, through macros, includes or inheritance.
// Without a limit, a few lines could ask for any amount of it.
func (p *Parser) spend(bytes int, pos schema.Pos) {
	if p.expanded += bytes; p.expanded > schema.MaxFileSize {
		fail(pos, "macros, includes, inheritance and defaults expand to more than %d MiB", schema.MaxFileSize>>20)
	}
}

func (p *Parser) spendTokens(tokens []token, pos schema.Pos) {
	for _, t := range tokens {
		p.spend(len(t.text)+tokenCost, pos)
	}
}

// A failure is the panic that unwinds the parser at its first error.
type failure struct{ err error }

func fail(pos schema.Pos, format string, args ...any) {
	panic(failure{schema.Errorf(pos, format, args...)})
}

// failIf fails with an error that has no position yet.
func failIf(err error, pos schema.Pos) {
	if err != nil {
		fail(pos, "%w", err)
	}
}

// must fails with an error of the host's.
func must[T any](result T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return result
}

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = r.err
	default:
		panic(r)
	}
}
