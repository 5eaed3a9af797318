package ros2

import (
	"errors"
	"fmt"
	"strings"
)

// The left sides of rules that rename the node itself.
const (
	fromNodeName  = "__node"
	fromNamespace = "__ns"
)

// A rule is "[node:][rostopic://|rosservice://]from:=to".
type rule struct {
	node     string // empty for every node
	kind     Kind   // zero for both
	from, to string
}

func parseRule(text string) (rule, error) {
	var r rule
	var ok bool
	if r.from, r.to, ok = strings.Cut(text, ":="); !ok {
		return r, errors.New("it is not of the form from:=to")
	}
	if node, rest, ok := strings.Cut(r.from, ":"); ok && !strings.HasPrefix(r.from, "rostopic://") && !strings.HasPrefix(r.from, "rosservice://") {
		if err := checkNodeName(node); err != nil {
			return r, fmt.Errorf("its node name: %w", err)
		}
		r.node, r.from = node, rest
	}
	if from, ok := strings.CutPrefix(r.from, "rostopic://"); ok {
		r.kind, r.from = Topic, from
	} else if from, ok := strings.CutPrefix(r.from, "rosservice://"); ok {
		r.kind, r.from = Service, from
	}
	switch {
	case !strings.HasPrefix(r.from, "__"):
	case r.kind == 0 && (r.from == fromNodeName || r.from == "__name"):
		r.from = fromNodeName
		return r, checkNodeName(r.to)
	case r.kind == 0 && r.from == fromNamespace:
		return r, checkNamespace(r.to)
	default:
		return r, errors.New("its left side starts with __, and is not just __node, __name or __ns")
	}
	anyNode := Node{Namespace: "/ns", Name: "node"}
	if _, err := anyNode.expand(r.from); err != nil {
		return r, fmt.Errorf("its left side: %w", err)
	}
	if _, err := anyNode.expand(r.to); err != nil {
		return r, fmt.Errorf("its right side: %w", err)
	}
	return r, nil
}

func (r rule) appliesTo(n Node) bool { return r.node == "" || r.node == n.Name }

// replacement returns the right side of the first rule for the node's own name or namespace.
func (n Node) replacement(from string) string {
	for _, r := range n.rules {
		if r.from == from && r.appliesTo(n) {
			return r.to
		}
	}
	return ""
}

// remap applies the first rule that matches an absolute name. Failing that, a rule for an action
// moves the action's topics and services.
func (n Node) remap(name string, kind Kind) (string, error) {
	if to, ok := n.match(name, kind); ok {
		return n.expand(to)
	}
	if action, part, ok := strings.Cut(name, ActionInfix); ok {
		if to, ok := n.match(action, 0); ok {
			return n.expand(to + ActionInfix + part)
		}
	}
	return name, nil
}

func (n Node) match(name string, kind Kind) (to string, ok bool) {
	for _, r := range n.rules {
		if r.from == fromNodeName || r.from == fromNamespace || !r.appliesTo(n) || r.kind != 0 && r.kind != kind {
			continue
		}
		if from, err := n.expand(r.from); err == nil && from == name {
			return r.to, true
		}
	}
	return "", false
}
