package load

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
)

// A finder turns names into sources. It gives one source for each file, and for each ROS 2 name.
type finder struct {
	include    []string
	shares     []string // the share folder of each ament prefix
	requested  []string // folders
	isInMemory bool     // byName has every source, and no file may be read

	byPath    map[string]*source // under the path first used, and under the real one
	byName    map[ros.Name]*source
	indexes   map[string]map[ros.Name]*source // all that is below a folder
	manifests map[string]*manifest
}

func newFinder(include []string) (*finder, error) {
	f := &finder{
		include:   include,
		byPath:    map[string]*source{},
		byName:    map[ros.Name]*source{},
		indexes:   map[string]map[ros.Name]*source{},
		manifests: map[string]*manifest{},
	}
	for _, dir := range include {
		if info, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("include path: %w", err)
		} else if !info.IsDir() {
			return nil, fmt.Errorf("include path %s is not a folder", dir)
		}
	}
	for _, prefix := range filepath.SplitList(os.Getenv("AMENT_PREFIX_PATH")) {
		if prefix != "" {
			f.shares = append(f.shares, filepath.Join(prefix, "share"))
		}
	}
	return f, nil
}

// request returns the sources that the user's paths stand for, and lets them be found by name.
func (f *finder) request(paths []string) ([]*source, error) {
	var sources []*source
	for _, path := range paths {
		files, err := f.expand(filepath.Clean(path))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			src := f.source(file)
			sources = append(sources, src)
			if other := f.byName[src.name]; other != nil && other != src && !src.isIDL() {
				return nil, schema.Errorf(src.start(), "%s is already defined by %s", src.name, other.path)
			}
			if src.name != (ros.Name{}) {
				f.byName[src.name] = src
			}
		}
	}
	return sources, nil
}

func (f *finder) expand(path string) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.IsDir() && !isSchemaFile(path):
		return nil, fmt.Errorf("%s is not an .idl, .msg, .srv or .action file", path)
	case !info.IsDir():
		return []string{path}, nil
	}
	f.requested = append(f.requested, path)
	files, err := filesBelow(path)
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no .idl, .msg, .srv or .action files", path)
	}
	return files, err
}

func isSchemaFile(path string) bool {
	return kindOf(path) != "" || strings.EqualFold(filepath.Ext(path), ".idl")
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// filesBelow returns the schema files in and below a folder, in order. It skips what is hidden, and
// goes on past what it cannot read, returning the first such error.
func filesBelow(dir string) (files []string, firstErr error) {
	root := dir + string(filepath.Separator) // so that a link to a folder is followed
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			firstErr = cmp.Or(firstErr, err)
		case path != root && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case isSchemaFile(path) && isFile(path) && originalOf(path) == path:
			files = append(files, path)
		}
		return nil
	})
	return files, firstErr
}

// originalOf returns the file from which ROS 2's build made the given one, or else that one.
// An installation has Name.idl beside each definition, and Name_Request.msg beside Name.srv.
func originalOf(path string) string {
	var originals []string
	switch base := stem(path); filepath.Ext(path) {
	case ".idl":
		if kind := filepath.Base(filepath.Dir(path)); ros.IsKind(kind) {
			originals = []string{base + "." + kind}
		}
	case ".msg":
		for _, suffix := range []string{"_Request", "_Response", "_Event"} {
			if service, ok := strings.CutSuffix(base, suffix); ok {
				originals = append(originals, service+".srv")
			}
		}
	}
	if i := slices.IndexFunc(originals, isFile); i >= 0 {
		return originals[i]
	}
	return path
}

func (f *finder) source(path string) *source {
	if src := f.byPath[path]; src != nil {
		return src
	}
	// If these fail then so will reading the file, with a better error.
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	resolved = cmp.Or(resolved, path)
	src := f.byPath[resolved]
	if src == nil {
		src = &source{path: path}
		folder := filepath.Dir(absolute)
		if kind := cmp.Or(kindOf(path), filepath.Base(folder)); ros.IsKind(kind) {
			src.name = ros.Name{Kind: kind, Name: stem(filepath.Base(path))}
			src.root, src.name.Package = f.packageOf(folder)
		}
	}
	f.byPath[path], f.byPath[resolved] = src, src
	return src
}

// packageOf returns the folder and the name of the ROS 2 package whose files are in dir. The folder
// is the one above msg, srv or action, unless a package.xml further up claims the interfaces.
func (f *finder) packageOf(dir string) (root, name string) {
	root = dir
	if parent := filepath.Dir(dir); ros.IsKind(filepath.Base(dir)) {
		root = parent
	} else if ros.IsKind(filepath.Base(parent)) {
		root = filepath.Dir(parent)
	}
	for above := root; ; above = filepath.Dir(above) {
		m, known := f.manifests[above]
		if !known {
			m = readManifest(above)
			f.manifests[above] = m
		}
		if m != nil && (above == root || m.hasInterfaces()) {
			return above, m.Name
		}
		if m != nil || above == filepath.Dir(above) {
			return root, filepath.Base(root)
		}
	}
}

