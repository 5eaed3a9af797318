package outdir

import (
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// A Package is what a folder is to Go.
type Package struct {
	ImportPath string // "" if no go.mod encloses the folder
	Name       string // that of the Go files in the folder, or else the folder's own
}

// FindPackage describes dir, which need not exist yet.
func FindPackage(dir string) (Package, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Package{}, err
	}
	pkg := Package{Name: strings.ToLower(filepath.Base(dir))}
	// Files that do not parse, or that disagree, are for the compiler to report.
	if existing, _ := build.ImportDir(dir, 0); existing.Name != "" {
		pkg.Name = existing.Name
	}
	pkg.ImportPath, err = importPath(dir)
	return pkg, err
}

func importPath(dir string) (string, error) {
	goMod := filepath.Join(dir, "go.mod")
	text, err := os.ReadFile(goMod)
	if err == nil {
		if module := modfile.ModulePath(text); module != "" {
			return module, nil
		}
		return "", fmt.Errorf("%s names no module", goMod)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if filepath.Dir(dir) == dir {
		return "", nil
	}
	parent, err := importPath(filepath.Dir(dir))
	if parent == "" {
		return "", err
	}
	return path.Join(parent, filepath.Base(dir)), nil
}
