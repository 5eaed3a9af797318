package transform

import (
	"go/ast"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// getQualifier returns the prefix, such as "wrapper.", by which code at a node refers to a package,
// and imports the package if need be.
func (e *editor) getQualifier(importPath, name string, at ast.Node) string {
	file := e.FileAt(at.Pos())
	if file.Pkg.Path() == importPath {
		return ""
	}
	for _, spec := range file.Syntax.Imports {
		imported := e.PkgNameOf(spec)
		switch {
		case imported == nil || imported.Imported().Path() != importPath || imported.Name() == "_":
		case imported.Name() == ".":
			return ""
		case e.Lookup(imported.Name(), at.Pos()) == imported:
			return imported.Name() + "."
		}
	}
	added := e.patch.Imports(file)
	getLocalName := func(imp patch.Import) string {
		if imp.Name == "" {
			return path.Base(imp.Path)
		}
		return imp.Name
	}
	if index := slices.IndexFunc(added, func(imp patch.Import) bool { return imp.Path == importPath }); index >= 0 {
		return getLocalName(added[index]) + "."
	}
	isFree := func(name string) bool {
		return file.Pkg.Scope().Lookup(name) == nil && !isDeclaredWithin(e.ScopeOf(file.Syntax), name) &&
			!slices.ContainsFunc(added, func(imp patch.Import) bool { return getLocalName(imp) == name })
	}
	if !isFree(name) {
		alternative := name + "pkg"
		if strings.HasPrefix(importPath, path.Dir(source.TypedPath)) {
			alternative = "dds" + name
		} else if !strings.Contains(importPath, ".") {
			alternative = "std" + name
		}
		name = pickName(isFree, alternative)
	}
	imp := patch.Import{Path: importPath}
	if name != path.Base(importPath) {
		imp.Name = name
	}
	e.patch.Import(file, imp)
	return name + "."
}

// qualify returns an exported name of the package with that path, as code at a node writes it.
func (e *editor) qualify(importPath, name string, at ast.Node) string {
	return e.getQualifier(importPath, path.Base(importPath), at) + name
}

func (e *editor) qualifyTyped(name string, at ast.Node) string {
	return e.qualify(source.TypedPath, name, at)
}

// formatName returns the name of an object, as code at a node writes it.
func (e *editor) formatName(obj types.Object, at ast.Node) string {
	return e.getQualifier(obj.Pkg().Path(), obj.Pkg().Name(), at) + obj.Name()
}

func (e *editor) formatType(t types.Type, at ast.Node) string {
	name := types.TypeString(t, func(pkg *types.Package) string {
		return strings.TrimSuffix(e.getQualifier(pkg.Path(), pkg.Name(), at), ".")
	})
	return quotedTag.ReplaceAllStringFunc(name, func(quoted string) string {
		if tag, err := strconv.Unquote(quoted); err == nil && strconv.CanBackquote(tag) {
			return "`" + tag + "`"
		}
		return quoted
	})
}

// quotedTag matches a struct tag as go/types prints it, and as no person would write it.
var quotedTag = regexp.MustCompile(`"(\\.|[^"\\])*"`)

func (e *editor) formatZero(t types.Type, at ast.Node) string {
	switch underlying := t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return e.formatType(t, at) + "{}"
	case *types.Basic:
		switch {
		case underlying.Info()&types.IsString != 0:
			return `""`
		case underlying.Info()&types.IsBoolean != 0:
			return "false"
		}
		return "0"
	}
	return "nil"
}

func (e *editor) formatCodec(codec marshal.Codec, at ast.Node) string {
	switch {
	case codec.Unchecked:
		return e.qualify(source.AdaptersPath, "Unchecked", at) + "(" + e.formatCodec(codec.ForDecoding(), at) + ")"
	case codec.Encoder != nil:
		constructor := map[int]string{1: "MustEncodeWith", 2: "EncodeWith"}[codec.Encoder.Signature().Results().Len()]
		return e.qualify(source.AdaptersPath, constructor, at) + "(" + e.formatCodec(codec.ForDecoding(), at) + ", " + e.formatName(codec.Encoder, at) + ")"
	case codec.Library != "":
		library := e.getQualifier(codec.Library, string(codec.Format), at)
		return e.qualify(source.AdaptersPath, "NewCodec", at) + "(" + strconv.Quote(string(codec.Format)) + ", " + library + "Marshal, " + library + "Unmarshal)"
	case codec.Format == marshal.Protobuf:
		return e.qualify(source.ProtobufPath, "Codec", at) + "()"
	case codec.Format == marshal.Binary:
		return e.qualify(source.AdaptersPath, "Binary", at) + "(" + e.qualify("encoding/binary", codec.ByteOrder, at) + ")"
	}
	return e.qualify(source.AdaptersPath, marshal.Constructors[codec.Format], at) + "()"
}

func (e *editor) formatCodecOption(codec marshal.Codec, at ast.Node) patch.Text {
	return patch.Code("$($)", e.qualifyTyped("WithCodec", at), e.formatCodec(codec, at))
}
