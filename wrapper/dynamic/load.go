package dynamic

import (
	"fmt"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A Service is the pair of types of a ROS 2 service. For any other service, make one of two types.
type Service struct {
	Request  *Type // what a client sends
	Response *Type // what a server replies
}

// An Action holds the types of a ROS 2 action: its three sections, and what ROS 2 sends them in.
type Action struct {
	Goal            *Type   // what a client asks for
	Result          *Type   // what the server returns when the goal ends
	Feedback        *Type   // what the server reports meanwhile
	SendGoal        Service // carries a Goal with its ID
	GetResult       Service // carries a Result with its status
	FeedbackMessage *Type   // carries a Feedback with its goal's ID
}

// A Schema holds what some files declare. It is safe for concurrent use.
type Schema struct {
	set *schema.Set
}

// Load reads each .idl, .msg, .srv or .action file, and every such file below each folder. It seeks
// what they depend on in the include folders and then in AMENT_PREFIX_PATH. The error for a fault in
// a file begins with its name, line and column.
func Load(paths []string, include ...string) (*Schema, error) {
	set, err := load.Files(paths, load.Options{Include: include})
	if err != nil {
		return nil, err
	}
	return &Schema{set}, nil
}

// Types returns the structs and unions of the files that were named to [Load], in order.
func (s *Schema) Types() []*Type {
	var types []*Type
	p := newPlanner()
	for _, file := range s.set.Files {
		for _, d := range file.Decls {
			if t := p.declared(d); t != nil && file.Requested {
				types = append(types, t)
			}
		}
	}
	return types
}

// Type returns the struct or union of a name such as "module::Type", "std_msgs/msg/String",
// "std_msgs/String", "std_msgs::msg::dds_::String_" or "std_srvs/srv/SetBool_Request".
func (s *Schema) Type(name string) (*Type, error) { return asType(s.lookup(name, ros.Msg)) }

// Service returns the ROS 2 service of a name such as "std_srvs/srv/SetBool" or "std_srvs/SetBool".
func (s *Schema) Service(name string) (Service, error) { return asService(s.lookup(name, ros.Srv)) }

// Action returns the ROS 2 action of a name such as "nav2_msgs/action/Spin" or "nav2_msgs/Spin".
func (s *Schema) Action(name string) (Action, error) { return asAction(s.lookup(name, ros.Action)) }

func (s *Schema) lookup(name, kind string) (schema.Declaration, error) {
	if d := load.Lookup(s.set, name, kind); d != nil {
		return d, nil
	}
	var names []string
	for d := range s.set.All() {
		names = append(names, d.Declared().ScopedName())
	}
	return nil, fmt.Errorf("%q %w; the schema has %s", name, ErrNotFound, listSome(names))
}

// FindType is like [Schema.Type], but finds the file itself. It seeks a ROS 2 definition in the
// include folders and then in AMENT_PREFIX_PATH, and an IDL file anywhere below the include folders.
func FindType(name string, include ...string) (*Type, error) {
	return asType(load.Named(name, ros.Msg, load.Options{Include: include}))
}

// FindService is like [Schema.Service], but finds the file as [FindType] does.
func FindService(name string, include ...string) (Service, error) {
	return asService(load.Named(name, ros.Srv, load.Options{Include: include}))
}

// FindAction is like [Schema.Action], but finds the file as [FindType] does.
func FindAction(name string, include ...string) (Action, error) {
	return asAction(load.Named(name, ros.Action, load.Options{Include: include}))
}

// ParseSchema rebuilds a type from its [cdr.TypeInfo.Schema], which publishers advertise. The text
// may come from anyone: it cannot name files, its nesting is limited, and it has at most 256 KiB.
func ParseSchema(text string) (*Type, error) {
	if len(text) > maxAdvertisedSchema {
		return nil, fmt.Errorf("%w: the schema is larger than %d KiB", cdr.ErrLimit, maxAdvertisedSchema>>10)
	}
	return parseDescription(text)
}

const maxAdvertisedSchema = 256 << 10

func parseDescription(text string) (*Type, error) {
	root, err := idl.ParseDescription(text)
	if err != nil {
		return nil, err
	}
	return newPlanner().message(root), nil
}

// TypeOf returns the dynamic twin of a generated type or a plain struct.
func TypeOf[T any]() (*Type, error) {
	codec, err := cdr.For[T]()
	if err != nil {
		return nil, err
	}
	return parseDescription(codec.Info().Schema)
}

// declared returns nil unless d is a struct or a union.
func (p *planner) declared(d schema.Declaration) *Type {
	if t, ok := d.(schema.Type); ok && t == schema.Underlying(t) {
		return p.message(t)
	}
	return nil
}

func (p *planner) service(s *schema.Service) Service {
	return Service{p.message(s.Request), p.message(s.Response)}
}

func asType(d schema.Declaration, err error) (*Type, error) {
	if err != nil {
		return nil, err
	}
	if t := newPlanner().declared(d); t != nil {
		return t, nil
	}
	return nil, wrongKind(d, "a struct, a union or a message")
}

func asService(d schema.Declaration, err error) (Service, error) {
	if err != nil {
		return Service{}, err
	}
	if s, ok := d.(*schema.Service); ok {
		return newPlanner().service(s), nil
	}
	return Service{}, wrongKind(d, "a ROS 2 service")
}

func asAction(d schema.Declaration, err error) (Action, error) {
	if err != nil {
		return Action{}, err
	}
	a, ok := d.(*schema.Action)
	if !ok {
		return Action{}, wrongKind(d, "a ROS 2 action")
	}
	p := newPlanner()
	return Action{
		Goal: p.message(a.Goal), Result: p.message(a.Result), Feedback: p.message(a.Feedback),
		SendGoal: p.service(a.SendGoal), GetResult: p.service(a.GetResult),
		FeedbackMessage: p.message(a.FeedbackMessage),
	}, nil
}

func wrongKind(d schema.Declaration, wanted string) error {
	return fmt.Errorf("%w: %s is not %s", ErrWrongType, d.Declared().ScopedName(), wanted)
}
