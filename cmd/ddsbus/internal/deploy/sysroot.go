package deploy

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// getSysrootDirectory returns where the packages of another architecture are unpacked.
func getSysrootDirectory(architecture Architecture) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "ddsbus", "sysroot-"+architecture.name), err
}

var packageNamePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+$`)

// populateSysroot unpacks the packages and their dependencies, unless the sysroot has them already.
// It needs no privileges and changes none of the system's packages.
func populateSysroot(sysroot string, architecture Architecture, packages []string, progress io.Writer) error {
	for _, name := range packages {
		if !packageNamePattern.MatchString(name) {
			return fmt.Errorf("%q is not the name of a Debian package", name)
		}
	}
	if err := os.MkdirAll(sysroot, 0o755); err != nil {
		return err
	}
	// The manifest lists the packages that were unpacked completely, and its lock admits one writer.
	manifest, err := os.OpenFile(filepath.Join(sysroot, "packages.txt"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer manifest.Close()
	if err := unix.Flock(int(manifest.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	listed, err := io.ReadAll(manifest)
	if err != nil {
		return err
	}
	present := strings.Fields(string(listed))
	missing := slices.DeleteFunc(slices.Clone(packages), func(name string) bool { return slices.Contains(present, name) })
	if len(missing) == 0 {
		return nil
	}

	fmt.Fprintf(progress, "Downloading %s for %s to %s\n", strings.Join(missing, ", "), architecture.name, sysroot)
	stateDirectory, err := os.MkdirTemp("", "ddsbus-apt-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stateDirectory)
	// Those that are present are fetched again, so that all come from one state of the archive.
	archives, err := downloadPackages(stateDirectory, architecture, append(present, missing...))
	if err != nil {
		return err
	}
	for _, archive := range archives {
		if err := runTool("dpkg-deb", "--extract", archive, sysroot); err != nil {
			return err
		}
	}
	if err := makeLinksRelative(sysroot); err != nil {
		return err
	}
	// Where packages put everything below /usr, the loader and linker scripts still name /lib.
	for _, name := range []string{"lib", "lib64"} {
		if err := os.Symlink("usr/"+name, filepath.Join(sysroot, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	_, err = fmt.Fprintln(manifest, strings.Join(missing, "\n"))
	return err
}

// downloadPackages runs apt-get with all of its state in stateDirectory, and returns the .deb files.
func downloadPackages(stateDirectory string, architecture Architecture, packages []string) ([]string, error) {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return nil, fmt.Errorf("it needs Debian or Ubuntu; on another system, build in a container of one: %w", err)
	}
	osRelease, _ := os.ReadFile("/etc/os-release") // without it, the system's own sources are used
	sources := formatUbuntuSources(string(osRelease), architecture)
	config := fmt.Sprintf(`APT::Architecture %q;
#clear APT::Architectures;
APT::Architectures { %[1]q; };
Dir::State %q;
Dir::State::status "%[2]s/status";
Dir::Cache %[2]q;
Acquire::Languages "none";
APT::Sandbox::User "root";
// The system's hooks would work on the system's own state.
#clear APT::Update;
#clear DPkg;
#clear Acquire::IndexTargets::deb::DEP-11;
`, architecture.name, stateDirectory)
	if sources != "" {
		config += fmt.Sprintf("Dir::Etc::SourceList \"%s/sources.list\";\nDir::Etc::SourceParts \"-\";\n", stateDirectory)
	}
	for name, text := range map[string]string{"apt.conf": config, "sources.list": sources, "status": ""} {
		if err := os.WriteFile(filepath.Join(stateDirectory, name), []byte(text), 0o644); err != nil {
			return nil, err
		}
	}
	for _, name := range []string{"lists/partial", "archives/partial"} {
		if err := os.MkdirAll(filepath.Join(stateDirectory, name), 0o755); err != nil {
			return nil, err
		}
	}

	options := []string{"--config-file", filepath.Join(stateDirectory, "apt.conf"), "-qq"}
	// One unreachable source fails the update, though the packages may come from another.
	updateErr := runTool("apt-get", append(options, "update")...)
	if err := runTool("apt-get", slices.Concat(options, []string{"install", "--download-only", "--no-install-recommends"}, packages)...); err != nil {
		return nil, errors.Join(updateErr, err)
	}
	return filepath.Glob(filepath.Join(stateDirectory, "archives", "*.deb"))
}

// formatUbuntuSources returns apt's sources for Ubuntu and its derivatives, which keep each
// architecture on a server of its own. For another system it returns "".
func formatUbuntuSources(osRelease string, architecture Architecture) string {
	match := regexp.MustCompile(`(?m)^UBUNTU_CODENAME="?(\w+)`).FindStringSubmatch(osRelease)
	if match == nil {
		return ""
	}
	server := "http://ports.ubuntu.com/ubuntu-ports"
	if architecture.name == "amd64" {
		server = "http://archive.ubuntu.com/ubuntu"
	}
	prefix := "deb [signed-by=/usr/share/keyrings/ubuntu-archive-keyring.gpg] " + server + " " + match[1]
	return prefix + " main universe\n" + prefix + "-updates main universe\n"
}

// makeLinksRelative keeps the sysroot's absolute symbolic links from leading to this machine's files.
func makeLinksRelative(sysroot string) error {
	return filepath.WalkDir(sysroot, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, err := os.Readlink(path)
		if err != nil || !filepath.IsAbs(target) {
			return err
		}
		relative, err := filepath.Rel(filepath.Dir(path), filepath.Join(sysroot, target))
		if err != nil {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
		return os.Symlink(relative, path)
	})
}

func runTool(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, strings.TrimSpace(string(out)))
	}
	return nil
}
