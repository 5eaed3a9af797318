// Package gengo writes Go types, and their CDR code, for the declarations of a schema.
package gengo

import (
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/outdir"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
)

// The packages that generated code uses.
const (
	cdrPath     = "github.com/ddsbus/ddsbus/wrapper/cdr"
	rosmsgsPath = "github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

// ErrNoImportPath is returned when one generated package needs another and [Options] has no
// ImportPath.
var ErrNoImportPath = errors.New("the output folder's import path is unknown")

// Options say where generated code will live.
type Options struct {
	// ImportPath is that of the output folder.
	ImportPath string
	// Package is the name of the output folder's own package. It is made a valid name if it is not.
	Package string
	// Flat puts every type in the output folder's own package, instead of one package a module.
	Flat bool
}

// Generate returns one formatted file for each source file of set and each package that it adds to. The same
// input always gives the same output.
func Generate(set *schema.Set, opts Options) ([]outdir.File, error) {
	g := &generator{
		Options:  opts,
		origins:  map[schema.Declaration]*schema.File{},
		homes:    map[schema.Declaration]*goPackage{},
		names:    map[any]string{},
		provided: map[schema.Declaration]bool{},
		blocks:   layout.Blocks{},
		defaults: map[schema.Type]bool{},
		fallible: map[schema.Type]bool{},
	}
	sources := g.sourcesOf(set)
	g.place(sources)
	g.name(sources)

	var files []outdir.File
	for _, source := range sources {
		for _, f := range g.filesOf(source) {
			file, err := f.generate()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", source.Path, err)
			}
			files = append(files, file)
		}
	}
	return files, nil
}

type generator struct {
	Options
	origins   map[schema.Declaration]*schema.File
	homes     map[schema.Declaration]*goPackage
	names     map[any]string              // of declarations, enumerators and flags, and of their companions
	provided  map[schema.Declaration]bool // the structs that package rosmsgs already has
	described int                         // bytes of schema so far

	// What has been worked out about each type.
	blocks   layout.Blocks
	defaults map[schema.Type]bool
	fallible map[schema.Type]bool
}

// sourcesOf returns the files to generate: all but the dependencies that package rosmsgs provides.
func (g *generator) sourcesOf(set *schema.Set) []*schema.File {
	var sources []*schema.File
	for _, file := range set.Files {
		file = g.addEvents(file)
		needed := file.Requested
		for _, d := range file.Decls {
			g.origins[d] = file
			g.provided[d] = g.ImportPath != rosmsgsPath && inRosmsgs(d)
			needed = needed || !g.provided[d]
		}
		if needed {
			sources = append(sources, file)
		}
	}
	return sources
}

// addEvents returns a copy of file that also declares the event message of each service.
func (g *generator) addEvents(file *schema.File) *schema.File {
	extended := &schema.File{Path: file.Path, Requested: file.Requested}
	for _, d := range file.Decls {
		if service, ok := d.(*schema.Service); ok {
			event := ros.Event(service)
			g.provided[event.Fields[0].Type.(*schema.Struct)] = true
			extended.Decls = append(extended.Decls, event)
		}
		extended.Decls = append(extended.Decls, d)
	}
	return extended
}

// filesOf divides the declarations of a source among the packages that they belong to.
func (g *generator) filesOf(source *schema.File) []*file {
	var files []*file
	byPackage := map[*goPackage]*file{}
	for _, d := range source.Decls {
		f := byPackage[g.homes[d]]
		if f == nil {
			f = g.newFile(source, g.homes[d])
			files, byPackage[f.pkg] = append(files, f), f
		}
		f.decls = append(f.decls, d)
	}
	return files
}
