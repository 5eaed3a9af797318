package load

import (
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/internal/textfile"
)

// A source is a file that may be loaded.
type source struct {
	path string
	name ros.Name     // zero for an IDL file that is not placed as a ROS 2 interface is
	root string       // the folder of its ROS 2 package
	text *string      // nil if it is a file
	file *schema.File // nil until loading begins
}

func (s *source) isIDL() bool { return kindOf(s.path) == "" }

// kindOf returns the kind of ROS 2 interface that a file's extension names, or "".
func kindOf(path string) string {
	if kind := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")); ros.IsKind(kind) {
		return kind
	}
	return ""
}

func (s *source) start() schema.Pos { return schema.Pos{File: s.path, Line: 1, Column: 1} }

func (s *source) checkName() error {
	switch {
	case !schema.IsIdentifier(s.name.Name):
		return schema.Errorf(s.start(), "%q cannot be the name of a type: rename the file, as in MyType.%s", s.name.Name, s.name.Kind)
	case !schema.IsIdentifier(s.name.Package):
		return schema.Errorf(s.start(), "%q cannot be the name of a ROS 2 package: put the file in a folder such as my_msgs/%s, or add a package.xml",
			s.name.Package, s.name.Kind)
	}
	return nil
}

// read returns the text of src, and warns if it is not UTF-8.
func (l *loader) read(src *source) (string, error) {
	if src.text != nil {
		return *src.text, nil
	}
	text, err := readText(src.path)
	if !utf8.ValidString(text) {
		l.set.Warnings = append(l.set.Warnings, schema.Errorf(findInvalidByte(src.start(), text),
			"the file is not UTF-8: comments that are not ASCII are omitted, and strings keep their bytes"))
	}
	return text, err
}

// findInvalidByte returns the position of the first byte that is not UTF-8, in text that begins at pos.
func findInvalidByte(pos schema.Pos, text string) schema.Pos {
	for {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size <= 1 {
			return pos
		}
		if text, pos.Column = text[size:], pos.Column+size; r == '\n' {
			pos.Line, pos.Column = pos.Line+1, 1
		}
	}
}

func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, schema.MaxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > schema.MaxFileSize {
		return "", &schema.Error{Pos: schema.Pos{File: path, Line: 1, Column: 1}, Err: schema.ErrFileSize}
	}
	return textfile.Decode(string(data))
}

// A manifest is what matters here of a package.xml.
type manifest struct {
	Name   string   `xml:"name"`
	Groups []string `xml:"member_of_group"`
}

// hasInterfaces reports whether the package says that it defines interfaces.
func (m *manifest) hasInterfaces() bool {
	return slices.ContainsFunc(m.Groups, func(g string) bool { return strings.TrimSpace(g) == "rosidl_interface_packages" })
}

// readManifest returns nil unless the folder has a package.xml that names a package.
func readManifest(dir string) *manifest {
	text, err := readText(filepath.Join(dir, "package.xml"))
	if err != nil {
		return nil
	}
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(text, "")))
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	var m manifest
	if decoder.Decode(&m) != nil || m.Name == "" {
		return nil
	}
	m.Name = strings.TrimSpace(m.Name)
	return &m
}