// findInterface returns the definition of name for user, which may be nil.
func (f *finder) findInterface(name ros.Name, user *source) (*source, error) {
	if src := f.byName[name]; src != nil {
		return src, nil
	}
	var sought []string
	src := f.seekInterface(name, user, &sought)
	if text, ok := ros.Builtin(name); ok && src == nil {
		src = &source{path: name.String() + ".msg", name: name, text: &text}
		f.byPath[src.path] = src
	}
	if src == nil {
		return nil, f.notFound(name.String(), sought)
	}
	f.byName[name] = src
	return src, nil
}

// seekInterface looks in the user's own package, below the include paths, in the packages beside the
// user's, and in the ament prefixes. It notes each place in sought.
func (f *finder) seekInterface(name ros.Name, user *source, sought *[]string) *source {
	var beside []string
	if user != nil && user.root != "" {
		if user.name.Package == name.Package {
			*sought = append(*sought, user.root)
			if src := cmp.Or(f.inPackage(user.root, name), f.inFolder(filepath.Dir(user.path), name)); src != nil {
				return src
			}
			if src := f.below(user.root, name); src != nil {
				return src
			}
		} else {
			beside = []string{filepath.Dir(user.root)}
		}
	}
	for _, dir := range f.include {
		*sought = append(*sought, dir)
		if src := cmp.Or(f.inPackage(filepath.Join(dir, name.Package), name), f.inPackage(filepath.Join(dir, "share", name.Package), name)); src != nil {
			return src
		}
		if src := f.below(dir, name); src != nil {
			return src
		}
	}
	for _, dir := range slices.Concat(beside, f.shares) {
		*sought = append(*sought, dir)
		root := filepath.Join(dir, name.Package)
		if src := f.inPackage(root, name); src != nil {
			return src
		}
		if src := f.below(root, name); src != nil {
			return src
		}
	}
	return nil
}

func (f *finder) inPackage(root string, name ros.Name) *source {
	return f.inFolder(filepath.Join(root, name.Kind), name)
}

func (f *finder) inFolder(dir string, name ros.Name) *source {
	for _, extension := range []string{name.Kind, "idl"} {
		if path := filepath.Join(dir, name.Name+"."+extension); isFile(path) && f.source(path).name == name {
			return f.source(path)
		}
	}
	return nil
}

// below searches a whole tree, such as a workspace of several repositories.
func (f *finder) below(dir string, name ros.Name) *source {
	if f.indexes[dir] == nil {
		f.indexes[dir] = map[ros.Name]*source{}
		files, _ := filesBelow(dir) // what cannot be read is reported as not found
		for _, path := range slices.Backward(files) {
			src := f.source(path)
			f.indexes[dir][src.name] = src
		}
	}
	return f.indexes[dir][name]
}

// findInclude returns the file that user includes. A ROS 2 definition stands in for its IDL.
func (f *finder) findInclude(name string, user *source) (*source, error) {
	var rosName ros.Name
	if parts := strings.Split(stem(name), "/"); len(parts) == 3 && ros.IsKind(parts[1]) {
		rosName = ros.Name{Package: parts[0], Kind: parts[1], Name: parts[2]}
	}
	if f.isInMemory && rosName.Name == "" {
		return nil, f.notFound(fmt.Sprintf("%.80q", name), nil)
	} else if f.isInMemory {
		return f.findInterface(rosName, nil)
	}
	dirs := slices.Concat([]string{filepath.Dir(user.path)}, f.include, f.requested)
	if filepath.IsAbs(name) {
		dirs = []string{"/"}
	}
	if src := f.byName[rosName]; src != nil {
		return src, nil
	}
	if src := f.firstIn(dirs, name); src != nil {
		if src.name == rosName && rosName.Name != "" {
			f.byName[rosName] = src
		}
		return src, nil
	}
	if rosName.Name != "" {
		return f.findInterface(rosName, user)
	}
	if src := f.firstIn(f.shares, name); src != nil {
		return src, nil
	}
	return nil, f.notFound(fmt.Sprintf("%q", name), slices.Concat(dirs, f.shares))
}

func (f *finder) firstIn(dirs []string, name string) *source {
	for _, dir := range dirs {
		if path := originalOf(filepath.Join(dir, name)); isFile(path) {
			return f.source(path)
		}
	}
	return nil
}

func (f *finder) notFound(what string, sought []string) error {
	if f.isInMemory {
		return fmt.Errorf("%s %w", what, ErrNotFound)
	}
	where, advice := "", "add its folder to the include paths (-I)"
	if len(sought) > 0 {
		where = " in " + strings.Join(slices.Compact(sought), ", ")
	}
	if len(f.shares) == 0 {
		advice += ", or set AMENT_PREFIX_PATH"
	}
	return fmt.Errorf("%s %w%s: %s", what, ErrNotFound, where, advice)
}
