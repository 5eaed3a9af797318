package mcap

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// formatSplitPath names one file of the split recording at path.
func formatSplitPath(path string, index int) string {
	return fmt.Sprintf("%s_%d.mcap", strings.TrimSuffix(path, ".mcap"), index)
}

// findSplitFiles returns the files of the split recording at path, in order.
func findSplitFiles(path string) []numberedFile {
	directory, name := filepath.Split(path)
	series, _ := listSeries(cmp.Or(directory, ".")) // the caller's error about path is the clearer one
	return series[strings.TrimSuffix(name, ".mcap")+".mcap"]
}

// prepareSplitFiles leaves no file that a reader would take for the new split recording at path, or for a
// part of it. If overwrites is set, it removes the old recording. A file after a gap in the numbers may be
// unrelated, so it is an error all the same. With fs.ErrExist nothing has been removed.
func prepareSplitFiles(path string, overwrites bool) error {
	var oldPaths []string
	if info, err := os.Lstat(path); err == nil {
		if !overwrites || !info.Mode().IsRegular() {
			return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
		}
		oldPaths = append(oldPaths, path)
	}
	lastNumber := 0
	for _, f := range findSplitFiles(path) {
		if !overwrites {
			return &fs.PathError{Op: "create", Path: f.path, Err: fs.ErrExist}
		}
		if f.number > lastNumber+1 {
			return fmt.Errorf("%s follows a gap in the numbers, so it is not overwritten: %w", f.path, fs.ErrExist)
		}
		oldPaths, lastNumber = append(oldPaths, f.path), f.number
	}
	for _, oldPath := range oldPaths {
		if err := os.Remove(oldPath); err != nil {
			return err
		}
	}
	return nil
}

type numberedFile struct {
	path   string
	number int // -1 if it has none
}

// listSeries groups the files of a directory by name, so that run.mcap has run_0.mcap and run_1.mcap, in
// that order. A file run.mcap is a group of its own, under another key.
func listSeries(directory string) (map[string][]numberedFile, error) {
	const maxLikelyIndex = 99999 // a greater number is a date or the like, unless there are that many files
	entries, err := os.ReadDir(directory)
	series := map[string][]numberedFile{}
	for _, entry := range entries {
		name, extension := entry.Name(), filepath.Ext(entry.Name())
		key, number := "/"+name, -1
		if prefix, digits, ok := strings.CutLast(strings.TrimSuffix(name, extension), "_"); ok {
			parsed, err := strconv.Atoi(digits)
			if err == nil && strconv.Itoa(parsed) == digits && 0 <= parsed && parsed <= max(maxLikelyIndex, len(entries)) {
				key, number = prefix+extension, parsed
			}
		}
		if !entry.IsDir() && !strings.HasPrefix(name, ".") {
			series[key] = append(series[key], numberedFile{filepath.Join(directory, name), number})
		}
	}
	for _, files := range series {
		slices.SortFunc(files, func(a, b numberedFile) int { return cmp.Compare(a.number, b.number) })
	}
	return series, err
}

func getPaths(files []numberedFile) (paths []string, gaps []error) {
	expected := 0
	for _, f := range files {
		if f.number > expected {
			gaps = append(gaps, fmt.Errorf("the split recording has no file with the number %d, before %s: %w", expected, f.path, fs.ErrNotExist))
		}
		paths, expected = append(paths, f.path), f.number+1
	}
	return paths, gaps
}
