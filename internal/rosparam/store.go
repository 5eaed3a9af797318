package rosparam

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

// UseSimTime is the name of the bool parameter that every node has.
const UseSimTime = "use_sim_time"

// ErrNotDeclared is the cause of an error about a name that the node has not declared.
var ErrNotDeclared = errors.New("it is not declared")

// A Parameter is a name with a value.
type Parameter struct {
	Name  string
	Value any
}

// A Change is one declaration, or one atomic update. Its values must only be read.
type Change struct {
	IsDeclaration bool
	Parameters    []Parameter
}

// A Store has the parameters of one node. Its methods are safe to call from any goroutine.
type Store struct {
	// updateMu is held from the validation of a change until it is applied. So a validator may call Get, but not
	// Set or Declare.
	updateMu   sync.Mutex
	validators []func(values map[string]any) error // guarded by updateMu

	mu           sync.Mutex
	entries      map[string]*entry
	overrides    map[string]ros2.Override // those not yet declared
	otherTargets []string                 // the arguments that have no section for this node
	watchers     []*func(Change)
	// notifications wait for the goroutine that has set isNotifying.
	notifications []func()
	isNotifying   bool
}

type entry struct {
	Declaration
	value any
}

// GetNodeStore returns the store of a *wrapper.Node, which has no method for it since Store is internal.
func GetNodeStore(node any) *Store { return getNodeStore(node) }

// SetNodeStoreGetter sets the function behind GetNodeStore. Only wrapper calls it, during its initialization.
func SetNodeStoreGetter(get func(node any) *Store) { getNodeStore = get }

var getNodeStore func(node any) *Store

// NewStore returns the store of the node called fullName, in which UseSimTime is declared. Of two overrides
// of one parameter, the later applies.
func NewStore(fullName string, arguments []ros2.Overrides) (*Store, error) {
	s := &Store{entries: map[string]*entry{}}
	s.overrides, s.otherTargets = selectOverrides(fullName, arguments)
	return s, s.Declare(Declaration{
		ParameterDescriptor: rcl.ParameterDescriptor{
			Name: UseSimTime, Type: rcl.ParameterType_PARAMETER_BOOL, Description: "Whether the node's clock follows /clock",
		},
		Default: false,
	})
}

// Declare adds a parameter, with the value of its override or else its default. After an error it adds nothing.
func (s *Store) Declare(d Declaration) error {
	defer s.notify()
	s.updateMu.Lock()
	defer s.updateMu.Unlock()
	value, err := s.getInitialValue(&d)
	if err != nil {
		return WrapError(d.Name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries[d.Name] = &entry{d, cloneValue(value)}
	delete(s.overrides, d.Name)
	s.enqueueChange(Change{IsDeclaration: true, Parameters: []Parameter{{d.Name, s.entries[d.Name].value}}})
	return nil
}

func (s *Store) getInitialValue(d *Declaration) (any, error) {
	s.mu.Lock()
	_, isDeclared := s.entries[d.Name]
	override, isOverridden := s.overrides[d.Name]
	s.mu.Unlock()
	switch err := checkStrings(d.Name, d.Description, d.AdditionalConstraints); {
	case err != nil:
		return nil, err
	case d.Name == "":
		return nil, errors.New("the name is empty")
	case isDeclared:
		return nil, errors.New("it is already declared")
	case isOverridden:
		value := ConvertParsedValue(override.Value, d.Type)
		if err := d.check(value); err != nil {
			// "ros2 param dump" does not quote strings such as y and 1e3.
			if d.Type == rcl.ParameterType_PARAMETER_STRING && GetType(value) != d.Type {
				err = fmt.Errorf("%w; put a string in YAML quotes", err)
			}
			return nil, fmt.Errorf("override %.200s: %w", override.Source, err)
		}
		return value, nil
	case d.Default == nil:
		return nil, errors.New("it has no default, so it needs a value from -p or --params-file")
	}
	if err := d.check(d.Default); err != nil {
		return nil, fmt.Errorf("the default: %w", err)
	}
	return d.Default, nil
}

// WrapError adds a parameter's name to err.
func WrapError(name string, err error) error { return fmt.Errorf("parameter %.200q: %w", name, err) }

// getEntry returns the zero entry for a name that is not declared. The entry's slices must only be read.
func (s *Store) getEntry(name string) (_ entry, isDeclared bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[name]; e != nil {
		return *e, true
	}
	return entry{}, false
}

// Get returns a copy of a parameter's value, or nil if it is not declared.
func (s *Store) Get(name string) any {
	e, _ := s.getEntry(name)
	return cloneValue(e.value)
}

// Set changes all of the parameters to copies of the values, or after an error none.
func (s *Store) Set(parameters ...Parameter) error {
	defer s.notify()
	s.updateMu.Lock()
	defer s.updateMu.Unlock()
	parameters = slices.Clone(parameters)
	for i, p := range parameters {
		parameters[i].Value = cloneValue(p.Value)
		if err := s.checkUpdate(parameters[i]); err != nil {
			return WrapError(p.Name, err)
		}
	}
	for _, validate := range s.validators {
		if err := validate(s.copyValues(parameters)); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range parameters {
		s.entries[p.Name].value = p.Value
	}
	if len(parameters) > 0 {
		s.enqueueChange(Change{Parameters: parameters})
	}
	return nil
}

func (s *Store) checkUpdate(p Parameter) error {
	switch e, isDeclared := s.getEntry(p.Name); {
	case !isDeclared:
		return ErrNotDeclared
	case e.ReadOnly:
		return errors.New("it is read-only")
	default:
		return e.check(p.Value)
	}
}

// AddValidator has Set pass validate a copy of all the values as they would be afterwards. It fails if validate
// refuses the current ones.
func (s *Store) AddValidator(validate func(values map[string]any) error) error {
	s.updateMu.Lock()
	defer s.updateMu.Unlock()
	if err := validate(s.copyValues(nil)); err != nil {
		return err
	}
	s.validators = append(s.validators, validate)
	return nil
}

// copyValues returns every value as it would be after updates.
func (s *Store) copyValues(updates []Parameter) map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	values := make(map[string]any, len(s.entries))
	for name, e := range s.entries {
		values[name] = cloneValue(e.value)
	}
	for _, p := range updates {
		values[p.Name] = cloneValue(p.Value)
	}
	return values
}
