package parameter

import (
	"errors"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/ddsbus/ddsbus/internal/rosparam"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A Parameter is one of a node's own parameters. Its methods are safe to call from any goroutine, also after the
// node has closed.
type Parameter[T Value] struct {
	node  *wrapper.Node
	store *rosparam.Store
	name  string
}

func getStore(node *wrapper.Node) (*rosparam.Store, error) {
	if node == nil {
		return nil, wrapInvalidArgument(errors.New("the node is nil"))
	}
	return rosparam.GetNodeStore(node), nil
}

// Declare adds a parameter to node, with the value of its override or else defaultValue. Dots group names, as in
// "pid.gain". A node outside ROS 2 mode takes overrides too, but offers no parameter services.
//
// The error is InvalidArgument if the name is empty or already declared, an option is bad, or the initial value has
// another type or is refused. It names the argument, or the file and line, of an override.
func Declare[T Value](node *wrapper.Node, name string, defaultValue T, opts ...Option) (*Parameter[T], error) {
	store, err := getStore(node)
	if err != nil {
		return nil, err
	}
	d := &declaration{}
	d.Name, d.Type, d.Default, d.Validate = name, uint8(TypeOf(defaultValue)), widenInt(defaultValue), d.validate
	WithValidator(func(T) error { return nil })(d) // refuses an integer that overflows a 32-bit int
	for _, opt := range opts {
		opt(d)
	}
	if d.err != nil {
		return nil, newParameterError(name, d.err)
	}
	if err := store.Declare(d.Declaration); err != nil {
		return nil, wrapInvalidArgument(err)
	}
	return &Parameter[T]{node, store, name}, nil
}

// Lookup returns a parameter that node has declared, such as the bool use_sim_time. The error is InvalidArgument
// if its type is not T, and also ErrNotDeclared if there is none.
func Lookup[T Value](node *wrapper.Node, name string) (*Parameter[T], error) {
	store, err := getStore(node)
	if err != nil {
		return nil, err
	}
	value := store.Get(name)
	if value == nil {
		return nil, newParameterError(name, ErrNotDeclared)
	}
	if _, err := convertValue[T](value); err != nil {
		return nil, newParameterError(name, err)
	}
	return &Parameter[T]{node, store, name}, nil
}

// Name returns the name that the parameter was declared with.
func (p *Parameter[T]) Name() string { return p.name }

// Get returns the current value. A slice is a copy.
func (p *Parameter[T]) Get() T {
	value, _ := convertValue[T](p.store.Get(p.name)) // the type was checked, and never changes
	return value
}

// Set changes the parameter to a copy of value, publishes the event, and calls the OnChange functions. The error is
// InvalidArgument if the parameter is read-only, or its range or a validator refuses the value.
func (p *Parameter[T]) Set(value T) error {
	return wrapInvalidArgument(p.store.Set(rosparam.Parameter{Name: p.name, Value: widenInt(value)}))
}

// OnChange calls notify with each value that is set from now on, by this program or another, until cancel is called.
// A call that is already queued may follow cancel.
//
// A node's OnChange functions run one at a time, in the order of the changes. They run before Set returns or the
// reply is sent, unless one is running already: then its goroutine runs them next. So notify may call Set, and should
// not block. Its panic is logged.
func (p *Parameter[T]) OnChange(notify func(T)) (cancel func()) {
	return p.store.WatchUpdates(p.name, func(value any) {
		defer func() {
			if cause := recover(); cause != nil {
				p.node.Logger().Error("ddsbus: a parameter's OnChange function panicked", "parameter", p.name, "cause", cause, "stack", string(debug.Stack()))
			}
		}()
		converted, _ := convertValue[T](value) // as in Get
		notify(converted)
	})
}

// SetAtomically changes several of node's parameters in one event, or after an error none. Each value must be
// a [Value] of its parameter's type. The errors are those of Set, and ErrNotDeclared.
func SetAtomically(node *wrapper.Node, values map[string]any) error {
	store, err := getStore(node)
	if err != nil {
		return err
	}
	parameters, err := listParameters(values)
	if err != nil {
		return err
	}
	return wrapInvalidArgument(store.Set(parameters...))
}

// listParameters sorts values by name, and checks their Go types.
func listParameters(values map[string]any) (parameters []rosparam.Parameter, err error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := checkGoType(name, values[name]); err != nil {
			return nil, err
		}
		parameters = append(parameters, rosparam.Parameter{Name: name, Value: widenInt(values[name])})
	}
	return parameters, nil
}

// AddValidator adds a rule that relates several of node's parameters. validate gets a copy of all their values, now
// and as they would be after each later change, and runs as [WithValidator] describes. If it refuses the current
// values, AddValidator returns InvalidArgument and adds nothing.
func AddValidator(node *wrapper.Node, validate func(values map[string]any) error) error {
	store, err := getStore(node)
	if err != nil {
		return err
	}
	return wrapInvalidArgument(store.AddValidator(func(values map[string]any) error { return runValidator(validate, values) }))
}
