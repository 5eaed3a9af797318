// Package load reads IDL and ROS 2 interface files, and what they depend on, into the schema model.
package load

import (
	"errors"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
)

// ErrNotFound is the cause of an error for a missing type or include.
var ErrNotFound = errors.New("not found")

// Options say where dependencies are sought.
type Options struct {
	// Include lists the folders given with -I. They are searched before AMENT_PREFIX_PATH.
	Include []string
}

// Files loads each .idl, .msg, .srv or .action file, and every such file below each folder.
// A fault in a file is a *schema.Error.
func Files(paths []string, opts Options) (*schema.Set, error) {
	l, err := newLoader(opts)
	if err != nil {
		return nil, err
	}
	sources, err := l.request(paths)
	if err != nil {
		return nil, err
	}
	for _, src := range sources {
		if _, err := l.load(src, schema.Pos{}); err != nil {
			return nil, err
		}
		src.file.Requested = true
	}
	return l.finish()
}

type loader struct {
	*finder
	set    schema.Set
	parser *idl.Parser
	depth  int // of the files being loaded
}

func newLoader(opts Options) (*loader, error) {
	f, err := newFinder(opts.Include)
	l := &loader{finder: f}
	l.parser = idl.NewParser(idlHost{l})
	return l, err
}

// load returns what src declares. It returns nothing for a file that is still being loaded.
func (l *loader) load(src *source, from schema.Pos) ([]schema.Declaration, error) {
	if src.file != nil {
		return src.file.Decls, nil
	}
	if l.depth == schema.MaxNesting {
		return nil, schema.Errorf(from, "dependencies are %w", schema.ErrNesting)
	}
	l.depth++
	defer func() { l.depth-- }()

	src.file = &schema.File{Path: src.path}
	decls, err := l.parse(src)
	if err != nil {
		return nil, err
	}
	src.file.Decls = decls
	l.set.Files = append(l.set.Files, src.file)
	return decls, nil
}

func (l *loader) parse(src *source) ([]schema.Declaration, error) {
	text, err := l.read(src)
	if err != nil {
		return nil, err
	}
	resolve := func(name ros.Name, pos schema.Pos) (*schema.Struct, error) { return l.message(name, src, pos) }
	if !src.isIDL() {
		if err := src.checkName(); err != nil {
			return nil, err
		}
		return ros.Parse(src.name, src.path, text, resolve)
	}
	decls, err := l.parser.Parse(src.path, text)
	if err != nil || src.name == (ros.Name{}) {
		return decls, err
	}
	return ros.Adopt(src.name, decls, resolve)
}

// message returns the message that user mentions at pos.
func (l *loader) message(name ros.Name, user *source, pos schema.Pos) (*schema.Struct, error) {
	src, err := l.findInterface(name, user)
	if err != nil {
		return nil, &schema.Error{Pos: pos, Err: err}
	}
	if src.file != nil && src.file.Decls == nil && !src.isIDL() {
		return nil, schema.Errorf(pos, "%s contains itself, which ROS 2 does not allow", name)
	}
	decls, err := l.load(src, pos)
	if err != nil {
		return nil, err
	}
	for _, d := range decls {
		if s, ok := d.(*schema.Struct); ok && s.ROS && s.ROSName() == name.String() {
			return s, nil
		}
	}
	return nil, schema.Errorf(pos, "%s does not define %s as a ROS 2 message", src.path, name)
}

func (l *loader) finish() (*schema.Set, error) {
	if err := l.parser.Finish(); err != nil {
		return nil, err
	}
	var checker schema.Checker
	first := map[string]*schema.Decl{}
	for d := range l.set.All() {
		decl := d.Declared()
		if other := first[decl.ScopedName()]; other != nil {
			return nil, schema.Errorf(decl.Pos, "%s is already declared at %s", decl.ScopedName(), other.Pos)
		}
		first[decl.ScopedName()] = decl
		if err := checker.Check(d); err != nil {
			return nil, err
		}
	}
	liftServiceHeaders(&l.set)
	l.set.Warnings = append(l.set.Warnings, l.parser.Warnings()...)
	return &l.set, nil
}

// liftServiceHeaders takes the header's fields out of the IDL structs that spell them, since the
// endpoints of a service add the header to whatever they send.
func liftServiceHeaders(set *schema.Set) {
	nested := set.Nested()
	for d := range set.All() {
		s, ok := d.(*schema.Struct)
		if !ok || s.ROS || nested[s] || s.Extensibility != schema.Final || !s.BeginsWithServiceHeader() || s.Keys() != nil {
			continue
		}
		payload := s.AllFields()[schema.ServiceHeaderFields:]
		s.Base, s.Fields, s.ServiceHeader = nil, nil, true
		for id, f := range payload {
			renumbered := *f
			renumbered.ID = uint32(id)
			s.Fields = append(s.Fields, &renumbered)
		}
	}
}

// idlHost lets the IDL parser include files.
type idlHost struct{ *loader }

func (h idlHost) Locate(name string, from schema.Pos) (string, error) {
	src, err := h.findInclude(name, h.byPath[from.File])
	if err != nil {
		return "", &schema.Error{Pos: from, Err: err}
	}
	return src.path, nil
}

func (h idlHost) Import(path string, from schema.Pos) ([]schema.Declaration, error) {
	return h.load(h.byPath[path], from)
}

func (h idlHost) Read(path string, from schema.Pos) (string, error) {
	src := h.byPath[path]
	if !src.isIDL() {
		return "", schema.Errorf(from, "include %s outside all modules", path)
	}
	return h.read(src)
}
