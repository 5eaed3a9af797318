// Package outdir puts generated files into a folder: all of them, or none.
package outdir

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// A File is one generated file.
type File struct {
	Path string // relative to the folder, with forward slashes
	Text []byte // its first line says that ddsbus generated it
}

var generatedMark = regexp.MustCompile(`\A.*[Gg]enerated by ddsbus`)

// Write creates or replaces the files below dir. It replaces only files that ddsbus generated, and
// does not touch those that are up to date. Every file is written aside before any is moved into
// place, so a failure leaves dir as it was.
func Write(dir string, files []File) error {
	var s staging
	for _, file := range files {
		if err := s.add(filepath.Join(dir, filepath.FromSlash(file.Path)), file.Text); err != nil {
			s.discard()
			return err
		}
	}
	for _, m := range s.moves {
		if err := os.Rename(m.from, m.to); err != nil {
			s.discard()
			return err
		}
	}
	return nil
}

type staging struct {
	moves   []move
	created []string // folders and files, each after its parent
}

type move struct{ from, to string }

func (s *staging) add(path string, text []byte) error {
	switch old, err := os.ReadFile(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case bytes.Equal(old, text):
		return nil
	case !generatedMark.Match(old):
		return fmt.Errorf("%s is in the way, and ddsbus did not generate it; move it, or choose another output folder", path)
	}
	dir := filepath.Dir(path)
	if err := s.makeFolder(dir); err != nil {
		return err
	}
	aside := filepath.Join(dir, ".ddsbus-"+rand.Text())
	s.created, s.moves = append(s.created, aside), append(s.moves, move{aside, path})
	return os.WriteFile(aside, text, 0o666)
}

func (s *staging) makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return err
	}
	if err := s.makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	// Another run may be filling the same folder.
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	s.created = append(s.created, dir)
	return nil
}

func (s *staging) discard() {
	for _, path := range slices.Backward(s.created) {
		_ = os.Remove(path) // the first error is the one to report
	}
}
