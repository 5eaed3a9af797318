package deploy

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// A Summary describes a bundle that has been written.
type Summary struct {
	Architecture string
	Libraries    []string
	// GlibcVersion is the oldest glibc that runs the bundle, or "" if it needs none.
	GlibcVersion string
}

// WriteBundle copies the programs to outputDirectory/bin, and every shared library that they need
// but glibc to outputDirectory/lib. The copies find those libraries wherever the directory is moved.
func WriteBundle(outputDirectory string, programPaths []string) (Summary, error) {
	programs, libraries, err := planBundle(programPaths)
	if err != nil {
		return Summary{}, err
	}
	if _, err := exec.LookPath("patchelf"); err != nil && len(libraries) > 0 {
		return Summary{}, errors.New("patchelf is not installed; run: sudo apt install patchelf")
	}
	summary := Summary{Libraries: slices.Sorted(maps.Keys(libraries))}
	for subdirectory, objects := range map[string]map[string]object{"bin": programs, "lib": libraries} {
		for name, o := range objects {
			// A program's DT_RPATH also serves its libraries, unless they have a run path of their own.
			needsRunPath := len(o.rPath)+len(o.runPath) > 0 || subdirectory == "bin" && len(o.needed) > 0
			if err := copyObject(o.path, filepath.Join(outputDirectory, subdirectory, name), needsRunPath); err != nil {
				return Summary{}, err
			}
			summary.Architecture, summary.GlibcVersion = o.architecture.name, selectNewerVersion(summary.GlibcVersion, o.glibcVersion)
		}
	}
	return summary, nil
}

// planBundle returns the programs and their libraries, by file name.
func planBundle(programPaths []string) (programs, libraries map[string]object, err error) {
	programs, libraries = map[string]object{}, map[string]object{}
	for _, path := range programPaths {
		program, err := readObject(path)
		if err != nil {
			return nil, nil, err
		}
		for name, other := range programs {
			if other.architecture != program.architecture {
				return nil, nil, fmt.Errorf("%s is for %s and %s for %s; bundle them apart", path, program.architecture.name, name, other.architecture.name)
			}
			if name == filepath.Base(path) {
				return nil, nil, fmt.Errorf("two programs are named %s", name)
			}
		}
		programs[filepath.Base(path)] = program

		needed := map[string]object{}
		if err := findLibraries(needed, program, nil); err != nil {
			return nil, nil, err
		}
		for name, library := range needed {
			if other, isShared := libraries[name]; isShared && other.path != library.path {
				return nil, nil, fmt.Errorf("the programs need two files as %s, %s and %s; bundle them apart", name, other.path, library.path)
			}
			libraries[name] = library
		}
	}
	return programs, libraries, nil
}

// copyObject replaces the destination by renaming, since that may be the source or a running program.
func copyObject(source, destination string, needsRunPath bool) error {
	contents, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(destination), 0o755); err != nil {
		return err
	}
	temporary, err := filepath.Abs(destination + ".partial")
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	if err := os.WriteFile(temporary, contents, 0o755); err != nil {
		return err
	}
	if needsRunPath {
		// Otherwise patchelf 0.14 overwrites the old path, whose end the linker may share with a symbol's name.
		if err := runTool("patchelf", "--remove-rpath", temporary); err != nil {
			return err
		}
		if err := runTool("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", temporary); err != nil {
			return err
		}
	}
	return os.Rename(temporary, destination)
}
