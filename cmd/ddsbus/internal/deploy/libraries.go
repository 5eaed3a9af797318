package deploy

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// glibcPattern matches the libraries that must come from the same build as the target's dynamic loader.
var glibcPattern = regexp.MustCompile(`^(ld-linux.*|lib(c|m|mvec|dl|pthread|rt|resolv|util|anl)\.so\.\d+)$`)

// An object is a program or a shared library.
type object struct {
	path         string
	architecture Architecture
	needed       []string // sonames, without glibc's
	rPath        []string // DT_RPATH, with $ORIGIN expanded; empty if there is a DT_RUNPATH, which overrides it
	runPath      []string // DT_RUNPATH, with $ORIGIN expanded
	glibcVersion string   // the newest that a symbol needs, such as "2.34"
}

func readObject(path string) (object, error) {
	file, err := elf.Open(path)
	if _, isMalformed := errors.AsType[*elf.FormatError](err); isMalformed || errors.Is(err, io.EOF) {
		return object{}, fmt.Errorf("%s is not a Linux program or library: %w", path, err)
	} else if err != nil {
		return object{}, err
	}
	defer file.Close()
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return object{}, err
	}
	o := object{path: resolved}
	if err := o.readDynamicSection(file); err != nil {
		return object{}, fmt.Errorf("%s: %w", path, err)
	}
	return o, nil
}

func (o *object) readDynamicSection(file *elf.File) (err error) {
	if o.architecture, err = findArchitecture(file.Machine); err != nil {
		return err
	}
	if o.needed, err = file.ImportedLibraries(); err != nil {
		return err
	}
	o.needed = slices.DeleteFunc(o.needed, glibcPattern.MatchString)
	if o.runPath, err = o.readSearchPath(file, elf.DT_RUNPATH); err == nil && len(o.runPath) == 0 {
		o.rPath, err = o.readSearchPath(file, elf.DT_RPATH)
	}
	if err != nil {
		return err
	}
	symbols, err := file.ImportedSymbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return err
	}
	for _, symbol := range symbols {
		if version, ok := strings.CutPrefix(symbol.Version, "GLIBC_"); ok {
			o.glibcVersion = selectNewerVersion(o.glibcVersion, version)
		}
	}
	return nil
}

func (o *object) readSearchPath(file *elf.File, tag elf.DynTag) (directories []string, _ error) {
	origin := strings.NewReplacer("$ORIGIN", filepath.Dir(o.path), "${ORIGIN}", filepath.Dir(o.path))
	lists, err := file.DynString(tag)
	for _, list := range lists {
		directories = append(directories, filepath.SplitList(origin.Replace(list))...)
	}
	return directories, err
}

func selectNewerVersion(a, b string) string {
	if semver.Compare("v"+b, "v"+a) > 0 {
		return b
	}
	return a
}

// listSystemDirectories returns where libraries of the architecture are installed: on this machine,
// or in the sysroot of PrepareCrossBuild.
func listSystemDirectories(architecture Architecture) (directories []string) {
	if sysroot, err := getSysrootDirectory(architecture); err == nil && !architecture.isNative() {
		for _, directory := range architecture.listLibraryDirectories() {
			directories = append(directories, filepath.Join(sysroot, directory))
		}
		directories = append(directories, filepath.Join("/usr", architecture.triplet, "lib")) // the cross compiler's
	}
	configFiles, _ := filepath.Glob("/etc/ld.so.conf.d/*.conf") // the pattern is valid
	for _, name := range append(configFiles, "/etc/ld.so.conf") {
		text, _ := os.ReadFile(name) // the loader skips an unreadable file too
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); filepath.IsAbs(line) {
				directories = append(directories, line)
			}
		}
	}
	return append(directories, architecture.listLibraryDirectories()...)
}

// findLibraries adds to libraries, by soname, all that the dependent needs, directly or not.
// inheritedRPath has the DT_RPATH of each object that loads it. The search order is that of ld.so(8).
func findLibraries(libraries map[string]object, dependent object, inheritedRPath []string) error {
	rPath := slices.Concat(dependent.rPath, inheritedRPath)
	searchPath := slices.Concat(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), dependent.runPath, listSystemDirectories(dependent.architecture))
	if len(dependent.runPath) == 0 {
		searchPath = slices.Concat(rPath, searchPath)
	}
	for _, soname := range dependent.needed {
		if _, isAdded := libraries[soname]; isAdded {
			continue // the loader also takes the first library of each soname
		}
		library, err := findLibrary(soname, dependent, searchPath)
		if err != nil {
			return err
		}
		if err := addLibrary(libraries, soname, library, rPath); err != nil {
			return err
		}
	}
	return nil
}

func findLibrary(soname string, dependent object, searchPath []string) (object, error) {
	if strings.Contains(soname, "/") {
		return object{}, fmt.Errorf("%s names the library %s by its path; link that library with a soname", dependent.path, soname)
	}
	for _, directory := range searchPath {
		if library, err := readObject(filepath.Join(directory, soname)); err == nil && library.architecture == dependent.architecture {
			return library, nil
		}
	}
	return object{}, fmt.Errorf("%s needs %s for %s, which was not found; add its directory to LD_LIBRARY_PATH",
		dependent.path, soname, dependent.architecture.name)
}

// addLibrary adds a library with its dependencies and, for Cyclone DDS, the security plugins that
// it loads at run time.
func addLibrary(libraries map[string]object, name string, library object, inheritedRPath []string) error {
	libraries[name] = library
	if strings.HasPrefix(name, "libddsc.so") {
		directory := filepath.Dir(library.path)
		for _, pattern := range []string{"libdds_security_*.so", "libddsc*/libdds_security_*.so"} {
			paths, _ := fs.Glob(os.DirFS(directory), pattern) // the patterns are valid
			for _, path := range paths {
				plugin, err := readObject(filepath.Join(directory, path))
				if err != nil {
					return err
				}
				if err := addLibrary(libraries, filepath.Base(path), plugin, inheritedRPath); err != nil {
					return err
				}
			}
		}
	}
	return findLibraries(libraries, library, inheritedRPath)
}
