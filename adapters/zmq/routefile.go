package zmq

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/suggest"
)

const maxFileSize = 1 << 20

var (
	fileKeys  = []string{"framing", "separator", "routes"}
	routeKeys = []string{"socket", "bind", "connect", "topics", "framing", "separator", "service", "timeout"}
)

// A FileError is the first error in a route file.
type FileError struct {
	File  string
	Line  int // from 1, or 0 if the error has no position
	Cause string
}

// Error returns "FILE:LINE: CAUSE".
func (e *FileError) Error() string {
	position := quote.Name(e.File)
	if e.Line > 0 {
		position += ":" + strconv.Itoa(e.Line)
	}
	return position + ": " + quote.Lines(e.Cause)
}

// LoadRoutes reads the route file at path, which docs/gateway.md describes. An error in its content
// is a [*FileError].
func LoadRoutes(path string) ([]Route, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	return ParseRoutes(path, data)
}

// ParseRoutes is like [LoadRoutes] for a file's content. filename appears only in errors.
func ParseRoutes(filename string, data []byte) ([]Route, error) {
	routes, err := parseFile(data)
	if err != nil {
		err.File = filename
		return nil, err
	}
	return routes, nil
}

func errorAt(node *yaml.Node, format string, args ...any) *FileError {
	return &FileError{Line: node.Line, Cause: fmt.Sprintf(format, args...)}
}

func parseFile(data []byte) ([]Route, *FileError) {
	root, err := parseDocument(data)
	if err != nil {
		return nil, err
	}
	file, err := parseMapping(root, "the file", fileKeys)
	if err != nil {
		return nil, err
	}
	list := file.nodes["routes"]
	if list == nil || list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return nil, errorAt(cmp.Or(list, root), `the file needs routes: a list with at least one entry, each starting with "- "`)
	}
	var routes []Route
	usesSeparator := false
	for _, entry := range list.Content {
		route, err := parseRoute(resolveAlias(entry), file, routes)
		if err != nil {
			return nil, err
		}
		_, isPrefix := route.Framing.(PrefixFraming)
		routes, usesSeparator = append(routes, route), usesSeparator || isPrefix
	}
	if node := file.nodes["separator"]; node != nil && !usesSeparator && !strings.EqualFold(file.scalars["framing"], "prefix") {
		return nil, errorAt(node, "separator needs framing: prefix")
	}
	return routes, nil
}

func parseDocument(data []byte) (*yaml.Node, *FileError) {
	if len(data) > maxFileSize {
		return nil, &FileError{Cause: fmt.Sprintf("the file is larger than %d bytes", maxFileSize)}
	}
	documents, err := decodeDocuments(data)
	switch {
	case err != nil:
		return nil, convertSyntaxError(data, err)
	case len(documents) == 0:
		return nil, &FileError{Line: 1, Cause: "the file is empty, and needs routes"}
	case len(documents) > 1:
		return nil, errorAt(documents[1], "a second YAML document starts here; put all routes in one list")
	}
	return documents[0].Content[0], nil
}

// decodeDocuments omits empty documents, such as the one after a trailing "---".
func decodeDocuments(data []byte) (documents []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if !isNull(document.Content[0]) {
			documents = append(documents, &document)
		}
	}
}

var syntaxErrorPattern = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// convertSyntaxError finds the line by bisection, as the first with which the file gives the same
// error. The library's own line is often missing, or is the one before the enclosing block.
func convertSyntaxError(data []byte, err error) *FileError {
	match := syntaxErrorPattern.FindStringSubmatch(err.Error())
	lines := slices.Collect(bytes.Lines(data))
	line := 1 + sort.Search(len(lines), func(i int) bool {
		_, prefixErr := decodeDocuments(bytes.Join(lines[:i+1], nil))
		return prefixErr != nil && prefixErr.Error() == err.Error()
	})
	if !utf8.Valid(data) && match[1] != "" { // the lines of UTF-16 do not end at a byte \n
		line, _ = strconv.Atoi(match[1])
	}
	cause := "invalid YAML: " + match[2]
	switch {
	case utf8.Valid(data) && bytes.ContainsAny(bytes.Join(lines[:min(line, len(lines))], nil), "\u00a0\u3000"):
		cause += "; replace the non-ASCII spaces in this line or above it"
	case line <= len(lines) && bytes.HasPrefix(lines[line-1], []byte("```")):
		cause += "; remove the Markdown fence"
	case strings.Contains(cause, "cannot start any token"):
		cause += "; indent with spaces, not tabs, and quote a value that starts with a symbol"
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "control characters"):
		cause += "; save the file as UTF-8 text"
	}
	return &FileError{Line: line, Cause: cause}
}

// A mapping holds the value of each key, and the text of those that are scalars.
type mapping struct {
	nodes   map[string]*yaml.Node
	scalars map[string]string
}

