package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// loadImports reads the types of what the modules import, or may come to.
func (w *Workspace) loadImports(ctx context.Context, list packages.Config, cfg Config) error {
	wanted := map[string]bool{}
	for _, l := range w.listed {
		for _, file := range l.files {
			for _, path := range ImportPaths(file.Syntax) {
				wanted[path] = true
			}
		}
	}
	for _, l := range w.listed {
		delete(wanted, l.path)
	}
	delete(wanted, "C")
	paths := slices.Concat(slices.Sorted(maps.Keys(wanted)), cfg.Standard)

	var libraries []string
	for _, path := range paths {
		libraries = append(libraries, cfg.Libraries[path]...)
	}
	if len(libraries) > 0 {
		scratch, err := os.MkdirTemp("", "migrate-lint")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		if list.BuildFlags, err = w.require(ctx, libraries, list.BuildFlags, scratch); err != nil {
			return fmt.Errorf("add the modules that the typed API needs: %w", err)
		}
		paths = append(paths, libraries...)
	}

	list.Tests, list.Mode = false, packages.NeedName|packages.NeedFiles|packages.NeedImports|packages.NeedTypes
	pkgs, err := packages.Load(&list, paths...)
	if err != nil {
		return fmt.Errorf("load imported packages: %w", err)
	}
	w.imported = map[string]*packages.Package{}
	for _, pkg := range pkgs {
		w.imported[pkg.PkgPath] = pkg
	}
	// A rewrite may name a type that the code only got from another package's signatures.
	for _, pkg := range pkgs {
		for _, indirect := range pkg.Types.Imports() {
			if w.imported[indirect.Path()] == nil {
				indirect.MarkComplete()
				w.imported[indirect.Path()] = &packages.Package{Types: indirect}
			}
		}
	}
	return nil
}

// require returns build flags under which the module can import the libraries. If go.mod lacks a
// module for that, the flags name a copy in scratch that the go command has completed.
func (w *Workspace) require(ctx context.Context, libraries, flags []string, scratch string) ([]string, error) {
	// Only a package of the module itself makes the go command insist on a complete go.mod.
	const probe = "migratelintprobe"
	importer := filepath.Join(scratch, "importer.go")
	overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{filepath.Join(w.root, probe, "importer.go"): importer}}) // Strings always encode.
	err := errors.Join(
		os.WriteFile(importer, []byte("package "+probe+"\nimport _ \""+strings.Join(libraries, "\"\nimport _ \"")+"\"\n"), 0o600),
		os.WriteFile(filepath.Join(scratch, "overlay.json"), overlay, 0o600),
	)
	if err != nil {
		return nil, err
	}
	// A package that merely fails to build here, as without cgo, has a directory.
	list := func(flags []string) error {
		args := []string{"list", "-e", "-deps", "-f={{if not .Dir}}{{with .Error}}{{.}}{{end}}{{end}}", "-overlay=" + filepath.Join(scratch, "overlay.json")}
		missing, err := goCommand(ctx, w.root, slices.Concat(args, flags, []string{"./" + probe})...)
		if missing != "" {
			return errors.New(strings.TrimSpace(missing))
		}
		return err
	}
	if list(flags) == nil {
		return flags, nil
	}

	manifests := []string{"go.mod", "go.sum"}
	for _, name := range manifests {
		text, err := os.ReadFile(filepath.Join(w.root, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(scratch, name), text, 0o600); err != nil {
			return nil, err
		}
	}
	flags = append(slices.Clip(flags), "-mod=mod", "-modfile="+filepath.Join(scratch, "go.mod"))
	if err := list(flags); err != nil {
		return nil, err
	}
	w.Manifests = map[string][]byte{}
	for _, name := range manifests {
		if w.Manifests[filepath.Join(w.root, name)], err = os.ReadFile(filepath.Join(scratch, name)); err != nil {
			return nil, err
		}
	}
	return flags, nil
}

func goCommand(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}

func (w *Workspace) importedTypes(path string) (*types.Package, error) {
	pkg := w.imported[path]
	switch {
	case path == "unsafe":
		return types.Unsafe, nil
	case pkg == nil:
		return nil, errors.New("no module provides it")
	case len(pkg.GoFiles) == 0 && len(pkg.Errors) > 0:
		return nil, errors.New(pkg.Errors[0].Msg)
	}
	return pkg.Types, nil
}
