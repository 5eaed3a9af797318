package ros2

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// ROS 2's limits, which leave room in DDS's 255 characters for its prefixes.
const (
	maxName      = 247
	maxNamespace = 245
	maxNodeName  = 255
)

// A Kind is what a name stands for. Remapping rules may be for one kind alone.
type Kind uint8

// The kinds of name.
const (
	Topic Kind = iota + 1
	Service
)

// ActionInfix joins an action's name to those of its topics and services.
const ActionInfix = "/_action/"

// A Node is the context in which names resolve.
type Node struct {
	Namespace string // absolute
	Name      string
	rules     []rule
}

// NewNode checks a node's name and namespace, and applies the remapping rules to both. The
// namespace may be empty, or lack its leading slash.
func NewNode(name, namespace string, remaps []string) (Node, error) {
	n := Node{Name: name, Namespace: "/" + strings.TrimPrefix(namespace, "/")}
	for _, text := range remaps {
		r, err := parseRule(text)
		if err != nil {
			return Node{}, fmt.Errorf("ROS 2 remapping rule %.200q: %w", text, err)
		}
		n.rules = append(n.rules, r)
	}
	// The new name decides which of the other rules apply.
	n.Name = cmp.Or(n.replacement(fromNodeName), n.Name)
	n.Namespace = cmp.Or(n.replacement(fromNamespace), n.Namespace)
	if err := checkNodeName(n.Name); err != nil {
		return Node{}, fmt.Errorf("ROS 2 node name %.200q: %w", n.Name, err)
	}
	if err := checkNamespace(n.Namespace); err != nil {
		return Node{}, fmt.Errorf("ROS 2 namespace %.200q: %w", n.Namespace, err)
	}
	return n, nil
}

// FullName returns a node's name within its namespace, such as "/robot/camera".
func FullName(namespace, name string) string { return strings.TrimSuffix(namespace, "/") + "/" + name }

// Resolve returns the absolute name that a topic's or service's name stands for in the node.
func (n Node) Resolve(name string, kind Kind) (string, error) {
	full, err := n.expand(name)
	if err == nil {
		full, err = n.remap(full, kind)
	}
	if err == nil {
		err = checkAbsolute(full, maxName)
	}
	if err != nil {
		return "", fmt.Errorf("not a ROS 2 name: %w", err)
	}
	return full, nil
}

// expand makes a name absolute, and fills in ~ and substitutions.
func (n Node) expand(name string) (string, error) {
	switch {
	case name == "":
		return "", errEmpty
	case len(name) > maxName:
		return "", tooLong(name, maxName)
	case name == "~" || strings.HasPrefix(name, "~/"):
		name = FullName(n.Namespace, n.Name) + name[1:]
	}
	name = strings.NewReplacer("{node}", n.Name, "{ns}", n.Namespace, "{namespace}", n.Namespace).Replace(name)
	if !strings.HasPrefix(name, "/") {
		name = FullName(n.Namespace, name)
	}
	return name, checkAbsolute(name, maxName)
}

var errEmpty = errors.New("it is empty")

func tooLong(name string, limit int) error {
	return fmt.Errorf("it has %d characters, and the limit is %d", len(name), limit)
}

func checkAbsolute(name string, limit int) error {
	switch {
	case !strings.HasPrefix(name, "/"):
		return errors.New("it must start with /")
	case strings.HasSuffix(name, "/"):
		return errors.New("it cannot end with /")
	case strings.Contains(name, "//"):
		return errors.New("it cannot contain //")
	case strings.Contains(name, "~"):
		return errors.New("~ can only be the whole first part, as in ~/name")
	case strings.ContainsAny(name, "{}"):
		return errors.New("the only substitutions are {node}, {ns} and {namespace}")
	case len(name) > limit:
		return tooLong(name, limit)
	}
	for part := range strings.SplitSeq(name[1:], "/") {
		if err := checkPart(part); err != nil {
			return err
		}
	}
	return nil
}

func checkPart(part string) error {
	for i, r := range part {
		if !isWordRune(r) {
			return fmt.Errorf("it cannot contain %q: use letters, digits and _", r)
		}
		if i == 0 && isDigit(r) {
			return fmt.Errorf("%.200q cannot start with a digit", part)
		}
	}
	return nil
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isWordRune(r rune) bool {
	return r == '_' || isDigit(r) || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

func checkNodeName(name string) error {
	switch {
	case name == "":
		return errEmpty
	case len(name) > maxNodeName:
		return tooLong(name, maxNodeName)
	}
	return checkPart(name)
}

func checkNamespace(namespace string) error {
	if namespace == "/" {
		return nil
	}
	return checkAbsolute(namespace, maxNamespace)
}

// NodeNameFor makes a valid node name of a program's name: "lidar-2.bin" gives "lidar_2_bin".
func NodeNameFor(program string) string {
	name := strings.Map(func(r rune) rune {
		if isWordRune(r) {
			return r
		}
		return '_'
	}, program)
	if name == "" || isDigit(rune(name[0])) {
		name = "node_" + name
	}
	return name[:min(len(name), maxNodeName)]
}