func parseMapping(node *yaml.Node, description string, keys []string) (mapping, *FileError) {
	m := mapping{map[string]*yaml.Node{}, map[string]string{}}
	if node.Kind != yaml.MappingNode {
		return m, errorAt(node, `%s must be a mapping of "key: value" pairs, with the keys %s`, description, strings.Join(keys, ", "))
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := resolveAlias(pair[0]).Value, resolveAlias(pair[1])
		if !slices.Contains(keys, key) {
			return m, errorAt(pair[0], "unknown key %.80q; %s", key, suggestKey(key, description, keys))
		}
		if previous := m.nodes[key]; previous != nil {
			return m, errorAt(pair[0], "%s is already set on line %d", key, previous.Line)
		}
		if m.nodes[key] = value; key == "routes" || key == "topics" {
			continue
		}
		text, err := parseScalar(value, key)
		if err != nil {
			return m, err
		}
		if m.scalars[key] = text; key == "framing" && !slices.Contains([]string{"multipart", "prefix", "payload"}, strings.ToLower(text)) {
			return m, errorAt(value, "framing is %.80q, and must be multipart, prefix or payload", text)
		}
	}
	return m, nil
}

func suggestKey(key, description string, keys []string) string {
	if strings.ContainsAny(key, ":：=") {
		return "write an ASCII colon and a space between a key and its value"
	}
	if closest, ok := suggest.Closest(key, keys); ok {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return fmt.Sprintf("%s has the keys %s", description, strings.Join(keys, ", "))
}

func resolveAlias(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// parseScalar returns a value as it was written, so that a topic such as 010 or true stays text.
func parseScalar(node *yaml.Node, description string) (text string, _ *FileError) {
	switch {
	case node.Kind != yaml.ScalarNode:
		return "", errorAt(node, "%s must be a single value", description)
	case isNull(node):
		return "", errorAt(node, "%s has no value", description)
	case node.ShortTag() == "!!binary":
		if err := node.Decode(&text); err != nil {
			return "", errorAt(node, "%s is not valid base64", description)
		}
		return text, nil
	case node.Style&yaml.TaggedStyle != 0 && node.ShortTag() != "!!str":
		return "", errorAt(node, "%s starts with the YAML tag %.80q; put the value in double quotes", description, node.Tag)
	case node.Style == 0 && strings.ContainsFunc(node.Value, isMistypedSyntax):
		return "", errorAt(node, "%s is %+.80q, which has a space or typographic punctuation outside quotes; use ASCII quotes and commas", description, node.Value)
	}
	return node.Value, nil
}

// isMistypedSyntax reports whether r, in a plain scalar, probably stands for a quote or a comma. YAML
// takes it for part of the name, which would then silently match nothing.
func isMistypedSyntax(r rune) bool {
	return r == ' ' || !unicode.IsPrint(r) || unicode.Is(unicode.Quotation_Mark, r) || strings.ContainsRune("，、；", r)
}

func parseRoute(node *yaml.Node, file mapping, previous []Route) (Route, *FileError) {
	m, err := parseMapping(node, "a route", routeKeys)
	if err != nil {
		return Route{}, err
	}
	route := Route{
		Socket: SocketType(strings.ToLower(m.scalars["socket"])),
		Bind:   m.scalars["bind"], Connect: m.scalars["connect"], Service: m.scalars["service"],
	}
	if list := m.nodes["topics"]; list != nil {
		if route.Topics, err = parseTopics(list); err != nil {
			return Route{}, err
		}
	}
	if text, ok := m.scalars["timeout"]; ok {
		if route.Timeout, _ = time.ParseDuration(text); route.Timeout <= 0 {
			return Route{}, errorAt(m.nodes["timeout"], "timeout is %.80q, and must be a positive duration such as 5s or 200ms", text)
		}
	}
	if route.Socket.carriesTopics() || m.nodes["framing"] != nil {
		route.Framing = selectFraming(m, file, route.Topics)
	}
	if err := route.validate(previous); err != nil {
		if invalid, ok := errors.AsType[*keyError](err); ok {
			node = cmp.Or(m.nodes[invalid.key], file.nodes[invalid.key], node)
		}
		return Route{}, errorAt(node, "%v", err)
	}
	if _, isPrefix := route.Framing.(PrefixFraming); !isPrefix && m.nodes["separator"] != nil {
		return Route{}, errorAt(m.nodes["separator"], "separator needs framing: prefix")
	}
	return route, nil
}

func parseTopics(list *yaml.Node) ([]string, *FileError) {
	if list.Kind != yaml.SequenceNode {
		return nil, errorAt(list, `topics must be a list, such as ["robot/pose", "sensors/"]`)
	}
	topics := make([]string, len(list.Content))
	for i, node := range list.Content {
		var err *FileError
		if topics[i], err = parseScalar(resolveAlias(node), "a topic"); err != nil {
			return nil, err
		}
		if err := validateTopic(topics[i]); err != nil {
			return nil, errorAt(node, "%v", err)
		}
	}
	return topics, nil
}

// selectFraming applies the route's keys over the file's.
func selectFraming(route, file mapping, topics []string) Framing {
	switch strings.ToLower(cmp.Or(route.scalars["framing"], file.scalars["framing"])) {
	case "prefix":
		for _, m := range []mapping{route, file} {
			if separator, ok := m.scalars["separator"]; ok {
				return PrefixFraming{separator}
			}
		}
		return PrefixFraming{" "}
	case "payload":
		return PayloadFraming{cmp.Or(topics...)}
	}
	return MultipartFraming{}
}
