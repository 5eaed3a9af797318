package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/sync/errgroup"
)

// A Change is one file's text before and after a migration.
type Change struct {
	Path          string
	Before, After []byte
}

// Diff returns the change as a unified diff of a file with the given name.
func (c Change) Diff(name string) string {
	edits := udiff.Lines(string(c.Before), string(c.After))
	diff, _ := udiff.ToUnified("a/"+name, "b/"+name, string(c.Before), edits, udiff.DefaultContextLines) // The edits are its own.
	return diff
}

// concurrentWrites lets the waits for the disk overlap.
const concurrentWrites = 16

// Write applies the changes, all of them or none. Each file is replaced atomically and keeps its
// mode. It fails if a file has changed since Plan read it.
func (r *Result) Write() error {
	staged := make([]stagedFile, len(r.Changes))
	defer func() {
		for _, s := range staged {
			os.Remove(s.temp)
		}
	}()
	var staging errgroup.Group
	staging.SetLimit(concurrentWrites)
	for i, c := range r.Changes {
		staging.Go(func() error {
			current, err := os.ReadFile(c.Path)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			if !bytes.Equal(current, c.Before) {
				return fmt.Errorf("%s has changed since it was read", c.Path)
			}
			staged[i], err = stage(c.Path, c.After)
			return err
		})
	}
	if err := staging.Wait(); err != nil {
		return err
	}
	for i, s := range staged {
		if err := s.commit(); err != nil {
			return errors.Join(err, restore(r.Changes[:i]))
		}
	}
	return nil
}

// A stagedFile is new text beside the file that it will replace.
type stagedFile struct{ temp, target string }

func (s stagedFile) commit() error { return os.Rename(s.temp, s.target) }

func stage(path string, text []byte) (stagedFile, error) {
	mode := fs.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode()
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".migrate-lint-*")
	if err != nil {
		return stagedFile{}, fmt.Errorf("write %s: %w", path, err)
	}
	_, err = temp.Write(text)
	if err = errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		os.Remove(temp.Name())
		return stagedFile{}, fmt.Errorf("write %s: %w", path, err)
	}
	return stagedFile{temp.Name(), path}, nil
}

func restore(changes []Change) error {
	var errs []error
	for _, c := range changes {
		s, err := stage(c.Path, c.Before)
		if err == nil {
			err = s.commit()
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
