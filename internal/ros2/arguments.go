package ros2

import (
	"errors"
	"fmt"
	"strings"
)

// Arguments are a command line, sorted by whom each part is for.
type Arguments struct {
	Own        []string // the program's
	Remaps     []string
	Enclave    string
	Parameters []ParameterArgument // in order
	Log        LogSettings
	Others     []string // ROS 2's, about anything else
}

// A ParameterArgument is "--params-file File", or else "-p [Node:]Name:=Value".
type ParameterArgument struct {
	File              string
	Node, Name, Value string // Value is YAML
}

// String returns the argument as it is written on a command line.
func (a ParameterArgument) String() string {
	switch {
	case a.Name == "":
		return "--params-file " + a.File
	case a.Node == "":
		return "-p " + a.Name + ":=" + a.Value
	}
	return "-p " + a.Node + ":" + a.Name + ":=" + a.Value
}

// ParseArguments reads the "--ros-args ... [--]" sections of a command line. As in rcl, a valid
// remapping rule outside them counts too. The result is complete even with an error.
func ParseArguments(line []string) (args Arguments, err error) {
	inside := false
	for i := 0; i < len(line); i++ {
		arg := line[i]
		addValue := valueFlags[arg]
		switch {
		case arg == "--ros-args":
			inside = true
		case !inside && isRule(arg):
			args.Remaps = append(args.Remaps, arg)
		case !inside:
			args.Own = append(args.Own, arg)
		case arg == "--":
			inside = false
		case args.Log.applyFlag(arg):
		case addValue == nil:
			args.Others = append(args.Others, arg)
		case i+1 == len(line) || line[i+1] == "--":
			err = fmt.Errorf("ROS 2 argument %s needs a value after it", arg)
		default:
			i++
			if valueErr := addValue(&args, line[i]); valueErr != nil {
				err = valueErr
			}
		}
	}
	return args, err
}

// valueFlags has the method that adds the value after each flag.
var valueFlags = map[string]func(*Arguments, string) error{
	"-r": (*Arguments).addRemap, "--remap": (*Arguments).addRemap,
	"-e": (*Arguments).setEnclave, "--enclave": (*Arguments).setEnclave,
	"-p": (*Arguments).addParameter, "--param": (*Arguments).addParameter,
	"--params-file": (*Arguments).addParameterFile,
	"--log-level":   (*Arguments).addLogLevel,
}

func (a *Arguments) addRemap(rule string) error {
	a.Remaps = append(a.Remaps, rule)
	return nil
}

func (a *Arguments) setEnclave(enclave string) error {
	a.Enclave = enclave
	if err := checkNamespace(enclave); err != nil {
		return fmt.Errorf("ROS 2 enclave %.200q: %w", enclave, err)
	}
	return nil
}

func (a *Arguments) addParameter(rule string) error {
	argument, err := parseParameterRule(rule)
	if err != nil {
		return fmt.Errorf("ROS 2 parameter rule %.200q: %w", rule, err)
	}
	a.Parameters = append(a.Parameters, argument)
	return nil
}

func (a *Arguments) addParameterFile(path string) error {
	a.Parameters = append(a.Parameters, ParameterArgument{File: path})
	return nil
}

func (a *Arguments) addLogLevel(text string) error {
	level, err := parseLogLevel(text)
	if err != nil {
		return fmt.Errorf("ROS 2 log level %.200q: %w", text, err)
	}
	a.Log.Levels = append(a.Log.Levels, level)
	return nil
}

func parseParameterRule(rule string) (argument ParameterArgument, err error) {
	var hasValue bool
	argument.Name, argument.Value, hasValue = strings.Cut(rule, ":=")
	if node, name, hasNode := strings.Cut(argument.Name, ":"); hasNode && hasValue {
		if err := checkNodeName(node); err != nil {
			return argument, fmt.Errorf("its node name: %w", err)
		}
		argument.Node, argument.Name = node, name
	}
	if !hasValue || argument.Name == "" {
		return argument, errors.New("it is not of the form [node:]name:=value")
	}
	return argument, nil
}

func isRule(text string) bool {
	_, err := parseRule(text)
	return err == nil
}
