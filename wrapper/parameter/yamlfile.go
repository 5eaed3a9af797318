package parameter

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/rosparam"
	"github.com/ddsbus/ddsbus/internal/textfile"
)

func init() { rosparam.SetParser(rosparam.Parser{ParseValue: parseValueText, ReadFile: readFile}) }

const (
	// parametersKey ends a node's name, and has its parameters.
	parametersKey = "ros__parameters"
	maxFileSize   = 16 << 20
	// maxTotalNameSize bounds the names after expansion, which repeats a key for each name below it.
	maxTotalNameSize = 4 * maxFileSize
)

func readFile(path string) ([]ros2.OverrideSection, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	return parseFile(path, string(data))
}

func parseFile(path, data string) ([]ros2.OverrideSection, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	roots, err := parseDocuments(text)
	if err != nil {
		return nil, err
	}
	p := fileParser{path: path}
	for _, root := range roots {
		if err := p.addNodes("", root); err != nil {
			return nil, err
		}
	}
	return p.sections, nil
}

// A fileParser follows rcl's parse.c: keys above parametersKey join to a node's name with slashes, and keys below
// it to a parameter's name with dots.
type fileParser struct {
	path          string
	sections      []ros2.OverrideSection
	totalNameSize int
}

func (p *fileParser) getPosition(n *yaml.Node) string { return fmt.Sprintf("%s:%d", p.path, n.Line) }

func (p *fileParser) wrapError(n *yaml.Node, cause error) error {
	return fmt.Errorf("%s: %w", p.getPosition(n), cause)
}

// visitEntries calls visit with each key and value of a mapping, whose name is prefix.
func (p *fileParser) visitEntries(prefix string, mapping *yaml.Node, visit func(key, value *yaml.Node) error) error {
	switch mapping.Kind {
	case yaml.MappingNode:
	case yaml.AliasNode:
		return p.wrapError(mapping, errAlias)
	default:
		err := fmt.Errorf("expected a mapping of the form NODE: {%s: {NAME: VALUE}}", parametersKey)
		if mapping.Value != "" { // the quotes show a cause such as a no-break space
			err = fmt.Errorf("%w, not %.80q", err, mapping.Value)
		}
		return p.wrapError(mapping, err)
	}
	for entry := range slices.Chunk(mapping.Content, 2) {
		key, value := entry[0], entry[1]
		if key.Kind != yaml.ScalarNode || key.Value == "" {
			return p.wrapError(key, errors.New("a key must be a name"))
		}
		if p.totalNameSize += len(prefix) + len(key.Value); p.totalNameSize > maxTotalNameSize {
			return p.wrapError(key, fmt.Errorf("the full names total more than the limit of %d MiB", maxTotalNameSize>>20))
		}
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}

func (p *fileParser) addNodes(nodeName string, mapping *yaml.Node) error {
	return p.visitEntries(nodeName, mapping, func(key, value *yaml.Node) error {
		if key.Value != parametersKey {
			return p.addNodes(strings.TrimSuffix(nodeName, "/")+"/"+strings.TrimPrefix(key.Value, "/"), value)
		}
		if nodeName == "" {
			return p.wrapError(key, fmt.Errorf("%s must be below a node name, or /** for every node", parametersKey))
		}
		nodes, err := ros2.ParseNodePattern(nodeName)
		if err != nil {
			return p.wrapError(key, err)
		}
		p.sections = append(p.sections, ros2.OverrideSection{Nodes: nodes})
		return p.addValues("", value)
	})
}

func (p *fileParser) addValues(prefix string, mapping *yaml.Node) error {
	return p.visitEntries(prefix, mapping, func(key, value *yaml.Node) error {
		name := prefix + key.Value
		if value.Kind == yaml.MappingNode {
			return p.addValues(name+".", value)
		}
		decoded, err := decodeValue(value)
		if err != nil {
			return p.wrapError(key, rosparam.WrapError(name, err))
		}
		section := &p.sections[len(p.sections)-1]
		section.Values = append(section.Values, ros2.Override{Name: name, Value: decoded, Source: p.getPosition(key)})
		return nil
	})
}

// maxImplicitKeySize is YAML's limit on a key that does not follow "? ".
const maxImplicitKeySize = 1024

// formatFile returns a parameter file for one node. Names keep their dots, because nested mappings could not
// express both "a" and "a.b". A nil value becomes a comment.
func formatFile(nodeName string, values map[string]any) []byte {
	var body strings.Builder
	emptyMapping := " {}"
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key := formatString(name)
		if values[name] == nil {
			fmt.Fprintf(&body, "    # %s is not set\n", key)
			continue
		}
		if emptyMapping = ""; len(key) >= maxImplicitKeySize {
			key = "? " + key + "\n    "
		}
		fmt.Fprintf(&body, "    %s: %s\n", key, FormatValue(values[name]))
	}
	return fmt.Appendf(nil, "%s:\n  %s:%s\n%s", formatString(nodeName), parametersKey, emptyMapping, &body)
}
