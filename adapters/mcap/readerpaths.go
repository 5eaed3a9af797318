package mcap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/textfile"
)

const (
	convertAdvice = `convert it to MCAP with chunk compression, using "ros2 bag convert"`
	sqliteProblem = "it is in rosbag2's sqlite3 format; " + convertAdvice
)

var errMessageCompression = fmt.Errorf("%w: rosbag2 compressed each of its messages; %s", ErrFormat, convertAdvice)

// identifyFormat describes a file that may be mistaken for a recording, given its first bytes.
func identifyFormat(start []byte) string {
	for _, format := range []struct{ magic, problem string }{
		{"SQLite format 3", sqliteProblem},
		{"#ROSBAG", `it is a ROS 1 bag; convert it with "mcap convert"`},
		{"\x28\xb5\x2f\xfd", "it is compressed with zstd; decompress it first"},
		{"\x1f\x8b", "it is compressed with gzip; decompress it first"},
		{"version https://git-lfs", `it is a Git LFS pointer; run "git lfs pull"`},
		{"rosbag2_bagfile", "it is the metadata of a rosbag2 directory; name the directory"},
	} {
		if bytes.HasPrefix(start, []byte(format.magic)) {
			return format.problem
		}
	}
	return ""
}

// listFiles returns the files of the recording at path, in order, and an error for each gap in their numbers.
func listFiles(path string) (paths []string, gaps []error, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if files := findSplitFiles(path); files != nil {
			paths, gaps = getPaths(files)
			return paths, gaps, nil
		}
		return nil, nil, err
	case err != nil:
		return nil, nil, err
	case !info.IsDir():
		return []string{path}, nil, nil
	}
	if paths, err = readBagMetadata(path); !errors.Is(err, fs.ErrNotExist) {
		return paths, nil, err
	}
	return listDirectory(path)
}

// listDirectory finds the one recording in a directory. rosbag2 writes metadata.yaml last, so a recorder
// that was killed leaves none.
func listDirectory(directory string) (paths []string, gaps []error, err error) {
	series, err := listSeries(directory)
	if err != nil {
		return nil, nil, err
	}
	var recordings [][]numberedFile
	hasSQLite := false
	for name, files := range series {
		if hasSQLite = hasSQLite || filepath.Ext(name) == ".db3"; strings.EqualFold(filepath.Ext(name), ".mcap") {
			recordings = append(recordings, files)
		}
	}
	switch {
	case len(recordings) == 1:
		paths, gaps = getPaths(recordings[0])
		return paths, gaps, nil
	case len(recordings) > 1:
		return nil, nil, fmt.Errorf("%s: %w: the directory has %d recordings; name one of them", directory, ErrFormat, len(recordings))
	case hasSQLite:
		return nil, nil, fmt.Errorf("%s: %w: %s", directory, ErrFormat, sqliteProblem)
	}
	return nil, nil, fmt.Errorf("%s: %w: the directory has no metadata.yaml and no .mcap file", directory, ErrFormat)
}

// readBagMetadata returns the files that a rosbag2 directory's metadata.yaml lists.
func readBagMetadata(directory string) ([]string, error) {
	path := filepath.Join(directory, "metadata.yaml")
	text, err := readTextFile(path)
	if err != nil {
		return nil, err
	}
	var document struct {
		Bag struct {
			Storage         string   `yaml:"storage_identifier"`
			CompressionMode string   `yaml:"compression_mode"`
			Paths           []string `yaml:"relative_file_paths"`
		} `yaml:"rosbag2_bagfile_information"`
	}
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	bag := document.Bag
	switch mode := strings.ToLower(bag.CompressionMode); {
	case len(bag.Paths) == 0:
		return nil, fs.ErrNotExist // so that the directory is listed instead
	case bag.Storage == "sqlite3":
		return nil, fmt.Errorf("%s: %w: %s", directory, ErrFormat, sqliteProblem)
	case bag.Storage != "mcap" && bag.Storage != "":
		return nil, fmt.Errorf("%s: %w: it has the storage %.40q; %s", directory, ErrFormat, bag.Storage, convertAdvice)
	case mode == "message":
		return nil, fmt.Errorf("%s: %w", directory, errMessageCompression)
	case mode == "file":
		return nil, fmt.Errorf("%s: %w: rosbag2 compressed each of its files; decompress them and name one, or %s", directory, ErrFormat, convertAdvice)
	}
	var paths []string
	isListed := map[string]bool{}
	for _, relativePath := range bag.Paths {
		// Old versions begin each path with the directory's name. No path may leave the directory.
		if name := filepath.Base(relativePath); !isListed[name] {
			paths, isListed[name] = append(paths, filepath.Join(directory, name)), true
		}
	}
	return paths, nil
}

func readTextFile(path string) (string, error) {
	source, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, maxDefinitionSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxDefinitionSize {
		return "", fmt.Errorf("%s: %w: it has more than %d bytes", path, ErrLimit, maxDefinitionSize)
	}
	return textfile.Decode(string(data))
}
