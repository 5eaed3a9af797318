package ros

import (
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

var (
	timeName = Name{"builtin_interfaces", Msg, "Time"}
	uuidName = Name{"unique_identifier_msgs", Msg, "UUID"}
)

const timeFields = "int32 sec\nuint32 nanosec\n"

// Builtin returns the definition of a message that ROS 2 itself is made of, so that time stamps and
// actions need no installation. These have never changed.
func Builtin(name Name) (text string, ok bool) {
	switch name {
	case timeName:
		return "# A moment, counted from the start of its clock.\n\n" + timeFields, true
	case Name{timeName.Package, Msg, "Duration"}:
		return "# A span of time.\n\n" + timeFields, true
	case uuidName:
		return "# A universally unique identifier.\n\nuint8[16] uuid\n", true
	}
	return "", false
}

// Interface returns the name of the interface from which the named type derives, such as
// pkg/action/Dock for pkg/action/Dock_SendGoal_Request.
func (n Name) Interface() Name {
	if n.Kind == Msg {
		return n
	}
	n.Name = cutAnySuffix(n.Name, "_Request", "_Response", EventSuffix)
	if n.Kind == Action {
		n.Name = cutAnySuffix(n.Name, "_Goal", "_Result", "_Feedback", "_SendGoal", "_GetResult", "_FeedbackMessage")
	}
	return n
}

func cutAnySuffix(name string, suffixes ...string) string {
	for _, suffix := range suffixes {
		if before, ok := strings.CutSuffix(name, suffix); ok {
			return before
		}
	}
	return name
}

// derive returns all that an interface declares, given the struct of each of its sections.
func derive(name Name, sections []*schema.Struct, resolve Resolver) ([]schema.Declaration, error) {
	pos := sections[0].Pos
	whole := name.decl("", pos)
	whole.Doc = sections[0].Doc
	switch name.Kind {
	case Msg:
		return []schema.Declaration{sections[0]}, nil
	case Srv:
		service := &schema.Service{Decl: whole, Request: sections[0], Response: sections[1]}
		return []schema.Declaration{service.Request, service.Response, service}, nil
	}

	uuid, err := resolve(uuidName, pos)
	if err != nil {
		return nil, err
	}
	stamp, err := resolve(timeName, pos)
	if err != nil {
		return nil, err
	}
	a := &schema.Action{Decl: whole, Goal: sections[0], Result: sections[1], Feedback: sections[2]}
	a.SendGoal = &schema.Service{
		Decl:     name.decl("_SendGoal", pos),
		Request:  newStruct(name.decl("_SendGoal_Request", pos), member{"goal_id", uuid}, member{"goal", a.Goal}),
		Response: newStruct(name.decl("_SendGoal_Response", pos), member{"accepted", schema.Bool}, member{"stamp", stamp}),
	}
	a.GetResult = &schema.Service{
		Decl:     name.decl("_GetResult", pos),
		Request:  newStruct(name.decl("_GetResult_Request", pos), member{"goal_id", uuid}),
		Response: newStruct(name.decl("_GetResult_Response", pos), member{"status", schema.Int8}, member{"result", a.Result}),
	}
	a.FeedbackMessage = newStruct(name.decl("_FeedbackMessage", pos), member{"goal_id", uuid}, member{"feedback", a.Feedback})
	return []schema.Declaration{
		a.Goal, a.Result, a.Feedback,
		a.SendGoal.Request, a.SendGoal.Response, a.SendGoal,
		a.GetResult.Request, a.GetResult.Response, a.GetResult,
		a.FeedbackMessage, a,
	}, nil
}

type member struct {
	name string
	typ  schema.Type
}

func newStruct(decl schema.Decl, members ...member) *schema.Struct {
	s := &schema.Struct{Decl: decl, ROS: true}
	for i, m := range members {
		s.Fields = append(s.Fields, &schema.Field{Name: m.name, Pos: decl.Pos, Type: m.typ, ID: uint32(i)})
	}
	return s
}
