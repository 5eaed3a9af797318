package rosparam

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ddsbus/ddsbus/internal/ros2"
)

// A Parser parses the YAML of overrides.
type Parser struct {
	ParseValue func(text string) (any, error)
	ReadFile   func(path string) ([]ros2.OverrideSection, error)
}

// parser is nil in a program that does not link YAML.
var parser *Parser

// SetParser lets LoadOverrides parse every override. Only wrapper/parameter calls it, during its initialization.
func SetParser(p Parser) { parser = &p }

// LoadOverrides parses -p arguments and reads parameter files. Without SetParser nothing but UseSimTime can be
// declared, so it parses only the -p arguments for that, and returns the others as ignored.
func LoadOverrides(arguments []ros2.ParameterArgument) (loaded []ros2.Overrides, ignored []string, err error) {
	for _, argument := range arguments {
		overrides := ros2.Overrides{Argument: argument.String()}
		switch {
		case parser == nil && argument.Name != UseSimTime:
			ignored = append(ignored, overrides.Argument)
			continue
		case parser == nil:
			overrides.Sections = newRuleSections(argument, ParsePlainScalar(argument.Value))
		case argument.Name == "":
			overrides.Sections, err = parser.ReadFile(argument.File)
		default:
			var value any
			value, err = parser.ParseValue(argument.Value)
			overrides.Sections = newRuleSections(argument, value)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("ROS 2 argument %.200q: %w", overrides.Argument, err)
		}
		loaded = append(loaded, overrides)
	}
	return loaded, ignored, nil
}

// newRuleSections applies a rule with a node name in any namespace, as for a remapping rule.
func newRuleSections(rule ros2.ParameterArgument, value any) []ros2.OverrideSection {
	nodes := ros2.NodePattern{"**"}
	if rule.Node != "" {
		nodes = append(nodes, rule.Node)
	}
	return []ros2.OverrideSection{{Nodes: nodes, Values: []ros2.Override{{Name: rule.Name, Value: value, Source: rule.String()}}}}
}

// selectOverrides returns the overrides of one node by name, and the arguments that have no section for it.
func selectOverrides(fullName string, arguments []ros2.Overrides) (selected map[string]ros2.Override, otherTargets []string) {
	selected = map[string]ros2.Override{}
	for _, argument := range arguments {
		hasSection := false
		for _, section := range argument.Sections {
			if !section.Nodes.Matches(fullName) {
				continue
			}
			hasSection = true
			for _, override := range section.Values {
				selected[override.Name] = override
			}
		}
		if !hasSection {
			otherTargets = append(otherTargets, argument.Argument)
		}
	}
	return selected, otherTargets
}

// ListUnusedOverrides returns the names that have an override and are not declared, and the arguments that have
// nothing for this node.
func (s *Store) ListUnusedOverrides() (undeclaredNames, otherTargets []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.overrides)), s.otherTargets
}
